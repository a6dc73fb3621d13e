"""Turn fused probabilities into labels, where a metric's best answer is not the likeliest class.

A decision is plain data: empty for the likeliest class, or with one of these keys.

``threshold``: of two classes, the ``positive`` one is the answer from this probability up
``factors``: each class's probability is multiplied by its own
``cuts``: the expected position among the classes is cut at these points. The classes stand in
sorted order, or else in that of the codes under ``order``.
``least``: in a regression, no prediction is below this
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.samples import Samples

Decision = dict[str, Any]
_COARSE, _FINE = 24, 8  # Thresholds tried in each round. Each is one call of the metric.


def decide(proba: np.ndarray, decision: Decision) -> np.ndarray:
    """Turn fused probabilities into class codes, or a fused column into numbers."""
    if proba.shape[1] == 1:
        return np.maximum(proba[:, 0], decision.get("least", -np.inf))
    if "threshold" in decision:
        positive = decision["positive"]
        return np.where(proba[:, positive] >= decision["threshold"], positive, 1 - positive)
    if "cuts" in decision:
        order = np.array(decision.get("order", range(proba.shape[1])))
        return order[np.searchsorted(decision["cuts"], proba @ np.argsort(order))]
    if "factors" in decision:
        proba = proba * decision["factors"]
    return proba.argmax(axis=1)


def tune(truth: Samples, proba: np.ndarray, metric: Metric) -> Decision:
    """Pick the best of a few decisions, given probabilities that were not fitted on these rows."""

    def losses(decisions: Sequence[Decision]) -> np.ndarray:
        scores = [metric.score(truth, proba, decide(proba, decision)) for decision in decisions]
        return np.nan_to_num([metric.loss(score) for score in scores], nan=np.inf)

    if truth.target.n_columns > 2:
        others = _cuts(truth, proba) if metric.is_ordinal else _factors(truth)
        decisions = [{}, *others]
        return decisions[losses(decisions).argmin()]
    # Of two classes, a threshold is sought between the distinct probabilities: first on a coarse
    # grid, and then on a fine one around the best.
    positive = truth.target.positive_or_last
    values, inverse = np.unique(proba[:, positive], return_inverse=True)
    midpoints = (values[1:] + values[:-1]) / 2
    thresholds = np.concatenate([values[:1] / 2, midpoints, values[-1:] + 1e-9])
    # Each class is half of the line along which thresholds are spaced, however rare it is.
    weights = truth.row_weights / np.bincount(truth.y, truth.row_weights)[truth.y]
    below = np.append(0, np.cumsum(np.bincount(inverse, weights)) / weights.sum())
    low, high = 0.0, 1.0
    for count in (_COARSE, _FINE):
        indices = np.unique(np.searchsorted(below, np.linspace(low, high, count + 1) - 1e-9))
        decisions = [{"threshold": float(thresholds[k]), "positive": positive} for k in indices]
        grid_losses = losses(decisions)
        tied = np.flatnonzero(grid_losses <= grid_losses.min() + 1e-12)
        best = tied[len(tied) // 2]
        low = below[indices[max(best - 1, 0)]]
        high = below[indices[min(best + 1, len(indices) - 1)]]
    if losses([{}])[0] < grid_losses[best]:
        return {"threshold": 0.5, "positive": positive}
    return decisions[best]


def _factors(truth: Samples) -> list[Decision]:
    """List decisions that favour the positive class, or else the rare classes, by degrees."""
    if truth.target.positive is not None:
        is_positive = np.arange(truth.target.n_columns) == truth.target.positive
        return [{"factors": (2.0 ** (power * is_positive)).tolist()} for power in range(-3, 7)]
    sizes = np.bincount(truth.y, truth.row_weights, truth.target.n_columns) + 1
    return [{"factors": ((sizes.sum() / sizes) ** p).tolist()} for p in (0.25, 0.5, 0.75, 1)]


def _cuts(truth: Samples, proba: np.ndarray) -> list[Decision]:
    """List decisions that round the expected position among ordered classes.

    Expected positions crowd toward the mean, so they are spread out by degrees before rounding.
    """
    codes = np.arange(truth.target.n_columns)
    order = codes if truth.target.order is None else truth.target.order
    mean = np.average(proba @ np.argsort(order), weights=truth.sample_weight)
    halves = codes[:-1] + 0.5
    unsorted = {} if (order == codes).all() else {"order": order.tolist()}
    all_cuts = [mean + (halves - mean) / stretch for stretch in np.geomspace(1, 3, 9)]
    return [{"cuts": cuts.tolist()} | unsorted for cuts in all_cuts]
