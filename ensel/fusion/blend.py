"""Fit the blend: a logistic model with a weight, not below 0, for each member's probabilities.

A class's score is a bias plus the weighted sum of its members' *evidence*, which is the eighth root
of their probability. That is close to the logarithm, so confident members count for more, but a
probability of 0 is no veto. The weights need not sum to 1, so they also calibrate the result.

The loss is convex, and is minimized by Newton's method. The constants were chosen on the tuning
half of ``benchmarks/blends.py``, where halving or doubling any moves the loss by about 1% or less.
"""

from typing import NamedTuple

import numpy as np

from ensel import register
from ensel.core.kernels import inlined, kernel
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs

_WEIGHT_PENALTY, _BIAS_PENALTY = 10.0, 1.0  # Times their squares, against the summed log loss.
_LEAST_SPREAD = 0.5  # Timid members' evidence is stretched to this, so that the penalty is fair.
_TOLERANCE = 0.01  # A Newton step that gains less summed log loss than this is the last.
_RULED_OUT = 1e-3  # Classes that share this little probability add nothing to the Hessian.
_MOST_ROWS = 100_000
_BLOCK = 2**18  # Numbers that stay in the processor's cache.


class Solution(NamedTuple):
    """The fitted blend, and its loss near there as a function of the weights w alone.

    That is ``loss_at_zero - neg_gradient @ w + w @ hessian @ w / 2``, with the best biases for each
    w. So ``loss_at_zero`` and ``neg_gradient`` are this quadratic's value and minus its gradient at
    w = 0. These w are the ``weights`` over the members' stretch (see ``_evidence``).
    ``total_weight`` is the sum of the rows' weights.
    """

    weights: np.ndarray
    bias: np.ndarray
    loss_at_zero: float
    neg_gradient: np.ndarray
    hessian: np.ndarray
    total_weight: float


def _fit(outputs: Outputs, metric: Metric) -> dict[str, np.ndarray]:
    solution = solve(outputs, metric)
    return {"weights": solution.weights, "bias": solution.bias}


@register.fusion("blend", probabilities=True, fit=_fit, sample_weight=True)
def blend(outputs: Outputs, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A calibrated, weighted pool of the members' probabilities."""
    scores = np.tile(np.asarray(bias, float), (outputs.n_samples, 1))
    _add_evidence(outputs.proba, weights, scores)
    scores -= scores.max(axis=1, keepdims=True)
    return np.exp(scores, out=scores)


def solve(outputs: Outputs, metric: Metric | None = None) -> Solution:
    """Fit the blend's weights and biases by Newton's method.

    Only a metric of probabilities weighs the rows in its own way. For a metric of labels the
    probabilities stay true to the rows, and a decision follows.
    """
    if outputs.n_samples > _MOST_ROWS:
        outputs = outputs.rows(np.linspace(0, outputs.n_samples - 1, _MOST_ROWS).astype(int))
    sample_weight, members = outputs.row_weights, outputs.n_members
    if metric and metric.needs_probabilities:
        sample_weight = metric.row_weights(outputs)
    evidence, stretch = _evidence(outputs.proba, sample_weight)
    penalty = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [members, evidence.shape[1]])
    # The members' weights and then the biases. The start is an even mean.
    params = np.where(np.arange(len(penalty)) < members, 1 / members, 0)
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
        neg_gradient = full_hessian @ params - gradient
        # The biases are free of bounds, so they are solved for and left out (a Schur complement).
        bias_block = full_hessian[members:, members:]
        cross_block = full_hessian[members:, :members]
        solved = np.linalg.solve(bias_block, np.column_stack([cross_block, neg_gradient[members:]]))
        hessian = full_hessian[:members, :members] - cross_block.T @ solved[:, :-1]
        neg_gradient = neg_gradient[:members] - cross_block.T @ solved[:, -1]
        weights, free = best_weights(hessian, neg_gradient, free)
        previous, last_loss = params, loss
        params = np.concatenate([weights, solved[:, -1] - solved[:, :-1] @ weights])
        step = params - previous
        # By how much the approximation falls along the step.
        gain = -gradient @ step - step @ full_hessian @ step / 2
        if gain < _TOLERANCE:
            break
    # Of two classes only the second has a score, and the first's bias is 0.
    bias = np.append(0, params[members:])[-outputs.n_classes :]
    loss_at_zero = last_loss - gain + neg_gradient @ weights / 2
    total_weight = sample_weight.sum()
    return Solution(weights * stretch, bias, loss_at_zero, neg_gradient, hessian, total_weight)


