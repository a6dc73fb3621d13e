"""New rows, read as a model's members saw theirs."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from ensel.core.messages import listing
from ensel.data.dataset import as_category
from ensel.data.tables.dialect import name_key
from ensel.data.tables.frames import from_frame
from ensel.data.tables.readings import NUMBER, TEXT, Reading, read_columns
from ensel.data.tables.table import Table
from ensel.pools.preprocessing import MAX_CATEGORIES, Recipes, category_codes


def _spellings(column: pd.Series) -> dict[str, Any]:
    """What a column holds that a file would give back otherwise, such as True, 7 or None."""
    values = column.dropna().unique().tolist()
    odd = [value for value, text in zip(values, as_category(values), strict=True) if value != text]
    found = {"has_none": any(value is None for value in column[column.isna()])}
    if all(isinstance(value, str | int | float) for value in odd):
        plain = set(values) - set(odd)
        return found | {
            "values": {t: v for v, t in zip(odd, as_category(odd), strict=True) if t not in plain}
        }
    return found | {"values": None}


def _respelt(column: pd.Series, reading: Reading) -> pd.Series:
    if (values := reading["values"]) is None:
        raise ValueError(f"the model was fitted on objects in {column.name!r}, which no file holds")
    cells = np.array(
        [values.get(text, own) for own, text in zip(column, as_category(column), strict=True)],
        object,
    )
    cells[column.isna()] = None if reading["has_none"] else np.nan
    return pd.Series(cells, dtype="category" if reading["dtype"] == "category" else object)


def _as_type(column: pd.Series, reading: Reading) -> pd.Series:
    if reading["kind"] == "date":
        return pd.to_datetime(column, unit="D")
    if reading["kind"] == "text":
        return _respelt(column, reading)
    is_whole = not (column % 1).ne(0).any()
    column = column.astype(np.int64) if is_whole and "float" not in reading["dtype"] else column
    keeps = reading["dtype"] in ("category", "float32") or (is_whole and reading["dtype"] == "bool")
    return column.astype(reading["dtype"]) if keeps else column


def _mention_new_categories(column: pd.Series, known: list[str]) -> None:
    values = column.to_numpy()
    if len(known) >= MAX_CATEGORIES or set(values) <= {*known, None}:
        return
    unseen = values[(category_codes(known, column) < 0) & pd.notna(values)]
    if len(unseen) > max(10, len(column) / 2):
        warnings.warn(
            f"most values of {column.name!r} are new to the model, such as {unseen[0]!r}. "
            f"It knows {listing(known)}",
            stacklevel=4,
        )


def forest_input(owner: Any, X: Any) -> Any:
    """X as trees read it, checked once for all of them against ``owner``'s features."""
    is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
    if (
        is_plain
        and X.shape[1:] == (owner.n_features_in_,)
        and not hasattr(owner, "feature_names_in_")
    ):
        with np.errstate(over="ignore"):  # scikit-learn's checks take longer than a few rows do.
            if not np.isinf(narrow := X.astype(np.float32, copy=False)).any():
                return narrow
    X = validate_data(
        owner, X, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    if hasattr(X, "indices") and X.indices.dtype != np.int32:
        raise ValueError("trees do not take a sparse matrix with 64-bit indices")
    return X


def features_of(model: Any, X: Any) -> dict[str, Any]:
    """The record of the columns that a model from Python was fitted on."""
    validate_data(model, X, skip_check_array=True)
    readings = {}
    for name in getattr(model, "feature_names_in_", ()):
        column = pd.Series(X[name])
        values = column.cat.categories if column.dtype == "category" else column
        kinds = {"M": {"kind": "date"}} | dict.fromkeys("biuf", NUMBER)
        readings[name] = kinds.get(values.dtype.kind, TEXT) | {"dtype": str(column.dtype)}
        if readings[name]["kind"] == "text":
            readings[name] |= _spellings(column)
    return {"n_features": getattr(model, "n_features_in_", None), "readings": readings}


def as_fitted(table: Table, record: dict[str, Any], others: Collection[str] = ()) -> Any:
    """A file's table as the data frame or the array that a model from Python takes."""
    if readings := record["readings"]:
        frame = read_columns(table, readings, readings)[0]
        return pd.DataFrame({name: _as_type(frame[name], readings[name]) for name in readings})
    left_out = {table.index_column, *map(table.find, others)}
    names = [name for name in table.columns if name not in left_out]
    if len(names) != record["n_features"]:
        raise ValueError(
            f"{table.path} has {len(names)} columns, but the model was fitted on an array of "
            f"{record['n_features']}. Name any others in --drop"
        )
    return read_columns(table, names, dict.fromkeys(names, NUMBER))[0].to_numpy()


def as_trained(X: Any, recipes: Recipes, record: dict[str, Any]) -> pd.DataFrame:
    """The model's columns of a data frame or of a file's table, read as in training."""
    if not isinstance(X, Table):
        frame, wanted = pd.DataFrame(X), set(map(name_key, recipes))
        X = from_frame("X", frame.loc[:, [name_key(str(name)) in wanted for name in frame]])
    if missing := [name for name in recipes if not X.has(name)]:
        raise ValueError(f"{X.path} lacks the model's columns {listing(missing)}")
    table = read_columns(X, recipes, _readings(recipes, record))[0]
    if empty := list(table.columns[table.isna().all()]):
        message = f"{X.path}: every row is empty in {listing(empty)}, and counts as missing"
        warnings.warn(message, stacklevel=3)
    for name, recipe in recipes.items():
        if "categories" in recipe:
            table[name] = column = as_category(table[name])
            _mention_new_categories(column, recipe["categories"])
    return table


def _readings(recipes: Recipes, record: dict[str, Any]) -> dict[str, Reading]:
    """A record without readings says only whether its file had decimal commas."""
    if "readings" in record:
        return record["readings"]
    number = NUMBER | {"decimal": "," if record["decimal_comma"] else None}
    return {name: TEXT if "categories" in recipes[name] else number for name in recipes}
