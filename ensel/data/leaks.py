"""Find what in a user's table would make a test score better than the score on new rows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ensel.data.dataset import Dataset, as_category
from ensel.data.entities import FEWEST_ENTITIES, ROWS_OF_AN_ENTITY, find_panel, target_follows
from ensel.data.names import UNNAMED_INDEX, named_like_entity, named_like_id

_FEWEST_ROWS = 20  # Fewer tell nothing.
# These are rules of thumb, not fitted. docs/data.md states them for users.
_NEARLY_ALL = 0.9  # Of the rows: filled in a copy of the target, or distinct in an id.
_ROWS_OF_A_VALUE = 5  # At least, on average, in a column that is said to fix the target.
_BELONG = "names something that several rows belong to"
_BEARS_ON_CLASS, _FIXES_CLASS = 0.1, 0.8  # Values of ``_class_agreement``.


@dataclass
class Leak:
    """A column, and the key of a data set's config that settles it.

    One that ``is_certain`` stops a run. Any other may be a true feature, and is warned of. One
    that ``is_hint`` is more often a true feature than not, so ``ensel init`` keeps it too.
    """

    column: str
    key: Literal["drop", "group"]
    reason: str
    is_certain: bool = True
    is_hint: bool = False
    fixes_class: bool = False


def find_leaks(data: Dataset, target: str) -> list[Leak]:
    """Find ids, entities and copies of the target, in the rows outside any given test set."""
    rows = slice(None) if data.is_test is None else ~data.is_test
    features = data.features[rows]
    features = features[[name for name in features if not data.readings[name].get("is_time")]]
    if len(features) < _FEWEST_ROWS or not features.shape[1]:
        return []
    if data.is_regression:  # The target's quartiles then stand in for classes.
        truth = data.labels[rows].astype(float)
        y = np.quantile(truth, [0.25, 0.5, 0.75]).searchsorted(truth)
    else:
        truth = as_category(data.labels[rows]).to_numpy()
        y = pd.factorize(truth)[0]
    leaks = []
    for name, column in features.items():
        codes = pd.factorize(column)[0]
        kind = data.readings[name]["kind"]
        is_whole = kind == "number" and not (column.dropna() % 1).any()
        if data.is_regression:
            leak = _number_copy(name, column, truth, target)
        else:
            leak = _class_copy(name, column, codes, truth, y, target)
        if data.readings[name].get("words") and not leak:
            continue  # Only its words are read, so it names no row.
        if not leak and (is_whole or kind == "text"):
            leak = _row_id(name, column, codes) or _named_entity(name, codes, y)
        if not leak and kind in ("number", "text"):
            leak = _fixing(name, column, codes, truth if data.is_regression else y, y)
        if leak:
            leaks.append(leak)
    # Rows can be grouped by one column. Of those that fix the class, the coarsest does the most.
    entities = [leak for leak in leaks if leak.key == "group" and leak.is_certain]
    entities.sort(key=lambda leak: (not leak.fixes_class, features[leak.column].nunique()))
    may_group = data.groups is None and data.times is None
    to_drop = entities[1:] if may_group else entities
    for leak in to_drop:
        leak.key = "drop"
    if may_group and not entities:
        return _with_panel(leaks, features, data)
    return [leak for leak in leaks if leak.is_certain or leak.key == "drop"]


def _with_panel(leaks: list[Leak], features: pd.DataFrame, data: Dataset) -> list[Leak]:
    """Add the column that the data alone shows to name entities, in place of any guesses at one."""
    kinds = {name: reading["kind"] for name, reading in data.readings.items()}
    copies_and_ids = [leak.column for leak in leaks if leak.key == "drop" and not leak.fixes_class]
    if not (name := find_panel(features.drop(columns=copies_and_ids), kinds)):
        return leaks
    # Once the entities stay whole, a trait with nearly as many values gives nothing away.
    n_values = features.nunique()
    leaks = [
        leak
        for leak in leaks
        if not leak.fixes_class or n_values[leak.column] < n_values[name] / _ROWS_OF_A_VALUE
    ]
    return [*leaks, Leak(name, "group", _BELONG, is_certain=False)]


def _fixing(
    name: str, column: pd.Series, codes: np.ndarray, truth: np.ndarray, y: np.ndarray
) -> Leak | None:
    """Return a leak if the column's value gives the target away, or nearly so.

    ``truth`` holds the numbers or the classes' codes, and ``y`` the quartiles or those codes.
    """
    filled = codes >= 0
    distinct = codes.max() + 1
    if distinct < 2 or not np.ptp(truth[filled]):
        return None
    has_few_values = _ROWS_OF_A_VALUE * distinct <= filled.sum()
    has_few_gaps = filled.mean() >= _NEARLY_ALL
    # Were the column unrelated, the rows of a value would differ by chance in many places.
    commonest = np.unique(truth[filled], return_counts=True)[1].max()
    is_clear = filled.sum() - commonest >= _FEWEST_ROWS and has_few_gaps
    by_value = pd.Series(truth[filled]).groupby(codes[filled]) if has_few_values else None
    if is_clear and by_value is not None:
        lowest, highest = by_value.min().to_numpy(), by_value.max().to_numpy()
        if (lowest == highest).all():
            return Leak(name, "drop", "fixes the target", is_certain=False, fixes_class=True)
        order = np.argsort(lowest)
        if truth.dtype.kind == "f" and (highest[order][:-1] < lowest[order][1:]).all():
            return Leak(name, "drop", "cuts the target into bands", is_certain=False)
    is_many_words = column.dtype.kind != "f" and FEWEST_ENTITIES <= distinct < filled.sum()
    fixes_class = is_many_words and _class_agreement(codes, y) > _FIXES_CLASS
    if fixes_class or target_follows(column, truth, is_regression=truth.dtype.kind == "f"):
        reason = "nearly fixes the target, and may name something that several rows belong to"
        return Leak(name, "group", reason, is_certain=False, is_hint=True, fixes_class=True)
    return None


def _class_copy(
    name: str, column: pd.Series, codes: np.ndarray, labels: np.ndarray, y: np.ndarray, target: str
) -> Leak | None:
    """Return a leak if the column's values match the classes one to one.

    Both are coded in order of appearance, so such a match gives the same codes.
    """
    filled = codes >= 0
    rows = filled if filled.mean() >= _NEARLY_ALL else slice(None)  # A copy may have gaps.
    if not np.array_equal(pd.factorize(codes[rows])[0], pd.factorize(y[rows])[0]):
        return None
    return _of_target(name, target, is_equal=(as_category(column).to_numpy() == labels)[rows].all())


def _number_copy(name: str, column: pd.Series, values: np.ndarray, target: str) -> Leak | None:
    """Return a leak if the column orders the rows as the target does, as its logarithm would."""
    if column.dtype.kind != "f" or column.count() < _NEARLY_ALL * len(column):
        return None
    present = column.dropna()
    true = pd.Series(values[column.notna()], present.index)
    is_constant = present.nunique() < 2 or not np.ptp(true)
    if is_constant or abs(present.rank().corr(true.rank())) < 1 - 1e-6:
        return None
    return _of_target(name, target, is_equal=(present == true).all())


def _of_target(name: str, target: str, is_equal: bool) -> Leak:
    """Return the leak for a copy, which is certain if it equals the target or bears its name."""
    is_named_after = len(target) > 2 and target.casefold() in name.casefold()
    return Leak(
        name, "drop", "is a copy of the target", is_certain=bool(is_equal or is_named_after)
    )


def _row_id(name: str, column: pd.Series, codes: np.ndarray) -> Leak | None:
    """Return a leak if the column differs in nearly every row, and looks like an id."""
    distinct = codes.max() + 1
    filled = np.count_nonzero(codes >= 0)
    if distinct < max(_NEARLY_ALL * filled, _FEWEST_ROWS):
        return None
    if name == UNNAMED_INDEX or named_like_id(name, may_repeat=distinct < filled):
        return Leak(name, "drop", "is an id")
    if column.dtype.kind != "f":
        return Leak(name, "drop", "is text that differs in nearly every row", is_certain=False)
    if distinct == len(column) and column.max() - column.min() + 1 == distinct:
        return Leak(name, "drop", "numbers the rows", is_certain=column.min() in (0, 1))
    return None


def _named_entity(name: str, codes: np.ndarray, y: np.ndarray) -> Leak | None:
    """Return a leak if the column is named like the id of something that has several rows.

    It then has many values with a few rows each, or values whose rows nearly always share their
    class.
    """
    distinct = codes.max() + 1
    filled = np.count_nonzero(codes >= 0)
    fewest = 4 if named_like_entity(name) else 10  # Fewer values are ordinary categories.
    is_named = name == UNNAMED_INDEX or named_like_id(name, may_repeat=True)
    if not is_named or distinct < fewest or distinct == filled:
        return None
    has_few_rows = distinct >= FEWEST_ENTITIES and filled <= ROWS_OF_AN_ENTITY * distinct
    agreement = _class_agreement(codes, y)
    leak = Leak(name, "group", _BELONG, fixes_class=agreement > _FIXES_CLASS)
    if name == UNNAMED_INDEX and has_few_rows and not leak.fixes_class:
        return Leak(name, "drop", "numbers the rows of tables that were stacked")
    is_likely = has_few_rows and (agreement > _BEARS_ON_CLASS or named_like_entity(name))
    return leak if is_likely or leak.fixes_class else None


def _class_agreement(codes: np.ndarray, y: np.ndarray) -> float:
    """Measure how often two rows of one code share their class: 0 by chance, and 1 always."""
    filled = codes >= 0
    by_chance = _pairs(y) / math.comb(len(y), 2)
    code_and_class = codes[filled] * (y.max() + 1) + y[filled]
    agreement = _pairs(code_and_class) / _pairs(codes[filled])
    return (agreement - by_chance) / max(1 - by_chance, 1e-9)


def copies(features: pd.DataFrame) -> np.ndarray | None:
    """Return a code that equal rows share, or None if chance explains how many there are.

    Chance is the number of equal pairs if the columns were independent. They seldom are, so where
    chance makes any, the rows must also be mostly of many kinds.
    """
    codes = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]
    equal = _pairs(codes)
    if not equal:
        return None
    all_pairs = math.comb(len(codes), 2)
    shares = [_pairs(pd.factorize(column)[0]) / all_pairs for _, column in features.items()]
    chance = all_pairs * np.prod(shares)
    kinds = codes.max() + 1
    is_diverse = kinds >= _FEWEST_ROWS and (chance < 0.01 * equal or len(codes) <= 10 * kinds)
    is_beyond_chance = equal > 2 * chance + 4 * np.sqrt(chance)  # Twice, and 4 standard errors.
    return codes if is_diverse and is_beyond_chance else None


def joined(groups: np.ndarray | None, others: np.ndarray) -> np.ndarray:
    """Return each row's group, where rows that share either code stay together."""
    if groups is None:
        return others
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    first = pd.factorize(groups)[0]
    second = others + first.max() + 1  # Both kinds of code are nodes, and each row links two.
    size = second.max() + 1
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def _pairs(codes: np.ndarray) -> float:
    """Count the pairs of rows that share a code."""
    counts = np.unique(codes, return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / 2)
