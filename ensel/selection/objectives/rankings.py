"""Score ensembles by how their summed support ranks the samples.

A member's support for a class is its probability, or else its vote. Each class in turn is positive,
and the rest are negative.
"""

from functools import cached_property

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.metrics import precision_classes, ranked_classes
from ensel.diversity.populations import Population, add_rows, member_sums
from ensel.selection.objectives.sums import MetricScorer

_LONGEST_SCAN = 48  # Past this, comparing with each score in a bucket is slower than sorting.


class _Ranking(MetricScorer):
    """Average a ranking metric over some classes, each against the rest."""

    def classes(self) -> np.ndarray:
        """Return the classes to average over."""
        raise NotImplementedError

    def value(self, positive: np.ndarray, negative: np.ndarray) -> float:
        """Return the metric, from the scores of the positive and of the negative samples."""
        raise NotImplementedError

    def of_population(self, population: Population) -> np.ndarray:
        if len(population.bits) == 1 or not self._supports:
            return super().of_population(population)
        ones = np.ones(population.n_members)
        values = []
        for table, n_pos in self._rounded:
            blocks = member_sums(table, ones, population)
            values.append([self._of(sums, n_pos) for block in blocks for sums in block])
        return np.mean(values, axis=0)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        if not self._supports:
            return super().additions(counts)
        values = []
        for table, n_pos in self._supports:
            so_far = add_rows(table, counts[None].astype(float), np.zeros(table.shape[1]))[0]
            values.append([self._of(so_far + row, n_pos) for row in table])
        return np.mean(values, axis=0)

    def _of(self, sums: np.ndarray, n_pos: int) -> float:
        return self.value(sums[:n_pos], sums[n_pos:])

    @cached_property
    def _supports(self) -> list[tuple[np.ndarray, int]]:
        """Each class's (members, samples) support with the positives first, and their number."""
        outputs = self.outputs
        supports = []
        for label in self.classes():
            if outputs.probabilities is None:
                support = (outputs.labels == label).view(np.uint8)
            else:
                support = outputs.probabilities[:, :, label]
            order = np.argsort(outputs.y != label, kind="stable")
            supports.append((np.ascontiguousarray(support[order].T), np.sum(outputs.y == label)))
        return supports

    @cached_property
    def _rounded(self) -> list[tuple[np.ndarray, int]]:
        """The supports, rounded to the precision of the pool's sum, so that any sum is exact."""
        if self.outputs.probabilities is None:
            return self._supports
        # Adding and subtracting this drops the bits that such a sum has no room for.
        large = np.float64(2 ** self.outputs.n_members.bit_length())
        return [(table + large - large, n_pos) for table, n_pos in self._supports]


class AreaScorer(_Ranking):
    """Score by ``roc_auc``: the share of pairs in which the positive sample ranks higher."""

    def classes(self) -> np.ndarray:
        return ranked_classes(self.outputs.y, self.outputs.n_classes)

    def of_population(self, population: Population) -> np.ndarray:
        if self.outputs.probabilities is not None:
            return super().of_population(population)
        ones = np.ones(population.n_members, np.int16)
        areas = []
        for table, n_pos in self._voted:
            blocks = member_sums(table, ones, population)
            n_neg = self.outputs.n_samples - n_pos
            areas.append(np.concatenate([_areas_of_votes(b, n_pos, n_neg) for b in blocks]))
        return np.mean(areas, axis=0)

    @cached_property
    def _voted(self) -> list[tuple[np.ndarray, int]]:
        """The supports, without the negative samples on which nobody votes for the class."""
        voted = []
        for table, n_pos in self._supports:
            is_needed = table.max(axis=0) > 0
            is_needed[:n_pos] = True
            voted.append((table.compress(is_needed, axis=1), n_pos))
        return voted

    def value(self, positive: np.ndarray, negative: np.ndarray) -> float:
        half_losses, crowded = _count_losses(positive, negative)
        if len(crowded):
            crowded.sort()
            # The two searches count each lower positive twice, and each tied one once.
            ranked = np.sort(positive)
            half_losses += ranked.searchsorted(crowded, "left").sum()
            half_losses += ranked.searchsorted(crowded, "right").sum()
        half_pairs = 2 * len(positive) * len(negative)
        return (half_pairs - half_losses) / half_pairs


