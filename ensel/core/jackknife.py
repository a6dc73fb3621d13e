"""Estimate any metric's standard error and interval, by leaving out one block of rows at a time."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ensel.core.metrics import METRICS, Metric
from ensel.core.samples import Samples

BLOCKS = 20
_Z = 1.959964  # The normal distribution's 97.5% point.
_SHARES = ("accuracy", "balanced_accuracy", "f1", "f1_macro", "roc_auc", "average_precision")
_WORST_LOSSES = dict.fromkeys(_SHARES, 1) | dict.fromkeys(["mcc", "quadratic_kappa"], 2)


def jackknife(
    metric: Metric, truth: Samples, proba: np.ndarray, y_pred: np.ndarray | None, block: np.ndarray
) -> np.ndarray:
    """Return the score on all rows, and then without each block in turn."""
    scores = []
    for left_out in [-1, *np.unique(block)]:  # No block has the number -1.
        rows = block != left_out
        if rows.any():
            labels = None if y_pred is None else y_pred[rows]
            scores.append(metric.score(truth.take(rows), proba[rows], labels))
    return np.array(scores)


def standard_error(values: ArrayLike) -> float:
    """Return the standard error of a jackknife's score, or of two jackknives' difference.

    It is NaN if fewer than two blocks gave a score.
    """
    others = _leave_one_out_scores(values)
    # The jackknife's variance is n - 1 times the mean squared deviation of its n scores.
    return float(np.std(others) * np.sqrt(len(others) - 1)) if len(others) > 1 else np.nan


def interval(values: np.ndarray, variance_factor: float = 1) -> list[float] | None:
    """Return the 95% interval of a jackknife's value, from Student's t."""
    half = _half_width(values) * np.sqrt(variance_factor)
    if not np.isfinite(values[0] + half):
        return None
    return [float(values[0] - half), float(values[0] + half)]


def score_interval(
    metric: Metric, truth: Samples, proba: np.ndarray, y_pred: np.ndarray
) -> list[float] | None:
    """Return the 95% interval of one model's score, or None if the rows cannot give one."""
    are_independent = truth.groups is None and truth.times is None
    if metric.name == "accuracy" and are_independent and truth.sample_weight is None:
        return wilson(float(np.mean(y_pred == truth.y)), len(truth.y))
    block = truth.independent_blocks(BLOCKS, np.random.default_rng(0))
    scores = jackknife(metric, truth, proba, y_pred, block)
    loss, half = metric.loss(scores[0]), _half_width(scores)
    if not half > 0:  # A perfect score has no spread to go by.
        return None
    if truth.target.is_regression:  # Errors of numbers have long tails, which few rows show.
        half = _half_width(scores, BLOCKS // 2)
    elif metric.name != "accuracy":
        half = _half_width_for_rare_classes(metric, truth, proba, y_pred, block, scores)
    worst = _WORST_LOSSES.get(metric.name, np.inf)
    if metric is not METRICS.get(metric.name) or not 0 < loss < worst:
        return interval(scores)
    # A loss that came out low also shows too little spread. So the interval is made for the
    # logarithm of the loss or, where there is a worst loss, of its odds.
    odds = loss / (1 - loss / worst)
    factor = np.exp(min(half / (loss * (1 - loss / worst)), 50))
    ends = [metric.loss(end / (1 + end / worst)) for end in (odds / factor, odds * factor)]
    return sorted(map(float, ends))


def wilson(accuracy: float, rows: int) -> list[float]:
    """Return Wilson's 95% interval for a share, which holds also near 0 and 1."""
    shrinkage = _Z**2 / rows
    half = np.sqrt(shrinkage * accuracy * (1 - accuracy) + shrinkage**2 / 4)
    return [float((accuracy + shrinkage / 2 + side) / (1 + shrinkage)) for side in (-half, half)]


def _half_width_for_rare_classes(
    metric: Metric,
    truth: Samples,
    proba: np.ndarray,
    y_pred: np.ndarray,
    block: np.ndarray,
    scores: np.ndarray,
) -> float:
    """Allow for a score whose spread is known only from the few rows of its rarest class."""
    classes, sizes = np.unique(truth.y, return_counts=True)
    most_blocks = max(sizes.min() * len(classes) // 2, 2)
    half = _half_width(scores, most_blocks)
    if metric.of_tallies and sizes.min() < BLOCKS:
        # Those rows may by luck be all wrong, or all right. So try them with the first one flipped.
        rarest, commonest = classes[sizes.argsort(kind="stable")[[0, -1]]]
        rows = np.flatnonzero(truth.y == rarest)
        flipped = y_pred.copy()
        flipped[rows[0]] = commonest if y_pred[rows[0]] == rarest else rarest
        half = max(half, _half_width(jackknife(metric, truth, proba, flipped, block), most_blocks))
    return half


def _half_width(values: np.ndarray, most_blocks: int = BLOCKS) -> float:
    """Return half of a 95% interval. Blocks with heavy tails count as fewer (Satterthwaite)."""
    others = _leave_one_out_scores(values)
    n_blocks = len(others)
    if n_blocks < 2 or not np.ptp(others):
        return standard_error(values)
    squares = np.square((others - others.mean()) / np.ptp(others))
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    freedom = 2 * n_blocks / (kurtosis - (n_blocks - 3) / (n_blocks - 1))
    return float(
        stdtrit(min(freedom, n_blocks - 1, most_blocks - 1), 0.975) * standard_error(values)
    )


def _leave_one_out_scores(values: ArrayLike) -> np.ndarray:
    """Return the finite scores among those that leave out a block."""
    others = np.asarray(values, float)[1:]
    return others[np.isfinite(others)]
