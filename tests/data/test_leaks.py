"""On pure noise, the test score is that of chance."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ensel.data import leaks
from ensel.data.tables.datasets import check_leakage, read_dataset
from tests.helpers.commands import call

ROWS = np.arange(600)
SORTED = ROWS // 300


def noise(rows=600):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)).round(3)).add_prefix("x")


def from_init(folder, table, options=""):
    """What ``init`` said, and the data set that it wrote."""
    table.to_csv("t.csv", index=False)
    said = call(f"init t.csv --target y {options}")
    return said, yaml.safe_load((folder / "ensel.yaml").read_text())["datasets"]["t"]


@pytest.mark.parametrize(
    ("columns", "drop", "group"),
    [
        ({"studentid": 3 * ROWS**2}, ["studentid"], None),
        ({"Unnamed: 0": ROWS % 300}, ["Unnamed: 0"], None),
        ({"y2": np.where(ROWS == 7, np.nan, SORTED)}, ["y2"], None),
        ({"patient_id": ROWS // 100}, [], "patient_id"),
        ({"who": [f"n{k}" for k in ROWS // 20]}, ["who"], None),
        ({"stage": np.array(list("abcdef"))[ROWS % 3 + 3 * SORTED]}, ["stage"], None),
        ({"status": 10 * (ROWS % 3) + SORTED}, ["status"], None),
        ({"client_id": ROWS % 40, "patient_id": ROWS // 5}, ["client_id"], "patient_id"),
        ({"category_id": ROWS % 50, "week_no": ROWS % 52}, [], None),
    ],
)
def test_other_forms_of_a_leak(folder, columns, drop, group):
    _, data = from_init(folder, noise().assign(**columns, y=SORTED))
    assert (data["drop"], data.get("group")) == (drop, group)


def panel(names):
    """120 units with five rows each, two steady traits, and a target that each unit shifts."""
    rng = np.random.default_rng(0)
    unit = ROWS // 5
    traits = {"region": rng.choice(list("nesw"), 120)[unit], "size": rng.random(120)[unit]}
    y = rng.normal(size=120)[unit] + 0.3 * rng.normal(size=600)
    return noise().assign(unit=np.array(names)[unit], **traits, y=y)


@pytest.mark.parametrize("names", [100_000 + 37 * np.arange(120), [f"u{k}" for k in range(120)]])
@pytest.mark.parametrize("metric", ["rmse", "accuracy"])
def test_a_panel_is_found_by_its_data(folder, names, metric):
    table = panel(names).sample(frac=1, random_state=0)
    table["y"] = table["y"] if metric == "rmse" else table["y"] > 0
    _, data = from_init(folder, table, f"--metric {metric}")
    assert (data["drop"], data["group"]) == ([], "unit")
    dataset = read_dataset("t.csv", "y", numbers=metric == "rmse")
    with pytest.warns(UserWarning, match="'unit' names something .* Add `group: unit`"):
        check_leakage(dataset, "t.csv", "y", allow=())


DAYS = pd.date_range("2020-01-01", periods=120)


@pytest.mark.parametrize(
    "names",
    [DAYS, DAYS.strftime("%Y%m%d"), pd.period_range("1990", periods=120, freq="Q").astype(str)],
)
def test_days_with_steady_weather_are_no_entities(folder, names):
    assert "group" not in from_init(folder, panel(names), "--metric rmse")[1]


def test_a_category_that_predicts_well_is_only_mentioned(folder):
    table = panel([f"town {k}" for k in range(120)]).drop(columns=["region", "size"])
    said, data = from_init(folder, table, "--metric rmse")
    assert (data["drop"], "group" in data) == ([], False)
    assert "'unit' nearly fixes the target" in said


def test_a_number_and_its_bands(folder):
    age = np.random.default_rng(0).integers(18, 90, 600)
    table = noise().assign(age=age, decade=(age // 10).astype(str) + "0s", y=lambda t: t["x0"] * 9)
    _, data = from_init(folder, table.assign(band=table["y"] // 5), "--metric rmse --drop x0")
    assert (data["drop"], "group" in data) == (["x0", "band"], False)


def test_true_features_are_left_alone(folder):
    rng = np.random.default_rng(0)
    table = noise().assign(
        quality_index=rng.integers(100, size=600),
        num_children=rng.integers(30, size=600),
        store_id=rng.integers(12, size=600),
        price=rng.choice(10**6, 600, replace=False),
        day=pd.date_range("2020-01-01", periods=600),
        zip_code=rng.integers(10000, 10100, size=600),
        y=SORTED,
    )
    _, data = from_init(folder, table)
    assert (data["drop"], "group" in data) == ([], False)


def test_among_a_few_categories_equal_rows_are_ordinary():
    rng = np.random.default_rng(0)
    few = pd.DataFrame(rng.integers(4, size=(1000, 3))).astype(str)
    coins = pd.DataFrame(rng.integers(2, size=(300, 10)))
    assert [
        leaks.copies(t) for t in (few, pd.get_dummies(few), few.assign(again=few[0]), coins)
    ] == [None] * 4
    assert leaks.copies(pd.concat([coins] * 3)) is not None


def test_copies_join_the_users_groups():
    joined = leaks.joined(np.array(list("aabbc")), np.array([0, 1, 1, 2, 3]))
    assert pd.factorize(joined)[0].tolist() == [0, 0, 0, 0, 1]
