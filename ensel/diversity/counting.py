"""Count the sums over samples that no pair table gives, a lane of 512 samples at a time.

Each class prepares a pool. Called with a population, it gives (3, ensembles): each ensemble's
size, its sum of w (the number of wrong members on a sample), and the sum in question.
"""

from typing import Any

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.outputs import Outputs
from ensel.core.simd import (
    LANE_SAMPLES,
    LANE_WORDS,
    filled,
    load,
    popcount,
    popcounts,
    store,
    total,
)
from ensel.diversity.bits import wrong_bits
from ensel.diversity.populations import Population, list_members


class SamplesWithErrors:
    """Count the samples on which any of an ensemble's members is wrong.

    Members are taken in fours, and the errors of all 16 subsets of each four are worked out ahead.
    """

    def __init__(self, outputs: Outputs) -> None:
        wrong, errors, _ = _hardest_first(outputs)
        n_fours = (outputs.n_members + 3) // 4
        self._unions = np.zeros((wrong.shape[0], n_fours, 16, LANE_WORDS), np.uint64)
        self._errors = np.zeros((n_fours, 16), np.int64)
        # The subsets with one more member are the subsets so far, each joined with that member.
        for bit in range(4):
            members = slice(bit, 4 * n_fours, 4)
            without = slice(0, 1 << bit)
            with_it = slice(1 << bit, 2 << bit)
            self._unions[:, :, with_it] = self._unions[:, :, without] | wrong[:, members, None]
            self._errors[:, with_it] = self._errors[:, without] + errors[members, None]

    def __call__(self, population: Population) -> np.ndarray:
        return _any_wrong(population.bits, self._unions, self._errors)


class ExcessWrong:
    """Sum by how many the wrong members outnumber the right ones, where they do."""

    def __init__(self, outputs: Outputs) -> None:
        self._wrong, self._errors, self._above = _hardest_first(outputs)

    def __call__(self, population: Population) -> np.ndarray:
        return _excess(population.bits, self._wrong, self._errors, self._above)


