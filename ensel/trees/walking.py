"""Walk rows through flat trees, and sum the values of the leaves that they reach."""

from typing import NamedTuple

import numpy as np

from ensel.core.kernels import kernel
from ensel.fusion.cascade import CascadeResult, Exits, lead
from ensel.trees.nodes import Nodes

_BLOCK = 2**16  # Features and scores of the rows that go through the trees together.
_ABREAST = 16  # Rows that walk together.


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


def make_leaves(rows: np.ndarray, values: np.ndarray) -> Leaves:
    return Leaves(rows.astype(np.uint32), values, np.zeros(len(values), np.int64))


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
    scratch = np.empty(
        (2, min(len(X), max(256, _BLOCK // (X.shape[1] + 2 * len(start))))), np.uint32
    )
    _add_leaves(X, nodes, leaves, stage_ends, exits, *result, *scratch)
    return result


@kernel
def walk(X: np.ndarray, rows: np.ndarray, nodes: Nodes, root: int, ends: np.ndarray) -> None:
    """Fill ``ends`` with the leaf that each of the rows reaches from ``root``.

    Rows walk in groups, level by level, so that one's wait for memory is another's turn.
    """
    _, features, thresholds, steps, missing_left = nodes
    # Flat arrays and unsigned positions spare Numba the strides, and its test for negative ones.
    values = X.reshape(-1)
    sides = steps.reshape(-1)
    width = np.uint64(X.shape[1])

    for first in range(0, len(rows), _ABREAST):
        current = ends[first : min(first + _ABREAST, len(rows))]
        starts = rows[first:]
        current[:] = root
        moved = np.uint32(1)
        # A leaf's steps are 0, so a row stays there until all of the group have arrived.
        while moved:
            moved = np.uint32(0)
            for slot in range(len(current)):
                node = np.uint64(current[slot])
                value = values[starts[slot] * width + features[node]]
                # Only NaN differs from itself.
                goes_right = value > thresholds[node] if value == value else not missing_left[node]
                step = sides[node + node + np.uint64(goes_right)]
                current[slot] = node + step
                moved |= step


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
) -> None:
    """Add the leaves to the scores, and stop a row once its lead reaches a stage's margin."""
    for first in range(0, len(X), max(len(rows), 1)):
        count = min(len(rows), len(X) - first)
        for slot in range(count):
            rows[slot] = first + slot
        for stage in range(len(stage_ends)):
            for tree in range(stage_ends[stage - 1] if stage else 0, stage_ends[stage]):
                walk(X, rows[:count], nodes, nodes.roots[tree], ends)
                column = leaves.columns[tree]
                for slot in range(count):
                    row, leaf = rows[slot], leaves.rows[ends[slot]]
                    for offset in range(leaves.values.shape[1]):
                        scores[row, column + offset] += leaves.values[leaf, offset]
            still_open = 0
            for row in rows[:count]:
                steps[row] += 1
                rows[still_open] = row
                still_open += lead(scores, row, exits, stage)[0] < exits.margins[stage]
            count = still_open
            if not count:
                break
