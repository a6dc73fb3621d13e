"""Find each row's *region*, its nearest selection rows, once for all the methods.

Rows are near by their features, or by their *profile*, which is all the members' outputs.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ensel.core.outputs import Outputs
from ensel.pools.neighbours import Index

_BLOCK = 2**21  # Rows times members that are answered together.


class SelectionRows:
    """The pool's outputs on rows that it was not trained on, and those rows' features if any."""

    def __init__(self, outputs: Outputs, features: np.ndarray | None, k: int) -> None:
        n_rows = outputs.n_samples
        if not 0 < k < n_rows:
            raise ValueError(f"k must be from 1 to below the {n_rows} selection rows, not {k}")
        self.outputs = outputs
        self.features = features
        self.k = k
        self.oracle = outputs.oracle

    @cached_property
    def by_features(self) -> Index:
        if self.features is None:
            raise ValueError("these rows have no features, so only profiles have neighbours")
        return Index(self.features)

    @cached_property
    def by_profile(self) -> Index:
        return Index(profiles(self.outputs))


class Regions:
    """Some rows with their nearest selection rows, as a method sees them.

    Without ``outputs`` they are the selection rows themselves, each left out of its own region.

    Attributes
    ----------
    labels, probabilities : the members' outputs on these rows, as in ``Outputs``
    selection : the ``Outputs`` on the selection rows
    nearest : (rows, k) selection rows, the nearest first
    right : (rows, k, members) whether the member is right on each of those
    y : (rows, k) their classes
    """

    def __init__(
        self,
        reference: SelectionRows,
        outputs: Outputs | None = None,
        features: np.ndarray | None = None,
    ) -> None:
        self._reference = reference
        self._is_reference = outputs is None
        self._outputs = reference.outputs if outputs is None else outputs
        self._features = reference.features if outputs is None else features
        self.labels = self._outputs.labels
        self.probabilities = self._outputs.probabilities
        self.selection = reference.outputs
        self.k = reference.k
        self._similar = np.empty((len(self.labels), 0), np.int64)

    @cached_property
    def nearest(self) -> np.ndarray:
        return self._query(self._reference.by_features, self._features, self.k)

    @cached_property
    def right(self) -> np.ndarray:
        return self._reference.oracle[self.nearest]

    @property
    def y(self) -> np.ndarray:
        return self.selection.y[self.nearest]

    def right_by_profile(self, k: int) -> np.ndarray:
        """Return (rows, k, members), as ``right`` but on the rows with the nearest profiles."""
        if self._similar.shape[1] < k:
            count = min(max(k, self.k), self.selection.n_samples - 1)
            self._similar = self._query(self._reference.by_profile, profiles(self._outputs), count)
        return self._reference.oracle[self._similar[:, :k]]

    def _query(self, index: Index, points: np.ndarray | None, k: int) -> np.ndarray:
        """Return the indices of each point's k nearest selection rows, without the row itself."""
        assert points is not None
        if not self._is_reference:
            return index.nearest(points, k)
        indices = index.nearest(points, k + 1)
        is_itself = indices == np.arange(len(indices))[:, None]
        is_itself[:, -1] |= ~is_itself.any(axis=1)  # Its earlier copies crowded it out.
        return indices[~is_itself].reshape(-1, k)


def profiles(outputs: Outputs) -> np.ndarray:
    """Return each sample's probabilities from all members, end to end, or else one-hot votes."""
    proba = outputs.probabilities
    if proba is None:
        proba = np.eye(outputs.n_classes + 1, outputs.n_classes, dtype=np.float32)[outputs.labels]
    # Of two classes, one's probability tells the other's.
    if outputs.n_classes == 2 and not outputs.abstains:
        return proba[:, :, 0]
    return proba.reshape(len(proba), -1)


def in_blocks(
    reference: SelectionRows, outputs: Outputs, features: np.ndarray | None
) -> Iterator[Regions]:
    """Yield the regions of new rows a block at a time, which bounds the memory."""
    step = max(1, _BLOCK // outputs.n_members)
    for start in range(0, outputs.n_samples, step):
        rows = slice(start, start + step)
        block = None if features is None else features[rows]
        yield Regions(reference, outputs.rows(rows), block)
