"""python -m benchmarks.lleaves_side MODEL.txt ROWS.npy: time a compiled LightGBM."""

import sys

import lleaves
import numpy as np

from benchmarks.timing import timed

if __name__ == "__main__":
    model, X = lleaves.Model(sys.argv[1]), np.load(sys.argv[2])
    model.compile()
    print(timed(lambda: model.predict(X, n_jobs=1), runs=3, warm=True)[0])
