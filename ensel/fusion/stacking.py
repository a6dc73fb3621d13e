"""Fit logistic models over the members' votes or probabilities.

A class's score is the sum of three terms, each penalized more than the last:

1. the plain vote (with probabilities, also the logarithm of their mean), times one free weight;
2. each member's support for the class, times a weight for the member;
3. each member's support for every class, times a weight for that member and pair of classes.

So with few rows the model stays near the plain rule, and with many it learns who confuses what.
"""

from functools import partial
from typing import Any

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares

# The spread that each kind of weight is expected to have. It is the inverse root of its penalty.
_PLAIN, _BIAS, _MEMBER, _PAIR = 10.0, 0.3, 0.15, 0.3
FLOOR = 1e-3  # Added to mean probabilities before their logarithm.
_ITERATIONS = 25
_MOST_PAIR_WEIGHTS = 2_000_000
_MOST_ROWS = 50_000


def _fit(outputs: Outputs, metric: Metric, pairs: bool = True) -> dict[str, Any]:
    """Fit the weights by L-BFGS on the penalized log loss. ``pairs`` allows the third term."""
    from scipy.optimize import minimize

    members, n = outputs.n_members, outputs.n_classes
    pairs = pairs and members * n * n <= _MOST_PAIR_WEIGHTS
    outputs, weights = _condensed(outputs, metric)
    logs = _log_mean(outputs)
    n_pair_weights = members * n * n if pairs else 0
    # The parameters are one vector: the weights of the plain vote and of the log mean, the biases,
    # the members' weights, and those of pairs of classes.
    sizes = [1, 1, n, members, n_pair_weights]
    spreads = np.repeat([_PLAIN, _PLAIN, _BIAS, _MEMBER, _PAIR], sizes)
    # The search runs in units that even out the Hessian, which saves most of its iterations.
    hessian_scale = weights.sum() / 30
    units = (np.repeat([0.1, 3, 1 / n, 1, 0.3 / n], sizes) * hessian_scale + spreads**-2) ** -0.5
    share = outputs.counts / outputs.counts.sum()
    ends = np.cumsum(sizes)[:-1]

    def state_of(vector: np.ndarray) -> dict[str, Any]:
        (plain,), (log_weight,), bias, by_member, by_pair = np.split(vector, ends)
        state = {"weights": by_member + plain * share, "bias": bias, "log_weight": log_weight}
        if pairs:
            state["matrix"] = by_pair.reshape(members, n, n)
        return state

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        vector = point * units
        scores = _scores(outputs, logs, **state_of(vector))
        true = scores[np.arange(len(scores)), outputs.y]
        # A sample's loss is log(sum(exp(scores))) less its true class's score. After this line,
        # `scores` holds the loss's gradient in the scores.
        loss = _to_errors(np.exp(scores, out=scores), outputs.y, weights) - weights @ true
        by_member, by_pair = _gradients(outputs, scores, pairs)
        log_weight = 0.0 if logs is None else np.vdot(logs, scores)
        bias = np.ones(len(scores), scores.dtype) @ scores
        plain = by_member @ share
        gradient = np.concatenate([[plain, log_weight], bias, by_member, by_pair.ravel()])
        penalty = vector / spreads**2
        return loss + vector @ penalty / 2, (gradient + penalty) * units

    start = np.zeros(len(units))
    if logs is None:
        start[0] = 5.0  # A confident plain vote.
    else:
        start[1] = 1.0  # Just the mean of the probabilities.
    options = {"maxiter": _ITERATIONS, "ftol": 1e-5, "maxcor": 6}
    result = minimize(
        loss_and_gradient, start / units, jac=True, method="L-BFGS-B", options=options
    )
    return state_of(result.x * units)


@register.fusion("stacking", probabilities="optional", fit=_fit, sample_weight=True)
def stacking(outputs: Outputs, **state: Any) -> np.ndarray:
    """A logistic model over the members' outputs, shrunk toward the plain rule."""
    return np.exp(_scores(outputs, _log_mean(outputs), **state))


@register.fusion(
    "trained", probabilities="optional", fit=partial(_fit, pairs=False), sample_weight=True
)
def trained(outputs: Outputs, **state: Any) -> np.ndarray:
    """A trained linear unit: stacking with one weight for each member."""
    return stacking(outputs, **state)


