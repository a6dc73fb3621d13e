"""Fusion rules that weight the members by how they did on labelled rows."""

import numpy as np

from ensel import register
from ensel.core.metrics import SMALLEST_PROBABILITY, Metric
from ensel.core.outputs import Outputs
from ensel.diversity.pattern_pairs import sensitivity
from ensel.fusion.least_error import least_error

_SPECTRAL_ROWS = 2000  # The coefficients take time quadratic in the rows.


def _clipped(weights: np.ndarray) -> dict[str, np.ndarray]:
    """Set negative weights to 0, or weight all members alike if none is positive.

    A member with such a weight is no better than chance.
    """
    if weights.max() > 0:
        return {"weights": np.maximum(weights, 0)}
    return {"weights": np.ones(len(weights))}


def _fit_log_odds(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray]:
    """Weight each member by the log odds of its accuracy, less those of a random guess."""
    # Half a row's worth of error keeps the weight of a perfect member finite.
    floor = 1 / (2 * outputs.n_samples)
    errors = np.clip(outputs.errors, floor, 1 - floor)
    return _clipped(np.log((1 - errors) / errors * (outputs.n_classes - 1)))


@register.fusion("weighted", fit=_fit_log_odds)
def weighted(outputs: Outputs, weights: np.ndarray) -> np.ndarray:
    """A vote weighted by the log odds of each member's accuracy."""
    return outputs.votes(weights)


def _fit_spectral(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray]:
    """Weight each member by its spectral coefficient, on a sample that holds every class."""
    rows = np.random.default_rng(0).permutation(outputs.n_samples)[:_SPECTRAL_ROWS]
    sample = outputs.rows(np.union1d(rows, np.unique(outputs.y, return_index=True)[1]))
    if not np.ptp(sample.y):
        return {"weights": np.ones(outputs.n_members)}
    return _clipped(sensitivity(sample).spectral)


@register.fusion("spectral", fit=_fit_spectral)
def spectral(outputs: Outputs, weights: np.ndarray) -> np.ndarray:
    """A vote weighted by Windeatt's first-order spectral coefficients."""
    return outputs.votes(weights)


def _fit_mixture(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray]:
    """Find the weights under which the mean has the least log loss or regression error."""
    if outputs.target.is_regression:
        return {"weights": least_error(outputs, metric, most_rows=50_000, rounds=12).weights}
    true_proba = outputs.proba[np.arange(outputs.n_samples), :, outputs.y] + SMALLEST_PROBABILITY
    weights = np.full(outputs.n_members, 1 / outputs.n_members)
    for _ in range(100):  # Expectation-maximization, with one imagined sample for each member.
        weights = weights * ((outputs.row_weights / (true_proba @ weights)) @ true_proba) + 1
        weights /= weights.sum()
    return {"weights": weights}


@register.fusion(
    "weighted_mean", probabilities=True, fit=_fit_mixture, sample_weight=True, numbers=True
)
def weighted_mean(outputs: Outputs, weights: np.ndarray) -> np.ndarray:
    """The mean with the weights of least log loss or, for numbers, of least error."""
    return outputs.pooled(weights)


def _fit_confusions(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray]:
    """Estimate the log priors, and each member's log probability of a vote given the class."""
    n = outputs.n_classes
    pairs = [
        np.bincount(outputs.y + n * y_pred.astype(int), minlength=n * (n + 1))[: n * n]
        for y_pred in outputs.labels.T
    ]
    sizes = np.bincount(outputs.y, minlength=n) + 1.0
    # (members, predicted, true). Smoothing adds one sample of each class, spread over the votes.
    likelihood = (np.reshape(pairs, (-1, n, n)) + 1 / n) / sizes
    return {"evidence": np.log(likelihood), "prior": np.log(sizes) * (1 - metric.balance)}


@register.fusion("naive_bayes", fit=_fit_confusions)
def naive_bayes(outputs: Outputs, evidence: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Bayes' rule over the members' confusion matrices, as if the members were independent."""
    evidence = np.pad(evidence, ((0, 0), (0, 1), (0, 0)))  # Abstaining tells nothing.
    logs = prior
    for table, y_pred in zip(evidence, outputs.labels.T, strict=True):
        logs = logs + table[y_pred]
    return np.exp(logs - logs.max(axis=1, keepdims=True))
