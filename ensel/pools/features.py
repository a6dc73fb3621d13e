"""Encoding a table for strong learners, which gain from more care than a pool of weak ones."""

import numpy as np
import pandas as pd

from ensel.data.splits import folds
from ensel.pools.preprocessing import (
    MAX_CATEGORIES,
    Encoded,
    category_codes,
    learn_recipes,
    slots,
    transform,
    width,
)

_MOST_NUMBERS = 2**23  # In the encoded table. Past this, categories go one-hot only if few.
_MOST_RATED = 10_000  # Categories of one column.
_PRIOR_ROWS = 20  # A category's class shares are drawn toward the table's, as by so many rows.
_FOLDS = 5


def learn_features(
    table: pd.DataFrame,
    y: np.ndarray,
    n_classes: int,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Encoded:
    """Numbers are tamed and flagged, and the matrix is in float32.

    A column of many categories becomes their class shares. In the matrix those come from other
    folds, since a row's own class would make them look better than they are.
    """
    recipes = learn_recipes(table, scale=True)
    is_large = len(table) * sum(map(width, recipes.values())) > _MOST_NUMBERS
    if n_classes:
        shown = np.eye(n_classes, dtype=bool)[y][:, 1 if n_classes == 2 else 0 :]
    else:  # A number's rank, from 0 to 1, serves as a share.
        shown = pd.Series(y).rank(pct=True).to_numpy()[:, None]
    weights = np.ones(len(y)) if weights is None else weights
    rated = {}
    for name, recipe in recipes.items():
        if "categories" not in recipe:
            recipe |= {"centre": recipe["fill"], "tamed": True}
            recipe["flagged"] = bool(table[name].isna().any())
        elif width(recipe) > shown.shape[1] and (is_large or width(recipe) == MAX_CATEGORIES):
            counts = table[name].fillna("").value_counts().sort_index()
            common = counts.sort_values(ascending=False, kind="stable").index[:_MOST_RATED]
            recipe["categories"] = sorted(common)
            rated[name] = codes = category_codes(recipe["categories"], table[name])
            recipe["values"] = _rates(codes, len(common), shown, weights).tolist()
    matrix, places = transform(recipes, table, np.float32), slots(recipes)
    fold = folds(y, _FOLDS, np.random.default_rng(0), groups)
    for name, codes in rated.items() if fold.any() else ():
        for held in (fold == number for number in np.unique(fold)):
            count = len(recipes[name]["categories"])
            rates = _rates(codes[~held], count, shown[~held], weights[~held])
            matrix[np.ix_(held, places[name])] = rates[codes[held]]
    return Encoded(recipes, matrix)


def _rates(codes: np.ndarray, count: int, shown: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(categories + 1, classes): the log odds of each class, less those in the whole table."""
    codes = codes % (count + 1)
    usual = (weights @ shown + 0.5) / (weights.sum() + 1)
    hits = np.column_stack([np.bincount(codes, weights * own, count + 1) for own in shown.T])
    rows = np.bincount(codes, weights, count + 1)[:, None]
    shares = (hits + _PRIOR_ROWS * usual) / (rows + _PRIOR_ROWS)
    return np.log(shares / (1 - shares) * (1 - usual) / usual).round(4)
