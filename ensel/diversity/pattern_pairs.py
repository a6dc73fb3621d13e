"""Windeatt's (2005) measures over pairs of samples from different classes.

The formulas are reconstructed, and were not checked against the full paper. They are defined for
two classes. Averaging them over one-against-rest problems is our extension.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.metrics import ranked_classes
from ensel.core.outputs import Outputs

_BLOCK = 1024  # Samples of each class handled together.


class Sensitivity(NamedTuple):
    """How much each member's output changes with the class, as (samples, members) arrays."""

    excitatory: np.ndarray
    inhibitory: np.ndarray

    @property
    def spectral(self) -> np.ndarray:
        """(members,): the first-order spectral coefficients."""
        return self.excitatory.sum(axis=0) - self.inhibitory.sum(axis=0)


def sigma_prime_by_sample(outputs: Outputs, masks: np.ndarray) -> np.ndarray:
    """(samples, ensembles): each sample's term of ``sigma_prime``, in linear time."""
    used = np.flatnonzero(masks.any(axis=0))
    outputs, held = outputs.without_probabilities().members(used), masks[:, used].T
    total, problems = np.zeros((outputs.n_samples, len(masks))), 0
    for inside, right in _two_class_problems(outputs):
        sides = [np.flatnonzero(rows) for rows in (inside, ~inside)]
        hits = [right[rows].sum(axis=0)[:, None] * held for rows in sides]
        misses = [len(rows) * held - hit for rows, hit in zip(sides, hits, strict=True)]
        # Either class adds the same amount to the sums of A and of D.
        sum_a, sum_d = (np.maximum(2.0 * np.sum(v[0] * v[1], axis=0), 1) for v in (hits, misses))
        for side, hit, miss in zip(sides, hits[::-1], misses[::-1], strict=True):
            for rows in np.array_split(side, -(-len(side) // _BLOCK)):
                block = right[rows].astype(float)
                _add_terms(total, rows, block @ (hit / sum_a), (1 - block) @ (miss / sum_d))
        problems += 1
    total /= problems
    return total


def sigma_by_sample(outputs: Outputs) -> np.ndarray:
    """(samples,): each sample's term of ``sigma``."""
    total, problems = np.zeros((outputs.n_samples, 1)), 0
    for inside, right in _two_class_problems(outputs):
        both = _sensitivity(inside, right, 2)
        p, q = (s @ (1 / np.where(s.any(axis=0), s.sum(axis=0), 1))[:, None] for s in both)
        _add_terms(total, np.arange(len(total)), p, q)
        problems += 1
    return total[:, 0] / problems


def sensitivity(outputs: Outputs, k: float = 2) -> Sensitivity:
    """Sums of 1 / Hamming distance to the power ``k``. Infinity counts only distance 1."""
    total, problems = np.zeros((2, *outputs.labels.shape)), 0
    for inside, right in _two_class_problems(outputs):
        total += _sensitivity(inside, right, k)
        problems += 1
    return Sensitivity(*(total / problems))


def _two_class_problems(outputs: Outputs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Which samples are of the class, and where each member is right about that."""
    labels = ranked_classes(outputs.y, outputs.n_classes)
    if not len(labels):
        raise ValueError("measures over pairs of samples need samples of two classes")
    for label in labels:
        inside = outputs.y == label
        has_voted = outputs.labels < outputs.n_classes
        yield inside, ((outputs.labels == label) == inside[:, None]) & has_voted


def _sensitivity(inside: np.ndarray, right: np.ndarray, k: float) -> Sensitivity:
    # Across classes, a member's outputs differ just where it is right on both or wrong on both.
    limits.check("rows for a measure over all pairs of rows", len(right))
    members = right.shape[1]
    weight_at = np.concatenate([[0], np.arange(1.0, members + 1) ** -k])
    total = np.zeros(right.shape)
    ours, theirs = (np.flatnonzero(rows) for rows in (inside, ~inside))
    for first in np.array_split(ours, -(-len(ours) // _BLOCK)):
        for second in np.array_split(theirs, -(-len(theirs) // _BLOCK)):
            signs = [
                np.where(right[rows], np.float32(1), np.float32(-1)) for rows in (first, second)
            ]
            weights = weight_at[(signs[0] @ signs[1].T + members).astype(np.int32) >> 1]
            for rows, others, pairs in [(first, second, weights), (second, first, weights.T)]:
                alike = pairs @ np.hstack([right[others], ~right[others]])
                total[rows] += np.where(right[rows], alike[:, :members], alike[:, members:])
    return Sensitivity(total * right, total * ~right)


@kernel
def _add_terms(total: np.ndarray, rows: np.ndarray, p: np.ndarray, q: np.ndarray) -> None:
    for place, row in enumerate(rows):
        for column in range(total.shape[1]):
            gain, both = p[place, column] - q[place, column], p[place, column] + q[place, column]
            total[row, column] += gain / both if gain > 0 else 0.0