def _hardest_first(outputs: Outputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pack the members' errors, with the samples that most members get wrong first.

    Returns the errors as (lanes, members, words), their totals, and ``above``. Samples that every
    member gets right are left out.

    ``above[k]`` is the number of samples with more than k wrong, which are the first. The members
    are followed by three that never err, as padding.
    """
    n_right = outputs.oracle.sum(axis=1, dtype=np.uint16)
    n_wrong = outputs.n_members - n_right
    above = outputs.n_samples - np.cumsum(np.bincount(n_wrong, minlength=outputs.n_members + 1))
    order = np.argsort(n_right, kind="stable")[: above[0]]
    bits = wrong_bits(outputs.without_probabilities().rows(order))
    bits = np.pad(bits, ((0, 3), (0, 0), (0, 0)))
    errors = np.bitwise_count(bits).sum(axis=(1, 2), dtype=np.int64)
    return np.ascontiguousarray(bits.transpose(1, 0, 2)), errors, above


@kernel
def _any_wrong(bits: np.ndarray, unions: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return (3, ensembles), whose last row counts the samples with w > 0."""
    n_lanes, n_fours = unions.shape[:2]
    sums = np.empty((3, len(bits)))
    # The unions that each ensemble is made of. The padding, 0, is an empty subset.
    indices = np.zeros((len(bits), n_fours), np.uint32)
    most_used = 0
    for row in range(len(bits)):
        size = wrong = used = 0
        for four in range(np.uint64(n_fours)):
            # The ensemble's four bits for these members. A word holds 16 such fours.
            subset = bits[row, four >> np.uint64(4)] >> np.uint64(4 * (four & 15)) & np.uint64(15)
            size += popcount(subset)
            wrong += errors[four, subset]
            indices[row, np.uint64(used)] = np.uint64(16) * four + subset
            used += subset != 0  # An empty subset is overwritten by the next.
        sums[0, row] = size
        sums[1, row] = wrong
        most_used = max(most_used, used)
    failed = np.zeros((len(bits), LANE_WORDS), np.uint64)
    for lane in range(n_lanes):  # A lane's unions stay in the cache for all the ensembles.
        first = 16 * n_fours * lane
        for row in range(len(bits)):
            union = filled(False)
            for slot in range(np.uint64(most_used)):
                union = union | load(unions, first + indices[row, slot])
            store(failed, row, load(failed, row) + popcounts(union))
    for row in range(len(bits)):
        sums[2, row] = total(load(failed, row))
    return sums


@inlined
def _full_add(first: Any, second: Any, third: Any) -> tuple[Any, Any]:
    """Add three lanes bit by bit, and return the low digits and the carries."""
    one_of_two = first ^ second
    return one_of_two ^ third, (first & second) | (one_of_two & third)


@kernel
def _excess(
    bits: np.ndarray, wrong: np.ndarray, errors: np.ndarray, above: np.ndarray
) -> np.ndarray:
    """Return (3, ensembles), whose last row sums max(wrong - right, 0) over the samples.

    The members' errors are added into a binary counter for each sample, one lane for each digit.

    The counters start where the top digit turns on once most members are wrong. The lower digits
    then hold the count past that point.
    """
    width = wrong.shape[1]
    sums = np.empty((3, len(bits)))
    members = np.empty(width + 3, np.int64)
    digits = np.empty((16, LANE_WORDS), np.uint64)
    for row in range(len(bits)):
        size = list_members(bits[row], members)
        # Pad to a multiple of four, with a member that never errs.
        for extra in range(3):
            members[size + extra] = width - 1
        majority = size // 2 + 1
        top = 3
        while 1 << top < majority:
            top += 1
        start = (1 << top) - majority
        outnumbered = past_that = filled(False)
        # On later samples, too few of the whole pool are wrong to make a majority.
        for lane in range((above[majority - 1] + LANE_SAMPLES - 1) // LANE_SAMPLES):
            origin = lane * width
            ones = filled(start & 1)
            twos = filled(start & 2)
            fours = filled(start & 4)
            for digit in range(3, top + 1):
                store(digits, digit, filled(start >> digit & 1))
            for slot in range(0, size, 8):  # Eight members leave one carry for the higher digits.
                ones, twos, first = _add_four(wrong, origin, members, slot, ones, twos)
                second = filled(False)
                if slot + 4 < size:
                    ones, twos, second = _add_four(wrong, origin, members, slot + 4, ones, twos)
                fours, carry = _full_add(fours, first, second)
                for digit in range(3, top + 1):
                    before = load(digits, digit)
                    store(digits, digit, before ^ carry)
                    carry = before & carry
            store(digits, 0, ones)
            store(digits, 1, twos)
            store(digits, 2, fours)
            is_outnumbered = load(digits, top)
            # Sum the lower digits where the top one is on, doubling from the highest down.
            count = filled(False)
            for digit in range(top - 1, -1, -1):
                count = count + count + popcounts(load(digits, digit) & is_outnumbered)
            outnumbered = outnumbered + popcounts(is_outnumbered)
            past_that = past_that + count
        n_wrong = 0
        for slot in range(size):
            n_wrong += errors[np.uint64(members[slot])]
        sums[0, row] = size
        sums[1, row] = n_wrong
        # With w = majority + k, wrong less right is 2 w - size = (2 majority - size) + 2 k.
        sums[2, row] = (2 * majority - size) * total(outnumbered) + 2 * total(past_that)
    return sums


@inlined
def _add_four(
    wrong: np.ndarray, origin: int, members: np.ndarray, slot: int, ones: Any, twos: Any
) -> tuple[Any, Any, Any]:
    """Add four members' errors to the two lowest digits, and return those and their carry."""
    a, b = members[np.uint64(slot)], members[np.uint64(slot + 1)]
    c = members[np.uint64(slot + 2)]
    d = members[np.uint64(slot + 3)]
    ones, carry = _full_add(ones, load(wrong, origin + a), load(wrong, origin + b))
    ones, other_carry = _full_add(ones, load(wrong, origin + c), load(wrong, origin + d))
    twos, carry = _full_add(twos, carry, other_carry)
    return ones, twos, carry
