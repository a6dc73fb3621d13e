"""Read new rows in the way that a model's members saw their training rows."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ensel.core.messages import listing
from ensel.core.types import Features, Label
from ensel.data.codes import as_pandas
from ensel.data.dataset import as_category
from ensel.data.names import name_key
from ensel.data.tables.dates import stored_time
from ensel.data.tables.frames import from_frame
from ensel.data.tables.readings import NUMBER, TEXT, Reading, read_columns
from ensel.data.tables.table import Table
from ensel.pools.encoder import TRUTH_VALUES, CategoryCodes, Columns, Encoder, Recipes, is_text
from ensel.pools.preprocessing import MAX_CATEGORIES

_MANY_ROWS = 20  # Fewer may all lack a value by chance.


def _reading_of(column: pd.Series) -> Reading:
    """Describe a data frame's column, so that it can be rebuilt from a file.

    Besides its kind, the reading has the column's ``dtype``, any ``categories`` and, of text, its
    spellings.
    """
    reading: Reading = {"dtype": str(column.dtype)}
    values = column
    if column.dtype == "category":
        values = column.cat.categories
        if all(isinstance(value, str | int | float) for value in values.tolist()):
            reading |= {"categories": values.tolist(), "ordered": bool(column.cat.ordered)}
    if values.dtype.kind == "M":
        return {"kind": "date"} | reading
    if values.dtype.kind in "biuf":
        return NUMBER | reading
    has_none = any(value is None for value in column[column.isna()])
    return TEXT | reading | {"has_none": has_none, "values": _spellings(column)}


def _spellings(column: pd.Series) -> dict[str, Label] | None:
    """Map text to the values that a file cannot give back as they are, such as True or 7.

    Return None if any is an object that no record can hold.
    """
    values = column.dropna().unique().tolist()
    pairs = list(zip(as_category(values), values, strict=True))
    odd = [(text, value) for text, value in pairs if value != text]
    if not all(isinstance(value, str | int | float) for _, value in odd):
        return None
    plain = {text for text, value in pairs if value == text}
    return {text: value for text, value in odd if text not in plain}


def _respelt(column: pd.Series, reading: Reading) -> pd.Series:
    """Turn a file's text back into the values that the model was fitted on."""
    values = reading["values"]
    if values is None:
        raise ValueError(f"the model was fitted on objects in {column.name!r}, which no file holds")
    if values and set(values) <= set(TRUTH_VALUES):
        values = values | {TRUTH_VALUES[text]: value for text, value in values.items()}
    pairs = zip(as_category(column), column, strict=True)
    cells = np.array([values.get(text, cell) for text, cell in pairs], object)
    cells[column.isna()] = None if reading["has_none"] else np.nan
    return pd.Series(cells, dtype=object)


def as_type(column: pd.Series, reading: Reading) -> pd.Series:
    """Return a file's column in the type that the model was fitted on."""
    dtype = reading["dtype"]
    if reading["kind"] == "date":
        return _as_dates(column, dtype)
    if reading["kind"] == "text":
        column = _respelt(column, reading)
    elif "float" not in dtype and (column % 1 == 0).all():
        column = column.astype(bool if dtype == "bool" else np.int64)
    if dtype == "category":
        return as_categories(column, reading)
    return column.astype(dtype) if dtype == "float32" else column


def _as_dates(days: pd.Series, dtype: str) -> pd.Series:
    """Turn counts of days into dates, in the time zone of ``dtype`` if it has one.

    As a float, a count of days is off by up to a microsecond, which can cross a whole hour.
    """
    dates = pd.to_datetime(days, unit="D").dt.round("10us")
    with suppress(TypeError):  # The type names no time zone.
        zone = pd.DatetimeTZDtype.construct_from_string(dtype).tz
        dates = dates.dt.tz_localize("UTC").dt.tz_convert(zone)
    return dates


def as_categories(column: pd.Series, reading: Reading) -> pd.Series:
    """Make a column categorical, with the fitted categories first and new ones after them.

    Some learners read the codes, so the fitted categories must keep theirs.
    """
    categorical = pd.Categorical(column)
    in_file = categorical.categories.tolist()
    categories = list(dict.fromkeys([*reading.get("categories", ()), *in_file]))
    code_of = {category: code for code, category in enumerate(categories)}
    codes = np.array([*map(code_of.get, in_file), -1])[categorical.codes]  # A gap has the code -1.
    return pd.Series(pd.Categorical.from_codes(codes, categories, reading.get("ordered", False)))


def _mention_new_categories(name: str, values: np.ndarray, lookup: CategoryCodes) -> None:
    """Warn if most of a column's values are categories that the model has not met."""
    if len(lookup.exact) >= MAX_CATEGORIES or set(values) <= {*lookup.exact, None}:
        return
    new_values = values[(lookup(values) < 0) & pd.notna(values)]
    if len(new_values) > len(values) / 2:
        warnings.warn(
            f"most values of {name!r} are new to the model, such as {new_values[0]!r}. "
            f"It knows {listing(lookup.exact)}",
            stacklevel=4,
        )


