"""Find the weights, from 0 up and summing to 1, under which regressors' mean errs least.

A weighted mean's squared error is ``w @ table @ w``, where the table holds the mean products of the
members' errors. For absolute error, the rows are weighed by the inverse of their current error.
"""

from typing import NamedTuple

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.fusion.blend import best_weights

# Times the squared weights, against the summed error in units of the best member's.
_PENALTY = 10.0
_SMALL_ERROR = 0.3  # Of the median error. Below this, an absolute error counts as a squared one.


class LeastError(NamedTuple):
    """The best weights, and the table of penalized error products, in units of ``scale``."""

    table: np.ndarray
    scale: float
    weights: np.ndarray


def least_error(outputs: Outputs, metric: Metric, most_rows: int, rounds: int) -> LeastError:
    """Find the weights, in up to so many rounds of reweighting or of linearizing the errors."""
    assert metric.residuals
    if outputs.n_samples > most_rows:
        outputs = outputs.rows(np.linspace(0, outputs.n_samples - 1, most_rows).astype(int))
    predictions = outputs.filled
    residuals = metric.residuals(predictions, outputs.y[:, None])
    row_weights = outputs.row_weights
    weights = np.full(outputs.n_members, 1 / outputs.n_members)
    if metric.slope:  # It starts from the best member, since a poor one can spoil the mean.
        weights = np.eye(outputs.n_members)[(row_weights @ np.square(residuals)).argmin()]
    is_iterative = metric.power == 1 or metric.slope
    for _ in range(rounds):
        if metric.slope:  # The residuals of a mean near the current one, to first order.
            mean = (predictions @ weights)[:, None]
            residuals = metric.residuals(mean, outputs.y[:, None])
            residuals = residuals + metric.slope(mean) * (predictions - mean)
        weighted = residuals
        # Iteratively reweighted least squares: an absolute error is its square over its size.
        if metric.power == 1:
            sizes = np.abs(residuals @ weights)
            floor = _SMALL_ERROR * (np.median(sizes) or sizes.mean() or 1)
            weighted = residuals * np.sqrt(row_weights / np.maximum(sizes, floor))[:, None]
        elif outputs.sample_weight is not None:
            weighted = residuals * np.sqrt(row_weights)[:, None]
        table = weighted.T @ weighted / row_weights.sum()
        scale = max(table.diagonal().min(), 1e-9 * np.median(table.diagonal())) or 1.0
        table = table / scale + np.eye(len(table)) * _PENALTY / row_weights.sum()
        # Without the sum of 1 this is a bounded quadratic, whose solution is in proportion.
        unscaled = best_weights(table, np.ones(len(table)), weights > 0)[0]
        before = weights
        weights = unscaled / unscaled.sum()
        if metric.slope:
            weights = _no_worse(outputs, metric, before, weights)
        if not is_iterative or np.abs(weights - before).max() < 0.002:
            break
    return LeastError(table, scale, weights)


def _no_worse(outputs: Outputs, metric: Metric, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return the best of a few points between two weights, as a first-order step can overshoot."""
    predictions = outputs.filled

    def loss(weights: np.ndarray) -> float:
        assert metric.residuals
        return outputs.row_weights @ metric.residuals(predictions @ weights, outputs.y) ** 2

    points = [start + share * (end - start) for share in (1, 0.5, 0.1, 0)]
    return min(points, key=loss)
