"""Learn how to encode a table for whole learners, which gain from more care than weak ones."""

import hashlib
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ensel.core.samples import Samples
from ensel.data.tables.readings import Reading
from ensel.pools import calendar, words
from ensel.pools.encoder import CategoryCodes, Recipe, Recipes, column_indices_of, transform
from ensel.pools.preprocessing import EncodedRows, number_recipe
from ensel.pools.target_encoding import TargetEncoder

_MOST_NUMBERS = 2**23  # In the encoded table. Past this, categories go one-hot only if few.
_FEW_CATEGORIES = 12  # More are target-encoded too.
_MOST_INDICATORS = 30
_MOST_CATEGORIES = 10_000
_FOLDS = 5
_REMEMBERED, _MOST_REMEMBERED_NUMBERS = 8, 2**21

_recent: OrderedDict[bytes, EncodedRows] = OrderedDict()


def learn_features(
    table: pd.DataFrame, samples: Samples, readings: Mapping[str, Reading] = {}
) -> EncodedRows:
    """Learn how to encode each column, and return that with the table as a float32 matrix.

    A pool's members ask for the same few folds in turn, so small results are remembered.
    """
    if table.size > _MOST_REMEMBERED_NUMBERS or all(dtype.kind == "f" for dtype in table.dtypes):
        return _learn(table, samples, readings)
    content = [
        pd.util.hash_pandas_object(table, index=False).to_numpy(),
        *samples.arrays().values(),
    ]
    about = repr([list(table), readings, samples.target.n_columns]).encode()
    key = hashlib.sha256(b"".join([about, *(array.tobytes() for array in content)])).digest()
    encoded = _recent.get(key) or _learn(table, samples, readings)
    if encoded.matrix.size <= _MOST_REMEMBERED_NUMBERS:
        _recent[key] = encoded
    if len(_recent) > _REMEMBERED:
        _recent.popitem(last=False)
    return encoded


def _learn(table: pd.DataFrame, samples: Samples, readings: Mapping[str, Reading]) -> EncodedRows:
    """In the matrix, whatever was learned of the target comes from other folds than the row's.

    A row's own target would make those columns look better than they are.
    """
    recipes = plan_recipes(table, readings, samples.target.n_columns)
    encoder = TargetEncoder(samples)
    for name, recipe in recipes.items():
        column = table[name].to_numpy()
        if "words" in recipe:
            counts = words.count_words(column, words.word_codes(recipe), len(recipe["idf"]) - 1)
            encoder.add_text(name, words.tf_idf(counts, recipe["idf"]))
        elif "categories" in recipe:
            count = len(recipe["categories"]) + 1  # Any other category comes last.
            codes = CategoryCodes(recipe["categories"])(column) % count
            encoder.add_categories(name, codes, count, is_encoded="indicators" in recipe)
    for name, values in encoder.fit(np.arange(len(table))).items():
        recipes[name]["values"] = values

    matrix, columns = transform(recipes, table, np.float32), column_indices_of(recipes)
    if encoder.names:
        for train, test in replace(samples, times=None).kfold(_FOLDS, np.random.default_rng(0)):
            for name, values in encoder.fit(np.flatnonzero(train)).items():
                cells = np.ix_(test, columns[name][: values.shape[1]])
                matrix[cells] = encoder.inputs[name][test] @ values
    return EncodedRows(recipes, matrix)


def plan_recipes(table: pd.DataFrame, readings: Mapping[str, Reading], n_scores: int) -> Recipes:
    """Return each column's recipe, but for the ``values`` that are learned from the target."""
    recipes: Recipes = {}
    for name, column in table.items():
        reading = readings.get(name, {})
        if column.dtype.kind == "f":
            recipes[name] = _for_numbers(column.to_numpy(float), reading)
        elif reading.get("words"):
            recipes[name] = words.learn_words(column.to_numpy())
        else:
            recipes[name] = {"categories": _shared_categories(column)}
    categorical = [recipe for recipe in recipes.values() if "categories" in recipe]
    widths = [min(len(recipe["categories"]), _MOST_INDICATORS) for recipe in categorical]
    is_large = len(table) * (len(recipes) + sum(widths)) > _MOST_NUMBERS
    for recipe in categorical:
        count = len(recipe["categories"])
        # With many classes, one-hot columns may be fewer than their target encoding.
        if count > n_scores and (count > _FEW_CATEGORIES or (is_large and count > 2)):
            recipe["indicators"] = 0 if is_large else min(count, _MOST_INDICATORS)
        else:
            recipe["categories"].sort()
    return recipes


def _for_numbers(values: np.ndarray, reading: Reading) -> Recipe:
    recipe: Recipe = number_recipe(values, scale=True)
    is_date = reading.get("kind") == "date"
    recipe |= {"centre": recipe["fill"], "flagged": bool(np.isnan(values).any())}
    recipe["tamed"] = not (is_date or reading.get("is_time"))  # A trend must stay straight.
    if is_date:
        recipe["calendar"] = calendar.learn_calendar(values)
    return recipe


def _shared_categories(column: pd.Series) -> list[str]:
    """Return the categories that several rows share, commonest first. Empty text is a gap."""
    counts = column.fillna("").value_counts().sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")[:_MOST_CATEGORIES]
    return counts.index[counts > 1].tolist() or [""]
