"""Hold many ensembles of one pool, with a bit for each member.

The ensembles of a genetic search differ little from each other. So most scorers work out the
population's *consensus* once, and each ensemble from its few differences.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.simd import lowest_bit

ONE = np.uint64(1)
"""In a kernel, a word stays unsigned only beside an unsigned number."""

GROUP = 128
"""Ensembles that share a consensus. A longer population holds several generations."""

_LOW_BITS = np.uint64(0x0101010101010101)  # The lowest bit of each of a word's bytes.
_BLOCK = 2**15  # Sums that stay in the processor's cache.


class Population(NamedTuple):
    """Ensembles of one pool, packed into bits.

    ``bits`` is (ensembles, words). Member ``m`` is bit ``m % 64`` of word ``m // 64``.
    """

    bits: np.ndarray
    n_members: int

    @classmethod
    def of(cls, masks: np.ndarray) -> Self:
        """Pack (ensembles, members) booleans."""
        count, n_members = masks.shape
        packed = np.packbits(masks, axis=1, bitorder="little")
        padded = np.zeros((count, 8 * ((n_members + 63) // 64)), np.uint8)
        padded[:, : packed.shape[1]] = packed
        return cls(padded.view(np.uint64), n_members)

    @classmethod
    def join(cls, populations: list[Self]) -> Self:
        return cls(np.concatenate([other.bits for other in populations]), populations[0].n_members)

    @property
    def masks(self) -> np.ndarray:
        """The ensembles as (ensembles, members) booleans."""
        packed = self.bits.view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self.n_members, bitorder="little").view(bool)

    def take(self, rows: np.ndarray | list[int] | slice) -> Self:
        """Return some of the ensembles."""
        return self._replace(bits=self.bits[rows])

    def distinct(self) -> tuple[Self, np.ndarray]:
        """Return each ensemble once, and the inverse indices, as ``np.unique`` does."""
        order = np.lexsort(self.bits.T)  # Many times faster than np.unique along an axis.
        ordered = self.bits[order]
        is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
        inverse = np.empty_like(order)
        inverse[order] = np.cumsum(is_new) - 1
        return self.take(order[is_new]), inverse

    def consensus(self) -> Self:
        """Return the one ensemble of the members that most ensembles hold."""
        return self._replace(bits=consensus(self.bits)[None])


@kernel
def consensus(bits: np.ndarray) -> np.ndarray:
    """Return the words of the members that most ensembles hold, going by up to 64 of them.

    Each byte of a word counts for one member, and starts where its top bit marks a majority.
    """
    step = max((len(bits) + 63) // 64, 1)
    voters = (len(bits) + step - 1) // step
    majority = np.empty(bits.shape[1], np.uint64)
    for word in range(len(majority)):
        majority[word] = 0
        for bit in range(np.uint64(8)):
            counters = _LOW_BITS * np.uint64(127 - voters // 2)
            for voter in range(voters):
                counters += (bits[voter * step, word] >> bit) & _LOW_BITS
            majority[word] |= ((counters >> np.uint64(7)) & _LOW_BITS) << bit
    return majority


@inlined
def list_members(words: np.ndarray, members: np.ndarray) -> int:
    """Write the positions of the set bits to the start of ``members``, and return their number."""
    count = 0
    for word in range(len(words)):
        remaining = words[word]
        while remaining:
            members[np.uint64(count)] = np.uint64(64 * word) + lowest_bit(remaining)
            remaining &= remaining - ONE  # Clear the lowest set bit.
            count += 1
    return count


@inlined
def toggle(words: np.ndarray, member: int) -> None:
    """Flip a member's bit."""
    words[member >> 6] ^= ONE << np.uint64(member & 63)


def member_sums(
    table: np.ndarray, weights: np.ndarray, population: Population
) -> Iterator[np.ndarray]:
    """Yield ``(masks * weights) @ table`` in blocks of ensembles, in the type of ``weights``.

    ``table`` is (members, samples). Members are subtracted too, so the sums must be exact.
    """
    step = max(1, _BLOCK // table.shape[1])
    for start in range(0, len(population.bits), GROUP):
        group = population.take(slice(start, start + GROUP))
        # Sum the consensus once, and then add or subtract each ensemble's differences.
        majority = group.consensus().masks * weights
        base = add_rows(table, majority, np.zeros(table.shape[1], weights.dtype))[0]
        changes = group.masks * weights - majority
        for first in range(0, len(changes), step):
            yield add_rows(table, changes[first : first + step], base)


@kernel
def add_rows(table: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return ``start + weights @ table``, for (ensembles, members) weights that are mostly 0."""
    sums = np.empty((len(weights), len(start)), start.dtype)
    members = np.zeros(len(table) + 3, np.int64)
    factors = np.zeros(len(table) + 3, weights.dtype)
    for row in range(len(weights)):
        count = 0
        # List the members whose weight is not 0, without a branch, and pad with zeros.
        for member in range(len(table)):
            members[count] = member
            factors[count] = weights[row, member]
            count += weights[row, member] != 0
        factors[count] = factors[count + 1] = factors[count + 2] = 0
        total = sums[row]
        for sample in range(len(start)):
            total[sample] = start[sample]
        for slot in range(0, count, 4):  # Four members to a pass, in their order.
            a = factors[slot]
            b = factors[slot + 1]
            c = factors[slot + 2]
            d = factors[slot + 3]
            first, second = table[members[slot]], table[members[slot + 1]]
            third = table[members[slot + 2]]
            fourth = table[members[slot + 3]]
            for column in range(len(start)):
                so_far = total[column] + a * first[column] + b * second[column]
                total[column] = so_far + c * third[column] + d * fourth[column]
    return sums
