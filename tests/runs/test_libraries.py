"""Other libraries' learners in the workflow."""

import numpy as np
import pandas as pd
import pytest

import ensel
from tests.estimators.test_libraries import CATBOOST, X, Y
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
