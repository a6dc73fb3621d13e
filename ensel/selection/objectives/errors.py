"""Define the two objectives of Ko et al. that are not diversity measures."""

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs
from ensel.diversity.populations import Population, list_members
from ensel.diversity.scorers import BitScorer, Scorer
from ensel.selection.objectives.sums import TallyScorer


class _MeanError(BitScorer):
    """Score by the members' mean error, from their exact counts of errors."""

    repeats = True

    def __init__(self, outputs: Outputs) -> None:
        self._n = outputs.n_samples
        self._wrong = np.rint(outputs.errors * outputs.n_samples).astype(np.int64)

    def of_population(self, population: Population) -> np.ndarray:
        return _mean_errors(population.bits, self._wrong, self._n)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return (counts @ self._wrong + self._wrong) / (self._n * (counts.sum() + 1))


@kernel
def _mean_errors(bits: np.ndarray, wrong: np.ndarray, n_samples: int) -> np.ndarray:
    means = np.empty(len(bits))
    members = np.empty(len(wrong), np.uint64)
    for row in range(len(bits)):
        size = list_members(bits[row], members)
        n_wrong = 0
        for slot in range(size):
            n_wrong += wrong[members[slot]]
        means[row] = n_wrong / (size * n_samples)
    return means


class _VoteError(BitScorer):
    """Score by the error of the plurality vote."""

    repeats = True

    def __init__(self, outputs: Outputs) -> None:
        self._accuracy = TallyScorer(outputs, METRICS["accuracy"])

    def of_population(self, population: Population) -> np.ndarray:
        return 1 - self._accuracy.of_population(population)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return 1 - self._accuracy.additions(counts)


@register.objective("me", better="lower", prepared=True)
def mean_error(outputs: Outputs) -> Scorer:
    """The members' mean error."""
    return _MeanError(outputs)


@register.objective("mve", better="lower", prepared=True, sample_weight=True)
def vote_error(outputs: Outputs) -> Scorer:
    """The error of the plurality vote."""
    return _VoteError(outputs)
