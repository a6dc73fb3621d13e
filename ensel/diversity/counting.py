"""The sums over samples that no pair table gives, counted 64 samples at a time.

Each function prepares a pool, and returns one from masks to three arrays: each ensemble's size,
its sum of w (the number of wrong members on a sample), and the sum in question.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensel.core.kernels import inlined, kernel, popcount
from ensel.core.outputs import Outputs
from ensel.diversity.bits import wrong_bits


def samples_with_errors(outputs: Outputs) -> Callable[[np.ndarray], Any]:
    """Counts the samples with w > 0."""
    bits, errors, _ = _hardest_first(outputs)
    return lambda masks: _any_wrong(masks, bits, errors)


def excess_wrong(outputs: Outputs) -> Callable[[np.ndarray], Any]:
    """Sums by how many the wrong members outnumber the right ones, where they do."""
    bits, errors, above = _hardest_first(outputs)
    return lambda masks: _excess(masks, bits, errors, above)


def _hardest_first(outputs: Outputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Members' wrong samples as bits, their totals, and the samples with more than k wrong."""
    wrong = outputs.n_members - outputs.oracle.sum(axis=1)
    above = outputs.n_samples - np.cumsum(np.bincount(wrong, minlength=outputs.n_members + 1))
    order = np.argsort(-wrong, kind="stable")[: above[0]]
    bits = np.ascontiguousarray(wrong_bits(outputs.without_probabilities().rows(order)))
    return bits, np.bitwise_count(bits).sum(axis=1, dtype=np.int64), above


@inlined
def _list_members(mask: np.ndarray, errors: np.ndarray, members: np.ndarray) -> tuple[int, int]:
    """Fill in the members' positions without branching. Return their number and summed errors."""
    size = total = 0
    for member in range(len(mask)):
        members[np.uint64(size)] = member
        size += mask[member]
        total += mask[member] * errors[member]
    return size, total


@kernel
def _any_wrong(masks: np.ndarray, bits: np.ndarray, errors: np.ndarray) -> Any:
    sizes, totals, failed = np.zeros(len(masks)), np.zeros(len(masks)), np.zeros(len(masks))
    union, members = np.empty(bits.shape[1], np.uint64), np.empty(len(bits) + 4, np.uint64)
    for row in range(len(masks)):
        size, totals[row] = _list_members(masks[row], errors, members)
        members[size : size + 3] = members[0]
        union[:] = 0
        full = 0  # The hardest samples come first, and their words soon fill up.
        for slot in range(0, size, 4):
            a, b, c, d = members[slot], members[slot + 1], members[slot + 2], members[slot + 3]
            for word in range(np.uint64(full), np.uint64(len(union))):
                union[word] |= bits[a, word] | bits[b, word] | bits[c, word] | bits[d, word]
            while full + 4 <= len(union) and not ~(
                union[full] & union[full + 1] & union[full + 2] & union[full + 3]
            ):
                full += 4
        count = 0
        for word in range(len(union)):
            count += popcount(union[word])
        sizes[row], failed[row] = size, count
    return sizes, totals, failed


@kernel
def _excess(masks: np.ndarray, bits: np.ndarray, errors: np.ndarray, above: np.ndarray) -> Any:
    """Adds the members' bits into binary counters, one plane for each digit.

    The counters start where the top digit turns on once most members are wrong. The lower digits
    then hold the count past that point.
    """
    sizes, totals, excess = np.zeros(len(masks)), np.zeros(len(masks)), np.zeros(len(masks))
    planes, carry = np.empty((16, bits.shape[1]), np.uint64), np.empty(bits.shape[1], np.uint64)
    members = np.empty(len(bits) + 1, np.uint64)
    for row in range(len(masks)):
        size, totals[row] = _list_members(masks[row], errors, members)
        most = size // 2 + 1
        words, top = (above[most - 1] + 63) // 64, 0
        while 1 << top < most:
            top += 1
        for digit in range(top + 1):
            start = np.uint64(-(((1 << top) - most) >> digit & 1))  # All ones, or none.
            for word in range(words):
                planes[digit, word] = start
        for slot in range(0, size, 2):  # A full adder takes two members at once.
            first, second = members[slot], members[min(slot + 1, size - 1)]
            is_there = np.uint64(-np.int64(slot + 1 < size))
            for word in range(words):
                a, b, held = bits[first, word], bits[second, word] & is_there, planes[0, word]
                planes[0, word], carry[word] = a ^ b ^ held, a & b | (a ^ b) & held
            for digit in range(1, top + 1):
                for word in range(words):
                    held, added = planes[digit, word], carry[word]
                    planes[digit, word], carry[word] = held ^ added, held & added
        count = 0
        for digit in range(top + 1):
            worth, found = 2 * most - size if digit == top else 2 << digit, 0
            for word in range(words):
                found += popcount(planes[digit, word] & planes[top, word])
            count += worth * found
        sizes[row], excess[row] = size, count
    return sizes, totals, excess
