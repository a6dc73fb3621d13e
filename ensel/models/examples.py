"""Keep what an export needs to know of a user's rows, without storing any of them in the model."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ensel.core.types import Features
from ensel.data.codes import as_pandas
from ensel.models.choice import Choice
from ensel.models.ensemble import BaseEnsemble
from ensel.models.inputs import features_of
from ensel.pools.fitting import count_rows, take_rows

_MOST_COLUMNS = 10_000  # Of which a summary is kept.
_PROBABILITY_TOLERANCE = 5e-3

OWN_ROWS: "WeakKeyDictionary[BaseEnsemble, Features]" = WeakKeyDictionary()
"""Some rows of each model that was fitted in this process. They reach no file and no pickle."""


def note_input(model: BaseEnsemble, X: Features) -> None:
    """Record the columns that a model is fitted on, and remember some rows while it lives."""
    model.record_ = record = features_of(model, X)
    if not record["n_features"]:
        return
    if issparse(X):
        record["is_sparse"] = True
    note_categories(model, X)
    OWN_ROWS[model] = rows = some_rows(X, record["n_features"])
    if record["n_features"] <= _MOST_COLUMNS and (numbers := _numbers(rows, record)) is not None:
        record["summary"] = _summary(numbers)
        if not record["readings"]:
            with suppress(Exception):  # A member that takes no floats must still be fitted.
                record["summary"]["needs_double"] = _needs_double(model, numbers)


def note_categories(model: BaseEnsemble, X: Any) -> None:
    """Add to the record the values in X of the columns of which CatBoost keeps only hashes."""
    if "catboost" not in sys.modules:
        return
    parts = [part for part in parts_of(model.estimators_) if getattr(part, "tree_count_", 0)]
    names = {part.feature_names_[k] for part in parts for k in part.get_cat_feature_indices()}
    for name in names & model.record_["readings"].keys():
        reading = model.record_["readings"][name]
        values = sorted(pd.Series(X[name]).dropna().unique().tolist(), key=str)
        reading["categories"] = list(dict.fromkeys([*reading.get("categories", ()), *values]))


def some_rows(X: Features, width: int) -> Any:
    """Copy up to 500 evenly spaced rows, or fewer of a wide table."""
    count = min(count_rows(X), rows_to_try(width))
    return as_pandas(take_rows(X, np.linspace(0, count_rows(X) - 1, count).astype(int)))


def rows_to_try(width: int) -> int:
    return int(np.clip(2_000_000 // width, 20, 500))


def parts_of(estimator: object) -> Iterator[Any]:
    """Yield an estimator and all those within it, each once."""
    waiting, seen = [estimator], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, list | tuple):
            waiting += part
        # A calibrated classifier's folds have no `fit`.
        elif (hasattr(part, "fit") or hasattr(part, "calibrators")) and id(part) not in seen:
            seen.add(id(part))
            yield part
            waiting += getattr(part, "__dict__", {}).values()


def differences(choice: Choice, expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Tell on which rows two fused predictions differ by more than rounding."""
    tolerance = _PROBABILITY_TOLERANCE
    if choice.target.is_regression:
        tolerance = 1e-3 * float(np.std(expected))
    return ~np.isclose(found, expected, rtol=1e-6, atol=tolerance).all(axis=1)


def _numbers(rows: Any, record: dict[str, Any]) -> np.ndarray | None:
    """Return the rows as a matrix, with 0 for a frame's text, or None if they make no matrix."""
    if record["readings"]:
        matrix = np.zeros(rows.shape)
        for position, (name, reading) in enumerate(record["readings"].items()):
            if reading["kind"] == "number":
                matrix[:, position] = rows[name].to_numpy(float, na_value=np.nan)
        return matrix
    matrix = rows.toarray() if issparse(rows) else np.asarray(rows)
    return matrix.astype(float) if matrix.dtype.kind in "biuf" and matrix.ndim == 2 else None


def _summary(numbers: np.ndarray) -> dict[str, Any]:
    """Describe each column well enough to make up values like its own."""
    is_known = np.isfinite(numbers)
    mean = np.where(is_known, numbers, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    filled = np.where(is_known, numbers, mean)
    with np.errstate(over="ignore"):
        spread = np.nan_to_num(filled.std(axis=0))
        is_single = bool((filled.astype(np.float32) == filled)[is_known].all())
    step = 10 ** np.floor(np.log10(np.where(spread > 0, spread, 1)))  # No row's value is kept.
    return {
        "mean": mean.tolist(),
        "spread": spread.tolist(),
        "low": (np.floor(filled.min(axis=0) / step) * step).tolist(),
        "high": (np.ceil(filled.max(axis=0) / step) * step).tolist(),
        "is_whole": ((filled % 1 == 0) | ~is_known).all(axis=0).tolist(),
        "has_gaps": (~is_known).any(axis=0).tolist(),
        "is_single": is_single,
    }


def _needs_double(model: BaseEnsemble, numbers: np.ndarray) -> bool:
    """Tell whether the answers change if large values, such as Unix seconds, become float32.

    Made-up rows could not show it where what counts is the difference between two such columns.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = numbers.astype(np.float32)
        is_coarse = np.abs(rounded - numbers) > 1e-6 * np.array(model.record_["summary"]["spread"])
    is_coarse &= np.array(model.record_["summary"]["spread"]) > 0
    if not is_coarse.any() or np.isinf(rounded).any():
        return bool(is_coarse.any())
    exact, coarse = model._fused(numbers), model._fused(np.where(is_coarse, rounded, numbers))
    return bool(differences(model.choice, exact, coarse).mean() > 0.01)
