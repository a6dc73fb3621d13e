"""The two objectives of Ko et al. that are not diversity measures."""

import numpy as np

from ensel import register
from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.selection.objectives.tallies import TallyScorer


class _MeanError(Scorer):
    repeats = True

    def __init__(self, outputs: Outputs) -> None:
        self._n, self._wrong = outputs.n_samples, np.rint(outputs.errors * outputs.n_samples)
        self._columns = np.column_stack([self._wrong, np.full(outputs.n_members, self._n)])

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        sums = masks.astype(float) @ self._columns
        return sums[:, 0] / sums[:, 1]

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return (counts @ self._wrong + self._wrong) / (self._n * (counts.sum() + 1))


class _VoteError(TallyScorer):
    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return 1 - super().__call__(masks)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return 1 - super().additions(counts)


@register.objective("me", better="lower", prepared=True)
def mean_error(outputs: Outputs) -> Scorer:
    """The members' mean error."""
    return _MeanError(outputs)


@register.objective("mve", better="lower", prepared=True, sample_weight=True)
def vote_error(outputs: Outputs) -> Scorer:
    """The error of the plurality vote."""
    return _VoteError(outputs, METRICS["accuracy"])
