"""Cascades in the workflow."""

import json

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.helpers.paid import PRICES, paid_pool
from tests.helpers.runs import snakemake


def test_in_the_workflow(folder):
    searches = {"swap": {"size": 5}, "early": {"method": "swap", "cascade": True}}
    searches["early"]["max_size"] = 60  # This rules out the whole pool.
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


def test_paid_models_in_the_workflow(folder):
    members = ["small", "medium", "large"]
    for name, classes in [("classes", 4), ("answers", 10**6)]:
        labels, confidence, y = paid_pool(4000, [0.8, 0.85, 0.95], classes)
        frame = pd.DataFrame(labels, columns=members).assign(y=y)
        frame[[f"{member}_confidence" for member in members]] = confidence
        frame.to_csv(f"{name}.csv", index=False)
    datasets = {
        name: {"predictions": f"{name}.csv", "target": "y"} for name in ("classes", "answers")
    }
    datasets["answers"]["open_answers"] = True
    priced = {"method": "swap", "costs": dict(zip(members, PRICES.tolist(), strict=True))}
    searches = {
        "fixed": priced | {"budget": 4},
        "early": priced | {"budget": 4, "cascade": True},
        "like_large": priced | {"imitate": "large", "max_disagreement": 0.05},
    }
    snakemake(folder, {"datasets": datasets, "selection": {"searches": searches}})
    results = ensel.load_results()
    rows = results.selection.query("search in @searches")
    assert len(rows) == 6 and set(rows["fusion_used"]) == {"log_odds"}
    assert rows["test_score"].min() > 0.88
    assert results.cascades.query("chosen and search == 'early'")["mean_cost"].max() < 4.3
    for name in datasets:
        chosen, frame = ensel.Choice.load(f"results/models/{name}.json"), pd.read_csv(f"{name}.csv")
        test = frame.iloc[results.oracle(name).predictions.index]
        assert chosen.confident and chosen.mean_cost < 10
        score = np.mean(chosen.predict(test.drop(columns="y")) == test["y"])
        assert score == pytest.approx(results.recommended[name]["test_score"])


def test_the_workflow_prefers_one_member_to_a_tied_vote(folder):
    labels, _, y = paid_pool(accuracies=[0.6, 0.8])
    pd.DataFrame(labels, columns=["a", "b"]).assign(y=y).to_csv("p.csv", index=False)
    config = {"datasets": {"p": {"predictions": "p.csv", "target": "y"}}}
    snakemake(folder, config | {"selection": {"fusions": ["majority"]}})
    assert ensel.load_results().selection.query("search == 'swap'")["size"].tolist() == [1]