def forest_input(owner: BaseEstimator, X: Features) -> Features:
    """Return X as trees read it, checked once for all against ``owner``'s features."""
    is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
    has_names = hasattr(owner, "feature_names_in_")
    if is_plain and not has_names and X.shape[1:] == (owner.n_features_in_,):
        with np.errstate(over="ignore"):  # scikit-learn's checks take longer than a few rows do.
            narrow = X.astype(np.float32, copy=False)
        if not np.isinf(narrow).any():
            return narrow
    X = validate_data(
        owner, X, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    if hasattr(X, "indices") and X.indices.dtype != np.int32:
        raise ValueError("trees do not take a sparse matrix with 64-bit indices")
    return X


def features_of(model: BaseEstimator, X: Features) -> dict[str, Any]:
    """Return the record of the columns that a model from Python was fitted on."""
    validate_data(model, X, skip_check_array=True)
    names = getattr(model, "feature_names_in_", ())
    readings = {name: _reading_of(pd.Series(X[name])) for name in names}
    return {"n_features": getattr(model, "n_features_in_", None), "readings": readings}


def as_fitted(table: Table, record: dict[str, Any], others: Collection[str] = ()) -> Any:
    """Return a file's table as the data frame or the array that a model from Python takes."""
    if readings := record["readings"]:
        frame = read_columns(table, readings, readings)[0]
        return pd.DataFrame({name: as_type(frame[name], readings[name]) for name in readings})
    left_out = {table.index_column, *map(table.find, others)}
    names = [name for name in table.columns if name not in left_out]
    if len(names) != record["n_features"]:
        raise ValueError(
            f"{table.path} has {len(names)} columns, but the model was fitted on an array of "
            f"{record['n_features']}. Name any others in --drop"
        )
    return read_columns(table, names, dict.fromkeys(names, NUMBER))[0].to_numpy()


def as_trained(X: "Features | Table", encoder: Encoder, record: dict[str, Any]) -> Columns:
    """Return the model's columns of a data frame or of a file's table, read as in training."""
    recipes, readings = encoder.recipes, _readings(encoder.recipes, record)
    arrays = {}
    if not isinstance(X, Table):
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_pandas(X))
        arrays = _ready_columns(frame, readings, encoder)
        if wanted := {name_key(name) for name in recipes if name not in arrays}:
            frame = frame.loc[:, [name_key(str(name)) in wanted for name in frame]]
            X = from_frame("X", frame)
    if others := [name for name in recipes if name not in arrays]:
        assert isinstance(X, Table)
        if missing := [name for name in others if not X.has(name)]:
            raise ValueError(f"{X.path} lacks the model's columns {listing(missing)}")
        for name, column in read_columns(X, others, readings)[0].items():
            arrays[name] = (as_category(column) if is_text(recipes[name]) else column).to_numpy()
    table = Columns(arrays)
    if table.shape[0] >= _MANY_ROWS and (empty := [n for n in recipes if pd.isna(arrays[n]).all()]):
        message = f"every row is empty in {listing(empty)}, and counts as missing"
        warnings.warn(f"{X.path if isinstance(X, Table) else 'X'}: {message}", stacklevel=3)
    for name, lookup in encoder.lookups.items():
        _mention_new_categories(name, arrays[name], lookup)
    return table


def _ready_columns(
    frame: pd.DataFrame, readings: dict[str, Reading], encoder: Encoder
) -> dict[str, np.ndarray]:
    """Return the columns that need no parsing: finite numbers, dates and plain text."""
    if not frame.columns.is_unique:
        return {}
    # A column at a time is slow for a few rows, and all at once for many.
    cells = frame.to_numpy(object).T if len(frame) < _MANY_ROWS else None
    ready = {}
    for position, (name, dtype) in enumerate(zip(frame, frame.dtypes, strict=True)):
        if name not in encoder.recipes:
            continue
        values = frame[name].to_numpy() if cells is None else cells[position]
        kind, stored = readings[name]["kind"], dtype.kind if isinstance(dtype, np.dtype) else "O"
        if kind == "number" and stored in "fiu":
            if not np.isinf(values := values.astype(float)).any():
                ready[name] = values
        elif cells is not None and all(cell is None or cell is np.nan for cell in values):
            ready[name] = np.full(len(values), None if kind == "text" else np.nan)
        elif kind == "text" and cells is not None and all(type(cell) is str for cell in values):
            lookup = encoder.lookups.get(name)
            if all(cell in lookup.exact if lookup else cell.isascii() for cell in values):
                ready[name] = values
        elif kind == "date" and dtype.kind == "M":
            ready[name] = stored_time(pa.array(frame[name]))[1]
    return ready


def _readings(recipes: Recipes, record: dict[str, Any]) -> dict[str, Reading]:
    """Return how each of the model's columns is read.

    A record without readings says only whether its file had decimal commas.
    """
    if "readings" in record:
        return record["readings"]
    number = NUMBER | {"decimal": "," if record["decimal_comma"] else None}
    return {name: TEXT if is_text(recipes[name]) else number for name in recipes}
