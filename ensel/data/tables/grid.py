"""Make a ``Table`` from a grid of cells under a header, as text files and workbooks hold them."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensel.data.tables.dialect import find_header, is_data
from ensel.data.tables.table import Cells, Table, check_names, has_content

HEAD = 60  # Rows in which the header is looked for.


def locate_body(
    path: Path, head: Sequence[Sequence[str]], expected: Collection[str]
) -> tuple[list[str] | None, int]:
    """Return the header, or None if there is none, and the position of the first data row."""
    if not any(cell.strip() for row in head for cell in row):
        raise ValueError(f"{path} has no header in its first {HEAD} rows")
    position = find_header(head, expected)
    try:
        if is_data(head[position], head[position + 1 :], expected):
            return None, position
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return [name.strip() for name in head[position]], position + 1


def from_grid(
    path: Path,
    header: list[str] | None,
    columns: Sequence[tuple[Cells, np.ndarray | None]],
    rows: np.ndarray,
) -> Table:
    """Build a table, without the columns that are both unnamed and empty.

    ``columns`` holds each one's cells and stored numbers.
    """
    names = header or [str(position) for position in range(len(columns))]
    table = Table(path, {}, rows, has_header=header is not None)
    kept = []
    repeats_header = np.full(len(rows), not all(name.isdigit() for name in names))
    for position, (name, (cells, stored)) in enumerate(zip(names, columns, strict=True)):
        if not (name and header) and not has_content(cells).any():
            continue
        if repeats_header.any():
            is_text = pa.types.is_string(cells.type)
            repeats_header &= np.asarray(pc.equal(cells, name), dtype=bool) if is_text else False
        kept.append(name or f"Unnamed: {position}")
        table.columns[kept[-1]] = cells
        if stored is not None:
            table.stored[kept[-1]] = stored
    if repeats_header.any():
        raise ValueError(
            f"{path}: row {rows[repeats_header.argmax()]} repeats the header. Remove it, or add a "
            "header row if the file has none"
        )
    check_names(path, kept)
    return table
