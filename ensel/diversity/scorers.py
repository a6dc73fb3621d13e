"""Scorers value many ensembles of one pool in one call."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ensel.diversity.block_sums import BlockSums
from ensel.diversity.populations import Population


class Scorer:
    """An objective, prepared for one pool's outputs.

    A subclass defines ``__call__``. It may also speed up ``additions``.

    Attributes
    ----------
    repeats : bool
        Whether ``additions`` lets a member count more than once.

    Examples
    --------
    >>> class MeanError(Scorer):
    ...     def __init__(self, errors):
    ...         self.errors = errors
    ...     def __call__(self, masks):
    ...         return masks @ self.errors / masks.sum(axis=1)
    >>> MeanError(np.array([0.1, 0.3, 0.5])).additions(np.array([1, 0, 0]))[1:]
    array([0.2, 0.3])
    """

    repeats = False

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        """Value some ensembles.

        Parameters
        ----------
        masks : ndarray
            (ensembles, members) booleans.

        Returns
        -------
        ndarray
            (ensembles,) values.
        """
        raise NotImplementedError

    def additions(self, counts: np.ndarray) -> np.ndarray:
        """Value an ensemble with each member added in turn.

        Parameters
        ----------
        counts : ndarray
            (members,): how often the ensemble holds each.

        Returns
        -------
        ndarray
            (members,) values. Without ``repeats``, those of members that it holds are not used.
        """
        values = np.zeros(len(counts))
        outside = counts == 0
        if outside.any():
            values[outside] = self(np.eye(len(counts), dtype=bool)[outside] | ~outside)
        return values

    def of_population(self, population: Population) -> np.ndarray:
        """Value some ensembles that are packed into bits.

        Parameters
        ----------
        population : Population
            As a genetic search holds them.
        """
        return self(population.masks)


class BitScorer(Scorer):
    """A scorer that works on bits, and so defines ``of_population`` in place of ``__call__``."""

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self.of_population(Population.of(masks))


class TableScorer(BitScorer):
    """An objective that follows from sums over the ensemble's block of one table.

    Sums run in fixed point, so they are exact whatever their order, and an ensemble gets the same
    value in any population.

    Parameters
    ----------
    table : ndarray
        (members, members), symmetric.
    finish : callable
        ``finish(size, own, block)`` gives the values, from arrays of each ensemble's size, its sum
        of ``own`` and the sum of its block.
    own : ndarray, optional
        (members,). By default the table's diagonal.

    Examples
    --------
    >>> distances = np.array([[0, 1, 4], [1, 0, 2], [4, 2, 0]])
    >>> mean = TableScorer(distances, lambda size, own, block: block / (size * (size - 1)))
    >>> mean(np.array([[True, False, True]]))
    array([4.])
    """

    repeats = True

    def __init__(
        self, table: np.ndarray, finish: Callable[..., np.ndarray], own: np.ndarray | None = None
    ) -> None:
        own = np.diagonal(table) if own is None else own
        self._finish = finish
        self._unit = 1.0
        if table.dtype.kind == "f":
            # The smallest power of 2 at which the whole table's sum fits into 62 bits.
            largest = max(table.max(), -table.min(), np.abs(own).max()) or 1.0
            self._unit = 2.0 ** np.ceil(np.log2(largest * max(len(table), 2048) ** 2) - 62)
            own = np.rint(own / self._unit)
            table = table / self._unit
            np.rint(table, out=table)
        self._table = np.ascontiguousarray(table, dtype=np.int64)
        self._own = np.array(own, dtype=np.int64)

    def of_population(self, population: Population) -> np.ndarray:
        sums = self._sums(population)
        return self._finish(sums[0], sums[1], sums[2])

    def additions(self, counts: np.ndarray) -> np.ndarray:
        inside = np.flatnonzero(counts)
        # Adding a member adds its row, its column and its diagonal cell to the block.
        across = counts[inside] @ self._table[inside]
        block = across @ counts + 2 * across + np.diagonal(self._table)
        own = counts @ self._own + self._own
        size = np.full(len(counts), counts.sum() + 1.0)
        return self._finish(size, own * self._unit, block * self._unit)

    @cached_property
    def _sums(self) -> BlockSums:
        return BlockSums(self._table, self._own, self._unit)
