"""Pack outputs into bits, so that popcount does the counting and every count is exact."""

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.outputs import Outputs
from ensel.core.simd import LANE_SAMPLES, LANE_WORDS, filled, load, popcounts, total


def wrong_bits(outputs: Outputs) -> np.ndarray:
    """Return (members, lanes, words) bits, set for the samples that each member gets wrong."""
    return _planes((~outputs.oracle).view(np.uint8), depth=1)[:, 0]


def common_errors(outputs: Outputs) -> np.ndarray:
    """Count the samples that both members get wrong, as a (members, members) table."""
    if "common_errors" not in outputs.pair_counts:
        wrong = wrong_bits(outputs)[:, None]
        errors = np.bitwise_count(wrong).sum(axis=(1, 2, 3), dtype=np.int64)
        # For two sets of errors, 2 |A and B| = |A| + |B| - |A xor B|.
        table = errors[:, None] + errors
        table -= _differences(wrong)
        table >>= 1
        outputs.pair_counts["common_errors"] = table
    return outputs.pair_counts["common_errors"]


def disagreements(outputs: Outputs) -> np.ndarray:
    """Count the samples on which two members' labels differ, as a (members, members) table."""
    if "disagreements" not in outputs.pair_counts:
        highest_label = outputs.n_classes if outputs.abstains else outputs.n_classes - 1
        planes = _planes(outputs.labels, highest_label.bit_length())
        outputs.pair_counts["disagreements"] = _differences(planes)
    return outputs.pair_counts["disagreements"]


def _planes(codes: np.ndarray, depth: int) -> np.ndarray:
    """Pack the lowest ``depth`` bits of (samples, members) codes, with a bit for each sample.

    The result is (members, planes, lanes, words). Plane p holds bit p of each code.
    """
    n_samples, n_members = codes.shape
    n_lanes = (n_samples + LANE_SAMPLES - 1) // LANE_SAMPLES
    planes = np.zeros((n_members, max(depth, 1), n_lanes * LANE_WORDS), np.uint64)
    _fill_planes(codes, np.zeros(n_members, np.uint64), planes)
    return planes.reshape(*planes.shape[:2], n_lanes, LANE_WORDS)


def _differences(planes: np.ndarray) -> np.ndarray:
    """Count the samples on which two members differ in any plane, as (members, members)."""
    table = np.zeros((len(planes), len(planes)), np.int64)
    _fill_differences(planes, table)
    return table


@kernel
def _fill_planes(codes: np.ndarray, words: np.ndarray, planes: np.ndarray) -> None:
    """Fill (members, planes, words) with the codes' bits, 64 samples to a word.

    ``words`` is scratch space, all 0, for each member's next 64 samples.
    """
    n_samples, n_members = codes.shape
    for start in range(0, n_samples, 64):
        stop = start + 64 if start + 64 < n_samples else n_samples
        for plane in range(planes.shape[1]):
            for row in range(start, stop):
                bit = np.uint64(row - start)
                for member in range(n_members):
                    words[member] |= np.uint64((codes[row, member] >> plane) & 1) << bit
            for member in range(n_members):
                planes[member, plane, start // 64] = words[member]
                words[member] = 0


@kernel
def _fill_differences(planes: np.ndarray, table: np.ndarray) -> None:
    """Fill ``table`` with each pair's number of differing samples."""
    n_members, depth, n_lanes, _ = planes.shape
    for first in range(n_members):
        for second in range(first):
            # The two members' first lanes, counted through the whole array.
            start_a = first * depth * n_lanes
            start_b = second * depth * n_lanes
            counts = filled(False)
            for lane in range(n_lanes):
                # Two codes differ if any of their bits do.
                differ = load(planes, start_a + lane) ^ load(planes, start_b + lane)
                for plane in range(1, depth):
                    at = plane * n_lanes + lane
                    differ = differ | (load(planes, start_a + at) ^ load(planes, start_b + at))
                counts = counts + popcounts(differ)
            table[first, second] = table[second, first] = total(counts)
