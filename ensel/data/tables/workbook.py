"""Read Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd

from ensel.data.dataset import as_text
from ensel.data.names import name_key
from ensel.data.tables.frames import typed_cells
from ensel.data.tables.grid import HEAD, from_grid, locate_body
from ensel.data.tables.table import UNCALCULATED, Table


def read_workbook(path: Path, content: bytes, expected: Collection[str]) -> Table:
    """Read a table from the sheet that holds it."""
    with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which are not read.
        try:
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        except (KeyError, OSError) as error:
            raise ValueError(f"{path} is not an Excel workbook: {error}") from error
        sheet, head = _chosen_sheet(path, book, expected)
        header, first = locate_body(path, head, expected)
        grid = pd.DataFrame(_cells(content, sheet), dtype=object)
        for merged in _merged_ranges(content, sheet.title):
            top, left = merged.min_row - 1, merged.min_col - 1
            if first <= top < len(grid) and left < grid.shape[1]:  # Only that cell has the value.
                grid.iloc[top : merged.max_row, left : merged.max_col] = grid.iat[top, left]
        grid = grid[first:].reset_index(drop=True)
    if not len(grid):
        raise ValueError(f"{path} has no rows below its header")
    width = max(grid.shape[1], len(header or ()))
    if header:
        header += [""] * (width - len(header))
    grid = grid.reindex(columns=range(width)).astype(object)
    columns = [typed_cells(column) for _, column in grid.items()]
    return from_grid(path, header, columns, first + 1 + np.arange(len(grid)))


def _chosen_sheet(
    path: Path, book: openpyxl.Workbook, expected: Collection[str]
) -> tuple[Any, list[list[str]]]:
    """Pick the first visible sheet with an expected column, or else the first with any cells."""
    heads = [(sheet, _head(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    filled = [(sheet, head) for sheet, head in heads if any(map(any, head))]
    if not filled:
        raise ValueError(f"{path} has no visible sheet with a header in its first {HEAD} rows")
    wanted = set(map(name_key, expected))
    for sheet, head in filled:
        if any(name_key(cell) in wanted for row in head for cell in row):
            return sheet, head
    return filled[0]


def _head(sheet: Any) -> list[list[str]]:
    """Return a sheet's first rows as text."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    rows = pd.DataFrame(list(sheet.iter_rows(max_row=HEAD, values_only=True)), dtype=object)
    return [as_text(row).fillna("").tolist() for _, row in rows.iterrows()]


def _cells(content: bytes, sheet: Any) -> list[list[object]]:
    """Return the values, down to the last row that has more than formatting."""
    formulas = _formulas(content, sheet.title)
    rows = []
    used = 0
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        rows.append([cell.value for cell in cells])
        for index, cell in enumerate(cells):
            if cell.value is not None or cell.data_type != "n":
                used = number
            elif (number, index + 1) in formulas:
                rows[-1][index] = UNCALCULATED
                used = number
    return rows[:used]


def _mentions(content: bytes, markup: bytes) -> bool:
    """Tell whether any sheet's XML holds that markup."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(markup in archive.read(n) for n in archive.namelist() if "worksheets/" in n)


def _merged_ranges(content: bytes, title: str) -> list[Any]:
    """Find the ranges of merged cells, which openpyxl gives only in its slower mode."""
    if not _mentions(content, b"mergeCell "):
        return []
    return list(openpyxl.load_workbook(io.BytesIO(content))[title].merged_cells.ranges)


def _formulas(content: bytes, title: str) -> set[tuple[int, int]]:
    """Find the row and column of each formula. That takes a second pass, which few files need."""
    if not _mentions(content, b"f>"):
        return set()
    sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[title]
    sheet.reset_dimensions()
    return {(c.row, c.column) for row in sheet.iter_rows() for c in row if c.data_type == "f"}
