"""Sum each ensemble's block of a table, at the cost of its differences from the consensus.

An ensemble's block is its members' rows and columns.

A block's sum is a constant, plus a term for each member in which the ensemble differs from some
*base*, plus a term for each pair of those. The base starts empty, and follows the consensus.
"""

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.simd import lowest_bit, popcount
from ensel.diversity.populations import GROUP, ONE, Population, consensus, toggle

_BAND = 64  # Rows of the table that serve all ensembles in turn, while they are in the cache.
_VALUES, _BLOCK = 0, 1  # Indices into the constants, which are the base's two sums.


class BlockSums:
    """Sum a (members, members) table and (members,) ``values`` over many ensembles.

    Both hold whole numbers, which count in steps of ``unit``.
    """

    def __init__(self, table: np.ndarray, values: np.ndarray, unit: float) -> None:
        n_members = len(table)
        self._unit = unit
        self._base = np.zeros((n_members + 63) // 64, np.uint64)
        self._constants = np.zeros(2, np.int64)
        self._values = values.copy()
        # Pairs are below the diagonal and members on it. The last row and column stay 0.
        self._terms = np.zeros((n_members + 1, n_members + 1), np.int64)
        _fill_terms(table, self._terms)

    def __call__(self, population: Population) -> np.ndarray:
        """Return (3, ensembles): the size, the sum of ``values`` and the block's sum."""
        bits = population.bits
        sums = np.empty((3, len(bits)))
        _sum_groups(bits, self._base, self._constants, self._values, self._terms, self._unit, sums)
        return sums


@kernel
def _fill_terms(table: np.ndarray, terms: np.ndarray) -> None:
    """Fill in the terms for an empty base, where a pair's is the sum of its two cells."""
    for member in range(len(table)):
        for earlier in range(member):
            terms[member, earlier] = table[member, earlier] + table[earlier, member]
        terms[member, member] = table[member, member]


@inlined
def _move_base(
    member: int, base: np.ndarray, constants: np.ndarray, values: np.ndarray, terms: np.ndarray
) -> None:
    """Add a member to the base or remove it, and update the terms to match.

    Where the member counted as a difference it no longer does, and the other way round.
    """
    # The new base is the old one with this single difference.
    constants[_VALUES] += values[member]
    constants[_BLOCK] += terms[member, member]
    toggle(base, member)
    values[member] = -values[member]
    # Each other member's term takes in its pair with this one, and this one's terms change sign.
    for other in range(len(values)):
        row = max(member, other)
        column = min(member, other)
        if other != member:
            terms[other, other] += terms[row, column]
        terms[row, column] = -terms[row, column]


@kernel
def _sum_groups(
    bits: np.ndarray,
    base: np.ndarray,
    constants: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    unit: float,
    sums: np.ndarray,
) -> None:
    """Fill ``sums`` a group of ensembles at a time, with the group's consensus as the base."""
    for start in range(0, len(bits), GROUP):
        group = bits[start : start + GROUP]
        majority = consensus(group)
        for word in range(len(base)):
            while majority[word] != base[word]:
                member = 64 * word + np.int64(lowest_bit(majority[word] ^ base[word]))
                _move_base(member, base, constants, values, terms)
        _sum(group, base, constants, values, terms, unit, sums[:, start : start + GROUP])


@kernel
def _sum(
    bits: np.ndarray,
    base: np.ndarray,
    constants: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    unit: float,
    sums: np.ndarray,
) -> None:
    """Fill ``sums`` from each ensemble's differences from the base."""
    count, n_words = bits.shape
    n_members = len(values)

    # Each ensemble's differences in rising order, and then the row of zeros as padding.
    changed = np.empty((count, n_members + 4), np.uint16)
    # How many of each ensemble's differences have been summed.
    done = np.empty(count, np.uint64)
    blocks = np.empty(count, np.int64)
    for row in range(count):
        slot = np.uint64(0)
        size = 0
        value_sum = constants[_VALUES]
        for word in range(n_words):
            size += popcount(bits[row, word])
            remaining = bits[row, word] ^ base[word]
            while remaining:
                difference = np.uint64(64 * word) + lowest_bit(remaining)
                changed[row, slot] = difference
                value_sum += values[difference]
                remaining &= remaining - ONE  # Clear the lowest set bit.
                slot += ONE
        for extra in range(np.uint64(4)):
            changed[row, slot + extra] = n_members
        sums[0, row] = size
        sums[1, row] = value_sum * unit
        done[row] = 0
        blocks[row] = constants[_BLOCK]

    # Add the terms of the differences and of their pairs. Cells above the diagonal are 0, so each
    # pair counts once.
    for start in range(0, n_members, _BAND):
        stop = min(start + _BAND, n_members)
        for row in range(count):
            slot, block = done[row], blocks[row]
            while changed[row, slot] < stop:  # Four differences, each with all before it.
                a, b = changed[row, slot], changed[row, slot + ONE]
                c = changed[row, slot + np.uint64(2)]
                d = changed[row, slot + np.uint64(3)]
                slot += np.uint64(4)
                for earlier in range(slot):
                    other = changed[row, earlier]
                    block += terms[a, other] + terms[b, other] + terms[c, other] + terms[d, other]
            done[row] = slot
            blocks[row] = block
    for row in range(count):
        sums[2, row] = blocks[row] * unit
