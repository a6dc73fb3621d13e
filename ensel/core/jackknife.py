"""Estimate any metric's standard error and interval, by leaving out one block of rows at a time."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ensel.core.metrics import Metric
from ensel.core.samples import Samples

BLOCKS = 20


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


def interval(values: np.ndarray) -> list[float] | None:
    """Return the 95% interval of a jackknife's score, from Student's t."""
    half = float(stdtrit(len(_leave_one_out_scores(values)) - 1, 0.975) * standard_error(values))
    if not np.isfinite(values[0] + half):
        return None
    return [float(values[0] - half), float(values[0] + half)]


def _leave_one_out_scores(values: ArrayLike) -> np.ndarray:
    """Return the finite scores among those that leave out a block."""
    others = np.asarray(values, float)[1:]
    return others[np.isfinite(others)]
