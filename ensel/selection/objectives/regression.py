"""Objectives for regressors. All but absolute error follow from one table of error products."""

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import METRICS, Metric, variance_of
from ensel.core.outputs import Outputs
from ensel.diversity.pairs import mean_over_pairs
from ensel.diversity.residuals import error_correlations, error_products
from ensel.diversity.scorers import Scorer, TableScorer
from ensel.fusion.rule import Fusion
from ensel.selection.objectives.sums import MetricScorer


@register.objective("ambiguity", better="higher", prepared=True, sample_weight=True, numbers="only")
def ambiguity(outputs: Outputs) -> Scorer:
    """The members' spread around their mean, by which its squared error is below theirs."""
    products = error_products(outputs)
    return TableScorer(products, lambda size, diagonal, block: diagonal / size - block / size**2)


@register.objective(
    "error_correlation",
    better="lower",
    min_size=2,
    prepared=True,
    sample_weight=True,
    numbers="only",
)
def error_correlation(outputs: Outputs) -> Scorer:
    """The correlation of two members' errors, averaged over pairs."""
    return TableScorer(error_correlations(outputs), mean_over_pairs)


def scorer_for(outputs: Outputs, metric: Metric) -> Scorer:
    """Prepare a metric of the members' mean as an objective."""
    if outputs.abstains:
        return _MeanOfPresent(outputs, metric)
    if metric is not METRICS.get(metric.name):
        return MetricScorer(outputs, metric)
    if metric.name in ("mae", "mape"):
        return _Absolute(outputs, metric)
    if metric.name not in ("rmse", "r2"):
        return MetricScorer(outputs, metric)
    products = error_products(outputs)
    if metric.name == "rmse":
        return TableScorer(products, lambda size, _, block: np.sqrt(block.clip(0)) / size)
    variance = variance_of(outputs.samples) or 1.0
    return TableScorer(products, lambda size, _, block: 1 - block / size**2 / variance)


class _MeanOfPresent(Scorer):
    """Scores each ensemble in full, since with gaps each row's mean has a divisor of its own."""

    def __init__(self, outputs: Outputs, metric: Metric) -> None:
        self._outputs, self._metric = outputs, metric

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        ensembles = (self._outputs.members(np.flatnonzero(mask)) for mask in masks)
        rule = Fusion("mean", mean=self._outputs.samples.mean)
        return np.array([self._metric.score(e.samples, rule.probabilities(e)) for e in ensembles])


class _Absolute(Scorer):
    """Scores the mean absolute error, from residuals that are scaled by their rows' weights."""

    repeats = True

    def __init__(self, outputs: Outputs, metric: Metric) -> None:
        assert metric.residuals
        self._residuals = metric.residuals(outputs.labels, outputs.y[:, None])
        self._residuals *= (outputs.row_weights / outputs.row_weights.sum())[:, None]

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        shares = (masks / masks.sum(axis=1, keepdims=True)).T
        step = max(16, 2**17 // len(masks))
        starts = range(0, len(self._residuals), step)
        return np.sum([np.abs(self._residuals[s : s + step] @ shares).sum(0) for s in starts], 0)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        errors = _absolute_errors(self._residuals, np.flatnonzero(counts), counts)
        return errors / (counts.sum() + 1)


@kernel
def _absolute_errors(residuals: np.ndarray, chosen: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sum the absolute residuals of the chosen members' sum, with each member added in turn."""
    totals = np.zeros(residuals.shape[1])
    for row in residuals:
        so_far = 0.0
        for member in chosen:
            so_far += counts[member] * row[member]
        for other in range(len(totals)):
            totals[other] += abs(so_far + row[other])
    return totals
