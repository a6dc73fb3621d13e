"""Make the rows on which an export is tried: the user's own, and others like them.

Rows are *plain*: a matrix of doubles, or a data frame of doubles and of objects for text.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.impute import SimpleImputer

from ensel.core.types import Features
from ensel.models.ensemble import BaseEnsemble
from ensel.models.examples import parts_of, rows_to_try, some_rows
from ensel.models.onnx.categories import other_spellings

Plain: TypeAlias = np.ndarray | pd.DataFrame
_CHANGED = 0.25  # The share of the cells that become zeros or gaps.


def text_columns(model: BaseEnsemble) -> dict[str, bool]:
    """Tell for each named column of a model whether it is text. A model of arrays has none."""
    if model.pool.recipes:
        return {name: "fill" not in recipe for name, recipe in model.pool.recipes.items()}
    return {name: one["kind"] == "text" for name, one in model.record_["readings"].items()}


def own_rows(model: BaseEnsemble, X: Features) -> Plain:
    """Return some of a user's rows as plain ones. A table's must have been read already."""
    is_text = text_columns(model)
    rows = some_rows(X, len(is_text) or model.n_features_in_)
    if not is_text:
        return np.asarray(rows.toarray() if issparse(rows) else rows, float)
    rows = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=list(is_text))
    columns = {}
    for name in is_text:
        column = rows[name].reset_index(drop=True)
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)
        columns[name] = column.astype(object if is_text[name] else float)
    return pd.DataFrame(columns)


def made_up_rows(model: BaseEnsemble, rng: np.random.Generator) -> Plain:
    """Draw each column on its own, from what the model knows of it."""
    is_text = text_columns(model)
    names: list[Any] = list(is_text) or list(range(model.n_features_in_))
    numbers = rng.normal(size=(rows_to_try(len(names)), len(names)))
    if summary := model.record_.get("summary"):
        numbers = np.clip(
            summary["mean"] + numbers * summary["spread"], summary["low"], summary["high"]
        )
        numbers = np.where(summary["is_whole"], numbers.round(), numbers)
    else:  # Nothing says that the numbers are ever finer than this.
        numbers = numbers.astype(np.float32).astype(float)
    columns = {}
    known = known_values(model)
    for name, column in zip(names, numbers.T, strict=True):
        recipe = (model.pool.recipes or {}).get(name, {})
        dtype = object if is_text.get(name) else float
        if "fill" in recipe:
            column = recipe["fill"] + column * recipe["spread"]
        elif "words" in recipe:
            words = rng.choice([*recipe["words"].split()[:300], "Unknown,"], (len(column), 8))
            column = np.array(list(map(" ".join, words)), object)
        elif name in known or dtype is object:
            column = rng.choice(np.array(known.get(name, ["text"]), dtype), len(column))
        columns[name] = pd.Series(column, dtype=dtype)
    frame = pd.DataFrame(columns)
    return frame if isinstance(names[0], str) else frame.to_numpy()


def known_values(model: BaseEnsemble) -> dict[Any, list[Any]]:
    """Return the categories of each column that has any, and the gap that an imputer fills."""
    if model.pool.recipes:
        recipes = model.pool.recipes.items()
        return {name: recipe["categories"] for name, recipe in recipes if "categories" in recipe}
    readings = model.record_["readings"].items()
    known = {name: list(one["categories"]) for name, one in readings if one.get("categories")}
    for part in parts_of([*model.pool.steps, *model.estimators_]):
        for _, inner, columns in getattr(part, "transformers_", ()):
            names = np.atleast_1d(columns)
            if hasattr(part, "feature_names_in_") and names.dtype.kind in "bi":
                names = part.feature_names_in_[names]
            for step in parts_of(inner):
                values = getattr(step, "categories_", ())
                if isinstance(step, SimpleImputer) and fills_text(step):
                    values = [np.array([step.missing_values], object)] * len(names)
                for name, own in zip(names.tolist(), values, strict=False):
                    known.setdefault(name, []).extend(own.tolist())
    return known


def fills_text(step: SimpleImputer) -> bool:
    return any(isinstance(value, str) for value in getattr(step, "statistics_", ()))


def variations(
    model: BaseEnsemble, rows: Plain, rng: np.random.Generator
) -> Iterator[tuple[str, Plain]]:
    """Yield the rows with zeros, gaps and other spellings, each after a few words on which."""
    is_text = np.array(list(text_columns(model).values()) or [False] * rows.shape[1])
    has_gaps = np.array(model.record_.get("summary", {}).get("has_gaps", False))
    # A `category` column has a closed set of values. XGBoost reads any other as it pleases.
    readings = model.record_["readings"].values()
    is_open = np.array([reading.get("dtype") != "category" for reading in readings] or True)

    def changed(columns: np.ndarray, value: Any) -> Plain:
        cells = (rng.random(rows.shape) < _CHANGED) & columns
        return (
            rows.mask(cells, value)
            if isinstance(rows, pd.DataFrame)
            else np.where(cells, value, rows)
        )

    for words, columns, value in [
        ("with zeros", ~is_text & is_open, 0.0),
        ("with gaps", has_gaps & ~has_gaps.all(), np.nan),  # A pipeline may take only those.
        ("with gaps", ~is_text, np.nan),
        ("with empty text", is_text, np.nan),
        ("with new categories", is_text & is_open, "a new category"),
    ]:
        if columns.any():
            yield words, changed(columns, value)
    if model.pool.recipes and is_text.any() and isinstance(rows, pd.DataFrame):
        respelt = rows.copy()
        for name in rows.columns[is_text]:
            texts = [_respelt(text, rng) for text in rows[name].fillna("")]
            respelt[name] = pd.Series(texts, dtype=object)
        yield "with other spellings", respelt


def _respelt(text: str, rng: np.random.Generator) -> str:
    spellings = list(other_spellings([text]))
    if text.isdecimal() and len(text) < 18:
        spellings += [f"0{text}", f"{text}.0"]
    return " " * rng.integers(2) + spellings[rng.integers(len(spellings))] + " " * rng.integers(3)
