"""Decide how each column is read, from all of its cells, and read it so.

A *reading* is plain data, which a model keeps for its columns:

``kind``: ``number``, ``date``, ``time`` or ``text``
``unit``: what a number's cells end or start with
``decimal``, ``day_first``: the convention of numbers or dates, where the file showed it
``separator``: that of the file. Another file may have other conventions.
``words``: whether text is free text, and not categories
``is_time``: whether it is the data set's ``time``
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.data.tables.dates import parse_dates, parse_times, stored_time
from ensel.data.tables.numbers import (
    has_point,
    is_currency,
    parse_numbers,
    plain_numbers,
    shared_unit,
)
from ensel.data.tables.table import MISSING_NUMBER, Table, typed_labels

Reading = dict[str, Any]
NUMBER: Reading = {"kind": "number"}
TEXT: Reading = {"kind": "text"}

Convention = str | bool | None
"""A decimal mark, whether the day comes first, or None if it makes no difference."""

_CONVENTIONS = {"number": "decimal", "date": "day_first"}
_UNSETTLED = {
    "number": 'could have a decimal mark or grouped thousands. Set `decimal` to "." or ","',
    "date": "could have the day or the month first. Set `day_first` to true or false",
}
_AS_TEXT = "Correct it, or name the column in `categorical` or `drop`"


@dataclass
class _Parsed:
    """A column's values under each convention that fits it, or under None if any does alike."""

    kind: str
    values: dict[Convention, np.ndarray]
    unit: str = ""


def read_columns(
    table: Table, names: Collection[str], known: Mapping[str, Reading], cure: str = "Correct it"
) -> tuple[pd.DataFrame, dict[str, Reading]]:
    """Read columns as floats or text, and return their readings, deciding any not ``known``.

    Where a column fits two conventions, the others among ``names`` may settle it.
    """
    parsed = {name: _parse(table, table.find(name), known.get(name), cure) for name in names}
    shown: dict[str, set[Convention]] = {kind: set() for kind in _CONVENTIONS}
    for column in parsed.values():
        if column.kind in shown and len(column.values) == 1:
            shown[column.kind] |= set(column.values) - {None}
    columns = {}
    readings: dict[str, Reading] = {}
    for name, column in parsed.items():
        readings[name] = {"kind": column.kind}
        if column.kind == "text":
            columns[name] = pd.Series(column.values[None], dtype=object)
            continue
        convention = None
        if key := _CONVENTIONS.get(column.kind):
            convention = _settle(table, name, column, shown[column.kind], known.get(name, {}))
            readings[name] |= {key: convention, "unit": column.unit, "separator": table.separator}
        columns[name] = column.values[None if None in column.values else convention]
        problem = "is infinite. Give a number, or leave the cell empty"
        table.refuse(np.isinf(columns[name]), table.find(name), problem)
    return pd.DataFrame(columns), readings


def read_numbers(table: Table, name: str, cure: str = "Correct it") -> np.ndarray:
    """Read a column that must hold numbers, with NaN where one is missing."""
    return read_columns(table, [name], {name: NUMBER}, cure)[0][name].to_numpy()


def read_weights(table: Table, name: str) -> np.ndarray:
    """Read a column of sample weights, and refuse any that is missing or negative."""
    weights = read_numbers(table, table.find(name, "weight"))
    table.refuse(~(weights >= 0), table.find(name), "is not a weight. Give a number from 0 up")
    return weights


def read_target(table: Table, name: str, numbers: bool) -> np.ndarray:
    """Read a column of classes, or of numbers of which none is missing."""
    if not numbers:
        return table.classes(name)
    values = read_numbers(
        table, name, "The metric is of numbers: correct it, or set one of classes"
    )
    table.refuse(np.isnan(values), name, "has no value. Fill it in, or remove the row")
    return values


def read_times(table: Table, name: str) -> np.ndarray:
    """Read a column of dates or numbers that puts every row in time."""
    name = table.find(name, "time")
    times = read_columns(table, [name], {})[0][name].to_numpy()
    if times.dtype == object:
        raise ValueError(f"{table.path}: `time` must name dates or numbers, but {name!r} is text")
    table.refuse(np.isnan(times), name, "has no time. Fill it in, or remove the row")
    return times


ROW_READERS: dict[str, Callable[[Table, str], np.ndarray]] = {
    "weight": read_weights,
    "group": lambda table, name: table.ids(name, "group"),
    "time": read_times,
    "fold": lambda table, name: typed_labels(table.keys(table.find(name))),
}
"""How the column is read that each of the ``ROW_OPTIONS`` names."""


def _settle(
    table: Table, name: str, column: _Parsed, shown: set[Convention], known: Reading
) -> Any:
    """Decide a column's convention: by its cells, the user, other columns or an earlier reading."""
    key = _CONVENTIONS[column.kind]
    if len(column.values) == 1 and None not in column.values:
        return next(iter(column.values))
    stated = _stated(table, column.kind)
    if stated is not None:
        return stated
    if len(shown) == 1:
        return next(iter(shown))
    if None in column.values:
        return None
    earlier = known.get(key)
    if earlier is not None and table.separator in (known.get("separator", ""), None):
        return earlier
    if column.kind == "number" and earlier != "," and table.separator != ";":
        cells = table.columns[table.find(name)]
        if not pc.any(pc.match_substring(cells, ",")).as_py():
            return "."  # Nothing here speaks of a comma.
    first, second = column.values.values()
    table.refuse(~np.isnan(first) & (first != second), table.find(name), _UNSETTLED[column.kind])


