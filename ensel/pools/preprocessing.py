"""Learn the plain encoding of a table, which generated pools use, from its training rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ensel.pools.encoder import Recipes, total_width, transform

MAX_CATEGORIES = 50
_MOST_IN_FULL_PRECISION = 2**24  # Numbers in the encoded training rows: 134 MB.


class EncodedRows(NamedTuple):
    """Training rows as a matrix, and how to encode any others."""

    recipes: Recipes
    matrix: np.ndarray


def learn_encoding(train: pd.DataFrame, scale: bool) -> EncodedRows:
    """Learn the encoding for a generator's members, and encode the training rows.

    The module ``features`` has the encoding for strong learners.
    """
    if not train.shape[1]:
        raise ValueError("there is no feature but `time`, which only a pool of `members` reads")
    recipes = learn_recipes(train, scale)
    if len(train) * total_width(recipes) <= _MOST_IN_FULL_PRECISION:
        return EncodedRows(recipes, transform(recipes, train))
    # Members draw rows, which is far quicker in this order.
    return EncodedRows(recipes, np.ascontiguousarray(transform(recipes, train, np.float32)))


def learn_recipes(train: pd.DataFrame, scale: bool) -> Recipes:
    """Learn how to encode each column.

    Numbers are filled with the median and, with ``scale``, standardized. The commonest categories
    go one-hot.
    """
    recipes: Recipes = {}
    for name, column in train.items():
        if column.dtype.kind == "f":
            recipes[str(name)] = number_recipe(column.to_numpy(dtype=float), scale)
        else:
            recipes[str(name)] = {"categories": commonest_categories(column, MAX_CATEGORIES)}
    return recipes


def number_recipe(values: np.ndarray, scale: bool) -> dict[str, float]:
    is_missing = np.isnan(values)
    fill = 0.0 if is_missing.all() else float(np.median(values[~is_missing]))
    if not scale:
        return {"fill": fill, "centre": 0.0, "spread": 1.0}
    values = np.where(is_missing, fill, values)
    return {"fill": fill, "centre": float(values.mean()), "spread": spread_of(values)}


def spread_of(values: np.ndarray) -> float:
    """Return a column's standard deviation, or 1 if it is constant up to rounding.

    Shares that add up to 1 differ only in their last digits, in double or in single precision.
    Scaling those up would turn any real difference in a new row into a huge one.
    """
    extent, size = np.ptp(values), np.abs(values).max()
    if extent <= 1e-14 * size:
        return 1.0
    is_slight = extent <= max(5e-7 * size, 1e-14) and extent < 1e-3
    return 1.0 if is_slight and len(np.unique(values)) <= 16 else float(values.std())


def commonest_categories(column: pd.Series, most: int) -> list[str]:
    """Return the ``most`` commonest categories in sorted order, which also settles ties.

    Empty text stands for a missing value.
    """
    counts = column.fillna("").value_counts().sort_index()
    return sorted(counts.sort_values(ascending=False, kind="stable").index[:most])
