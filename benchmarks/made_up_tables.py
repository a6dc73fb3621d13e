"""Made-up predictions whose true scores are known, for testing intervals and verdicts."""

import numpy as np
from scipy.special import expit

from ensel.core.outputs import make_outputs
from ensel.core.samples import Samples
from ensel.core.splits import stratified_folds
from ensel.core.target import REGRESSION, Target

MEMBERS = 8
SKILLS = np.array([1, 1, 0.9, 0.8, 0.3, 0.2, 0, 0])
KINDS = ("independent rows", "out-of-fold members", "rare classes", "groups", "rows in time")


def table(kind, n_rows, signal, rng):
    """The outputs of eight members on two classes. With no signal, they are pure noise.

    Ten rows make a group or a day, which moves both their classes and each member's predictions.
    """
    y, noise, columns = _rows(kind, n_rows, rng)
    if kind in ("out-of-fold members", "rare classes"):
        y[:5] = 1  # Every fold needs both classes.
        proba = _out_of_fold(y, signal, rng)
    else:
        proba = expit(signal * SKILLS * (y[:, None] - 0.5) + noise)
    samples = Samples(y, Target(np.arange(2)), **columns)
    return make_outputs(proba > 0.5, samples, np.stack([1 - proba, proba], axis=2))


def one_model(kind, n_rows, rng):
    """Test rows of two classes, and the probabilities of a model with an AUC of about 0.86."""
    y, noise, columns = _rows(kind, n_rows, rng)
    proba = expit(1.5 * (y - 0.5 + noise[:, 0] / 1.5) - 1.5 * (kind == "rare classes"))
    return Samples(y, Target(np.arange(2)), **columns), np.column_stack([1 - proba, proba])


def amounts(kind, n_rows, rng):
    """Test rows of numbers, and a model's predictions. A rare class stands for larger errors."""
    y, noise, columns = _rows(kind, n_rows, rng)
    errors = noise[:, 0] * (1 + 2 * y * (kind == "rare classes"))
    return Samples(noise[:, 1] + errors, REGRESSION, **columns), noise[:, 1:2]


def _rows(kind, n_rows, rng):
    """Each row's class, each member's noise, and any groups or times."""
    noise = rng.normal(size=(n_rows, MEMBERS))
    if kind not in ("groups", "rows in time"):
        return (
            (rng.random(n_rows) < (0.03 if kind == "rare classes" else 0.5)).astype(int),
            noise,
            {},
        )
    unit = np.arange(n_rows) // 10
    effects = rng.normal(size=(unit.max() + 1, 1 + MEMBERS))[unit]
    y = (rng.random(n_rows) < expit(2 * effects[:, 0])).astype(int)
    return (
        y,
        (noise + effects[:, 1:]) / np.sqrt(2),
        {"groups" if kind == "groups" else "times": unit},
    )


def _out_of_fold(y, signal, rng):
    """Linear discriminants and nearest neighbours, each on its own four of 16 columns."""
    X = rng.normal(size=(len(y), 16))
    X[:, :4] += signal * y[:, None]
    fold = stratified_folds(y, 5, rng)
    proba = np.empty((len(y), MEMBERS))
    for member in range(MEMBERS):
        columns = X[:, rng.permutation(16)[:4]]
        for train, test in ((fold != k, fold == k) for k in range(5)):
            seen, labels = columns[train], y[train]
            if member % 4:
                first, second = (seen[labels == label].mean(axis=0) for label in (0, 1))
                odds = (columns[test] - (first + second) / 2) @ (second - first)
                proba[test, member] = expit(odds + np.log(labels.mean() / (1 - labels.mean())))
            else:
                distances = (seen**2).sum(axis=1) - 2 * columns[test] @ seen.T
                proba[test, member] = labels[np.argpartition(distances, 15)[:, :15]].mean(axis=1)
    return proba
