"""Other libraries' learners in the workflow."""

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.estimators.test_libraries import CATBOOST, X, Y
from tests.helpers.exports import in_onnx
from tests.helpers.runs import snakemake


def test_the_libraries_members_are_exported(folder):
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=np.where(np.arange(len(Y)) < 2, "ab", Y)).to_csv("t.csv", index=False)
    params = {"xgboost.XGBClassifier": {"n_estimators": 5}, "catboost.CatBoostClassifier": CATBOOST}
    params["lightgbm.LGBMClassifier"] = {"n_estimators": 9, "min_child_samples": 5, "verbose": -1}
    params["imblearn.ensemble.RUSBoostClassifier"] = {"n_estimators": 3}
    pool = {"generator": "bagging", "learner": list(params), "params": params, "size": 8}
    config = {"datasets": {"t": {"path": "t.csv", "target": "y"}}, "pools": {"p": pool}}
    config["selection"] = {"searches": {"top": {"size": 8}}}
    snakemake(folder, config, "results/models/t.skops")
    with pytest.raises(ValueError, match="--trust imblearn") as caught:
        ensel.load_model("results/models/t.skops")
    trust = str(caught.value).split(" --trust ")[1:]
    results, model = ensel.load_results(), ensel.load_model("results/models/t.skops", trust)
    oracle = results.oracle("t")
    accuracy = np.mean(model.predict(frame.iloc[oracle.predictions.index]) == oracle.y)
    assert accuracy == results.recommended["t"]["test_accuracy"]


def test_a_parquet_folder_of_padded_categories_exports_to_onnx(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"state": rng.choice(["NY  ", " CA", "New  Mexico "], 300)})
    frame["code"] = rng.choice(["017", "5", "x"], 300)
    frame["paid"], frame["x"] = rng.choice(["TRUE", "FALSE"], 300), rng.normal(size=300)
    odds = frame["x"] + 2 * (frame["state"] == " CA") - 2 * (frame["code"] == "017")
    frame.assign(y=odds > (frame["paid"] == "TRUE"), part=np.arange(300) % 2).to_parquet(
        "t.parquet", partition_cols="part"
    )
    members = {"logistic": {}, "catboost": {"num_boost_round": 20}}
    config = {"datasets": {"t": {"path": "t.parquet", "target": "y", "drop": "part"}}}
    config |= {"pools": {"p": {"members": members}}, "export": "onnx"}
    snakemake(folder, config, "results/models/t.onnx")
    expected = ensel.load_model("results/models/t.skops").predict_proba(frame)
    np.testing.assert_allclose(in_onnx("results/models/t.onnx", frame)[1], expected, atol=1e-5)

    members["line"] = {"learner": "xgboost", "booster": "gblinear"}
    assert "xgboost cannot be exported to ONNX" in snakemake(folder, config, fails=True)
    assert not list(folder.glob("results/cache/member/**/line.npz"))
