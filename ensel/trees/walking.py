"""Walk rows through flat trees, and sum the values of the leaves that they reach."""

from typing import NamedTuple

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.fusion.cascade import CascadeResult, Exits, lead
from ensel.trees.nodes import Nodes

_BLOCK = 2**17  # Features and scores of the rows that go through the trees together.
_ABREAST = 16  # Rows that walk together.
_SMALL_TREE = 256  # Nodes, up to which a sweep over all of them is quicker than a walk.
_FEATURES_FOR_A_TREE = 40  # Turning so many features of a row takes as long as one walk.


class Leaves(NamedTuple):
    """What the leaves add to the scores.

    Attributes
    ----------
    rows : (nodes,) each leaf's row in ``values``
    values : (distinct leaves, width), which are added to the scores from a tree's column on
    columns : (trees,) that column
    """

    rows: np.ndarray
    values: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, values: np.ndarray, columns: np.ndarray) -> "Leaves":
        """Keep each distinct row of the (nodes, width) values at the leaves once."""
        values = np.ascontiguousarray(values[nodes.is_leaf])
        as_bytes = values.view(f"V{values[0].nbytes}").ravel()  # Far quicker than unique's axis.
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        rows = np.zeros(len(nodes.features), np.uint32)
        rows[nodes.is_leaf] = inverse
        return cls(rows, values[first], columns.astype(np.int64))


def summed(
    X: np.ndarray,
    nodes: Nodes,
    leaves: Leaves,
    start: np.ndarray,
    stage_ends: np.ndarray | None = None,
    exits: Exits | None = None,
) -> CascadeResult:
    """Return ``start`` plus each row's leaves, and the number of stages that it went through.

    A stage ends after so many trees. Without ``exits``, every row goes through all the trees.
    """
    if exits is None:
        stage_ends = np.array([len(nodes.roots)])
        exits = Exits(np.zeros(1), np.ones(len(start)), np.zeros((1, len(start))))
    result = CascadeResult(np.tile(start, (len(X), 1)), np.zeros(len(X), np.int64))
    block = min(len(X), max(256, _BLOCK // (X.shape[1] + 2 * len(start))))
    rows, ends = np.empty((2, block + _ABREAST), np.uint32)
    columns = np.empty((X.shape[1], block + _ABREAST), X.dtype)
    _add_leaves(X, nodes, leaves, stage_ends, exits, *result, rows[:block], ends, columns)
    return result


def leaves_reached(X: np.ndarray, nodes: Nodes) -> np.ndarray:
    """Find the leaf that each sample reaches in each tree, as (trees, samples)."""
    leaves = np.empty((len(nodes.roots), len(X)), np.uint32)
    step = max(256, _BLOCK // X.shape[1])
    for start in range(0, len(X), step):
        rows = np.arange(start, min(start + step, len(X)), dtype=np.uint32)
        _fill_leaves(X, rows, nodes, leaves, np.empty_like(rows))
    return leaves


@inlined
def _walk(
    X: np.ndarray, rows: np.ndarray, count: int, nodes: Nodes, root: int, ends: np.ndarray
) -> None:
    """Fill ``ends`` with the leaf that each of the first rows reaches from ``root``.

    Rows walk in groups, level by level, so that one's wait for memory is another's turn.
    """
    # Unsigned positions spare Numba its test for negative ones.
    for first in range(0, count, _ABREAST):
        slots = range(np.uint64(first), np.uint64(min(first + _ABREAST, count)))
        for slot in slots:
            ends[slot] = root
        moved = np.uint32(1)
        # A leaf's steps are 0, so a row stays there until all of the group have arrived.
        while moved:
            moved = np.uint32(0)
            for slot in slots:
                node = ends[slot]
                value = X[rows[slot], nodes.features[node]]
                side = value > nodes.thresholds[node]
                if value != value:  # Only NaN differs from itself.
                    side = not nodes.missing_left[node]
                step = nodes.steps[node, np.uint64(side)]
                ends[slot] = node + step
                moved |= step


@inlined
def _sweep(columns: np.ndarray, count: int, nodes: Nodes, root: int, ends: np.ndarray) -> None:
    """Do as ``_walk`` does, for a small tree and the first rows of (features, rows) ``columns``.

    Each node in turn moves on the rows that stand at it. That asks every row every question, but
    the processor does so for many rows at once.
    """
    for slot in range(count):
        ends[slot] = root
    node = last = np.uint32(root)
    while node <= last:
        left, right = np.uint32(node + nodes.steps[node, 0]), np.uint32(node + nodes.steps[node, 1])
        if left != node:
            last = max(last, max(left, right))
            feature, threshold = nodes.features[node], nodes.thresholds[node]
            if_missing = left if nodes.missing_left[node] else right
            for slot in range(count):
                value = columns[feature, slot]
                child = right if value > threshold else if_missing
                child = left if value <= threshold else child
                ends[slot] = child if ends[slot] == node else ends[slot]
        node = np.uint32(node + 1)


@kernel
def _fill_leaves(
    X: np.ndarray, rows: np.ndarray, nodes: Nodes, leaves: np.ndarray, ends: np.ndarray
) -> None:
    for tree in range(len(leaves)):
        _walk(X, rows, len(rows), nodes, nodes.roots[tree], ends)
        for slot in range(len(rows)):
            leaves[tree, rows[slot]] = ends[slot]


@kernel
def _add_leaves(
    X: np.ndarray,
    nodes: Nodes,
    leaves: Leaves,
    stage_ends: np.ndarray,
    exits: Exits,
    scores: np.ndarray,
    steps: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Add the leaves to the scores, and stop a row once its lead reaches a stage's margin."""
    are_small = len(nodes.features) <= _SMALL_TREE * len(nodes.roots)
    for first in range(0, len(X), max(len(rows), 1)):
        count = min(len(rows), len(X) - first)
        for slot in range(count):
            rows[slot] = first + slot
        for stage in range(len(stage_ends)):
            start = stage_ends[stage - 1] if stage else 0
            # A sweep needs the open rows turned into columns, which takes a few trees to pay off.
            pays_off = _FEATURES_FOR_A_TREE * (stage_ends[stage] - start) > X.shape[1]
            sweeps = are_small and pays_off and 2 * count >= _ABREAST
            for slot in range(count * sweeps):
                for feature in range(X.shape[1]):
                    columns[feature, slot] = X[rows[slot], feature]
            for tree in range(start, stage_ends[stage]):
                if sweeps:
                    _sweep(
                        columns, -(-count // _ABREAST) * _ABREAST, nodes, nodes.roots[tree], ends
                    )
                else:
                    _walk(X, rows, count, nodes, nodes.roots[tree], ends)
                column = np.uint64(leaves.columns[tree])
                if leaves.values.shape[1] == 1:  # A booster's, for which a loop would be slow.
                    for slot in range(count):
                        scores[rows[slot], column] += leaves.values[leaves.rows[ends[slot]], 0]
                    continue
                for slot in range(count):
                    row, leaf = rows[slot], leaves.rows[ends[slot]]
                    for offset in range(np.uint64(leaves.values.shape[1])):
                        scores[row, column + offset] += leaves.values[leaf, offset]
            still_open = 0
            for row in rows[:count]:
                steps[row] += 1
                rows[still_open] = row
                still_open += lead(scores, row, exits, stage)[0] < exits.margins[stage]
            count = still_open
            if not count:
                break
