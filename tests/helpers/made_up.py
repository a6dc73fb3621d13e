"""Made-up pools."""

import numpy as np

from ensel.core.samples import Samples
from ensel.core.target import Target


def label_pool(seed=0, rows=200, members=10, classes=3):
    """Members of mixed skill, who find the same rows hard."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    wrong = rng.random((rows, members)) < rng.random((rows, 1)) * rng.uniform(0.4, 1.1, members)
    return np.where(wrong, rng.integers(classes, size=wrong.shape), y[:, None]), y


def proba_pool(seed=0, rows=200, members=10, classes=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    scores = rng.normal(size=(rows, members, classes)) + rng.normal(size=(rows, 1, classes))
    scores[np.arange(rows), :, y] += rng.uniform(0.8, 1.8, members)
    return np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True), y


def samples_of(y, **columns):
    """Samples whose classes are those of y."""
    classes, codes = np.unique(y, return_inverse=True)
    return Samples(codes, Target(classes), **columns)


def rare_pool(seed=0, rows=3000):
    """Each member's probability of fraud, which is one row in ten."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.1
    scores = 1.4 * y[:, None] + rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 6)) - 3
    return 1 / (1 + np.exp(-scores)), np.where(y, "fraud", "good")
