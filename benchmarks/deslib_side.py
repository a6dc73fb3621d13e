"""python -m benchmarks.deslib_side ROWS.npz: replace that file with DESlib's answers and times."""

import sys
import warnings
from importlib import import_module

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import timed

METHODS = {
    "knora_e": ("des", "KNORAE"),
    "knora_u": ("des", "KNORAU"),
    "ola": ("dcs", "OLA"),
    "lca": ("dcs", "LCA"),
    "knop": ("des", "KNOP"),
    "meta_des": ("des", "METADES"),
}


def members(X, y):
    """100 bagged trees, which both versions of scikit-learn grow alike."""
    draws = np.random.default_rng(0).integers(len(y), size=(100, len(y)))
    settings = {"max_features": "sqrt", "min_samples_leaf": 3}
    return [
        DecisionTreeClassifier(random_state=seed, **settings).fit(X[rows], y[rows])
        for seed, rows in enumerate(draws)
    ]


def main(path):
    train, seen, new, y_train, y, _ = np.load(path).values()
    pool = members(train, y_train)
    found = {"last": pool[-1].predict(new)}
    for method, (module, name) in METHODS.items():
        model = getattr(import_module(f"deslib.{module}"), name)(pool, k=7, n_jobs=1)
        found[f"{method} seconds"], found[method] = timed(
            lambda m=model: m.fit(seen, y).predict(new)
        )
    np.savez(path, **found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1])
