"""Leaks that ``ensel init`` settles, and that a run refuses."""

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.data.test_leaks import ROWS, SORTED, from_init, noise
from tests.helpers.runs import snakemake


def score(folder, data):
    config = {"datasets": {"t": data}, "pools": {"p": {"generator": "bagging", "size": 15}}}
    snakemake(folder, config, "results/recommended.json")
    return ensel.load_results(folder / "results").recommended["t"]["test_accuracy"]


@pytest.mark.parametrize(
    ("name", "values", "key"),
    [
        ("patient_no", 1000 + 7 * ROWS, "drop"),
        ("patient_id", ROWS // 5, "group"),
        ("y2", SORTED, "drop"),
    ],
)
def test_init_settles_a_leak_and_run_refuses_it_unsettled(folder, name, values, key):
    said, data = from_init(folder, noise().assign(**{name: values}, y=SORTED))
    assert f"Column {name!r}" in said
    assert data[key] in (name, [name])
    assert score(folder, data) < 0.65
    del data[key]
    output = snakemake(folder, {"datasets": {"t": data}}, fails=True)
    assert f"column {name!r}" in output
    assert f"Add `{key}: " in output


def test_a_column_that_only_looks_like_an_id_can_be_allowed(folder):
    noise().assign(rank=ROWS, y=SORTED).to_csv("t.csv", index=False)
    assert score(folder, {"path": "t.csv", "target": "y", "allow": "rank"}) > 0.95


def test_tripled_rows_stay_in_one_split(folder):
    table = noise(200).assign(y=np.arange(200) % 2)
    _, data = from_init(folder, pd.concat([table] * 3).assign(id=ROWS))
    assert score(folder, data) < 0.65
    info = ensel.load_results(folder / "results").run["datasets"]["t"]
    assert (info["test_rows_in_training"], info["repeated_rows"]) == (0, 400)


def test_test_labels_do_not_choose_among_pools(folder):
    """With the test labels swapped, the pool that did best on them does worst."""
    table = noise().assign(y=lambda rows: (rows["x0"] + rows["x1"] > 0).astype(int))
    table[:400].to_csv("t.csv", index=False)
    pools = {"deep": {"size": 6, "features": 3}, "flat": {"size": 6, "features": 1}}
    data = {"path": "t.csv", "test_path": "test.csv", "target": "y"}
    choices, leaders = [], set()
    for y in (table["y"], 1 - table["y"]):
        table.assign(y=y)[400:].to_csv("test.csv", index=False)
        snakemake(folder, {"datasets": {"t": data}, "pools": pools}, "results/recommended.json")
        results = ensel.load_results(folder / "results")
        selected = results.selection.query("search == 'swap'").set_index("pool")
        leaders.add(selected["test_score"].idxmax())
        choices.append([results.recommended["t"][k] for k in ("pool", "search", "members")])
    assert leaders == set(pools)
    assert choices[0] == choices[1]
