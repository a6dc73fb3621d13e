"""Reading CSV, TSV, xlsx, Parquet and ARFF files into a ``Table``."""

import csv
import gzip
import itertools
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ensel.core import limits
from ensel.data.dataset import as_text
from ensel.data.tables.dialect import find_header, find_separator, key
from ensel.data.tables.table import Table

_HEAD = 60  # Lines in which the header is looked for.


def read_table(
    path: str | Path, expected: Collection[str] = (), decimal: str | None = None
) -> Table:
    """Read a table. ``expected`` names columns that help to recognize its header."""
    path = Path(path)
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    readers = {
        ".xlsx": _excel,
        ".xlsm": _excel,
        ".parquet": _parquet,
        ".pq": _parquet,
        ".arff": _arff,
    }
    try:
        table = readers.get(kind, _delimited)(path, expected)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path}: row {_first_undecodable_line(path)} is not UTF-8 text. Save the file as "
            "'CSV UTF-8', xlsx or Parquet"
        ) from error
    except (
        pa.ArrowException,
        BadZipFile,
        gzip.BadGzipFile,
        EOFError,
        zlib.error,
        csv.Error,
    ) as error:
        raise ValueError(f"{path} is damaged, or is not what its name says: {error}") from error
    if not len(table.rows):
        raise ValueError(f"{path} has no rows below its header")
    limits.check("rows", len(table.rows))
    table.stated_decimal = decimal
    return table


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _first_undecodable_line(path: Path) -> int:
    with _open(path, "rt", encoding="utf-8", errors="replace") as file:
        return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)


def _delimited(path: Path, expected: Collection[str]) -> Table:
    with _open(path, "rt", encoding="utf-8-sig") as file:
        text = file.read()
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if "\0" in text[:1000]:
        raise ValueError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', xlsx or Parquet")
    lines = [line + "\n" for line in text.split("\n", _HEAD)[:_HEAD]]
    separator = find_separator(lines, expected)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head = [(row, reader.line_num) for row in reader]
    if not any(cell.strip() for row, _ in head for cell in row):
        raise ValueError(f"{path} has no header in its first {_HEAD} rows")
    header, above = head[find_header([row for row, _ in head], expected)]
    body = text[sum(map(len, lines[:above])) :].encode()
    del text
    if not body.strip():
        raise ValueError(f"{path} has no rows below its header")

    columns = _split_cells(body, separator, len(header))
    if columns is None:
        columns = _split_cells_slowly(body, separator, len(header), path, above)
    return _from_cells(path, header, columns, above + 1, separator)


def _split_cells(body: bytes, separator: str, width: int) -> Any:
    """The columns of a regular table, or None if a row needs a closer look."""
    if f'{separator} "'.encode() in body or body.count(b'"') % 2:
        return None
    names = [str(position) for position in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        return None


def _split_cells_slowly(body: bytes, separator: str, width: int, path: Path, above: int) -> Any:
    lines = [line + "\n" for line in body.decode().split("\n")]
    rows: list[list[str]] = []
    for row in csv.reader([*lines, "\0"], delimiter=separator, skipinitialspace=True):
        where = f"{path}: row {above + len(rows) + 1}"
        if row and row[-1].endswith("\0") and row != ["\0"]:
            raise ValueError(f"{where} opens a quote that is never closed. Close or remove it")
        if row == ["\0"] or not "".join(row).strip():
            row = [""] * width
        if len(row) < width or "".join(row[width:]).strip():
            raise ValueError(
                f"{where} has {len(row)} cells, but the header has {width}. Complete or remove "
                f"the row, and put quotes around any value that holds {separator!r}"
            )
        rows.append(row[:width])
    return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]


def _excel(path: Path, expected: Collection[str]) -> Table:
    options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
    try:
        sheets = pd.read_excel(path, sheet_name=None, engine="openpyxl", **options).values()
    except (KeyError, OSError) as error:
        raise ValueError(f"{path} is not an Excel workbook: {error}") from error
    tables = []
    for sheet in (sheet for sheet in sheets if sheet.size):
        cells = [as_text(column).fillna("").tolist() for _, column in sheet.items()]
        head = list(itertools.islice(zip(*cells, strict=True), _HEAD))
        position = find_header(head, expected) if any(map(any, head)) else 0
        columns = [pa.array(column[position + 1 :], pa.string()) for column in cells]
        tables.append((head[position], columns, position + 2))
        if any(key(name) in map(key, head[position]) for name in expected):
            return _from_cells(path, *tables[-1])
    if not tables:
        raise ValueError(f"{path} is empty")
    return _from_cells(path, *tables[0])


def _from_cells(
    path: Path, header: Sequence[str], columns: Sequence[Any], first_row: int, separator: str = ""
) -> Table:
    """Trim the cells, and pass over rows and unnamed columns that hold nothing."""
    names = [name.strip() for name in header]
    columns = [pc.utf8_trim_whitespace(column) for column in columns]
    filled, is_header = np.zeros(len(columns[0]), bool), np.ones(len(columns[0]), bool)
    kept = []
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        if not (name and filled.all()):
            has_text = np.asarray(pc.not_equal(column, ""), dtype=bool)
            filled |= has_text
        if is_header.any():
            is_header &= np.asarray(pc.equal(column, name), dtype=bool)
        if name or has_text.any():
            kept.append((name or f"Unnamed: {position}", column))
    if (is_header & filled).any() and not all(name.isdigit() for name in names):
        raise ValueError(
            f"{path}: row {first_row + is_header.argmax()} repeats the header. Remove it"
        )
    if not filled.all():
        kept = [(name, column.filter(pa.array(filled))) for name, column in kept]
    _check_names(path, [name for name, _ in kept])
    return Table(
        path, dict(kept), first_row + np.flatnonzero(filled), expect_comma=separator == ";"
    )


def _parquet(path: Path, expected: Collection[str]) -> Table:
    frame = pd.read_parquet(path)
    return _from_frame(path, frame.reset_index() if any(frame.index.names) else frame)


def _arff(path: Path, expected: Collection[str]) -> Table:
    import arff

    with _open(path, "rt", encoding="utf-8-sig") as file:
        try:
            content = arff.loads("\n".join(line.strip() for line in file.read().split("\n")))
        except arff.ArffException as error:
            raise ValueError(
                f"{path}: {error} Correct that line, or save the data as CSV"
            ) from None
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    numeric = {n for n, kind in content["attributes"] if kind in ("NUMERIC", "REAL", "INTEGER")}
    return _from_frame(path, frame.astype(dict.fromkeys(numeric, float)))


def _from_frame(path: Path, frame: pd.DataFrame) -> Table:
    """A table whose file declares which columns are numbers."""
    names = [str(name).strip() for name in frame.columns]
    _check_names(path, names)
    columns, declared_text = {}, set()
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if column.dtype.kind in "iuf":
            columns[name] = pa.array(column, from_pandas=True)
        else:
            columns[name] = pa.array(as_text(column).fillna(""), pa.string())
            if pd.api.types.infer_dtype(column) != "decimal":
                declared_text.add(name)
    return Table(path, columns, np.arange(1, len(frame) + 1), declared_text)


def _check_names(path: Path, names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{path}: two columns are named {twice[0]!r}. Rename one, or add a header row if the "
            "file has none"
        )
