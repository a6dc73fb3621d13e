"""Writing tables that a spreadsheet can open without running anything."""

import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ensel.core.files import atomic

# A formula, or a sign before a call, or before a link to a program or a sheet.
_RUNS = re.compile(r"\s*(=|[+\-@].*([^\W\d][\w.]*\s*\(|\||!\S|\[))", re.S)
# What ``restore`` takes an apostrophe from. Format 1 began with one before every sign.
_ESCAPED = re.compile(r"'+(\s*[=@]|[\t\r]|\s*[+-](?!\d*\.?\d*([eE][+-]?\d+)?\Z))")
_COMPRESSION = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
_UNWRITTEN = {".xls", ".xlsm", ".ods", ".arff", ".json", ".jsonl"}
_UNWRITTEN |= {".npy", ".npz", ".pkl", ".feather", ".zst", ".tar"}


def to_csv(frame: pd.DataFrame) -> str:
    """A table of results, with an apostrophe before text that could run. ``restore`` undoes it."""
    safe = _map_text(frame, lambda t: "'" + t if _RUNS.match(t) or _ESCAPED.match(t) else t)
    return safe.to_csv(index=False, lineterminator="\n")


def restore(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that was read back from ``to_csv``, without those apostrophes."""
    return _map_text(frame, lambda text: text[1:] if _ESCAPED.match(text) else text)


def guarded(frame: pd.DataFrame) -> pd.DataFrame:
    """A user's table for a text file: exact but for text that could run, which is reported."""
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
    """The suffix that tells an output's format, and its compression. Any other name means CSV."""
    name = Path(path.lower())
    compression = _COMPRESSION.get(name.suffix)
    kind = Path(name.stem).suffix if compression else name.suffix
    if kind == ".pq":
        kind = ".parquet"
    compressions: dict[str, list[Any]] = {
        ".xlsx": [None],
        ".parquet": [None, "gzip"],
    }  # Text takes any.
    if kind in _UNWRITTEN or compression not in compressions.get(kind, [compression]):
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
                packing["archive_name"] = Path(path).stem + ("" if kind else ".csv")
            separator = "\t" if kind in (".tsv", ".tab") else ","
            guarded(frame).to_csv(
                scratch, sep=separator, index=False, lineterminator="\n", compression=packing
            )


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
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
                if cell.data_type in ("f", "e"):
                    cell.data_type = "s"


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    frame = frame.copy()
    for name, column in frame.items():
        if column.dtype.kind in "iufb":
            continue
        texts = dict.fromkeys(filter(_is_text, column))
        changed = {text: change(text) for text in texts}
        if any(old != new for old, new in changed.items()):
            frame[name] = column.map(
                lambda cell, new=changed: new[cell] if _is_text(cell) else cell
            )
    return frame.rename(columns=lambda name: change(str(name)))


def _is_text(value: Any) -> bool:
    return isinstance(value, str)
