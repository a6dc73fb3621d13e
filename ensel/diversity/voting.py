"""Count the samples on which many ensembles lose the plurality vote.

A *camp* is the members that vote for one class on one sample. A *rival* is a wrong class, and the
*lead* is the true class's votes less a rival's.
"""

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.outputs import Outputs
from ensel.core.simd import popcount
from ensel.diversity.populations import Population, consensus


class LostVotes:
    """Count each ensemble's wrong votes, from each sample's camps as bits.

    A vote is lost when a rival class has more of the ensemble's members than the true one, or as
    many if it sorts first.
    """

    def __init__(self, outputs: Outputs) -> None:
        right = outputs.oracle.sum(axis=1)
        # The samples that any member gets wrong, the hardest first.
        order = np.argsort(right, kind="stable")[: np.sum(right < outputs.n_members)]
        self._wrong = outputs.n_members - right[order]
        self._camps = _camps(outputs.labels, outputs.y, order, outputs.n_classes)

    def __call__(self, population: Population) -> np.ndarray:
        """Return the number of samples that each ensemble gets wrong."""
        return _lost(population.bits, consensus(population.bits), self._wrong, *self._camps)


@kernel
def _camps(labels: np.ndarray, y: np.ndarray, order: np.ndarray, n_classes: int) -> tuple:
    """List the camps of each sample in ``order``: the true class's, then the largest first.

    Returns where each sample's camps start, and each camp's members as bits. Then come each rival
    camp's size, and whether it wins a tie with the true class.
    """
    members = labels.shape[1]
    votes = np.zeros(n_classes, np.int64)
    slots = np.zeros(n_classes, np.int64)
    starts = np.zeros(len(order) + 1, np.int64)
    # First count each sample's camps. A slot notes the last sample on which a class was met.
    for position, row in enumerate(order):
        slots[y[row]] = position + 1
        camps = 1
        for label in labels[row]:
            camps += slots[label] != position + 1
            slots[label] = position + 1
        starts[position + 1] = starts[position] + camps

    # Then fill them in. From here, a class's slot is its camp on the sample at hand.
    bits = np.zeros((starts[-1], (members + 63) // 64), np.uint64)
    sizes = np.zeros(starts[-1], np.int32)
    wins_tie = np.zeros(starts[-1], np.int8)
    for position, row in enumerate(order):
        for label in labels[row]:
            votes[label] += 1
        slots[y[row]] = starts[position]
        votes[y[row]] = 0
        for camp in range(starts[position] + 1, starts[position + 1]):
            label = votes.argmax()
            slots[label] = camp
            sizes[camp] = votes[label]
            wins_tie[camp] = label < y[row]
            votes[label] = 0
        for member, label in enumerate(labels[row]):
            bits[slots[label], member >> 6] |= np.uint64(1) << np.uint64(member & 63)
    return starts, bits, sizes, wins_tie


@kernel
def _lost(
    packed: np.ndarray,
    base: np.ndarray,
    wrong: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    sizes: np.ndarray,
    wins_tie: np.ndarray,
) -> np.ndarray:
    """Count the lost votes of each ensemble in ``packed``.

    An ensemble that differs from ``base`` by d members moves any lead by at most d. So each sample
    is settled for ``base``, and recounted only for the ensembles far enough away.
    """
    count, words = packed.shape
    distances = np.zeros(count, np.int64)
    smallest = 64 * words
    for row in range(count):
        size = 0
        for word in range(words):
            size += popcount(packed[row, word])
            distances[row] += popcount(packed[row, word] ^ base[word])
        smallest = min(smallest, size)
    farthest = int(distances.max())
    n_as_far = np.zeros(64 * words + 3, np.int64)  # How many ensembles are at least d away.
    for row in range(count):
        n_as_far[distances[row]] += 1
    for distance in range(farthest, 0, -1):
        n_as_far[distance - 1] += n_as_far[distance]
    # Sort the ensembles by counting, so that those at least d away are a prefix.
    order = np.empty(count, np.int64)  # The farthest first.
    masks = np.empty((words, count), np.uint64)
    free = n_as_far.copy()
    for row in range(count):
        free[distances[row]] -= 1
        position = free[distances[row]]
        order[position] = row
        for word in range(words):
            masks[word, position] = packed[row, word]

    lost = np.zeros(count, np.int64)
    # settled[k] counts the samples that all but the k farthest ensembles are sure to lose.
    settled = np.zeros(count + 1, np.int64)
    true_votes = np.empty(count, np.int64)
    rival_votes = np.empty(count, np.int64)
    is_lost = np.empty_like(lost)
    leads = np.empty(64 * words + 1, np.int64)
    for sample in range(len(wrong)):
        # From here on, the wrong members are a minority in every ensemble.
        if 2 * wrong[sample] < smallest:
            break
        first, last = starts[sample], starts[sample + 1]
        base_true = 0
        lead = 64 * words
        for word in range(words):
            base_true += popcount(bits[first, word] & base[word])
        for camp in range(first + 1, last):
            # No ensemble can lose to this rival or the rest.
            if sizes[camp] < base_true - farthest:
                last = camp
                break
            base_rival = np.int64(wins_tie[camp])
            for word in range(words):
                base_rival += popcount(bits[camp, word] & base[word])
            leads[camp - first] = base_true - base_rival
            lead = min(lead, base_true - base_rival)
        # Only the ensembles that are far enough to turn the lead's sign can vote otherwise.
        n_unsettled = n_as_far[lead + 1 if lead >= 0 else -lead]
        settled[n_unsettled] += lead < 0
        if not n_unsettled:
            continue
        _count(masks, bits, first, n_unsettled, true_votes)
        weakest = true_votes[0]
        for row in range(n_unsettled):
            weakest = min(weakest, true_votes[row])
            is_lost[row] = 0
        for camp in range(first + 1, last):
            if sizes[camp] < weakest:
                break
            # Only these can lose to this rival.
            n_at_risk = min(n_unsettled, n_as_far[max(leads[camp - first] + 1, 0)])
            _count(masks, bits, camp, n_at_risk, rival_votes)
            tie_bonus = np.int64(wins_tie[camp])
            for row in range(n_at_risk):
                is_lost[row] |= rival_votes[row] + tie_bonus > true_votes[row]
        for row in range(n_unsettled):
            lost[row] += is_lost[row]
    result = np.empty(count)
    result[order] = lost + np.cumsum(settled)[:count]
    return result


@inlined
def _count(masks: np.ndarray, bits: np.ndarray, camp: int, rows: int, out: np.ndarray) -> None:
    """Write the number of a camp's members in each of the first ``rows`` ensembles to ``out``."""
    members = bits[camp, 0]
    for row in range(rows):
        out[row] = popcount(masks[0, row] & members)
    for word in range(1, len(masks)):
        members = bits[camp, word]
        for row in range(rows):
            out[row] += popcount(masks[word, row] & members)