def _stated(table: Table, kind: str) -> Convention:
    """Return the convention that the user has set for this kind of column, or None."""
    return {"number": table.decimal, "date": table.day_first}.get(kind)


def _parse(table: Table, name: str, known: Reading | None, cure: str) -> _Parsed:
    """Parse a column as its ``known`` kind, or else as the kind that fits its cells."""
    cells = table.columns[name]
    kind = known["kind"] if known else None
    if kind == "text" or pa.types.is_nested(cells.type) or (not kind and name in table.nominal):
        return _Parsed("text", {None: table.text(name)})
    if not pa.types.is_string(cells.type):
        return _typed(table, name, kind)
    is_bare_number = not known or (kind == "number" and not known.get("unit"))
    if is_bare_number and name not in table.stored and table.decimal != ",":
        values = plain_numbers(cells)
        if values is not None:
            return _Parsed("number", {"." if has_point(cells) else None: values})
    return _from_text(table, name, known, cure if known else _AS_TEXT)


def _typed(table: Table, name: str, kind: str | None) -> _Parsed:
    """Parse a column that the file stores as numbers, dates or times."""
    cells = table.columns[name]
    if pa.types.is_temporal(cells.type):
        stored_kind, values = stored_time(cells)
    else:
        stored_kind = "number"
        values = np.asarray(cells.to_numpy(zero_copy_only=False), float)
    if kind and kind != stored_kind:
        table.refuse(~np.isnan(values), name, f"is a {stored_kind}, where a {kind} is needed")
    return _Parsed(kind or stored_kind, {None: values})


def _from_text(table: Table, name: str, known: Reading | None, cure: str) -> _Parsed:
    """Parse text as the first kind that fits every cell, and refuse one that fits nearly all."""
    codes, cells = table.distinct(name)
    missing = np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_NUMBER)))[codes]
    stored = table.stored.get(name, np.full(len(codes), np.nan))
    for kind in [known["kind"]] if known else ["number", "date", "time"]:
        if kind == "number":
            values, unit, other_unit = _numbers(cells, codes, stored, missing, known)
        else:
            by_cell = parse_dates(cells) if kind == "date" else {None: parse_times(cells)}
            values = {convention: array[codes] for convention, array in by_cell.items()}
            unit = ""
            other_unit = np.zeros(len(codes), bool)
        stated = _stated(table, kind)
        if stated is not None:
            values = {stated: values[stated]}

        unread = {convention: np.isnan(array) & ~missing for convention, array in values.items()}
        other_kind = min(unread.values(), key=np.count_nonzero)
        fits = ~(other_kind | other_unit)
        if fits.all():
            fitting = {
                convention: array
                for convention, array in values.items()
                if not unread[convention].any()
            }
            return _Parsed(kind, _merged(fitting), unit)
        if known or _is_meant(table, fits[~missing], codes[~missing]):
            table.refuse(other_kind, name, f"is not a {kind}. {cure}")
            wanted = f"in {unit!r}" if unit else "without a unit"
            table.refuse(other_unit, name, f"is not a number {wanted}. {cure}")
        elif kind == "number" and not other_kind.any() and _are_amounts(cells):
            table.refuse(other_unit, name, f"has another unit than other rows. {cure}")
    return _Parsed("text", {None: table.text(name)})


def _numbers(
    cells: pa.Array,
    codes: np.ndarray,
    stored: np.ndarray,
    missing: np.ndarray,
    known: Reading | None,
) -> tuple[dict[Any, np.ndarray], str, np.ndarray]:
    """Return the numbers under each decimal mark, the unit, and the rows with another unit.

    ``cells`` are distinct, and the other arrays are (rows,).
    """
    is_stored = ~np.isnan(stored)
    written = ~(missing | is_stored)
    lower = np.asarray(pc.utf8_lower(cells), dtype=object)
    if known and np.isin(lower, ["true", "false", ""]).all():
        by_mark = dict.fromkeys(".,", np.where(lower == "", np.nan, lower == "true"))
        unit = ""
        has_other = np.zeros(len(cells), bool)
    else:
        by_mark, units = parse_numbers(cells)
        unit = shared_unit(units, np.bincount(codes[written], minlength=len(cells)))
        # A model from before units were kept takes any. So does one whose amounts had no sign.
        if known and "unit" in known and (known["unit"] or not is_currency(unit)):
            unit = known["unit"]
        has_other = (units != unit) & (units != "")
        if unit == "%":  # Among percentages, a bare 50 may be 50% or 5000%.
            has_other |= (units == "") & (np.fmax(abs(by_mark["."]), abs(by_mark[","])) > 1)
    values = {mark: np.where(is_stored, stored, array[codes]) for mark, array in by_mark.items()}
    return values, unit, has_other[codes] & written


def _merged(values: dict[Convention, np.ndarray]) -> dict[Convention, np.ndarray]:
    """Put the values under the key None if both conventions give the same."""
    first, *others = values.values()
    if others and np.array_equal(first, others[0], equal_nan=True):
        return {None: first}
    return values


def _is_meant(table: Table, fits: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether so many cells fit a kind that the rest are slips, and it is not text."""
    are_many = fits.mean() > 0.5 and len(np.unique(codes[fits])) > 10
    return fits.mean() >= 0.9 or (are_many and not table.has_types)


def _are_amounts(cells: pa.Array) -> bool:
    """Tell whether numbers in several units are amounts, not categories such as 1st and 2nd."""
    units = set(parse_numbers(cells)[1]) - {""}
    return len(units) <= 5 and (len(cells) > 50 or all(map(is_currency, units)))
