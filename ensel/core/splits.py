"""Seeded splits that keep class shares, or else the order of time. Groups stay whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ensel.core.samples import Samples

SPLITS = ("train", "optimization", "validation", "test")


def split(
    samples: "Samples",
    amounts: Mapping[str, float],
    rng: np.random.Generator,
    is_test: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Split the rows, and return the positions of each split's.

    ``amounts`` holds counts (ints) or shares. With ``is_test`` the test rows are given, and the
    other splits share what remains. Rows in time are split in order, with the test rows last.
    """
    rows = np.arange(len(samples.y))
    names = [name for name in SPLITS if amounts.get(name)]
    parts = dict.fromkeys(SPLITS, rows[:0])
    are_counts = all(isinstance(amounts[name], int) for name in names)
    if is_test is not None:
        parts["test"] = rows[is_test]
        rows = rows[~is_test]
        count = int(amounts.get("test", 0))
        if are_counts and 0 < count < len(parts["test"]):
            parts["test"] = np.sort(rng.spawn(1)[0].permutation(parts["test"])[:count])
        names = [name for name in names if name != "test"]
    sizes = np.array([amounts[name] for name in names], dtype=float)
    if not are_counts:
        sizes *= len(rows) / sizes.sum()
    elif sizes.sum() > len(rows):
        raise ValueError(f"split asks for {sizes.sum():.0f} rows, but there are {len(rows)}")
    samples = samples.take(rows)
    if samples.times is None:
        part = stratified_split(samples.target.strata(samples.y), sizes, rng, samples.groups)
    else:
        part = periods(samples.times, sizes, samples.groups)
        if empty := [name for index, name in enumerate(names) if index not in part]:
            cause = "`time` has too few values"
            if samples.groups is not None:
                cause += ", or every group began earlier: leave out `group`"
            raise ValueError(f"there are no {empty[0]} rows. {cause}")
    return parts | {name: rows[part == index] for index, name in enumerate(names)}


def check_one_order(fold: str | None, time: str | None) -> None:
    """Refuse a column of folds beside one of times."""
    if fold and time:
        raise ValueError("give `fold` or `time`, not both: with `time`, the folds follow from it")


def check_groups_within(
    groups: np.ndarray, folds: np.ndarray, group: str | None, fold: str | None
) -> None:
    """Refuse a user's folds if they cut a group. ``group`` and ``fold`` name the columns."""
    pieces = set(zip(groups.tolist(), folds.tolist(), strict=True))
    if len(pieces) > len(set(groups.tolist())):
        raise ValueError(f"a group of {group!r} lies in several folds of {fold!r}")


def stratified_folds(
    y: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's fold. There are fewer than ``count`` if rows or groups run out."""
    count = min(count, len(y) if groups is None else len(np.unique(groups)))
    if groups is not None:
        return stratified_split(y, [len(y) / count] * count, rng, groups)
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    fold = np.empty(len(y), np.int64)
    fold[by_class] = np.arange(len(y)) % count
    return fold


def periods(
    times: np.ndarray, sizes: Sequence[float] | np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Cut the rows into periods of some sizes, and return each row's, or -1 if it has none.

    The last period ends with the last row. Rows of one time stay together. A group belongs to the
    period in which it begins, and its later rows are left out.

    >>> periods(np.array([9, 1, 2, 2, 5, 7]), [2, 2, 2])
    array([2, 0, 0, 0, 1, 2])
    """
    _, moment, counts = np.unique(times, return_inverse=True, return_counts=True)
    # A period begins at the first moment whose rows lie mostly past the period's ideal start.
    starts = len(times) - np.sum(sizes) + np.cumsum(sizes) - sizes
    cuts = np.searchsorted(_middles(counts), starts, side="right")
    cuts = _kept_apart(cuts, len(counts))
    period = np.searchsorted(cuts, moment, side="right") - 1
    if groups is None:
        return period
    groups = np.unique(groups, return_inverse=True)[1]
    first = np.full(groups.max() + 1, len(cuts))
    np.minimum.at(first, groups[period >= 0], period[period >= 0])
    return np.where(period == first[groups], period, -1)


@dataclass
class Folds:
    """Each row's fold. Iterating gives masks of the training rows and the test rows.

    Folds ``in_time`` train on the earlier folds alone, so the first is never tested.
    """

    of_rows: np.ndarray
    in_time: bool = False

    @classmethod
    def in_periods(cls, times: np.ndarray, count: int, groups: np.ndarray | None) -> "Folds":
        """Return ``count`` folds in time, after a first period that is only trained on."""
        return cls(periods(times, [len(times) / (count + 1)] * (count + 1), groups), in_time=True)

    @property
    def tested(self) -> np.ndarray:
        """Whether each row is among the test rows of any fold."""
        if self.in_time:
            return self.of_rows > self.of_rows[self.of_rows >= 0].min()
        return np.full(len(self.of_rows), np.ptp(self.of_rows) > 0)

    def __len__(self) -> int:
        return len(np.unique(self.of_rows[self.tested]))

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for number in np.unique(self.of_rows[self.tested]):
            test = self.of_rows == number
            if self.in_time:
                yield (self.of_rows >= 0) & (self.of_rows < number), test
            else:
                yield ~test, test


def stratified_split(
    y: np.ndarray,
    sizes: Sequence[float] | np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Cut the rows into parts of some sizes, and return each row's, or ``len(sizes)`` if none.

    Units (groups, or single rows) are lined up so that every class is spread evenly along the
    line, and the line is then cut. Each class leads with one unit, so the first part has them all.
    """
    unit = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    unit_sizes = np.bincount(unit)
    if len(unit_sizes) < len(sizes):
        noun = "rows" if groups is None else "groups"
        raise ValueError(f"{len(unit_sizes)} {noun} cannot fill {len(sizes)} splits")
    # A unit counts toward the rarest class among its rows, which is the last to be written.
    rarest_last = np.argsort(-np.bincount(y)[y], kind="stable")
    unit_classes = np.empty(len(unit_sizes), np.int64)
    unit_classes[unit[rarest_last]] = y[rarest_last]

    line = _lined_up(unit_classes, unit_sizes, rng)
    ends = np.searchsorted(_middles(unit_sizes[line]), np.cumsum(sizes))
    last_units = _kept_apart(ends - 1, len(line))
    part = np.empty(len(line), np.int64)
    part[line] = np.searchsorted(last_units, np.arange(len(line)))
    return part[unit]


def _lined_up(classes: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random order of the units that spreads each class evenly, after one unit of each."""
    position = np.empty(len(sizes))
    shuffled = rng.permutation(len(sizes))
    for label in np.unique(classes):
        units = shuffled[classes[shuffled] == label]
        position[units] = _middles(sizes[units]) / sizes[units].sum()
        position[units[0]] = -1
    return shuffled[np.argsort(position[shuffled], kind="stable")]


def _middles(sizes: np.ndarray) -> np.ndarray:
    """Return where the middle of each block of rows lies, if the blocks stand end to end."""
    return np.cumsum(sizes) - sizes / 2


def _kept_apart(cuts: np.ndarray, count: int) -> np.ndarray:
    """Move rising positions below ``count``, so that no two meet and no part stays empty."""
    moved = []
    earliest = 0
    for position, cut in enumerate(cuts):
        latest = count - len(cuts) + position
        moved.append(max(earliest, min(cut, latest)))
        earliest = moved[-1] + 1
    return np.array(moved)
