"""Turn a table's columns into numbers, with statistics from the training rows alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensel.data.names import name_key

MAX_CATEGORIES = 50
TRUTH_VALUES = {"False": "0", "True": "1"}
_MOST_IN_FULL_PRECISION = 2**24  # Numbers in the encoded training rows: 134 MB.

Recipe = dict[str, Any]
"""How a column is encoded, as plain data that any later release can read.

A number has a ``fill`` for missing values, a ``centre`` and a ``spread``. With ``tamed``, its tails
are squashed, and with ``flagged`` a second column marks where it was missing. Text has
``categories``, which go one-hot or, with ``values``, to a row of numbers each; the last row is for
any other category.
"""

Recipes = dict[str, Recipe]


class EncodedRows(NamedTuple):
    """Training rows as a matrix, and how to encode any others."""

    recipes: Recipes
    matrix: np.ndarray


def learn_encoding(train: pd.DataFrame, scale: bool) -> EncodedRows:
    """Learn the encoding for a generator's members, and encode the training rows.

    The module ``features`` has the encoding for strong learners.
    """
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
            recipes[str(name)] = _number_recipe(column.to_numpy(dtype=float), scale)
        else:
            recipes[str(name)] = {"categories": commonest_categories(column, MAX_CATEGORIES)}
    return recipes


def _number_recipe(values: np.ndarray, scale: bool) -> dict[str, float]:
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


def transform(recipes: Recipes, table: pd.DataFrame, dtype: type = np.float64) -> np.ndarray:
    """Encode a table as a matrix. An unknown category sets none of its column's indicators."""
    indices = column_indices_of(recipes)
    matrix: np.ndarray = np.zeros((len(table), total_width(recipes)), dtype, order="F")
    for name, recipe in recipes.items():
        if "categories" in recipe:
            codes = category_codes(recipe["categories"], table[name])
            if "values" in recipe:
                matrix[:, indices[name]] = np.array(recipe["values"])[codes]
            else:
                matrix[codes >= 0, indices[name][codes[codes >= 0]]] = 1
            continue
        values = table[name].to_numpy(dtype=float)
        is_missing = np.isnan(values)
        filled = np.where(is_missing, recipe["fill"], values)
        values = (filled - recipe["centre"]) / recipe["spread"]
        matrix[:, indices[name][0]] = _squashed(values) if recipe.get("tamed") else values
        if recipe.get("flagged"):
            matrix[:, indices[name][1]] = is_missing
    return matrix


def _squashed(values: np.ndarray) -> np.ndarray:
    """Shrink the tails: values stay about the same near 0, and grow as a square root far out.

    Only square roots are used, since they round alike everywhere.
    """
    return values / np.sqrt(np.sqrt(1 + values * values / 2))


def category_codes(categories: Sequence[str], column: pd.Series) -> np.ndarray:
    """Return each value's index among the categories, or -1.

    Letter case and spacing count only where they tell two of the categories apart. So does
    whether a truth value is written as True or as 1.
    """
    codes, values = pd.factorize(column.to_numpy())
    exact = {category: code for code, category in enumerate(categories)}
    value_codes = [exact.get(value, -1) for value in values]
    if -1 in value_codes:
        keys = Counter(map(name_key, categories))
        loose = {
            name_key(category): code
            for category, code in exact.items()
            if keys[name_key(category)] == 1
        }
        for pair in TRUTH_VALUES.items():
            for known, other in (pair, pair[::-1]):
                if known in exact and set(categories) <= {"", *TRUTH_VALUES, "0", "1"}:
                    loose.setdefault(name_key(other), exact[known])
        value_codes = [exact.get(value, loose.get(name_key(value), -1)) for value in values]
    value_codes.append(exact.get("", -1))  # A missing value has the code -1, and so gets the last.
    return np.array(value_codes, dtype=np.int64)[codes]


def column_indices_of(recipes: Recipes) -> dict[str, np.ndarray]:
    """Return the indices of the encoded columns that each original column becomes."""
    ends = np.cumsum([0, *map(width, recipes.values())])
    return {name: np.arange(ends[k], ends[k + 1]) for k, name in enumerate(recipes)}


def width(recipe: Recipe) -> int:
    """Count the encoded columns that an original one becomes."""
    if "values" in recipe:
        return len(recipe["values"][0])
    if "categories" in recipe:
        return len(recipe["categories"])
    return 2 if recipe.get("flagged") else 1


def total_width(recipes: Recipes) -> int:
    return sum(map(width, recipes.values()))


def encoded_columns(indices: dict[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    """Return the indices of the encoded columns behind some original ones."""
    return np.concatenate([indices[name] for name in names])
