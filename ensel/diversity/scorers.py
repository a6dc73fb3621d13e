"""Scorers value many ensembles of one pool in one call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensel.core.kernels import kernel


class Scorer:
    """An objective, prepared for one pool's outputs.

    Subclasses define ``__call__``. They may speed up ``additions``, and set ``repeats`` if it lets
    a member count more than once.
    """

    repeats = False

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        """(ensembles,) values for (ensembles, members) booleans."""
        raise NotImplementedError

    def additions(self, counts: np.ndarray) -> np.ndarray:
        """(members,): the value after adding each member to the ensemble ``counts``.

        Without ``repeats``, the values of members that are already in it are not used.
        """
        values, outside = np.zeros(len(counts)), counts == 0
        if outside.any():
            values[outside] = self(np.eye(len(counts), dtype=bool)[outside] | ~outside)
        return values


class TableScorer(Scorer):
    """An objective that follows from sums over the ensemble's block of one table.

    ``finish(size, own, block)`` gets each ensemble's size, its sum of ``own`` (the table's
    diagonal by default) and the sum of its block. Sums run in fixed point, so they are exact
    whatever their order, and an ensemble gets the same value in any population.
    """

    repeats = True

    def __init__(
        self, table: np.ndarray, finish: Callable[..., np.ndarray], own: np.ndarray | None = None
    ) -> None:
        own = np.diagonal(table) if own is None else own
        self._finish, self._unit = finish, 1.0
        if table.dtype.kind == "f":
            largest = max(table.max(), -table.min(), np.abs(own).max()) or 1.0
            self._unit = 2.0 ** np.ceil(np.log2(largest * max(len(table), 2048) ** 2) - 62)
            table, own = np.rint(table / self._unit), np.rint(own / self._unit)
        self._table = np.ascontiguousarray(table, dtype=np.int64)
        self._own = np.array(own, dtype=np.int64)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        size, own, block = _block_sums(masks, self._table, self._own, self._unit)
        return self._finish(size, own, block)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        inside = np.flatnonzero(counts)
        across = counts[inside] @ self._table[inside]
        block = across @ counts + 2 * across + np.diagonal(self._table)
        own = counts @ self._own + self._own
        size = np.full(len(counts), counts.sum() + 1.0)
        return self._finish(size, own * self._unit, block * self._unit)


@kernel
def consensus(masks: np.ndarray) -> np.ndarray:
    """(members,): whether most of the ensembles hold the member."""
    held = np.zeros(masks.shape[1], np.int32)
    for mask in masks.view(np.uint8):
        for member in range(len(held)):
            held[member] += mask[member]
    return 2 * held > len(masks)


@kernel
def _block_sums(masks: np.ndarray, table: np.ndarray, own: np.ndarray, unit: float) -> Any:
    """A population resembles its consensus, so sum that once and then only the differences."""
    count, members = masks.shape
    base = consensus(masks)
    across = np.zeros(members, np.int64)
    base_size = base_own = base_block = 0
    for held in np.flatnonzero(base):
        line = table[held]
        for other in range(members):
            across[other] += line[other]
    for held in np.flatnonzero(base):
        base_size, base_own = base_size + 1, base_own + own[held]
        base_block += across[held]

    sizes, owns, blocks = np.empty(count), np.empty(count), np.empty(count)
    changed, signs = np.empty(members + 1, np.uint32), np.empty(members, np.int64)
    for row in range(count):
        changes = np.uint32(0)
        for member in range(members):
            changed[changes] = member
            changes += np.uint32(masks[row, member] != base[member])
        size, total, block = base_size, base_own, base_block
        for slot in range(changes):
            member = changed[slot]
            sign = signs[slot] = 1 - 2 * base[member]
            shared = across[member]
            for earlier in range(slot):
                shared += signs[earlier] * table[member, changed[earlier]]
            size, total = size + sign, total + sign * own[member]
            block += 2 * sign * shared + table[member, member]
        sizes[row], owns[row], blocks[row] = size, total * unit, block * unit
    return sizes, owns, blocks
