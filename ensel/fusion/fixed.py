"""Fusion rules that learn nothing (Kittler et al., 1998)."""

import numpy as np

from ensel import register
from ensel.core.metrics import SMALLEST_PROBABILITY
from ensel.core.outputs import Outputs


@register.fusion("majority")
def majority(outputs: Outputs) -> np.ndarray:
    """The plurality vote. A tie goes to the class that sorts first."""
    return outputs.votes()


@register.fusion("mean", probabilities=True, numbers=True)
def mean(outputs: Outputs) -> np.ndarray:
    """The mean of probabilities, which is the sum rule, or of numbers."""
    return outputs.pooled()


@register.fusion("product", probabilities=True)
def product(outputs: Outputs) -> np.ndarray:
    """The product of probabilities. A zero counts as a tiny value, so that it is no veto."""
    logs = outputs.counts @ np.log(np.maximum(outputs.proba, SMALLEST_PROBABILITY))
    # Subtracting each row's largest logarithm avoids underflow, and keeps the proportions.
    return np.exp(logs - logs.max(axis=1, keepdims=True))


@register.fusion("min", probabilities=True)
def minimum(outputs: Outputs) -> np.ndarray:
    """Each class's lowest probability."""
    return _proba_with_fill(outputs, 1).min(axis=1)


@register.fusion("max", probabilities=True)
def maximum(outputs: Outputs) -> np.ndarray:
    """Each class's highest probability."""
    return outputs.proba.max(axis=1)


@register.fusion("median", probabilities=True, numbers=True)
def median(outputs: Outputs) -> np.ndarray:
    """Each class's median probability, or the median of numbers."""
    if outputs.target.is_regression:
        # Filling a gap with the median of the others leaves that median as it is.
        repeated = outputs.members(np.arange(outputs.n_members).repeat(outputs.counts.astype(int)))
        return np.median(repeated.filled, axis=1, keepdims=True)
    ordered = np.sort(_proba_with_fill(outputs, 2), axis=1)  # Those who abstain sort last.
    rows = np.arange(outputs.n_samples)
    count = (~outputs.absent).sum(axis=1)
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2


def _proba_with_fill(outputs: Outputs, fill: float) -> np.ndarray:
    """Return the probabilities, with a value that will be passed over where a member abstains."""
    if not outputs.abstains:
        return outputs.proba
    return np.where(outputs.absent[:, :, None], fill, outputs.proba)
