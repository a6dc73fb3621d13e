"""From fused probabilities to a label, for a metric whose best answer is not the likeliest class.

A decision is plain data: empty for the likeliest class, or with one of these keys.

``threshold``: of two classes, the ``positive`` one is the answer from this probability up
``factors``: each class's probability is multiplied by its own
``cuts``: the expected position among the sorted classes is cut at these points
``least``: in a regression, no prediction is below this
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.samples import Samples

Decision = dict[str, Any]
_COARSE, _FINE = 24, 8  # Thresholds tried in each round. Each is one call of the metric.


def decide(soft: np.ndarray, decision: Decision) -> np.ndarray:
    """(samples,) class codes, or the numbers of a regression."""
    if soft.shape[1] == 1:
        return np.maximum(soft[:, 0], decision.get("least", -np.inf))
    if "threshold" in decision:
        positive = decision["positive"]
        return np.where(soft[:, positive] >= decision["threshold"], positive, 1 - positive)
    if "cuts" in decision:
        return np.searchsorted(decision["cuts"], soft @ np.arange(soft.shape[1]))
    if "factors" in decision:
        soft = soft * decision["factors"]
    return soft.argmax(axis=1)


def tune(truth: Samples, soft: np.ndarray, metric: Metric) -> Decision:
    """The best of a few decisions, given probabilities that were not fitted on these rows."""

    def losses(decisions: Sequence[Decision]) -> np.ndarray:
        scores = [metric.score(truth, soft, decide(soft, each)) for each in decisions]
        return np.nan_to_num([metric.loss(score) for score in scores], nan=np.inf)

    if truth.target.n_columns > 2:
        decisions = [{}, *(_cuts(truth, soft) if metric.is_ordinal else _factors(truth))]
        return decisions[losses(decisions).argmin()]
    positive = truth.target.positive_or_last
    values, back = np.unique(soft[:, positive], return_inverse=True)
    thresholds = np.concatenate(
        [values[:1] / 2, (values[1:] + values[:-1]) / 2, values[-1:] + 1e-9]
    )
    # Each class is half of the line along which thresholds are spaced, however rare it is.
    weights = truth.row_weights / np.bincount(truth.y, truth.row_weights)[truth.y]
    below = np.append(0, np.cumsum(np.bincount(back, weights)) / weights.sum())
    low, high = 0.0, 1.0
    for count in (_COARSE, _FINE):
        places = np.unique(np.searchsorted(below, np.linspace(low, high, count + 1) - 1e-9))
        decisions = [{"threshold": float(thresholds[k]), "positive": positive} for k in places]
        found = losses(decisions)
        tied = np.flatnonzero(found <= found.min() + 1e-12)
        best = tied[len(tied) // 2]
        low = below[places[max(best - 1, 0)]]
        high = below[places[min(best + 1, len(places) - 1)]]
    if losses([{}])[0] < found[best]:
        return {"threshold": 0.5, "positive": positive}
    return decisions[best]


def _factors(truth: Samples) -> list[Decision]:
    """Rare classes are favoured by degrees, or else the positive class is."""
    if truth.target.positive is not None:
        is_positive = np.arange(truth.target.n_columns) == truth.target.positive
        return [{"factors": (2.0 ** (power * is_positive)).tolist()} for power in range(-3, 7)]
    sizes = np.bincount(truth.y, truth.row_weights, truth.target.n_columns) + 1
    return [{"factors": ((sizes.sum() / sizes) ** p).tolist()} for p in (0.25, 0.5, 0.75, 1)]


def _cuts(truth: Samples, soft: np.ndarray) -> list[Decision]:
    """Expected positions crowd toward the mean, so they are spread out before they are rounded."""
    mean = np.average(soft @ np.arange(truth.target.n_columns), weights=truth.sample_weight)
    halves = np.arange(truth.target.n_columns - 1) + 0.5
    return [{"cuts": (mean + (halves - mean) / s).tolist()} for s in np.geomspace(1, 3, 9)]
