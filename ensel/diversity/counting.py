"""The sums over samples that no pair table gives, counted 64 samples at a time.

Each function prepares a pool, and returns one from masks to three arrays: each ensemble's size,
its sum of w (the number of wrong members on a sample), and the sum in question.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensel.compiled import kernel, popcount
from ensel.diversity.bits import wrong_bits
from ensel.outputs import Outputs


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


@kernel
def _any_wrong(masks: np.ndarray, bits: np.ndarray, errors: np.ndarray) -> Any:
    sizes, totals, failed = np.zeros(len(masks)), np.zeros(len(masks)), np.zeros(len(masks))
    union = np.empty(bits.shape[1], np.uint64)
    for row in range(len(masks)):
        union[:] = 0
        for member in range(masks.shape[1]):
            if masks[row, member]:
                sizes[row] += 1
                totals[row] += errors[member]
                for word in range(len(union)):
                    union[word] |= bits[member, word]
        count = 0
        for word in range(len(union)):
            count += popcount(union[word])
        failed[row] = count
    return sizes, totals, failed


@kernel
def _excess(masks: np.ndarray, bits: np.ndarray, errors: np.ndarray, above: np.ndarray) -> Any:
    """Adds the members' bits into binary counters, one plane for each digit.

    The counters start where the top digit turns on once most members are wrong. The lower digits
    then hold the count past that point.
    """
    sizes, totals, excess = np.zeros(len(masks)), np.zeros(len(masks)), np.zeros(len(masks))
    planes, carry = np.empty((16, bits.shape[1]), np.uint64), np.empty(bits.shape[1], np.uint64)
    for row in range(len(masks)):
        size = masks[row].sum()
        most = size // 2 + 1
        words, top = (above[most - 1] + 63) // 64, 0
        while 1 << top < most:
            top += 1
        for digit in range(top + 1):
            planes[digit, :words] = -(((1 << top) - most) >> digit & 1)  # All ones, or none.
        for member in range(masks.shape[1]):
            if masks[row, member]:
                totals[row] += errors[member]
                for word in range(words):
                    carry[word] = bits[member, word]
                for digit in range(top + 1):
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