def best_weights(
    hessian: np.ndarray, neg_gradient: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize ``w @ hessian @ w / 2 - neg_gradient @ w`` over the weights w from 0 up.

    Returns w, and a mask of the weights that are not held at 0. ``free`` is a guess at that mask.
    This is block principal pivoting, with Murty's single pivots once it is slow to end.
    """
    for turn in range(50 * len(neg_gradient)):
        weights = np.zeros(len(neg_gradient))
        rows = hessian[free]
        weights[free] = np.linalg.solve(rows[:, free], neg_gradient[free])
        # A free weight must not be below 0, and the loss must not fall as a fixed one rises.
        wrong = np.where(free, weights < 0, neg_gradient - weights[free] @ rows > 1e-7)
        if not wrong.any():
            break
        if turn > 10:
            wrong[: np.flatnonzero(wrong)[-1]] = False
        free = free ^ wrong
    return np.maximum(weights, 0), free


def _derivatives(
    evidence: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, params: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the summed log loss at ``params``, its gradient and its Hessian.

    ``params`` holds the members' weights, and then the biases.
    """
    n_rows, n_scores, members = evidence.shape
    loss = 0.0
    gradient = np.zeros(len(params))
    hessian = np.zeros((len(params), len(params)))
    step = max(64, _BLOCK // (n_scores * members))
    weights = params[:members].astype(np.float32)
    bias = params[members:].astype(np.float32)
    for start in range(0, n_rows, step):
        rows = slice(start, start + step)
        block, counts = evidence[rows], sample_weight[rows]
        flat = block.reshape(-1, members)
        scores = (flat @ weights).reshape(-1, n_scores) + bias
        if n_scores == 1:  # The second class's log odds. NumPy's exponentials are vectorized.
            # The log odds of the wrong class. The loss is log(1 + exp(signed)), without overflow.
            signed = np.where(y[rows], -scores[:, 0], scores[:, 0])
            odds = np.exp(-np.abs(signed))
            loss += counts @ (np.log1p(odds) + np.maximum(signed, 0))
            # The wrong class's probability. `errors` is the loss's gradient in the scores.
            missed = np.where(signed > 0, 1, odds) / (1 + odds)
            errors = (counts * np.where(y[rows], -missed, missed))[:, None]
            # The Hessian is roots.T @ roots, with each row scaled by the root of weight x p (1 -
            # p).
            roots = np.empty((len(flat), members + 1), np.float32)
            _fill_scaled(flat, np.sqrt(counts * odds) / (1 + odds), roots)
        else:
            scores -= scores.max(axis=1, keepdims=True)
            proba = np.exp(scores)
            true = (np.arange(len(scores)), y[rows])
            totals = proba.sum(axis=1)
            loss += counts @ (np.log(totals) - scores[true])
            proba /= totals[:, None]
            is_possible = proba > _RULED_OUT / n_scores
            roots = np.empty((np.count_nonzero(is_possible), members + n_scores), np.float32)
            _fill_centred(block, proba, is_possible, counts, np.empty(members, np.float32), roots)
            proba[true] -= 1  # Less the one-hot truth, it is the gradient in the scores.
            errors = proba * counts[:, None]
        gradient += np.concatenate([errors.astype(np.float32).ravel() @ flat, errors.sum(axis=0)])
        hessian += roots.T @ roots
    return loss, gradient, hessian


@kernel
def _fill_scaled(evidence: np.ndarray, scales: np.ndarray, roots: np.ndarray) -> None:
    """Fill ``roots`` so that ``roots.T @ roots`` is the Hessian, for two classes."""
    for row in range(len(evidence)):
        roots[row, -1] = scale = np.float32(scales[row])
        for member in range(evidence.shape[1]):
            roots[row, member] = scale * evidence[row, member]


@kernel
def _fill_centred(
    evidence: np.ndarray,
    proba: np.ndarray,
    is_possible: np.ndarray,
    counts: np.ndarray,
    mean: np.ndarray,
    roots: np.ndarray,
) -> None:
    """Fill ``roots`` for more classes, with a row for each possible class of each sample.

    A sample's Hessian is the covariance of its inputs under ``proba``. So a row is the class's
    inputs less their mean, times the root of its weighted probability. ``mean`` is scratch space.
    """
    n_rows, n_classes, members = evidence.shape
    used = 0
    for row in range(n_rows):
        for member in range(members):
            mean[member] = 0
        for label in range(n_classes):
            share = proba[row, label]
            for member in range(members):
                mean[member] += share * evidence[row, label, member]
        for label in range(n_classes):
            if is_possible[row, label]:
                scale = np.float32(np.sqrt(counts[row] * proba[row, label]))
                for member in range(members):
                    roots[used, member] = scale * (evidence[row, label, member] - mean[member])
                for other in range(n_classes):
                    roots[used, members + other] = scale * ((other == label) - proba[row, other])
                used += 1


def _evidence(proba: np.ndarray, sample_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (samples, classes, members) evidence, centred, and each member's stretch.

    The evidence is less its mean over classes, and multiplied by the stretch, which brings its
    spread up to ``_LEAST_SPREAD``.

    Two classes need only the second's evidence less the first's.
    """
    n_rows, members, n_classes = proba.shape
    n_scores = 1 if n_classes == 2 else n_classes
    evidence = np.empty((n_rows, n_scores, members), np.float32)
    squares = np.zeros(members)
    line = np.empty(members * n_classes, np.float32)
    mean = np.empty(members, np.float32)
    flat = proba.reshape(n_rows, -1)
    _fill_evidence(flat, n_classes, sample_weight, line, mean, evidence, squares)
    spread = np.sqrt(squares / sample_weight.sum() / n_scores)
    stretch = np.maximum(_LEAST_SPREAD / np.maximum(spread, 1e-5), 1)
    if stretch.max() > 1:
        evidence *= stretch.astype(np.float32)
    return evidence, stretch


@inlined
def _root(probability: np.floating) -> np.floating:
    """Return 8 times the eighth root, which near 1 is the logarithm plus a constant."""
    return np.float32(8) * np.sqrt(np.sqrt(np.sqrt(probability)))


@kernel
def _fill_evidence(
    proba: np.ndarray,
    n_classes: int,
    sample_weight: np.ndarray,
    line: np.ndarray,
    mean: np.ndarray,
    evidence: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill in the centred ``evidence``, and add each member's weighted ``squares`` of it.

    ``proba`` is (samples, members x classes). ``line`` and ``mean`` are scratch space.
    """
    # Of two classes, the "mean" is the first's evidence, and only the second is kept.
    first_label = n_classes - evidence.shape[1]
    n_averaged = 1 if n_classes == 2 else n_classes
    for row in range(len(proba)):
        for index in range(len(line)):
            line[index] = _root(np.float32(proba[row, index]))
        for member in range(len(mean)):
            summed = np.float32(0)
            for label in range(n_averaged):
                summed += line[member * n_classes + label]
            mean[member] = summed / n_averaged
        for label in range(evidence.shape[1]):
            for member in range(len(mean)):
                value = line[member * n_classes + first_label + label] - mean[member]
                evidence[row, label, member] = value
                squares[member] += sample_weight[row] * value * value


@kernel
def _add_evidence(proba: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Add the members' weighted evidence to the (samples, classes) scores."""
    for row in range(len(proba)):
        for member in range(len(weights)):
            for label in range(scores.shape[1]):
                scores[row, label] += weights[member] * _root(proba[row, member, label])
