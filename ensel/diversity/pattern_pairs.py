"""Compute Windeatt's (2005) measures over pairs of samples from different classes.

The formulas are reconstructed, and were not checked against the full paper. They are defined for
two classes. Averaging them over one-against-rest problems is our extension.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.metrics import ranked_classes
from ensel.core.outputs import Outputs
from ensel.diversity.populations import Population, member_sums

_BLOCK = 1024  # Samples of each class handled together.


class Sensitivity(NamedTuple):
    """How much each member's output changes with the class, as (samples, members) arrays."""

    excitatory: np.ndarray
    inhibitory: np.ndarray

    @property
    def spectral(self) -> np.ndarray:
        """(members,): the first-order spectral coefficients."""
        return self.excitatory.sum(axis=0) - self.inhibitory.sum(axis=0)


class SigmaPrime:
    """Compute ``sigma_prime`` for ensembles of one pool, in time linear in the samples."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._problems = [
            (_Side(right, inside), _Side(right, ~inside))
            for inside, right in _two_class_problems(outputs)
        ]

    def __call__(self, population: Population) -> np.ndarray:
        """Return each ensemble's mean term over the samples."""
        totals = np.zeros(len(population.bits))
        for side, blocks in self._terms(population):
            totals += np.concatenate([terms @ side.counts for terms in blocks])
        return totals / (len(self._problems) * self._outputs.n_samples)

    def by_sample(self) -> np.ndarray:
        """Return each sample's term, for the whole pool."""
        whole_pool = Population.of(np.ones((1, self._outputs.n_members), bool))
        totals = np.zeros(self._outputs.n_samples)
        for side, blocks in self._terms(whole_pool):
            totals[side.rows] += next(blocks)[0, side.columns]
        return totals / len(self._problems)

    def _terms(self, population: Population) -> Iterator[tuple["_Side", Iterator[np.ndarray]]]:
        """Yield each side of each two-class problem, with its blocks of terms."""
        masks = population.masks.astype(float)
        for side, other in self._problems:
            # Either class adds the same amount to the sums of A and of D over all samples.
            sum_a = np.maximum(2 * masks @ (1.0 * side.hits * other.hits), 1)
            sum_d = np.maximum(2 * masks @ (1.0 * side.misses * other.misses), 1)
            yield side, side.terms(other, population, sum_a / sum_d)
            yield other, other.terms(side, population, sum_a / sum_d)


