"""Outputs as bits, so that popcount does the counting and every count is exact."""

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.outputs import Outputs
from ensel.core.words import popcount


def wrong_bits(outputs: Outputs) -> np.ndarray:
    """(members, words): the samples that each member gets wrong."""
    return _planes(outputs.labels, outputs.y, 0)[:, 0]


def common_errors(outputs: Outputs) -> np.ndarray:
    """(members, members): the number of samples that both members get wrong."""
    if "common_errors" not in outputs.pair_counts:
        wrong = _planes(outputs.labels, outputs.y, 0)
        errors = np.bitwise_count(wrong).sum(axis=(1, 2), dtype=np.int64)
        outputs.pair_counts["common_errors"] = (errors[:, None] + errors - _differences(wrong)) // 2
    return outputs.pair_counts["common_errors"]


def disagreements(outputs: Outputs) -> np.ndarray:
    """(members, members): the number of samples on which the two members' labels differ."""
    if "disagreements" not in outputs.pair_counts:
        planes = _planes(
            outputs.labels, outputs.y, (outputs.n_classes - 1 + outputs.abstains).bit_length()
        )
        outputs.pair_counts["disagreements"] = _differences(planes)
    return outputs.pair_counts["disagreements"]


@kernel
def _planes(labels: np.ndarray, y: np.ndarray, depth: int) -> np.ndarray:
    """(members, planes, words): ``depth`` bits of each label, or for 0 whether it is wrong."""
    count, members = labels.shape
    planes = np.zeros((members, max(depth, 1), (count + 63) // 64), np.uint64)
    word = np.empty(members, np.uint64)
    for start in range(0, count, 64):
        for plane in range(planes.shape[1]):
            word[:] = 0
            for row in range(start, min(start + 64, count)):
                said, truth, place = labels[row], y[row], np.uint64(row - start)
                if depth:
                    for member in range(members):
                        word[member] |= np.uint64((said[member] >> plane) & 1) << place
                else:
                    for member in range(members):
                        word[member] |= np.uint64(said[member] != truth) << place
            for member in range(members):
                planes[member, plane, start // 64] = word[member]
    return planes


@kernel
def _differences(planes: np.ndarray) -> np.ndarray:
    members, depth, words = planes.shape
    table = np.zeros((members, members), np.int64)
    differ = np.zeros(words, np.uint64)
    for first in range(members):
        for second in range(first):
            for plane in range(1, depth):
                ours, theirs = planes[first, plane], planes[second, plane]
                keep = ~np.uint64(0) if plane > 1 else np.uint64(0)
                for word in range(words):
                    differ[word] = differ[word] & keep | ours[word] ^ theirs[word]
            ours, theirs, total = planes[first, 0], planes[second, 0], 0
            for word in range(words):
                total += popcount(differ[word] | ours[word] ^ theirs[word])
            table[first, second] = table[second, first] = total
    return table
