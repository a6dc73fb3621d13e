"""python -m benchmarks.ensel_fit FOLDER METRIC: ``ensel.fit``, timed as AutoGluon's ``fit`` is.

FOLDER has train.csv and test.csv, and gets ensel.npz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import ours, timed
from ensel import fit


def main(folder, metric):
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    seconds, model = timed(lambda: fit(train, "y", metric=metric, refit=True))
    proba, one = getattr(model, "predict_proba", model.predict)(test), test[:1]
    np.savez(
        folder / "ensel.npz", proba=proba, fit=seconds, row=ours(lambda: model.predict(one))[0]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
