"""Write tables that a spreadsheet can open without running anything."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from ensel.core.files import atomic

# A formula, or a sign before a call, or before a link to a program or a sheet.
_RUNS = re.compile(r"\s*(=|[+\-@].*([^\W\d][\w.]*\s*\(|\||!\S|\[))", re.S)
# What ``restore`` takes an apostrophe from. Format 1 began with one before every sign.
_ESCAPED = re.compile(r"'+(\s*[=@]|[\t\r]|\s*[+-](?!\d*\.?\d*([eE][+-]?\d+)?\Z))")
_COMPRESSION = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
# The compressions that each binary format takes. Text takes any.
_ALLOWED: dict[str, list[str | None]] = {".xlsx": [None], ".parquet": [None, "gzip"]}
_UNWRITTEN = {".xls", ".xlsm", ".ods", ".arff", ".json", ".jsonl"}
_UNWRITTEN |= {".npy", ".npz", ".pkl", ".feather", ".zst", ".tar"}


def to_csv(frame: pd.DataFrame) -> str:
    """Return results as CSV, with an apostrophe before text that could run.

    ``restore`` undoes it.
    """

    def escape(text: str) -> str:
        return "'" + text if _RUNS.match(text) or _ESCAPED.match(text) else text

    return _map_text(frame, escape).to_csv(index=False, lineterminator="\n")


def restore(frame: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophes of ``to_csv`` from a table that was read back."""

    def unescape(text: str) -> str:
        return text[1:] if _ESCAPED.match(text) else text

    return _map_text(frame, unescape)


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Escape the text in a user's table that could run, with a warning. The rest stays exact."""
    escaped = []

    def escape(text: str) -> str:
        if _RUNS.match(text):
            escaped.append(text)
            return "'" + text
        return text

    frame = _map_text(frame, escape)
    if escaped:
        warnings.warn(
            f"{len(escaped)} value(s) that a spreadsheet could run, such as {escaped[0]!r}, were "
            "escaped with an apostrophe. An .xlsx or .parquet output holds exact text",
            stacklevel=2,
        )
    return frame


def format_of(path: str) -> tuple[str, str | None]:
    """Return the suffix that tells an output's format, and its compression.

    A name with no known suffix means CSV.
    """
    name = Path(path.lower())
    compression = _COMPRESSION.get(name.suffix)
    kind = Path(name.stem).suffix if compression else name.suffix
    if kind == ".pq":
        kind = ".parquet"
    if kind in _UNWRITTEN or compression not in _ALLOWED.get(kind, [compression]):
        raise ValueError(f"cannot write {path}: name a .csv, .tsv, .csv.gz, .xlsx or .parquet file")
    return kind, compression


def write_table(frame: pd.DataFrame, path: str) -> None:
    """Write a user's table in the format that the file's name says."""
    kind, method = format_of(path)
    with atomic(path) as scratch:
        if kind == ".parquet":
            frame.to_parquet(scratch, index=False, compression=method or "snappy")
        elif kind == ".xlsx":
            _write_workbook(frame, scratch)
        else:
            packing = {"method": method}
            if method == "zip":
                stem = Path(path).stem
                packing["archive_name"] = stem if kind else f"{stem}.csv"
            separator = "\t" if kind in (".tsv", ".tab") else ","
            escape_formulas(frame).to_csv(
                scratch, sep=separator, index=False, lineterminator="\n", compression=packing
            )


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Write an .xlsx file in which no text is a formula."""
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) >= 2**20:
        raise ValueError(f"a workbook cannot hold {len(frame):,} rows: write .csv or .parquet")
    # A spreadsheet keeps 15 digits, so longer whole numbers go in as text.
    long = [n for n, c in frame.items() if c.dtype.kind in "iu" and c.abs().max() >= 10**15]
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        try:
            frame.astype(dict.fromkeys(long, "string")).to_excel(writer, index=False)
        except IllegalCharacterError:
            raise ValueError("a workbook cannot hold control characters: write .parquet") from None
        for row in writer.book.active.iter_rows():
            for cell in row:
                # openpyxl took this text for a formula or an error code.
                if cell.data_type in ("f", "e"):
                    cell.data_type = "s"


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Return a copy with ``change`` applied to the column names and to each distinct text."""
    frame = frame.copy()
    for name, column in frame.items():
        if column.dtype.kind in "iufb":
            continue
        texts = dict.fromkeys(cell for cell in column if isinstance(cell, str))
        changed = {text: change(text) for text in texts}
        if any(old != new for old, new in changed.items()):
            frame[name] = column.map(partial(_replace_text, changed))
    return frame.rename(columns=lambda name: change(str(name)))


def _replace_text(changed: dict[str, str], cell: object) -> object:
    return changed[cell] if isinstance(cell, str) else cell
