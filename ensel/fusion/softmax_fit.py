"""Fit a softmax whose scores are a weighted sum of a few tables: a conditional logit model."""

import numpy as np

_ITERATIONS = 30
_CONVERGED = 0.05  # A fall in the summed log loss that is not worth another step.


def softmax(scores: np.ndarray, allowed: np.ndarray | None = None, axis: int = 1) -> np.ndarray:
    """Return probabilities, which are 0 where a class is not ``allowed``."""
    odds = np.exp(scores - scores.max(axis=axis, keepdims=True))
    if allowed is not None:
        odds *= allowed
    return odds / np.maximum(odds.sum(axis=axis, keepdims=True), 1e-30)


def fit_softmax(
    features: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    expected: np.ndarray,
    spreads: np.ndarray,
    allowed: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a weight for each of the (features, samples, classes) tables, and the probabilities.

    This is Newton's method, with a normal prior of those ``spreads`` around the ``expected``.
    """
    # Classes go first, since NumPy is slow to sum along a short last axis. With the true class's
    # features taken off, the gradient is the features' mean under the model.
    true = features[:, np.arange(len(y)), y]
    features = np.subtract(features.swapaxes(1, 2), true[:, None], dtype=np.float32, order="C")
    flat = features.reshape(len(features), -1)
    allowed = None if allowed is None else np.ascontiguousarray(allowed.T)
    sample_weight = sample_weight.astype(np.float32)

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (weights.astype(np.float32) @ flat).reshape(features.shape[1:])
        proba = softmax(scores, allowed, axis=0)
        log_loss = -sample_weight @ np.log(proba[y, np.arange(len(y))] + 1e-30)
        return log_loss + np.square((weights - expected) / spreads).sum() / 2, proba

    weights = expected.copy()
    loss, proba = evaluate(weights)
    for _ in range(_ITERATIONS):
        weighted = features * (proba * sample_weight)
        means = weighted.sum(axis=1)
        hessian = weighted.reshape(flat.shape) @ flat.T - (means / sample_weight) @ means.T
        gradient = means.sum(axis=1) + (weights - expected) / spreads**2
        step = np.linalg.solve(hessian + np.diag(spreads**-2), gradient)
        while (trial := evaluate(weights - step))[0] > loss and step @ gradient > _CONVERGED:
            step /= 2
        if trial[0] < loss:
            weights, (loss, proba) = weights - step, trial
        if not step @ gradient > 2 * _CONVERGED:
            break
    return weights, proba.T
