"""Windeatt's measures as objectives."""

import numpy as np

from ensel import register
from ensel.core.outputs import Outputs
from ensel.diversity.pattern_pairs import sigma_by_sample, sigma_prime_by_sample
from ensel.diversity.scorers import Scorer

_BLOCK = 2**22  # Sample terms held at once.


class _SigmaPrime(Scorer):
    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        distinct, back = np.unique(masks, axis=0, return_inverse=True)
        step = max(1, _BLOCK // self._outputs.n_samples)
        blocks = np.split(distinct, range(step, len(distinct), step))
        values = [sigma_prime_by_sample(self._outputs, block).mean(axis=0) for block in blocks]
        return np.concatenate(values)[back]


@register.objective("sigma_prime", better="higher", prepared=True)
def sigma_prime(outputs: Outputs) -> Scorer:
    """Windeatt's measure over pairs of samples, without their distance."""
    return _SigmaPrime(outputs)


@register.objective("sigma", better="higher")
def sigma(outputs: Outputs) -> float:
    """Windeatt's measure over pairs of samples, weighted by Hamming distance. Quadratic in rows."""
    return float(sigma_by_sample(outputs).mean())
