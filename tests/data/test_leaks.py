"""On pure noise, the test score is that of chance."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ensel.data import leaks
from tests.helpers.commands import call

ROWS = np.arange(600)
SORTED = ROWS // 300


def noise(rows=600):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)).round(3)).add_prefix("x")


def from_init(folder, table):
    """What ``init`` said, and the data set that it wrote."""
    table.to_csv("t.csv", index=False)
    said = call("init t.csv --target y")
    return said, yaml.safe_load((folder / "ensel.yaml").read_text())["datasets"]["t"]


@pytest.mark.parametrize(
    ("columns", "drop", "group"),
    [
        ({"studentid": 3 * ROWS**2}, ["studentid"], None),
        ({"Unnamed: 0": ROWS % 300}, ["Unnamed: 0"], None),
        ({"y2": np.where(ROWS == 7, np.nan, SORTED)}, ["y2"], None),
        ({"patient_id": ROWS // 100}, [], "patient_id"),
        ({"who": [f"n{k}" for k in ROWS // 20]}, [], "who"),
        ({"client_id": ROWS % 40, "patient_id": ROWS // 5}, ["client_id"], "patient_id"),
        ({"category_id": ROWS % 50, "week_no": ROWS % 52}, [], None),
    ],
)
def test_other_forms_of_a_leak(folder, columns, drop, group):
    _, data = from_init(folder, noise().assign(**columns, y=SORTED))
    assert (data["drop"], data.get("group")) == (drop, group)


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
