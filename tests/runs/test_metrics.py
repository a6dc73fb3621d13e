"""A run heeds the user's metric, weights and layout as `ensel.select` does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification

import ensel
from tests.helpers.commands import predicted
from tests.helpers.made_up import label_pool, proba_pool
from tests.helpers.runs import snakemake

PLUGIN = """
import numpy as np, ensel

@ensel.register.metric("profit", better="higher")
def profit(y, predicted, sample_weight=None):
    return np.average((predicted == "fraud") * np.where(y == "fraud", 9, -1), weights=sample_weight)
"""
OF_ONE_CLASS = """
import numpy as np, ensel
from sklearn.metrics import log_loss

@ensel.register.metric("costly", better="lower", probabilities=True)
def costly(y, predicted):
    return log_loss(y, predicted, sample_weight=np.where(y == 2, 200, 1), labels=[0, 1, 2])
"""


def test_a_table_with_a_plugin_metric_and_weights(folder):
    X, y = make_classification(1200, 6, weights=[0.15], flip_y=0.1, random_state=0)
    table = (
        pd.DataFrame(X).add_prefix("x").assign(y=np.where(y, "good", "fraud"), w=1 + (X[:, 0] > 0))
    )
    table[:900].to_csv("t.csv", index=False)
    (test := table[900:]).to_csv("test.csv", index=False)
    (folder / "mine.py").write_text(PLUGIN)
    data = {"path": "t.csv", "test_path": "test.csv", "target": "y", "weight": "w"}
    config = {
        "plugins": ["mine.py"],
        "metric": ["profit", "f1", "roc_auc"],
        "datasets": {"t": data | {"positive": "fraud"}},
        "pools": {"p": {"learner": "naive_bayes", "size": 8}},
        "selection": {"searches": {"swap": {"keep": [7], "size": 3}}},
    }
    snakemake(folder, config)
    results = ensel.load_results("results")
    best, row = results.recommended["t"], results.selection.query("search == 'swap'").iloc[0]
    assert row["fusion_used"] == "blend"
    assert 7 in best["members"] and best["positive"] == "fraud" and best["threshold"] < 0.5
    said = predicted("predict results/models/t.skops test.csv")["prediction"] == "fraud"
    fraud, weights = test["y"].to_numpy() == "fraud", test["w"]
    assert row["test_score"] == pytest.approx(
        np.average(said * np.where(fraud, 9, -1), weights=weights)
    )
    assert row["test_f1"] == pytest.approx(sk.f1_score(fraud, said, sample_weight=weights))
    page = (folder / "results/report.html").read_text()
    assert "95% interval" in page and "predicts fraud from a probability" in page


def test_long_form_with_folds_and_a_scorer(folder):
    labels, y = label_pool(rows=400, members=5)
    wide = (
        pd.DataFrame(labels)
        .add_prefix("w")
        .assign(question=range(400), truth=y, k=np.arange(400) % 3)
    )
    answers = wide.melt(["question", "truth", "k"], var_name="worker", value_name="answer")
    answers.sample(frac=0.9, random_state=0).to_csv("long.csv", index=False)
    data = {"predictions": "long.csv", "target": "truth", "id": "question", "fold": "k"}
    data |= {"member": "worker", "prediction": "answer"}
    selection = {"searches": {"swap": {"keep": ["w3"]}}}
    snakemake(folder, {"metric": "f1_weighted", "datasets": {"a": data}, "selection": selection})
    assert "w3" in ensel.Choice.load("results/models/a.json").names
    judged = ensel.load_results("results").recommended["a"]["cross_validated"]
    assert judged["all"]["gain"] == pytest.approx(
        judged["selected"]["score"] - judged["all"]["score"]
    )
    assert len(predicted("predict results/models/a.json long.csv")) == 400


def test_the_blend_by_name_follows_the_metric_as_auto_does(folder):
    proba, y = proba_pool(rows=1200)
    proba[y != 2, :5] = 1 / 3  # These members know one class only.
    np.savez("p.npz", predictions=proba, y=y)
    (folder / "mine.py").write_text(OF_ONE_CLASS)
    config = {
        "plugins": ["mine.py"],
        "metric": "costly",
        "datasets": {"p": {"predictions": "p.npz"}},
    }
    snakemake(
        folder, config | {"selection": {"objectives": ["auto", "blend"]}}, "results/selection.csv"
    )
    found = pd.read_csv("results/selection.csv").query("search == 'swap'")
    assert len(found) == 2 and found["members"].nunique() == 1