class PrecisionScorer(_Ranking):
    """Score by ``average_precision``."""

    def classes(self) -> np.ndarray:
        return precision_classes(self.outputs.samples)

    def value(self, positive: np.ndarray, negative: np.ndarray) -> float:
        return _mean_precision(np.sort(positive), np.sort(negative[negative >= positive.min()]))


@kernel
def _areas_of_votes(votes: np.ndarray, n_pos: int, n_neg: int) -> np.ndarray:
    """Return each row's AUC, from a tally of its negative samples by their votes.

    The negative samples that are left out of ``votes`` have none.
    """
    areas = np.empty(len(votes))
    for row in range(len(votes)):
        positive, negative = votes[row, :n_pos], votes[row, n_pos:]
        most = 0
        for sample in range(votes.shape[1]):
            most = max(most, votes[row, sample])
        tally = np.zeros(most + 1, np.int64)
        tally[0] = n_neg - len(negative)
        for count in negative:
            tally[np.uint16(count)] += 1
        below = 0
        for count in range(most + 1):  # From here it holds the half pairs that a count wins.
            tied = tally[count]
            tally[count] = 2 * below + tied
            below += tied
        half_wins = 0
        for count in positive:
            half_wins += tally[np.uint16(count)]
        areas[row] = half_wins / (2 * n_pos * n_neg)
    return areas


@kernel
def _count_losses(positive: np.ndarray, negative: np.ndarray) -> tuple[int, np.ndarray]:
    """Count two for each pair whose positive score is the lower, and one for each tie.

    The positive scores go into buckets, so that a negative score meets only those in its own.
    Negative scores whose bucket is crowded are not counted, but returned.
    """
    n_buckets = np.uint64(2 * len(positive))
    lowest = highest = positive[0]
    for score in positive:
        lowest = score if score < lowest else lowest
        highest = score if score > highest else highest
    scale = (n_buckets - 1) / max(highest - lowest, 1e-300)

    def bucket_of(score: float) -> np.uint64:
        return np.uint64(np.int64((min(score, highest) - lowest) * scale))

    # A counting sort of the positive scores, by bucket.
    starts = np.zeros(n_buckets + np.uint64(1), np.uint32)
    for score in positive:
        starts[bucket_of(score)] += 1
    end = 0
    for bucket in range(len(starts)):
        end += starts[bucket]
        starts[bucket] = end
    ranked = np.empty(len(positive) + 2)
    ranked[-2] = ranked[-1] = np.inf
    for score in positive:  # Filling each bucket from its end leaves its start behind.
        home = bucket_of(score)
        starts[home] -= 1
        ranked[starts[home]] = score

    half_losses = n_crowded = 0
    crowded = np.empty(len(negative))
    for score in negative:
        if score < lowest:
            continue
        home = bucket_of(score)
        start, stop = starts[home], starts[home + np.uint64(1)]
        if stop > start + _LONGEST_SCAN:
            crowded[n_crowded] = score
            n_crowded += 1
            continue
        # Later buckets add nothing. Always reading two scores saves a branch that is hard to guess.
        first, second = ranked[start], ranked[np.uint64(start + 1)]
        # The `start` scores in earlier buckets are all lower.
        half_losses += 2 * np.int64(start) + (first < score) + (first <= score)
        half_losses += np.int64(second < score) + (second <= score)
        for index in range(np.uint64(start + 2), np.uint64(stop)):
            half_losses += np.int64(ranked[index] < score) + (ranked[index] <= score)
    return half_losses, crowded[:n_crowded]


@kernel
def _mean_precision(positive: np.ndarray, negative: np.ndarray) -> float:
    """Average the precision at each positive sample's threshold. Both arrays are sorted."""
    first_tied = below = 0
    summed = 0.0
    for index in range(len(positive)):
        if positive[index] > positive[first_tied]:
            first_tied = index
        while below < len(negative) and negative[below] < positive[index]:
            below += 1
        # The positives at or above the threshold. `below` counts the negatives under it.
        hits = len(positive) - first_tied
        summed += hits / (hits + len(negative) - below)
    return summed / len(positive)
