"""Turn members' probabilities into the inputs of the blend.

A member's *evidence* for a class is 8 p^(1/8), which near 1 is about 8 + log p. So confident
members count for more, but a probability of 0 is no veto.
"""

from collections.abc import Iterator

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.outputs import Outputs

_LEAST_SPREAD = 0.5  # Evidence that spreads less is scaled up to this, so that the penalty is fair.
_BLOCK = 2**18  # Numbers that stay in the processor's cache.
MOST_CELLS = 2**25
"""The most evidence that is kept in memory. More is worked out anew for each pass."""


class Evidence:
    """The members' evidence on some rows, in blocks of (samples, classes, members).

    It is centred over the classes, and two classes need only the second's less the first's. Where
    a member abstains, it gives its mean evidence. With ``weights``, the members that are present
    carry its weight instead.

    Attributes
    ----------
    stretch : each member's evidence is multiplied by this, to a spread of at least a half
    """

    def __init__(
        self, outputs: Outputs, sample_weight: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self._outputs, self._weights = outputs, weights
        self.n_scores = 1 if outputs.n_classes == 2 else outputs.n_classes
        self._width = self.n_scores * outputs.n_members
        rows = slice(None, None, -(-outputs.n_samples * self._width // MOST_CELLS))
        sample, squares = self._centred(rows, sample_weight[rows])
        spread = np.sqrt(squares / sample_weight[rows].sum() / self.n_scores)
        self.stretch = np.maximum(_LEAST_SPREAD / np.maximum(spread, 1e-5), 1)
        if outputs.abstains:
            answered = np.count_nonzero(~outputs.absent[rows], axis=0)
            self._mean = sample.sum(axis=0) / np.maximum(answered, 1)
        self._whole = self._finished(sample, rows) if rows.step == 1 else None

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some rows at a time, with their evidence."""
        # Each block adds a table of classes by classes to the Hessian, which must be worth it.
        step = max(64, self.n_scores // 2, _BLOCK // self._width)
        for start in range(0, self._outputs.n_samples, step):
            rows = slice(start, start + step)
            if self._whole is None:
                yield rows, self._finished(self._centred(rows, np.empty(0))[0], rows)
            else:
                yield rows, self._whole[rows]

    def _centred(self, rows: slice, sample_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the centred evidence and, given weights, each member's sum of its squares."""
        proba = self._outputs.proba[rows]
        n_rows, n_members, n_classes = proba.shape
        evidence = np.empty((n_rows, self.n_scores, n_members), np.float32)
        squares = np.zeros(n_members)
        scratch = np.empty(n_members * n_classes, np.float32), np.empty(n_members, np.float32)
        flat = np.ascontiguousarray(proba).reshape(n_rows, -1)
        _fill(flat, n_classes, np.ascontiguousarray(sample_weight), *scratch, evidence, squares)
        return evidence, squares

    def _finished(self, evidence: np.ndarray, rows: slice) -> np.ndarray:
        """Deal with the gaps in some centred evidence, and stretch it."""
        if self._outputs.abstains:
            absent = self._outputs.labels[rows] == self._outputs.n_classes
            if self._weights is None:
                evidence += absent[:, None, :] * self._mean.astype(np.float32)
            else:  # The cap keeps a few rows from deciding a slight member's weight.
                scales = np.minimum(weight_scales(self._weights, absent), 10)
                evidence *= scales[:, None, None].astype(np.float32)
        if self.stretch.max() > 1:
            evidence *= self.stretch.astype(np.float32)
        return evidence


def weight_scales(weights: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """Return for each row the whole weight over that of the members that are present."""
    present = ~absent @ weights
    return np.divide(weights.sum(), present, out=np.ones(len(absent)), where=present > 0)


@inlined
def _soft_log(probability: np.floating) -> np.floating:
    return np.float32(8) * np.sqrt(np.sqrt(np.sqrt(probability)))


@kernel
def _fill(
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
            line[index] = _soft_log(np.float32(proba[row, index]))
        for member in range(len(mean)):
            summed = np.float32(0)
            for label in range(n_averaged):
                summed += line[member * n_classes + label]
            mean[member] = summed / n_averaged
        for label in range(evidence.shape[1]):
            for member in range(len(mean)):
                value = line[member * n_classes + first_label + label] - mean[member]
                evidence[row, label, member] = value
                if len(sample_weight):
                    squares[member] += sample_weight[row] * value * value


@kernel
def add_evidence(proba: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Add the members' weighted evidence to the (samples, classes) scores."""
    for row in range(len(proba)):
        for member in range(len(weights)):
            for label in range(scores.shape[1]):
                scores[row, label] += weights[member] * _soft_log(proba[row, member, label])
