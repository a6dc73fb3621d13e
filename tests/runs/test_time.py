"""Runs on rows in time."""

import pytest

import ensel
from tests.core.test_time import drifting
from tests.helpers.runs import snakemake


@pytest.mark.parametrize("design", ["holdout", "kfold"])
def test_a_run_in_time(folder, design):
    drifting().to_csv("t.csv", index=False)
    data = {"path": "t.csv", "target": "y", "time": "day"}
    pools = {"p": {"members": ["tree", "knn"], "folds": 3}}
    config = {"datasets": {"t": data}, "pools": pools, "design": design, "folds": 2, "metric": "f1"}
    snakemake(folder, config, "results/selection.csv")
    results, days = ensel.load_results(), drifting()["day"]
    seen, test = (results.oracle("t", split=name) for name in ("optimization", "test"))
    assert days[seen.predictions.index].max() < days[test.predictions.index].min()
    assert max(seen.correct.mean(), test.correct.mean()) < 0.7
    assert "calendar" in ensel.load_model("results/models/t.skops").pool.recipes["day"]
