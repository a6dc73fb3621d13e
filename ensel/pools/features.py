"""Encode a table for strong learners, which gain from more care than a pool of weak ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensel.core.samples import Samples
from ensel.pools.preprocessing import (
    MAX_CATEGORIES,
    EncodedRows,
    category_codes,
    column_indices_of,
    commonest_categories,
    learn_recipes,
    total_width,
    transform,
    width,
)

_MOST_NUMBERS = 2**23  # In the encoded table. Past this, categories go one-hot only if few.
_MOST_TARGET_ENCODED = 10_000  # Categories of one column.
_PRIOR_ROWS = 20  # A category's class shares are drawn toward the table's, as by so many rows.
_FOLDS = 5


def learn_features(table: pd.DataFrame, samples: Samples) -> EncodedRows:
    """Learn how to encode each column, and return that with the table as a float32 matrix.

    Numbers have their tails squashed, and a flag where they are missing. A column of many
    categories is target-encoded. In the matrix its values come from other folds, since a row's own
    class would make them look better than they are.
    """
    recipes = learn_recipes(table, scale=True)
    is_large = len(table) * total_width(recipes) > _MOST_NUMBERS
    targets = _targets(samples)
    weights = samples.row_weights
    target_encoded = {}  # Each such column's codes.
    for name, recipe in recipes.items():
        if "categories" not in recipe:
            recipe |= {"centre": recipe["fill"], "tamed": True}
            recipe["flagged"] = bool(table[name].isna().any())
        elif width(recipe) > targets.shape[1] and (is_large or width(recipe) == MAX_CATEGORIES):
            categories = commonest_categories(table[name], _MOST_TARGET_ENCODED)
            target_encoded[name] = category_codes(categories, table[name])
            encoding = _log_odds(target_encoded[name], len(categories), targets, weights)
            recipe |= {"categories": categories, "values": encoding.tolist()}

    matrix = transform(recipes, table, np.float32)
    if not target_encoded:
        return EncodedRows(recipes, matrix)
    columns = column_indices_of(recipes)
    for train, test in replace(samples, times=None).kfold(_FOLDS, np.random.default_rng(0)):
        for name, codes in target_encoded.items():
            count = len(recipes[name]["categories"])
            encoding = _log_odds(codes[train], count, targets[train], weights[train])
            matrix[np.ix_(test, columns[name])] = encoding[codes[test]]
    return EncodedRows(recipes, matrix)


def _targets(samples: Samples) -> np.ndarray:
    """Return the (rows, classes) one-hot targets, and of two classes only the second.

    For regression, the target's rank from 0 to 1 serves as a class's share.
    """
    y, n_classes = samples.y, len(samples.target.classes)
    if samples.target.is_regression:
        return pd.Series(y).rank(pct=True).to_numpy()[:, None]
    is_class = np.eye(n_classes, dtype=bool)[y]
    return is_class[:, 1:] if n_classes == 2 else is_class


def _log_odds(codes: np.ndarray, size: int, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Target-encode ``size`` categories, as each class's log odds less those in the table.

    The result is (categories + 1, classes).
    """
    codes = np.where(codes < 0, size, codes)  # Any other category comes last.
    prior = (weights @ targets + 0.5) / (weights.sum() + 1)
    hits = np.column_stack([np.bincount(codes, weights * y_k, size + 1) for y_k in targets.T])
    rows = np.bincount(codes, weights, size + 1)[:, None]
    shares = (hits + _PRIOR_ROWS * prior) / (rows + _PRIOR_ROWS)
    return np.log(shares / (1 - shares) * (1 - prior) / prior).round(4)
