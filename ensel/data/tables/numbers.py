"""Read text as numbers, under either decimal mark."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_GROUPING = " '\u2019\u00a0\u202f"  # These group thousands beside either decimal mark.
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_GAP = "[ \u00a0\u202f]*"
_CELL = (
    rf"^(?P<sign>[+-]?)(?P<before>{_CURRENCY})?{_GAP}"
    rf"(?P<number>[+-]?(?:[\d.,{_GROUPING}]*\d[.,]?(?:[eE][+-]?\d+)?|(?i:inf|infinity)$))"
    rf"{_GAP}(?P<after>[\pL°%$€£¥₹][^\d]{{0,15}}[23]?)?$"
)
_MULTIPLIERS = ("k", "m", "b", "mn", "bn", "mio")


def plain_numbers(cells: pa.Array) -> np.ndarray | None:
    """Quickly read a column of numbers as machines write them.

    Return None if any cell is no such number, or if the points might group thousands.
    """
    try:
        values = pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64())
    except pa.ArrowInvalid:
        return None
    if has_point(cells) and all(_fits(subset, ",").all() for subset in (cells[:100], cells)):
        return None
    return values.to_numpy(zero_copy_only=False)


def has_point(cells: pa.Array) -> bool:
    """Tell whether any cell has a point. The first 100 are tried first, to save time."""
    return any(pc.any(pc.match_substring(subset, ".")).as_py() for subset in (cells[:100], cells))


def parse_numbers(cells: pa.Array) -> tuple[dict[Any, np.ndarray], np.ndarray]:
    """Return the cells' values under each decimal mark, and each cell's unit.

    A value is NaN where the cell is no number under that mark.
    """
    parts = pc.extract_regex(pc.replace_substring(cells, "\u2212", "-"), _CELL)
    sign, before, number, after = (pc.fill_null(part, "") for part in parts.flatten())
    after = pc.replace_substring_regex(after, r"^([a-z]{2,})s$", r"\1")  # 1 year, 2 years.
    signed = pc.binary_join_element_wise(sign, number, "")
    units = np.asarray(pc.binary_join_element_wise(before, after, ""), dtype=object)
    by_mark = {}
    for mark, grouping in [(".", ","), (",", ".")]:
        fits = pc.match_substring_regex(signed, _number_pattern(mark))
        plain = pc.replace_substring_regex(
            pc.if_else(fits, signed, None), f"[{_GROUPING}{grouping}]", ""
        )
        values = pc.cast(pc.replace_substring(plain, ",", "."), pa.float64())
        by_mark[mark] = values.to_numpy(zero_copy_only=False) / np.where(units == "%", 100, 1)
    return by_mark, units


def shared_unit(units: np.ndarray, counts: np.ndarray) -> str:
    """Return the commonest unit if the numbers without any may have it too, and else nothing.

    A letter after a few numbers is a slip, and 1.5k is not on the scale of 900.
    """
    names, inverse = np.unique(units, return_inverse=True)
    totals = dict(zip(names, np.bincount(inverse, counts), strict=True))
    bare = totals.pop("", 0)
    unit = max(totals, key=totals.__getitem__, default="")
    if not unit or not bare or unit == "%" or is_currency(unit):
        return unit
    return unit if totals[unit] > bare and unit.casefold() not in _MULTIPLIERS else ""


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def _fits(cells: pa.Array, mark: str) -> np.ndarray:
    """Return a mask of the cells that are empty, or a number with this decimal mark."""
    return np.asarray(pc.match_substring_regex(cells, f"^$|{_number_pattern(mark)}"))


def _number_pattern(mark: str) -> str:
    """Return a pattern for a number with this decimal mark, perhaps with grouped thousands."""
    grouping = _GROUPING + ("," if mark == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
    return rf"^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
