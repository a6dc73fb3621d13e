"""python -m benchmarks.autogluon_fit FOLDER: AutoGluon's `medium_quality`, in a new process.

FOLDER has train.csv and test.csv, and gets autogluon.npz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.timing import ours, timed


def main(folder):
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    are_numbers = train["y"].dtype.kind == "f"
    task = {"problem_type": "regression"} if are_numbers else {"eval_metric": "log_loss"}
    predictor = TabularPredictor("y", path=folder / "fitted", verbosity=0, **task)
    fit, _ = timed(lambda: predictor.fit(train, presets="medium_quality"))
    deployed = predictor.clone_for_deployment(str(folder / "deployed"), return_clone=True)
    deployed.persist()
    ask = deployed.predict if are_numbers else deployed.predict_proba
    predict, proba = ours(lambda: ask(test.drop(columns="y")))
    size = sum(path.stat().st_size for path in (folder / "deployed").rglob("*") if path.is_file())
    proba = (proba if are_numbers else proba[sorted(proba)]).to_numpy()
    np.savez(folder / "autogluon.npz", proba=proba, fit=fit, predict=predict, size=size)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