class _Side:
    """The samples on one side of a two-class problem.

    Samples on which the same members are wrong share a column.
    """

    def __init__(self, right: np.ndarray, on_side: np.ndarray) -> None:
        self.rows = np.flatnonzero(on_side)
        wrong = ~right[self.rows]
        patterns, self.columns = Population.of(wrong).distinct()
        self.counts = np.bincount(self.columns).astype(float)
        self._wrong = np.ascontiguousarray(patterns.masks.T).view(np.uint8)
        self.misses = np.count_nonzero(wrong, axis=0)
        self.hits = len(self.rows) - self.misses

    def terms(self, other: Self, population: Population, ratio: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the samples' terms, in blocks of (ensembles, columns).

        ``ratio`` is each ensemble's sum of A over that of D.

        A counts the members that are right on a sample and on one of the other side, over all of
        those. D is the same for being wrong. One sum over the wrong members gives both: its low
        bits count them, and its high bits are D.
        """
        low_bits = population.n_members.bit_length()
        weights = (other.misses << low_bits) + 1
        if weights.sum() < 2**31:
            weights = weights.astype(np.int32)
        # A, for a sample on which all the ensemble's members are right.
        highest_a = population.masks @ other.hits.astype(float)
        start = 0
        for sums in member_sums(self._wrong, weights, population):
            rows = slice(start, start + len(sums))
            yield _terms_of_sums(sums, low_bits, len(other.rows), highest_a[rows], ratio[rows])
            start = rows.stop


def sigma_by_sample(outputs: Outputs) -> np.ndarray:
    """Return each sample's term of ``sigma``."""
    terms = []
    for inside, right in _two_class_problems(outputs):
        excitatory, inhibitory = _sensitivity(inside, right, 2)
        terms.append(_term(_summed_shares(excitatory), _summed_shares(inhibitory)))
    return np.mean(terms, axis=0)


def _summed_shares(table: np.ndarray) -> np.ndarray:
    """Return each sample's share of each member's total, summed over the members."""
    totals = table.sum(axis=0)
    return table @ (1 / np.where(totals > 0, totals, 1))


def sensitivity(outputs: Outputs, k: float = 2) -> Sensitivity:
    """Sum 1 / Hamming distance to the power ``k``, over the other classes' samples.

    With an infinite ``k``, only distance 1 counts.
    """
    total = np.zeros((2, *outputs.labels.shape))
    problems = 0
    for inside, right in _two_class_problems(outputs):
        total += _sensitivity(inside, right, k)
        problems += 1
    return Sensitivity(*(total / problems))


def _two_class_problems(outputs: Outputs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each class against the rest, its samples and where each member is right."""
    labels = ranked_classes(outputs.y, outputs.n_classes)
    if not len(labels):
        raise ValueError("measures over pairs of samples need samples of two classes")
    for label in labels:
        inside = outputs.y == label
        has_voted = outputs.labels < outputs.n_classes
        yield inside, ((outputs.labels == label) == inside[:, None]) & has_voted


def _sensitivity(inside: np.ndarray, right: np.ndarray, k: float) -> Sensitivity:
    """Return the sensitivity for one two-class problem."""
    # Across classes, a member's outputs differ just where it is right on both or wrong on both.
    limits.check("rows for a measure over all pairs of rows", len(right))
    members = right.shape[1]
    weight_at = np.concatenate([[0], np.arange(1.0, members + 1) ** -k])
    total = np.zeros(right.shape)
    inside_rows, outside_rows = (np.flatnonzero(rows) for rows in (inside, ~inside))
    for first in np.array_split(inside_rows, -(-len(inside_rows) // _BLOCK)):
        for second in np.array_split(outside_rows, -(-len(outside_rows) // _BLOCK)):
            signs = [2 * right[rows].astype(np.float32) - 1 for rows in (first, second)]
            # The product is alike less unlike members. So this index counts those that are right on
            # both or wrong on both, which is the Hamming distance.
            weights = weight_at[(signs[0] @ signs[1].T + members).astype(np.int32) >> 1]
            for rows, others, pairs in [(first, second, weights), (second, first, weights.T)]:
                # Each member takes the weights of the pairs on which its outputs differ.
                alike = pairs @ np.hstack([right[others], ~right[others]])
                total[rows] += np.where(right[rows], alike[:, :members], alike[:, members:])
    return Sensitivity(total * right, total * ~right)


@kernel
def _term(p: np.ndarray | float, q: np.ndarray | float) -> np.ndarray:
    """Return how far ``p``, the evidence for a sample's class, outweighs ``q``, from 0 to 1."""
    return np.maximum(p - q, 0.0) / (p + q + 1e-300)


@kernel
def _terms_of_sums(
    sums: np.ndarray, low_bits: int, n_others: int, highest_a: np.ndarray, ratio: np.ndarray
) -> np.ndarray:
    """Unpack the sums that ``_Side.terms`` describes, and return their terms."""
    terms = np.empty(sums.shape)
    down, up = 0.5**low_bits, 2.0**low_bits  # Shifts, in floats, which the processor vectorizes.
    for row in range(len(sums)):
        highest, scale = highest_a[row], ratio[row]
        for column in range(sums.shape[1]):
            d = np.floor(sums[row, column] * down)
            n_wrong = sums[row, column] - d * up
            # Each wrong member takes its hits on the other side, n_others less its misses, from A.
            terms[row, column] = _term(highest - n_wrong * n_others + d, scale * d)
    return terms
