"""Read CSV, TSV and the like."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensel.data.tables.dialect import find_separator
from ensel.data.tables.grid import HEAD, from_grid, locate_body
from ensel.data.tables.table import Cells, Table


def read_delimited(path: Path, text: str, expected: Collection[str]) -> Table:
    """Read a table from text, finding its separator and its header.

    A line of separators alone is a row. A blank line is one only in a table of one column.
    """
    if not text.strip():
        raise ValueError(f"{path} is empty")
    lines = [line + "\n" for line in text.split("\n", HEAD)[:HEAD]]
    separator = find_separator(lines, expected)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head = []
    lines_above = [0]  # Of each row. A quoted cell may span several.
    for row in reader:
        head.append(row)
        lines_above.append(reader.line_num)
    header, first = locate_body(path, head, expected)
    above = lines_above[first]
    if header and separator == " " and header[0] == "#":  # As numpy.savetxt writes it.
        header = header[1:]
    width = len(head[first] if header is None else header)
    body = text[sum(map(len, lines[:above])) :].rstrip("\n") + "\n"
    del text
    if not body.strip():
        raise ValueError(f"{path} has no rows below its header")

    quoted = not _has_bare_quotes(body, separator, width)
    if columns := _split(body, separator, width, quoted):
        rows = above + 1 + np.arange(len(columns[0]))
    else:
        columns, rows = _split_slowly(path, body, separator, width, quoted, above)
    if '"' in body:
        _check_no_rows_swallowed(path, body, columns, rows, separator)
    cells = [(pc.utf8_trim_whitespace(column), None) for column in columns]
    table = from_grid(path, header, cells, rows)
    table.separator = separator if width > 1 else None
    return table


def _has_bare_quotes(body: str, separator: str, width: int) -> bool:
    """Tell whether each line is a whole row of tabs, so that a lone quote is only text."""
    if separator != "\t" or '"' not in body or width == 1:
        return False
    lines = [line for line in body.split("\n") if line]
    are_rows = all(line.count("\t") == width - 1 for line in lines)
    return are_rows and any(line.count('"') % 2 for line in lines)


def _split(body: str, separator: str, width: int, quoted: bool) -> list[Cells] | None:
    """Split a regular table into columns, or return None if a row needs a closer look."""
    has_blank_line = width > 1 and (body.startswith("\n") or "\n\n" in body)
    if has_blank_line or (quoted and (f'{separator} "' in body or body.count('"') % 2)):
        return None
    names = [str(position) for position in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        return None


def _split_slowly(
    path: Path, body: str, separator: str, width: int, quoted: bool, above: int
) -> tuple[list[Cells], np.ndarray]:
    """Split row by row, and return the columns and the rows' numbers, or name the bad row."""
    csv.field_size_limit(max(csv.field_size_limit(), len(body) + 1))
    lines = [line + "\n" for line in body.split("\n")[:-1]]
    lines.append("\0")  # A quote that is never closed takes this mark into its cell.
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    rows = {}
    for number, row in enumerate(reader, start=above + 1):
        where = f"{path}: row {number}"
        is_empty = not "".join(row).strip()
        is_blank_line = is_empty and len(row) <= 1
        if row == ["\0"] or (is_blank_line and width > 1):
            continue
        if row and row[-1].endswith("\0"):
            raise ValueError(f"{where} opens a quote that is never closed. Close or remove it")
        if not is_empty and (len(row) < width or "".join(row[width:]).strip()):
            raise ValueError(
                f"{where} has {len(row)} cells, but the header has {width}. Complete or remove "
                f"the row, and put quotes around any value that holds {separator!r}"
            )
        rows[number] = [""] * width if is_empty else row[:width]
    columns = [pa.array(cells, pa.string()) for cells in zip(*rows.values(), strict=True)]
    return columns, np.array(list(rows))


def _check_no_rows_swallowed(
    path: Path, body: str, columns: list[Cells], rows: np.ndarray, separator: str
) -> None:
    """Refuse a cell that holds whole rows, as happens between two stray quotes."""
    for column in columns:
        breaks = np.asarray(pc.count_substring(column, "\n"))
        if not breaks.any():
            continue
        separators = np.asarray(pc.count_substring(column, separator))
        like_rows = (breaks > 0) & (separators == breaks * (len(columns) - 1))
        longest_first = np.flatnonzero(like_rows)[np.argsort(-breaks[like_rows])]
        for position in longest_first[:20]:  # Each takes a search of the whole text.
            well_quoted = '"' + column[position].as_py().replace('"', '""') + '"' in body
            if not well_quoted or (breaks[position] > 3 and len(columns) > 1):
                raise ValueError(
                    f"{path}: row {rows[position]} opens a quote that takes in the next "
                    f"{breaks[position]} row(s). Close or remove it"
                )
