"""The metrics that users are judged by, on coded labels. They agree with scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ensel.core.messages import unknown

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Metric:
    """A metric, defined either on per-class tallies of labels or on probabilities.

    ``balance`` says how far classes count alike: a row weighs its class's size to the power of
    minus ``balance``.
    """

    name: str
    better: str
    of_tallies: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    of_probabilities: Callable[[np.ndarray, np.ndarray], float] | None = None
    balance: float = 0

    @property
    def needs_probabilities(self) -> bool:
        return self.of_tallies is None

    def score(self, y: np.ndarray, probabilities: np.ndarray) -> float:
        """The metric for (samples, classes) probabilities. ``y`` may hold classes past theirs."""
        if (missing := int(y.max()) + 1 - probabilities.shape[1]) > 0:
            probabilities = np.pad(probabilities, ((0, 0), (0, missing)))
        if self.of_probabilities:
            return float(self.of_probabilities(y, probabilities))
        assert self.of_tallies
        said = probabilities.argmax(axis=1)
        tallies = [
            np.bincount(v, minlength=probabilities.shape[1]) for v in (y[said == y], said, y)
        ]
        return float(self.of_tallies(*tallies))

    def loss(self, score: float) -> float:
        """The score as a distance from perfection."""
        return score if self.better == "lower" else 1 - score

    def row_weights(self, y: np.ndarray) -> np.ndarray:
        """(samples,), with a mean of 1."""
        weights = np.bincount(y)[y] ** -float(self.balance)
        return weights / weights.mean()


def _accuracy(hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
    return hits.sum(axis=-1) / true.sum()


def _balanced_accuracy(hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
    return (hits[..., true > 0] / true[true > 0]).mean(axis=-1)


def _f1_macro(hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
    return (2 * hits / np.maximum(said + true, 1)).sum(axis=-1) / (said + true > 0).sum(axis=-1)


def ranked_classes(y: np.ndarray, n_classes: int) -> np.ndarray:
    """The classes whose AUC against the rest is averaged: one of two, or all that occur."""
    present = np.unique(y)
    return present[:0] if len(present) < 2 else present[1:] if n_classes == 2 else present


def _roc_auc(y: np.ndarray, probabilities: np.ndarray) -> float:
    areas = []
    for label in ranked_classes(y, probabilities.shape[1]):
        inside, outside = (np.sort(probabilities[rows, label]) for rows in (y == label, y != label))
        below = np.searchsorted(outside, inside, "left") + np.searchsorted(outside, inside, "right")
        areas.append(below.mean() / 2 / len(outside))
    return float(np.mean(areas)) if areas else np.nan


def _log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    own = probabilities[np.arange(len(y)), y]
    return -np.log(np.clip(own, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)).mean()


def brier_scale(n_classes: int) -> float:
    """With two classes, the Brier score counts one of them."""
    return 0.5 if n_classes == 2 else 1.0


def _brier(y: np.ndarray, probabilities: np.ndarray) -> float:
    squares = np.square(probabilities).sum(axis=1) - 2 * probabilities[np.arange(len(y)), y] + 1
    return squares.mean() * brier_scale(probabilities.shape[1])


METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", "higher", _accuracy),
        Metric("balanced_accuracy", "higher", _balanced_accuracy, balance=1),
        Metric("f1_macro", "higher", _f1_macro, balance=0.5),
        Metric("roc_auc", "higher", of_probabilities=_roc_auc),
        Metric("log_loss", "lower", of_probabilities=_log_loss),
        Metric("brier", "lower", of_probabilities=_brier),
    ]
}


def get_metric(name: str) -> Metric:
    if name not in METRICS:
        raise ValueError(unknown("metric", name, METRICS))
    return METRICS[name]
