"""python -m benchmarks.autogluon_fit FOLDER [METRIC]: AutoGluon's `medium_quality`.

FOLDER has train.csv and test.csv, and gets autogluon.npz. Without a metric, it takes log loss or
RMSE and leaves out its network.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.timing import ours, timed

METRICS = {"rmsle": "rmse"}  # AutoGluon lacks it, and so learns the logarithms.


def main(folder, metric=None):
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    are_numbers = train["y"].dtype.kind == "f"
    task = {"problem_type": "regression"} if are_numbers else {"eval_metric": "log_loss"}
    if metric:
        task["eval_metric"] = METRICS.get(metric, metric)
    if metric == "rmsle":
        train["y"] = np.log1p(train["y"])
    left_out = None if metric else ["NN_TORCH"]
    predictor = TabularPredictor("y", path=folder / "fitted", verbosity=0, **task)
    fit, _ = timed(
        lambda: predictor.fit(train, presets="medium_quality", excluded_model_types=left_out)
    )
    deployed = predictor.clone_for_deployment(str(folder / "deployed"), return_clone=True)
    deployed.persist()
    ask = deployed.predict if are_numbers else deployed.predict_proba
    predict, proba = ours(lambda: ask(test.drop(columns="y")))
    size = sum(path.stat().st_size for path in (folder / "deployed").rglob("*") if path.is_file())
    proba = (proba if are_numbers else proba[sorted(proba)]).to_numpy()
    proba = np.expm1(proba) if metric == "rmsle" else proba
    np.savez(folder / "autogluon.npz", proba=proba, fit=fit, predict=predict, size=size)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
