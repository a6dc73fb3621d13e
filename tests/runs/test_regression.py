"""Regression in the workflow."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import yaml
from sklearn.datasets import make_friedman1

import ensel
from tests.helpers.commands import call, predicted
from tests.helpers.runs import snakemake
from tests.selection.test_regression import SKLEARN, pool


def test_from_a_table_to_a_model(folder):
    X, y = make_friedman1(500, noise=1, random_state=0)
    table = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=y + 1e9, log_y=np.log(y + 5), shop=np.arange(500) // 5)
    )
    table["town"] = [f"town {k}" for k in np.random.default_rng(0).integers(60, size=500)]
    table.to_csv("t.csv", index=False)
    assert "'log_y' is a copy of the target" in call(
        "init t.csv --target y --metric rmse --group shop"
    )
    config = yaml.safe_load((folder / "ensel.yaml").read_text())
    config["pools"]["trees"] = {"generator": "bagging", "size": 8}
    snakemake(folder, config | {"metric": ["rmse", "mae"], "baselines": ["linear"]})
    results, model = ensel.load_results(), ensel.load_model("results/models/t.skops")
    test, row = (
        table.iloc[results.oracle("t", "strong").predictions.index],
        results.recommended["t"],
    )
    assert SKLEARN["rmse"](test["y"], model.predict(test)) == pytest.approx(row["test_score"])
    assert (
        row["test_score"]
        < 0.8 * results.selection.set_index("search")["test_score"]["linear"].min()
    )
    assert set(results.scores["metric"]) == {"rmse", "mae"}
    page = (folder / "results/report.html").read_text()
    assert "Test rmse<b>" in page and "figure-fit.t" in page and "accuracy" not in page
    call("convert results/models/t.skops m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    feed = {one.name: table[[one.name]].to_numpy() for one in session.get_inputs()}
    said = predicted("predict results/models/t.skops t.csv")["prediction"]
    np.testing.assert_allclose(session.run(None, feed)[0] - 1e9, said - 1e9, atol=1e-3)


def test_predictions_and_a_source_in_the_workflow(folder):
    P, y = pool()
    np.savez("p.npz", predictions=P, y=y)
    selection = {"searches": {"swap": {}, "caruana": {}}, "fusions": ["auto", "median"]}
    config = {"datasets": {"p": {"predictions": "p.npz"}, "diabetes": {}}, "selection": selection}
    config |= {
        "metric": "mae",
        "refit": True,
        "pools": {"f": {"generator": "random_forest", "size": 9}},
    }
    snakemake(folder, config)
    results = ensel.load_results()
    oracle, choice = results.oracle("p"), ensel.Choice.load("results/models/p.json")
    score = SKLEARN["mae"](oracle.y, choice.predict(oracle.predictions))
    assert score == pytest.approx(results.recommended["p"]["test_score"])
    assert results.recommended["diabetes"]["training_rows"] == 442


def test_init_for_relative_errors(folder):
    X, y = make_friedman1(200, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=np.expm1(y / 3).round().clip(3) - 3)
    table.to_csv("t.csv", index=False)
    assert "of them are 0" in call("init t.csv --target y --metric mape", code=1)
    call("init t.csv --target y --metric rmsle")
    snakemake(folder, yaml.safe_load((folder / "ensel.yaml").read_text()), "results/models/t.skops")
    call("convert results/models/t.skops m.onnx")
    feed = {name: table[[name]].to_numpy() for name in table.columns[:-1]}
    (said,) = onnxruntime.InferenceSession("m.onnx").run(None, feed)
    np.testing.assert_allclose(
        said, ensel.load_model("results/models/t.skops").predict(table), 1e-4, 1e-4
    )
    assert SKLEARN["rmsle"](table["y"], said) < 0.5
