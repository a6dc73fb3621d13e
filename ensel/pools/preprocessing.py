"""Turning a table's columns into numbers, with statistics from the training rows alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensel.data.tables.dialect import name_key

MAX_CATEGORIES = 50
_MOST_IN_FULL_PRECISION = 2**24  # Numbers in the encoded training rows: 134 MB.

Recipes = dict[str, dict[str, Any]]
"""How each column is encoded, as plain data that any later release can read.

A number has a ``fill`` for missing values, a ``centre`` and a ``spread``. With ``tamed``, its tails
are drawn in, and with ``flagged`` a second column marks where it was missing. Text has
``categories``, which go one-hot or, with ``values``, to a row of numbers each; the last row is for
any other category.
"""


class Encoded(NamedTuple):
    """Training rows as a matrix, and how to encode any others."""

    recipes: Recipes
    matrix: np.ndarray


def encode(train: pd.DataFrame, scale: bool) -> Encoded:
    recipes = learn_recipes(train, scale)
    if len(train) * sum(map(width, recipes.values())) <= _MOST_IN_FULL_PRECISION:
        return Encoded(recipes, transform(recipes, train))
    # Members draw rows, which is far quicker in this order.
    return Encoded(recipes, np.ascontiguousarray(transform(recipes, train, np.float32)))


def learn_recipes(train: pd.DataFrame, scale: bool) -> Recipes:
    """Numbers are filled with the median and standardized; the commonest categories go one-hot."""
    recipes: Recipes = {}
    for name, column in train.items():
        if column.dtype.kind != "f":
            counts = column.fillna("").value_counts().sort_index()
            common = counts.sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES]
            recipes[str(name)] = {"categories": sorted(common)}
            continue
        values = column.to_numpy(dtype=float)
        known = values[~np.isnan(values)]
        fill = float(np.median(known)) if len(known) else 0.0
        values = np.where(np.isnan(values), fill, values)
        spread = float(values.std()) if np.ptp(values) else 1.0
        centre, spread = (float(values.mean()), spread) if scale else (0.0, 1.0)
        recipes[str(name)] = {"fill": fill, "centre": centre, "spread": spread}
    return recipes


def transform(recipes: Recipes, table: pd.DataFrame, dtype: type = np.float64) -> np.ndarray:
    """(rows, encoded columns). An unseen category sets none of its column's indicators."""
    places = slots(recipes)
    matrix: np.ndarray = np.zeros((len(table), sum(map(len, places.values()))), dtype, order="F")
    for name, recipe in recipes.items():
        if "categories" in recipe:
            codes = category_codes(recipe["categories"], table[name])
            if "values" in recipe:
                matrix[:, places[name]] = np.array(recipe["values"])[codes]
            else:
                matrix[codes >= 0, places[name][codes[codes >= 0]]] = 1
            continue
        values = table[name].to_numpy(dtype=float)
        is_missing = np.isnan(values)
        values = (np.where(is_missing, recipe["fill"], values) - recipe["centre"]) / recipe[
            "spread"
        ]
        matrix[:, places[name][0]] = tamed(values) if recipe.get("tamed") else values
        if recipe.get("flagged"):
            matrix[:, places[name][1]] = is_missing
    return matrix


def tamed(values: np.ndarray) -> np.ndarray:
    """About the same near 0, and like the square root far from it. Roots round alike everywhere."""
    return values / np.sqrt(np.sqrt(1 + values * values / 2))


def category_codes(categories: Sequence[str], column: pd.Series) -> np.ndarray:
    """(rows,): each value's place among the categories, or -1.

    Letter case and spacing count only where they tell two of the categories apart.
    """
    codes, values = pd.factorize(column.to_numpy())
    exact = {category: place for place, category in enumerate(categories)}
    places = [exact.get(value, -1) for value in values]
    if -1 in places:
        keys = Counter(map(name_key, categories))
        loose = {name_key(own): place for own, place in exact.items() if keys[name_key(own)] == 1}
        places = [exact.get(value, loose.get(name_key(value), -1)) for value in values]
    return np.array([*places, exact.get("", -1)], dtype=np.int64)[codes]  # Missing is the last.


def slots(recipes: Recipes) -> dict[str, np.ndarray]:
    """The encoded columns that each original column becomes."""
    ends = np.cumsum([0, *map(width, recipes.values())])
    return {name: np.arange(ends[k], ends[k + 1]) for k, name in enumerate(recipes)}


def width(recipe: dict[str, Any]) -> int:
    if "values" in recipe:
        return len(recipe["values"][0])
    return len(recipe["categories"]) if "categories" in recipe else 1 + recipe.get("flagged", False)


def encoded_columns(places: dict[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    """The encoded columns behind some original ones."""
    return np.concatenate([places[name] for name in names])
