"""Give a column of dates its calendar: the weekday, the time of day and the time of year.

Each part is a position in a table of features, which the column's recipe holds.
"""

from typing import Any

import numpy as np

MINUTES = 1440
DAYS_BEFORE_1970 = 719_468  # From 1 March of the year 0.
ROUNDING = 0.001  # Of a minute, so that a whole hour does not count as the one before.
MOST_DAYS = 700_000  # Before or after 1970.
_MONTHS = [
    31,
    30,
    31,
    30,
    31,
    31,
    30,
    31,
    30,
    31,
    31,
    29,
]  # From March, so that leap days are last.


def positions(minutes: Any) -> dict[str, Any]:
    """Return each part's position, given the minutes since 1 March of the year 0.

    Only whole numbers are added, multiplied and divided, so this works on an ONNX graph too.
    """
    days = minutes // MINUTES
    in_cycle = days % 146_097  # The calendar repeats every 400 years.
    year = (in_cycle - in_cycle // 1460 + in_cycle // 36_524 - in_cycle // 146_096) // 365
    in_year = in_cycle - (year * 365 + year // 4 - year // 100)
    return {"weekday": (days + 2) % 7, "minute": minutes % MINUTES, "day": in_year}


def minutes_of(days: np.ndarray) -> np.ndarray:
    """Turn days since 1970 into what ``positions`` takes."""
    shifted = np.clip(days, -MOST_DAYS, MOST_DAYS) + DAYS_BEFORE_1970
    return np.floor(shifted * MINUTES + ROUNDING).astype(np.int64)


def learn_calendar(days: np.ndarray) -> dict[str, np.ndarray]:
    """Return a table for each part that these dates go through more than once."""
    days = days[~np.isnan(days)]
    found, span = positions(minutes_of(days)), np.ptp(days) if len(days) else 0
    tables = {}
    if span > 1 and np.ptp(found["minute"]):
        minutes = np.arange(MINUTES)
        tables["minute"] = np.column_stack([np.eye(24)[minutes // 60], *_cycle(minutes, MINUTES)])
    # Dates a month apart fall on any weekday, which then says nothing.
    if span > 7 and np.median(np.diff(np.unique(days))) < 28:
        tables["weekday"] = np.column_stack([np.eye(7), _line(np.arange(7))])
    in_month = _line(np.concatenate([np.arange(length) for length in _MONTHS]))
    if span > 366:
        months, from_january = np.eye(12).repeat(_MONTHS, axis=0), (np.arange(366) + 60) % 366
        tables["day"] = np.column_stack([months, in_month, *_cycle(from_january, 366)])
    elif span > 62:
        tables["day"] = in_month[:, None]
    return {part: table.astype(np.float32) for part, table in tables.items()}


def _line(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _cycle(values: np.ndarray, period: int) -> list[np.ndarray]:
    """Return a line for trees to cut, and two waves for smooth learners."""
    angles = 2 * np.pi * values / period
    return [_line(values), np.sin(angles), np.cos(angles)]
