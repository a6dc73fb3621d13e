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
    predictor = TabularPredictor("y", eval_metric="log_loss", path=folder / "fitted", verbosity=0)
    fit, _ = timed(lambda: predictor.fit(train, presets="medium_quality"))
    deployed = predictor.clone_for_deployment(str(folder / "deployed"), return_clone=True)
    deployed.persist()
    predict, soft = ours(lambda: deployed.predict_proba(test.drop(columns="y")))
    size = sum(path.stat().st_size for path in (folder / "deployed").rglob("*") if path.is_file())
    soft = soft[sorted(soft)].to_numpy()
    np.savez(folder / "autogluon.npz", soft=soft, fit=fit, predict=predict, size=size)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
