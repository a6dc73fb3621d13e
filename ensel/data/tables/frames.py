"""Make a ``Table`` of cells that have types: from a data frame, a workbook, Parquet or ARFF."""

from numbers import Number
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.data.dataset import as_text
from ensel.data.tables.table import Cells, Table, check_names

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def from_frame(path: Path | str, frame: pd.DataFrame) -> Table:
    """Turn a data frame into a table.

    Digits that are kept as text, such as postcodes, count as categories.
    """
    names = [str(name).strip() for name in frame.columns]
    check_names(path, names)
    table = Table(path, {}, np.arange(1, len(frame) + 1), has_types=True)
    for name, (_, column) in zip(names, frame.items(), strict=True):
        cells, stored = typed_cells(column)
        table.columns[name] = cells
        if stored is not None:
            table.stored[name] = stored
        elif isinstance(column.dtype, pd.CategoricalDtype) or _are_digits(cells):
            table.nominal.add(name)
        if getattr(column.dtype, "ordered", False):
            table.levels[name] = as_text(column.cat.categories).tolist()
    return table


def typed_cells(column: pd.Series) -> tuple[Cells, np.ndarray | None]:
    """Convert a column to Arrow's type for it.

    One that mixes text and numbers becomes text, and its numbers are returned beside it.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else column.dtype.kind
    if kind in _NUMBERS:
        is_whole = kind == "integer" and column.dropna().abs().max() < 2**63
        column = column.astype("Int64" if is_whole else "Float64")
    elif kind in ("date", "datetime"):
        column = pd.to_datetime(column, utc=column.dropna().map(_has_zone).any())
    if column.dtype.kind in "iufmM" or kind in ("time", "timedelta"):
        return pa.array(column, from_pandas=True), None
    if kind == "mixed" and column.map(pd.api.types.is_list_like).any():
        return pa.nulls(len(column), pa.list_(pa.null())), None
    text = pa.array(as_text(column).fillna(""), pa.string())
    if kind not in ("mixed", "mixed-integer"):
        return text, None
    is_number = column.map(lambda cell: isinstance(cell, Number) and not isinstance(cell, bool))
    return text, column.where(is_number, np.nan).to_numpy(float)


def _has_zone(moment: object) -> bool:
    return getattr(moment, "tzinfo", None) is not None


def _are_digits(cells: Cells) -> bool:
    is_text = pa.types.is_string(cells.type)
    return is_text and pc.all(pc.match_substring_regex(cells, r"^\d*$")).as_py()
