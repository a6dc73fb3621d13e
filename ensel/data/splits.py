"""Seeded splits that keep class shares, and keep groups whole."""

from collections.abc import Mapping, Sequence

import numpy as np

SPLITS = ("train", "optimization", "validation", "test")


def split(
    y: np.ndarray,
    amounts: Mapping[str, float],
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    is_test: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each split's rows.

    ``amounts`` holds counts (ints) or shares. With ``is_test`` the test rows are given, and the
    other splits share what remains.
    """
    rows = np.arange(len(y))
    names = [name for name in SPLITS if amounts.get(name)]
    parts = dict.fromkeys(SPLITS, rows[:0])
    are_counts = all(isinstance(amounts[name], int) for name in names)
    if is_test is not None:
        rows, parts["test"] = rows[~is_test], rows[is_test]
        if are_counts and 0 < amounts.get("test", 0) < len(parts["test"]):
            parts["test"] = np.sort(
                rng.spawn(1)[0].permutation(parts["test"])[: int(amounts["test"])]
            )
        names = [name for name in names if name != "test"]
    sizes = np.array([amounts[name] for name in names], dtype=float)
    if not are_counts:
        sizes *= len(rows) / sizes.sum()
    elif sizes.sum() > len(rows):
        raise ValueError(f"split asks for {sizes.sum():.0f} rows, but there are {len(rows)}")
    place = deal(y[rows], sizes, rng, None if groups is None else groups[rows])
    return parts | {name: rows[place == position] for position, name in enumerate(names)}


def folds(
    y: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """(rows,): the fold of each row. There are fewer than ``count`` if rows or groups run out."""
    count = min(count, len(y) if groups is None else len(np.unique(groups)))
    if groups is not None:
        return deal(y, [len(y) / count] * count, rng, groups)
    shuffled = rng.permutation(len(y))
    fold = np.empty(len(y), np.int64)
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % count
    return fold


def deal(
    y: np.ndarray,
    sizes: Sequence[float] | np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """(rows,): the position in ``sizes`` of each row's part, or ``len(sizes)`` if it is left over.

    Units (groups, or single rows) are lined up so that every class is spread evenly along the
    line, and the line is then cut. Each class leads with one unit, so the first part has them all.
    """
    unit = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    weight = np.bincount(unit)
    if len(weight) < len(sizes):
        noun = "rows" if groups is None else "groups"
        raise ValueError(f"{len(weight)} {noun} cannot fill {len(sizes)} splits")
    rarest_last = np.argsort(-np.bincount(y)[y], kind="stable")
    stratum = np.empty(len(weight), np.int64)
    stratum[unit[rarest_last]] = y[rarest_last]

    place = np.empty(len(weight))
    shuffled = rng.permutation(len(weight))
    for label in np.unique(stratum):
        units = shuffled[stratum[shuffled] == label]
        place[units] = (np.cumsum(weight[units]) - weight[units] / 2) / weight[units].sum()
        place[units[0]] = -1
    line = shuffled[np.argsort(place[shuffled], kind="stable")]

    middles = np.cumsum(weight[line]) - weight[line] / 2
    cuts = np.searchsorted(middles, np.cumsum(sizes))
    for position in range(len(cuts)):  # No part stays empty.
        earliest = cuts[position - 1] + 1 if position else 1
        cuts[position] = np.clip(cuts[position], earliest, len(line) - len(cuts) + position + 1)
    part = np.empty(len(line), np.int64)
    part[line] = np.searchsorted(cuts, np.arange(len(line)), side="right")
    return part[unit]
