"""CSV files that a spreadsheet can open without running anything."""

import re
from typing import Any

import pandas as pd

# A leading apostrophe keeps a cell as text. Signed numbers and a lone + or - need none.
_FORMULA = r"'*([=@\t\r]|[+-](?!\d*\.?\d*([eE][+-]?\d+)?\Z))"


def to_csv(frame: pd.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that could be taken for a formula."""
    guarded = _map_text(frame, lambda text: "'" + text if re.match(_FORMULA, text) else text)
    return guarded.to_csv(index=False, lineterminator="\n")


def restore(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that was read back from ``to_csv``, without those apostrophes."""
    return _map_text(frame, lambda text: text[1:] if re.match("'" + _FORMULA, text) else text)


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    frame = frame.copy()
    for name, column in frame.items():
        if column.dtype.kind not in "iufb":
            changed = {v: change(v) for v in column.unique() if isinstance(v, str)}
            if changed := {old: new for old, new in changed.items() if old != new}:
                frame[name] = column.map(lambda value, known=changed: known.get(value, value))
    return frame.rename(columns=lambda name: change(str(name)))
