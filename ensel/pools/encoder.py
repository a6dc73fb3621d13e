"""Turn a table's columns into numbers, as their recipes say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ensel.data.names import name_key
from ensel.pools import calendar, words

TRUTH_VALUES = {"False": "0", "True": "1"}

Recipe = dict[str, Any]
"""How a column is encoded, as plain data and arrays that any later release can read.

A number has a ``fill`` for missing values, a ``centre`` and a ``spread``. With ``tamed``, its tails
are squashed, and with ``flagged`` a second column marks where it was missing. A date adds the
tables of its ``calendar``. Text has ``categories``, which go one-hot or, with ``values``, to a row
of numbers each; the last row is for any other category. Then the first ``indicators`` of them go
one-hot as well. Free text has ``words``, as that module describes.
"""

Recipes = dict[str, Recipe]


def is_text(recipe: Recipe) -> bool:
    return "fill" not in recipe


def width(recipe: Recipe) -> int:
    """Count the encoded columns that an original one becomes."""
    if "values" in recipe:
        return len(recipe["values"][0]) + ("words" in recipe) + recipe.get("indicators", 0)
    if "categories" in recipe:
        return len(recipe["categories"])
    of_calendar = sum(table.shape[1] for table in recipe.get("calendar", {}).values())
    return 1 + recipe.get("flagged", False) + of_calendar


def total_width(recipes: Recipes) -> int:
    return sum(map(width, recipes.values()))


def column_indices_of(recipes: Recipes) -> dict[str, np.ndarray]:
    """Return the indices of the encoded columns that each original column becomes."""
    ends = np.cumsum([0, *map(width, recipes.values())])
    return {name: np.arange(ends[k], ends[k + 1]) for k, name in enumerate(recipes)}


def encoded_columns(indices: dict[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    """Return the indices of the encoded columns behind some original ones."""
    return np.concatenate([indices[name] for name in names])


def transform(recipes: Recipes, table: pd.DataFrame, dtype: type = np.float64) -> np.ndarray:
    """Encode a table as a matrix. An unknown category sets none of its column's indicators."""
    return Encoder(recipes).transform(columns_of(table, recipes), dtype)


def columns_of(table: "pd.DataFrame | Columns", names: Recipes) -> "Columns":
    """Return some of a table's columns as arrays."""
    if isinstance(table, Columns):
        return table
    return Columns({name: table[name].to_numpy() for name in names})


class Columns:
    """A table as a dict of arrays, which for a few rows is far quicker than a data frame."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.shape = len(next(iter(arrays.values()))), len(arrays)

    def take(self, rows: slice) -> "Columns":
        return Columns({name: array[rows] for name, array in self.arrays.items()})


class Encoder:
    """Some recipes, with what is needed to apply them quickly again and again."""

    def __init__(self, recipes: Recipes) -> None:
        self.recipes = recipes
        self.indices = column_indices_of(recipes)
        self.width = total_width(recipes)
        self.lookups = {
            name: CategoryCodes(recipe["categories"])
            for name, recipe in recipes.items()
            if "categories" in recipe
        }
        self._words = {n: words.word_codes(one) for n, one in recipes.items() if "words" in one}
        self._values = {
            n: np.asarray(one["values"]) for n, one in recipes.items() if "values" in one
        }
        self._numbers = [name for name, recipe in recipes.items() if not is_text(recipe)]
        self._first = np.array([self.indices[name][0] for name in self._numbers], int)
        self._settings = {
            key: np.array([recipes[name].get(key, False) for name in self._numbers])
            for key in ("fill", "centre", "spread", "tamed", "flagged")
        }

    def transform(self, table: Columns, dtype: type = np.float64) -> np.ndarray:
        matrix: np.ndarray = np.zeros((table.shape[0], self.width), dtype, order="F")
        step = max(1, 2**17 // max(len(matrix), 1))  # Columns that stay in the processor's cache.
        for start in range(0, len(self._numbers), step):
            self._add_numbers(table, slice(start, start + step), matrix.T)
        for name, recipe in self.recipes.items():
            if "categories" in recipe:
                self._add_categories(name, self.lookups[name](table.arrays[name]), matrix)
            elif "words" in recipe:
                encoded = words.encode_words(table.arrays[name], recipe, self._words[name])
                matrix[:, self.indices[name]] = encoded
            elif tables := recipe.get("calendar"):
                days = np.nan_to_num(table.arrays[name].astype(float), nan=recipe["fill"])
                found = calendar.positions(calendar.minutes_of(days))
                encoded = np.hstack([tables[part][found[part]] for part in tables])
                matrix[:, self.indices[name][-encoded.shape[1] :]] = encoded
        return matrix

    def _add_numbers(self, table: Columns, some: slice, by_column: np.ndarray) -> None:
        fill, centre, spread, tamed, flagged = (one[some] for one in self._settings.values())
        values = np.array([table.arrays[name] for name in self._numbers[some]], float)
        is_missing = np.isnan(values)
        values = (np.where(is_missing, fill[:, None], values) - centre[:, None]) / spread[:, None]
        values[tamed] = _squashed(values[tamed])
        by_column[self._first[some]] = values
        by_column[self._first[some][flagged] + 1] = is_missing[flagged]

    def _add_categories(self, name: str, codes: np.ndarray, matrix: np.ndarray) -> None:
        indices = self.indices[name]
        if name in self._values:
            count = self._values[name].shape[1]
            matrix[:, indices[:count]] = self._values[name][codes]
            indices = indices[count:]
        is_marked = (codes >= 0) & (codes < len(indices))
        matrix[is_marked, indices[codes[is_marked]]] = 1


def _squashed(values: np.ndarray) -> np.ndarray:
    """Shrink the tails: values stay about the same near 0, and grow as a square root far out.

    Only square roots are used, since they round alike everywhere.
    """
    return values / np.sqrt(np.sqrt(1 + values * values / 2))


class CategoryCodes:
    """Gives each value's index among some categories, or -1.

    Letter case and spacing count only where they tell two of the categories apart. So does
    whether a truth value is written as True or as 1.
    """

    def __init__(self, categories: Sequence[str]) -> None:
        self.exact = {category: code for code, category in enumerate(categories)}

    def __call__(self, column: np.ndarray) -> np.ndarray:
        codes, values = pd.factorize(column)
        found = [self.exact.get(value, -1) for value in values]
        if -1 in found:
            found = [self.exact.get(v, self._loose.get(name_key(v), -1)) for v in values]
        found.append(self.exact.get("", -1))  # A missing value has the code -1, and so gets this.
        return np.array(found, dtype=np.int64)[codes]

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = Counter(map(name_key, self.exact))
        loose = {
            name_key(one): code for one, code in self.exact.items() if keys[name_key(one)] == 1
        }
        if set(self.exact) <= {"", *TRUTH_VALUES, "0", "1"}:
            for pair in TRUTH_VALUES.items():
                for known, other in (pair, pair[::-1]):
                    if known in self.exact:
                        loose.setdefault(name_key(other), self.exact[known])
        return loose
