"""Register Windeatt's measures as objectives."""

import numpy as np

from ensel import register
from ensel.core.outputs import Outputs
from ensel.diversity.pattern_pairs import SigmaPrime, sigma_by_sample
from ensel.diversity.populations import Population
from ensel.diversity.scorers import BitScorer, Scorer


class _SigmaPrime(BitScorer):
    def __init__(self, outputs: Outputs) -> None:
        self._measure = SigmaPrime(outputs)

    def of_population(self, population: Population) -> np.ndarray:
        return self._measure(population)


@register.objective("sigma_prime", better="higher", prepared=True)
def sigma_prime(outputs: Outputs) -> Scorer:
    """Windeatt's measure over pairs of samples, without their distance."""
    return _SigmaPrime(outputs)


@register.objective("sigma", better="higher")
def sigma(outputs: Outputs) -> float:
    """Windeatt's measure over pairs of samples, weighted by Hamming distance. Quadratic in rows."""
    return float(sigma_by_sample(outputs).mean())