def _condensed(outputs: Outputs, metric: Metric) -> tuple[Outputs, np.ndarray]:
    """Return fewer rows, with weights: a sample of a large table, and equal votes merged."""
    if outputs.n_samples > _MOST_ROWS:
        sample = np.random.default_rng(0).choice(outputs.n_samples, _MOST_ROWS, replace=False)
        outputs = outputs.rows(np.sort(sample))
    weights = metric.row_weights(outputs)
    if outputs.probabilities is not None:
        return outputs, weights
    table = np.column_stack([outputs.labels, outputs.y.astype(outputs.labels.dtype)])
    keys = table.view(f"V{table[0].nbytes}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return outputs.rows(first), np.bincount(inverse, weights)


def _log_mean(outputs: Outputs) -> np.ndarray | None:
    """Return the logarithm of the members' mean probabilities, or None if they only vote."""
    if outputs.probabilities is None:
        return None
    total = outputs.support()
    mean = shares(total) if outputs.abstains else total / outputs.counts.sum()
    return np.log(mean + FLOOR)


def _scores(
    outputs: Outputs,
    logs: np.ndarray | None,
    weights: np.ndarray,
    bias: np.ndarray,
    log_weight: float,
    matrix: np.ndarray | None = None,
) -> np.ndarray:
    """Return the (samples, classes) scores, with each sample's highest at zero."""
    if matrix is None:
        scores = outputs.support(weights)
    else:
        table = matrix + weights[:, None, None] * np.eye(outputs.n_classes)
        if len(table) != (members := outputs.n_members):
            raise ValueError(f"stacking was fitted to {len(table)} members, not {members}")
        if outputs.probabilities is None:
            scores = np.zeros((outputs.n_samples, outputs.n_classes))
            _gather(outputs.labels, table, scores)
        else:
            flat = outputs.probabilities.reshape(outputs.n_samples, -1)
            scores = np.asarray(flat @ table.reshape(flat.shape[1], -1).astype(flat.dtype), float)
    if logs is not None:
        scores += log_weight * logs
    _shift(scores, bias)
    return scores


def _gradients(outputs: Outputs, errors: np.ndarray, pairs: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient for the members' weights, and for the weights of pairs of classes.

    ``errors`` is the loss's gradient in the scores.
    """
    proba, n = outputs.probabilities, outputs.n_classes
    if not pairs:
        if proba is None:
            errors = np.pad(errors, ((0, 0), (0, 1)))  # For those who abstain.
            return np.take_along_axis(errors, outputs.labels, axis=1).sum(axis=0), np.empty(0)
        return np.einsum("smc,sc->m", proba, errors), np.empty(0)
    if proba is None:
        by_pair = np.zeros((outputs.n_members, n, n))
        _scatter(outputs.labels, errors, by_pair)
    else:
        by_pair = (proba.reshape(len(proba), -1).T @ errors.astype(proba.dtype)).reshape(-1, n, n)
    # A member's weight is added along the diagonal of its table.
    return np.trace(by_pair, axis1=1, axis2=2), by_pair


@kernel
def _gather(labels: np.ndarray, table: np.ndarray, scores: np.ndarray) -> None:
    """Add to each sample's scores the (members, classes, classes) table's rows for its votes."""
    for row in range(len(labels)):
        for member in range(labels.shape[1]):
            vote = labels[row, member]
            for label in range(table.shape[2] if vote < table.shape[1] else 0):
                scores[row, label] += table[member, vote, label]


@kernel
def _scatter(labels: np.ndarray, errors: np.ndarray, table: np.ndarray) -> None:
    """Add each sample's errors to the table's rows for its votes: the reverse of ``_gather``."""
    for row in range(len(labels)):
        for member in range(labels.shape[1]):
            vote = labels[row, member]
            for label in range(errors.shape[1] if vote < table.shape[1] else 0):
                table[member, vote, label] += errors[row, label]


@kernel
def _shift(scores: np.ndarray, bias: np.ndarray) -> None:
    """Add the biases, and move each sample's highest score to zero."""
    for row in range(len(scores)):
        highest = -np.inf
        for label in range(len(bias)):
            scores[row, label] += bias[label]
            highest = scores[row, label] if scores[row, label] > highest else highest
        for label in range(len(bias)):
            scores[row, label] -= highest


@kernel
def _to_errors(odds: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Turn exponentiated scores into the loss's gradient. Return the weighted sum of log totals."""
    logs = 0.0
    for row in range(len(odds)):
        total = 0.0
        for label in range(odds.shape[1]):
            total += odds[row, label]
        scale = weights[row] / total
        for label in range(odds.shape[1]):
            odds[row, label] *= scale
        odds[row, y[row]] -= weights[row]
        logs += weights[row] * np.log(total)
    return logs
