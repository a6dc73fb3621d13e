"""Fit the blend: a logistic model with a weight, not below 0, for each member's probabilities.

A class's score is a bias plus the weighted sum of its members' evidence (see ``evidence``). The
weights need not sum to 1, so they also calibrate the result.

The loss is convex, and is minimized by Newton's method. The constants were chosen on the tuning
half of ``benchmarks/blends.py``, where halving or doubling any moves the loss by about 1% or less.
"""

from typing import NamedTuple

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.fusion.evidence import MOST_CELLS, Evidence, add_evidence, weight_scales

_WEIGHT_PENALTY, _BIAS_PENALTY = 10.0, 1.0  # Times their squares, against the summed log loss.
_WEIGHT_PENALTY_FOR_RANKS = 20.0  # Weights that are too small do not hurt an order.
# Of the plain weighted mean, in which one member's near certainty cannot spoil the order.
_MEAN_SHARE_FOR_RANKS = 0.5
_TOLERANCE = 0.01  # A Newton step that gains less summed log loss, for each bias, is the last.
_MOST_ROWS = 100_000


class Solution(NamedTuple):
    """The fitted blend, and a quadratic by which a search can score ensembles of its members.

    Near the fit, the penalized loss with the best biases is
    ``loss_at_zero - linear_term @ w + w @ hessian @ w / 2``. These w are not the ``weights``, but
    those divided by each member's stretch. ``total_weight`` is the sum of the rows' weights.
    """

    weights: np.ndarray
    bias: np.ndarray
    loss_at_zero: float
    linear_term: np.ndarray
    hessian: np.ndarray
    total_weight: float


def _fit(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray | float]:
    solution = solve(thinned(outputs), metric)
    # The rows that were left out count too, and gaps are fitted as they will be predicted.
    is_thinned = outputs.proba.size > MOST_CELLS
    for _ in range(2 if outputs.abstains else int(is_thinned)):
        solution = solve(outputs, metric, start=solution)
    state: dict[str, np.ndarray | float] = {"weights": solution.weights, "bias": solution.bias}
    if metric.is_of_ranks and solution.weights.any():
        state["mean_share"] = _MEAN_SHARE_FOR_RANKS
    return state


@register.fusion("blend", probabilities=True, fit=_fit, sample_weight=True)
def blend(
    outputs: Outputs, weights: np.ndarray, bias: np.ndarray, mean_share: float = 0
) -> np.ndarray:
    """A calibrated, weighted combination of the members' probabilities."""
    scores = np.tile(np.asarray(bias, float), (outputs.n_samples, 1))
    add_evidence(outputs.proba, weights, scores)
    raised = weights + 1e-9 * weights.sum()
    if outputs.abstains:  # The members that are present carry the weight, even where theirs is 0.
        rows = np.flatnonzero(outputs.absent.any(axis=1))
        evidence = np.zeros((len(rows), outputs.n_classes))
        add_evidence(outputs.proba[rows], raised, evidence)
        scores[rows] = bias + evidence * weight_scales(raised, outputs.absent[rows])[:, None]
    scores -= scores.max(axis=1, keepdims=True)
    support = np.exp(scores, out=scores)  # ``Fusion`` scales each row to sum to 1.
    if not mean_share:
        return support
    return (1 - mean_share) * shares(support) + mean_share * shares(outputs.support(raised))


