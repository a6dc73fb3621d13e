"""The base of objectives that judge the sum of the members' votes or probabilities."""

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.diversity.populations import Population
from ensel.diversity.scorers import BitScorer


class RunningSum:
    """An ensemble's summed support, updated by the members that came and went since last asked."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._counts = np.zeros(outputs.n_members, np.int64)
        self._total = np.zeros((outputs.n_samples, outputs.n_classes))

    def of(self, counts: np.ndarray) -> np.ndarray:
        """(samples, classes). The array is reused by the next call."""
        change = counts - self._counts
        # Subtracting probabilities would leave rounding errors that break ties.
        are_votes = self._outputs.probabilities is None and not self._outputs.are_numbers
        is_inexact = change.min() < 0 and not are_votes
        if is_inexact or np.count_nonzero(change) > np.count_nonzero(counts):
            self._total[:] = 0
            change = counts
        self._outputs.support(change, into=self._total)
        self._counts = counts.astype(np.int64)
        return self._total


class MetricScorer(BitScorer):
    """Any metric of the mean of probabilities, or of the vote shares if there are none."""

    repeats = True

    def __init__(self, outputs: Outputs, metric: Metric) -> None:
        self.outputs = outputs
        self.metric = metric
        self.sum = RunningSum(outputs)

    def of_population(self, population: Population) -> np.ndarray:
        distinct, back = population.distinct()
        counts = distinct.masks.astype(np.int64)
        return np.array([self._score(self.sum.of(c), c.sum()) for c in counts])[back]

    def additions(self, counts: np.ndarray) -> np.ndarray:
        total = self.sum.of(counts)
        each = np.eye(len(counts))
        sums = (self.outputs.support(one, into=total.copy()) for one in each)
        return np.array([self._score(one, counts.sum() + 1) for one in sums])

    def _score(self, total: np.ndarray, size: int) -> float:
        outputs = self.outputs
        soft = shares(total, outputs.commonest) if outputs.abstains else total / size
        return self.metric.score(outputs, soft)
