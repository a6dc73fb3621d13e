"""Turn a user's rows into the matrix that flat trees read, as the trees' own library would."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ensel.trees.catboost_model import MULTIPLIER, NO_HASH, CatBoostFeatures, Test
from ensel.trees.nodes import ZERO, TreeModel


def tree_features(model: TreeModel, X: Any) -> np.ndarray:
    """Return a matrix of floats, with categories as their codes and every gap as NaN."""
    if issparse(X):
        X = _dense(X, np.nan if model.omits_gaps else 0)
    if model.derived:
        X = _catboost_features(model.derived, _columns(X))
    elif model.categories:
        columns = _columns(X)
        for feature, values in model.categories.items():
            codes = _positions(columns[feature], values)
            columns[feature] = np.where(codes < 0, np.nan, codes)
        X = np.array(list(map(_numbers, columns))).T
    elif isinstance(X, pd.DataFrame):
        X = _numbers(X)
    is_single = model.is_single or X.dtype == np.float32
    with np.errstate(over="ignore"):
        X = np.ascontiguousarray(X, np.float32 if is_single else np.float64)
    if len(model.zero_features):
        X = np.where(np.abs(X) <= zero_limits(model, X.shape[1]), np.nan, X)
    if model.gap and not np.isnan(model.gap):
        X = np.where(np.float32(model.gap) == X, np.nan, X)
    return X


def zero_limits(model: TreeModel, width: int) -> np.ndarray:
    """Return for each feature the size up to which a number counts as missing, or -1."""
    limits = np.full(width, -1.0)
    limits[list(model.zero_features)] = ZERO
    limits[list(model.categories)] = -1
    return limits


def _dense(X: Any, omitted: float) -> np.ndarray:
    cells = X.tocsr().tocoo()
    dense = np.full(X.shape, omitted, np.result_type(X.dtype, np.float32))
    dense[cells.row, cells.col] = cells.data
    return dense


def _columns(X: Any) -> list[Any]:
    return [column for _, column in X.items()] if isinstance(X, pd.DataFrame) else list(X.T)


def _numbers(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values.astype(float)
    try:
        return values.to_numpy(float)
    except TypeError:  # A nullable column has a gap.
        return values.astype(object).fillna(np.nan).to_numpy(float)


def _positions(column: Any, values: list[Any]) -> np.ndarray:
    """Return each cell's position among the values, or -1."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.array.codes, column.dtype.categories
        if distinct.tolist() == values:
            return codes
    else:
        codes, distinct = pd.factorize(column)
    known = {value: position for position, value in enumerate(values)}
    return np.array([*(known.get(value, -1) for value in distinct.tolist()), -1])[codes]


def _catboost_features(derived: CatBoostFeatures, columns: list[Any]) -> np.ndarray:
    """Return the numbers, the answers to CatBoost's tests, and its statistics."""
    for feature, hashes in derived.hashes.items():
        # It takes the number 7 and the text "7" for one category.
        codes, distinct = pd.factorize(columns[feature])
        if (codes < 0).any():
            raise ValueError("CatBoost takes no gaps in a categorical feature: give them a name")
        by_text = {str(value): one for value, one in hashes.items()}
        found = [by_text.get(str(value), NO_HASH) for value in distinct.tolist()]
        columns[feature] = np.array(found, np.int64)[codes]
    for feature in derived.numbers:
        columns[feature] = _numbers(columns[feature]).astype(np.float32)

    def answer(test: Test) -> np.ndarray:
        column = columns[test.feature]
        if test.hash is not None:
            return column == test.hash
        if test.border is None:
            return column
        return (column > np.float32(test.border)) | (
            np.isnan(column) & derived.numbers[test.feature]
        )

    features = [*(columns[feature] for feature in derived.numbers), *map(answer, derived.tests)]
    rows = {}  # In a table of statistics. Several tables have the same keys.
    for parts, keys, values in derived.statistics:
        if (same := (parts, keys.tobytes())) not in rows:
            key = np.zeros(len(columns[0]), np.int64)
            for part in parts:  # These products overflow, as CatBoost's do.
                key = (key + answer(part) * np.int64(MULTIPLIER)) * np.int64(MULTIPLIER)
            found_at = np.searchsorted(keys, key).clip(max=len(keys) - 1)
            rows[same] = np.where(keys[found_at] == key, found_at, -1)
        features.append(values[rows[same]])
    return np.array(features, np.float32).T