def thinned(outputs: Outputs) -> Outputs:
    """Return evenly spaced rows: enough to settle the weights, if not a bias for each class."""
    return _at_most(outputs, max(MOST_CELLS // (outputs.n_members * outputs.n_classes), 2000))


def _at_most(outputs: Outputs, n_rows: int) -> Outputs:
    if outputs.n_samples <= n_rows:
        return outputs
    return outputs.rows(np.linspace(0, outputs.n_samples - 1, n_rows).astype(int))


def solve(
    outputs: Outputs, metric: Metric | None = None, start: Solution | None = None
) -> Solution:
    """Fit the blend's weights and biases by Newton's method, from ``start`` or an even mean.

    A metric of probabilities may weigh the classes in its own way. A metric of labels does not,
    since its threshold is tuned afterwards.
    """
    outputs = _at_most(outputs, _MOST_ROWS)
    sample_weight, members = outputs.row_weights, outputs.n_members
    if metric and metric.needs_probabilities:
        sample_weight = metric.row_weights(outputs)
    evidence = Evidence(outputs, sample_weight, start.weights if start else None)
    n_scores = evidence.n_scores
    weight_penalty = _WEIGHT_PENALTY_FOR_RANKS if metric and metric.is_of_ranks else _WEIGHT_PENALTY
    penalty = np.repeat([weight_penalty, _BIAS_PENALTY], [members, n_scores])
    # The parameters are the members' weights and then the biases.
    params = np.append(np.full(members, 1 / members), np.zeros(n_scores))
    if start:
        params = np.append(start.weights / evidence.stretch, start.bias[-n_scores:])
    previous = params
    last_loss = np.inf
    free = np.ones(members, bool)
    for _ in range(100):
        loss, gradient, full_hessian = _derivatives(evidence, outputs.y, sample_weight, params)
        loss += penalty @ params**2
        if loss > last_loss:  # The step was too long.
            params = (params + previous) / 2
            continue
        gradient += 2 * penalty * params
        full_hessian.flat[:: len(params) + 1] += 2 * penalty
        # Minus the gradient that the quadratic approximation around params has at 0.
        full_linear = full_hessian @ params - gradient
        # The biases are free of bounds, so they are solved for and left out (a Schur complement).
        bias_block = full_hessian[members:, members:]
        cross_block = full_hessian[members:, :members]
        solved = np.linalg.solve(bias_block, np.column_stack([cross_block, full_linear[members:]]))
        hessian = full_hessian[:members, :members] - cross_block.T @ solved[:, :-1]
        linear_term = full_linear[:members] - cross_block.T @ solved[:, -1]
        weights, free = best_weights(hessian, linear_term, free)
        previous, last_loss = params, loss
        params = np.concatenate([weights, solved[:, -1] - solved[:, :-1] @ weights])
        step = params - previous
        # By how much the approximation falls along the step.
        gain = -gradient @ step - step @ full_hessian @ step / 2
        if gain < _TOLERANCE * n_scores:
            break
    # Of two classes only the second has a score, and the first's bias is 0.
    bias = np.append(0, params[members:])[-outputs.n_classes :]
    loss_at_zero = last_loss - gain + linear_term @ weights / 2
    weights = weights * evidence.stretch
    return Solution(weights, bias, loss_at_zero, linear_term, hessian, sample_weight.sum())


def best_weights(
    hessian: np.ndarray, linear_term: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize ``w @ hessian @ w / 2 - linear_term @ w`` over the weights w from 0 up.

    Returns w, and a mask of the weights that are not held at 0. ``free`` is a guess at that mask.
    This is block principal pivoting, with Murty's single pivots once it is slow to end.
    """
    for turn in range(50 * len(linear_term)):
        weights = np.zeros(len(linear_term))
        rows = hessian[free]
        weights[free] = np.linalg.solve(rows[:, free], linear_term[free])
        # A free weight must not be below 0, and the loss must not fall as a fixed one rises.
        wrong = np.where(free, weights < 0, linear_term - weights[free] @ rows > 1e-7)
        if not wrong.any():
            break
        if turn > 10:
            wrong[: np.flatnonzero(wrong)[-1]] = False
        free = free ^ wrong
    return np.maximum(weights, 0), free


def _derivatives(
    evidence: Evidence, y: np.ndarray, sample_weight: np.ndarray, params: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the summed log loss at ``params``, its gradient and its Hessian.

    ``params`` holds the members' weights, and then the biases.
    """
    n_scores = evidence.n_scores
    members = len(params) - n_scores
    loss = 0.0
    gradient = np.zeros(len(params))
    hessian = np.zeros((len(params), len(params)))
    weights, bias = np.split(params.astype(np.float32), [members])
    add_terms = _add_two_classes if n_scores == 1 else _add_many_classes
    for rows, block in evidence.blocks():
        flat = block.reshape(-1, members)
        scores = (flat @ weights).reshape(-1, n_scores) + bias
        block_loss, errors = add_terms(block, scores, y[rows], sample_weight[rows], hessian)
        loss += block_loss
        gradient += np.concatenate(
            [errors.astype(np.float32).ravel() @ flat, np.ones(len(errors)) @ errors]
        )
    if n_scores > 1:
        # A class's variance is the sum of its covariances with the others, with the sign turned.
        bias_block = hessian[members:, members:]
        np.fill_diagonal(bias_block, 0)
        np.fill_diagonal(bias_block, -bias_block.sum(axis=1))
        hessian[:members, members:] = hessian[members:, :members].T
    return loss, gradient, hessian


def _add_two_classes(
    evidence: np.ndarray,
    scores: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    hessian: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Add some rows' terms to the Hessian. Return their loss, and its gradient in the scores."""
    # The log odds of the wrong class. The loss is log(1 + exp(signed)), without overflow.
    signed = np.where(y, -scores[:, 0], scores[:, 0])
    smaller_odds = np.exp(-np.abs(signed))
    loss = row_weights @ (np.log1p(smaller_odds) + np.maximum(signed, 0))
    missed = np.where(signed > 0, 1, smaller_odds) / (1 + smaller_odds)  # The wrong class's share.
    # The Hessian is factor.T @ factor, with each row scaled by the root of weight x p x (1 - p).
    factor = np.empty((len(y), len(hessian)), np.float32)
    _fill_scaled(evidence[:, 0], np.sqrt(row_weights * smaller_odds) / (1 + smaller_odds), factor)
    hessian += factor.T @ factor
    return loss, (row_weights * np.where(y, -missed, missed))[:, None]


def _add_many_classes(
    evidence: np.ndarray,
    scores: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    hessian: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Do the same for more classes. The biases' diagonal and the upper right are left undone.

    A row's Hessian is the covariance of its inputs under its predicted probabilities.
    """
    members = evidence.shape[2]
    _subtract_largest(scores)
    proba = np.exp(scores)
    true = (np.arange(len(y)), y)
    totals = proba @ np.ones(proba.shape[1], np.float32)
    loss = row_weights @ (np.log(totals) - scores[true])
    proba /= totals[:, None]
    factor = np.empty((proba.size, members), np.float32)
    cross_block = np.zeros((proba.shape[1], members), np.float32)
    _fill_centred(evidence, proba, row_weights, np.empty(members, np.float32), factor, cross_block)
    hessian[:members, :members] += factor.T @ factor
    hessian[members:, :members] += cross_block
    scaled = proba * np.sqrt(row_weights, dtype=np.float32)[:, None]
    hessian[members:, members:] -= scaled.T @ scaled
    proba[true] -= 1  # Less the one-hot truth, it is the gradient in the scores.
    return loss, proba * row_weights[:, None]


@kernel
def _subtract_largest(scores: np.ndarray) -> None:
    """Lower each row's scores so that the largest is 0. NumPy is slow along so short an axis."""
    for row in range(len(scores)):
        largest = scores[row, 0]
        for label in range(scores.shape[1]):
            largest = max(largest, scores[row, label])
        for label in range(scores.shape[1]):
            scores[row, label] -= largest


@kernel
def _fill_scaled(evidence: np.ndarray, scales: np.ndarray, factor: np.ndarray) -> None:
    """Fill ``factor`` with each row's evidence and a 1 for the bias, times the row's scale."""
    for row in range(len(evidence)):
        factor[row, -1] = scale = np.float32(scales[row])
        for member in range(evidence.shape[1]):
            factor[row, member] = scale * evidence[row, member]


@kernel
def _fill_centred(
    evidence: np.ndarray,
    proba: np.ndarray,
    row_weights: np.ndarray,
    mean: np.ndarray,
    factor: np.ndarray,
    cross_block: np.ndarray,
) -> None:
    """Fill ``factor`` with a row for each class of each sample, and add to the ``cross_block``.

    That row is the class's evidence less the sample's expected evidence, times the root of the
    class's weighted probability. ``mean`` is scratch space.
    """
    n_rows, n_classes, members = evidence.shape
    for row in range(n_rows):
        for member in range(members):
            mean[member] = 0
        for label in range(n_classes):
            share = proba[row, label]
            for member in range(members):
                mean[member] += share * evidence[row, label, member]
        for label in range(n_classes):
            scale = np.sqrt(np.float32(row_weights[row]) * proba[row, label])
            for member in range(members):
                value = scale * (evidence[row, label, member] - mean[member])
                factor[row * n_classes + label, member] = value
                cross_block[label, member] += scale * value
