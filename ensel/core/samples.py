"""What is known of each row besides its features, and the folds that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ensel.core.splits import Folds, periods, stratified_folds
from ensel.core.target import Target
from ensel.core.types import Rows

ROW_OPTIONS = {"weight": "sample_weight", "group": "groups", "time": "times", "fold": "folds"}
"""Each option that names a column of a user's file, and the field of ``Samples`` that it fills."""


@dataclass(eq=False)
class Samples:
    """The rows' true values, and the columns that say how the rows count and are split.

    Each array has one value for each row. They are cut, joined and cached together, so a further
    column needs only a field here, and a way for users to give it.

    Attributes
    ----------
    y : the target's codes; empty for new rows, whose true values are unknown
    sample_weight : how often each row counts
    groups : rows that share a code stay in one fold
    times : codes that rise with time, so that folds learn from the past alone
    folds : the user's own folds
    positions : each row's position in the user's data, if some rows were left out
    """

    y: np.ndarray
    target: Target
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    folds: np.ndarray | None = None
    positions: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.y = np.ascontiguousarray(self.y, float if self.target.is_regression else np.int64)

    @classmethod
    def unknown(cls, target: Target) -> "Samples":
        """Return the samples of new rows, of which nothing is known."""
        return cls(np.empty(0), target)

    @classmethod
    def concatenate(cls, parts: Sequence["Samples"]) -> "Samples":
        """Return the rows of all the parts, one part after another."""
        names = parts[0].arrays()
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(target=parts[0].target, **arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the columns that are known, by name."""
        return {name: array for name in ARRAYS if (array := getattr(self, name)) is not None}

    def take(self, rows: Rows) -> "Samples":
        """Return some of the rows."""
        if not len(self.y):
            return self
        arrays = {name: array[rows] for name, array in self.arrays().items()}
        return Samples(target=self.target, **arrays)

    @property
    def fit_weights(self) -> np.ndarray | None:
        """The weights for a fit. A penalty has a scale, so they are scaled to a mean of 1."""
        weights = self.sample_weight
        return None if weights is None else weights / (weights.sum() / np.count_nonzero(weights))

    @property
    def row_weights(self) -> np.ndarray:
        """``fit_weights``, or a one for each row."""
        weights = self.fit_weights
        return np.ones(len(self.y)) if weights is None else weights

    @property
    def mean(self) -> float:
        """The mean of y, which in a regression answers a row on which every member abstains."""
        return float(np.average(self.y, weights=self.sample_weight))

    def blocks(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Deal the rows into blocks that keep groups whole, and return each row's.

        The blocks are stratified, unless the rows are in time: then each is one stretch of it.
        """
        if self.times is not None:
            return self.independent_blocks(count, rng)
        if self.groups is None:  # Numbers are then dealt in their exact order.
            return stratified_folds(self.y, count, rng)
        return stratified_folds(self.target.strata(self.y), count, rng, self.groups)

    def independent_blocks(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Deal the rows into blocks that vary as new rows would, and return each row's.

        Stratified blocks would hide the luck of the classes' shares, and of the extreme numbers.
        """
        if self.times is None:
            return stratified_folds(np.zeros(len(self.y), int), count, rng, self.groups)
        starts = self.times
        if self.groups is not None:  # A group goes with its first row.
            first = np.full(self.groups.max() + 1, starts.max())
            np.minimum.at(first, self.groups, starts)
            starts = first[self.groups]
        count = min(count, len(np.unique(starts)))
        return periods(starts, [len(starts) / count] * count)

    def kfold(self, count: int, rng: np.random.Generator) -> Folds:
        """Draw folds, which follow the order of time if the rows have one."""
        if self.times is None:
            return Folds(self.blocks(count, rng))
        return Folds.in_periods(self.times, count, self.groups)

    def given_folds_or_kfold(self, count: int, rng: np.random.Generator) -> Folds:
        """Return the user's folds if these rows hold two or more of them, or else draw some."""
        if self.folds is not None and np.ptp(self.folds):
            return Folds(self.folds)
        return self.kfold(count, rng)


ARRAYS = tuple(field.name for field in fields(Samples) if field.name != "target")
"""The names of the columns of ``Samples``."""
