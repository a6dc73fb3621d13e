"""Made-up inputs of any size, which nothing was tuned to."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification


def labels(rows, members, classes=5):
    """One-byte labels, made a block at a time."""
    rng = np.random.default_rng(1)
    y, skill = rng.integers(classes, size=rows, dtype=np.uint8), rng.uniform(0.5, 1, members)
    said = np.empty((rows, members), np.uint8)
    for start in range(0, rows, 2000):
        truth = y[start : start + 2000, None]
        wrong = rng.random((len(truth), members)) < rng.random(truth.shape) * skill
        said[start : start + 2000] = np.where(wrong, rng.integers(classes, size=wrong.shape), truth)
    return said, y


def probabilities(rows, members, classes=5):
    said, y = labels(rows, members, classes)
    proba = np.random.default_rng(2).random((rows, members, classes)) + 2 * np.eye(classes)[said]
    return proba / proba.sum(axis=2, keepdims=True), y


def table(rows):
    X, y = make_classification(rows, 20, n_informative=10, n_classes=3, random_state=0)
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    return frame.assign(kind=np.array(list("abcd"))[np.arange(rows) % 4], y=y)
