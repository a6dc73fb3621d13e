"""Cascades in the workflow."""

import json

import numpy as np

import ensel
from tests.helpers.runs import snakemake


def test_in_the_workflow(folder):
    searches = {"swap": {"size": 5}, "early": {"method": "swap", "cascade": True}}
    searches["swap"]["costs"] = "bytes"
    config = {"datasets": {"digits": {}}, "selection": {"searches": searches}}
    snakemake(folder, config)
    results = ensel.load_results()
    row = results.selection.query("search == 'early'").iloc[0]
    assert row["size"] < len(row["members"]) / 2
    assert set(results.cascades.query("search == 'swap'")["mean_cost"]) == {5}
    point = results.cascades.query("search == 'early' and chosen").iloc[0]
    assert (point["mean_cost"], point["test_score"]) == (row["size"], row["test_score"])
    assert "figure-cascades" in (folder / "results/report.html").read_text()
    assert "cascade" in json.loads((folder / "results/models/digits.json").read_text())
    table, oracle = (
        ensel.load_cached("results/cache/fetch/digits.npz")["content"],
        results.oracle("digits"),
    )
    said = ensel.load_model("results/models/digits.skops").predict(
        table.iloc[oracle.predictions.index]
    )
    assert np.mean(said == oracle.y) == row["test_accuracy"]
