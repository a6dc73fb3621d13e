"""Read dates as days since 1970, and times of day and durations as hours.

pandas does the parsing.
"""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_TIME = rf"(?:(?:T|,? ){_CLOCK} ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})"
_DATES = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    _YEAR_LAST,
    rf"\d{{1,2}}{_MONTH}\d{{4}}|\d{{4}}[- ]{_MONTH}[- ]\d{{1,2}}",
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]{_MONTH}|{_MONTH} {_DAY}),?[- /]\d{{4}}",
]
_DATE = rf"(?i)^(?:(?:{'|'.join(_DATES)}){_TIME}|{_MONTH}[- ]\d{{4}})$"
_DAY_AND_MONTH = rf"(?i)^(\d{{1,2}}[-/](?:\d{{1,2}}|{_MONTH})[-/]|\d\d\.\d\d\.)"
_SPAN = re.compile(r"(?i)(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?")


def parse_dates(cells: pa.Array) -> dict[Any, np.ndarray]:
    """Return the cells as days, with NaN where one is no date.

    The key True has them read with the day first, and False with the month first.
    """
    # A year of two digits is taken to lie from 1940 to 2039.
    for decades, century in [("[0-3]", "20"), ("[4-9]", "19")]:
        short = rf"{_DAY_AND_MONTH}({decades}\d)($|[ ,T])"
        cells = pc.replace_substring_regex(cells, short, rf"\1{century}\2\3")
    # Write 03/2021 and 2021/03 as 2021-03.
    cells = pc.replace_substring_regex(cells, r"^(\d\d)/(\d{4})$|^(\d{4})/(\d\d)$", r"\2\3-\1\4")
    cells = pc.if_else(pc.match_substring_regex(cells, _DATE), cells, None)
    day_first = pc.replace_substring_regex(cells, f"^{_YEAR_LAST}", r"\3-\2-\1")
    month_first = pc.replace_substring_regex(cells, f"^{_YEAR_LAST}", r"\3-\1-\2")
    days = _days(day_first)
    if day_first.equals(month_first):
        return {True: days, False: days}
    is_dotted = pc.fill_null(pc.match_substring_regex(cells, r"^\d{1,2}\."), False)
    # Where dates are written with dots, the day comes first.
    return {True: days, False: _days(pc.if_else(is_dotted, None, month_first))}


def parse_times(cells: pa.Array) -> np.ndarray:
    """Return hours from 13:45, 1:45:10 PM or 2 days 03:00:00, and NaN from any other cell."""
    hours = np.full(len(cells), np.nan)
    lacks_seconds = np.zeros(len(cells), bool)
    for position in np.flatnonzero(pc.match_substring(cells, ":")):
        if match := _SPAN.fullmatch(cells[position].as_py()):
            days, hour, minute, second = (float(part or 0) for part in match.groups()[:4])
            if half := match[5]:
                hour = hour % 12 + (12 if half.lower() == "pm" else 0)
            hours[position] = (86400 * days + 3600 * hour + 60 * minute + second) / 3600
            lacks_seconds[position] = not match[4]
    # Beside 1:02:10, a stopwatch's 59:30 is minutes and seconds.
    short, full = hours[lacks_seconds], hours[~lacks_seconds & ~np.isnan(hours)]
    if len(short) and len(full) and full.min() >= 1 and 24 < short.max() < 60:
        hours[lacks_seconds] /= 60
    return hours


def stored_time(column: pa.Array) -> tuple[str, np.ndarray]:
    """Return the kind and the values of a column whose type is a date, a time or a duration."""
    kind = "time"
    if pa.types.is_time(column.type):
        in_microseconds = pa.time64("us")
    elif pa.types.is_duration(column.type):
        in_microseconds = pa.duration("us")
    else:
        kind = "date"
        in_microseconds = pa.timestamp("us", getattr(column.type, "tz", None))
    ticks = pc.cast(pc.cast(column, in_microseconds, safe=False), pa.int64())
    seconds = ticks.to_numpy(zero_copy_only=False) / 1e6
    return kind, seconds / (86400 if kind == "date" else 3600)


def _days(cells: pa.Array) -> np.ndarray:
    """Parse dates into days since 1970, with NaN where that fails."""
    days = np.full(len(cells), np.nan)
    texts = cells.to_pandas()
    # Only a month's name or a 12-hour clock needs the slow parser, which would swap day and month.
    slow = pc.match_substring_regex(cells, r"(?i)[a-z]{3}|[ap]m$|,")
    valid = pc.invert(pc.match_substring_regex(cells, r"^\d{4}\D(1[3-9]|[2-9]\d)"))
    for format, chosen in [("ISO8601", pc.invert(slow)), ("mixed", pc.and_(slow, valid))]:
        rows = np.flatnonzero(pc.fill_null(chosen, False))
        if len(rows):
            with warnings.catch_warnings(action="ignore"):
                times = pd.to_datetime(texts.iloc[rows], format=format, utc=True, errors="coerce")
            days[rows] = stored_time(pa.array(times))[1]
    return days
