"""Read a table in the format that its file's name says."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pyarrow as pa

from ensel.core import limits
from ensel.core.messages import listing
from ensel.data.names import UNNAMED_INDEX
from ensel.data.tables.delimited import read_delimited
from ensel.data.tables.frames import from_frame
from ensel.data.tables.table import Table

_PACKERS: dict[str, ModuleType] = {".gz": gzip, ".gzip": gzip, ".bz2": bz2, ".xz": lzma}
PARQUET = (".parquet", ".pq")
_UNREAD = (".xls", ".ods", ".json", ".jsonl", ".pkl", ".pickle", ".feather", ".npz", ".zst", ".tar")
_DAMAGE = (pa.ArrowException, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, csv.Error)
_FORMATS = "Save the table as 'CSV UTF-8', xlsx or Parquet"


def read_table(
    path: str | Path,
    expected: Collection[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    with_index: bool = False,
) -> Table:
    """Read a table, with its empty rows. ``expected`` names columns that help find its header.

    With ``with_index``, a Parquet file's unnamed index becomes a column, unless it counts the rows.
    """
    path = Path(path)
    if not path.exists():
        raise ValueError(f"{path}: no such file")
    try:
        table = _read(path, expected, with_index)
    except UnicodeDecodeError as error:
        row = error.object[: error.start].count(b"\n") + 1
        raise ValueError(f"{path}: row {row} is not UTF-8 text. {_FORMATS}") from error
    except PermissionError:
        raise
    except (*_DAMAGE, OSError) as error:
        raise ValueError(f"{path} is damaged, or is not what its name says: {error}") from error
    if not len(table.rows):
        raise ValueError(f"{path} has no rows below its header")
    limits.check("rows", len(table.rows))
    table.decimal, table.day_first = decimal, day_first
    return table


def plain_name(path: str | Path) -> Path:
    """Return a file's path, less any suffix of compression."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in (*_PACKERS, ".zip") else path


def _read(path: Path, expected: Collection[str], with_index: bool) -> Table:
    """Read a file with the reader for its format."""
    if path.is_dir():
        return _parquet_folder(path, with_index)
    kind, content = _unpacked(path)
    if kind in PARQUET:
        return _parquet(path, io.BytesIO(content), with_index)
    if kind == ".npy":
        return _array(path, content)
    if kind in (".xlsx", ".xlsm"):
        from ensel.data.tables.workbook import read_workbook

        return read_workbook(path, content, expected)
    if kind in _UNREAD:
        raise ValueError(f"{path}: a {kind} file is not read as a table. {_FORMATS}")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    del content
    if "\0" in text[:1000]:
        raise ValueError(f"{path} is not UTF-8 text. {_FORMATS}")
    if kind == ".arff":
        from ensel.data.tables.arff import read_arff

        return read_arff(path, text)
    return read_delimited(path, text, expected)


def _parquet(path: Path, source: Path | io.BytesIO, with_index: bool, **options: object) -> Table:
    frame = pd.read_parquet(source, dtype_backend="numpy_nullable", **options)
    if with_index and frame.index.names == [None]:
        counts_rows = frame.index.tolist() == list(range(len(frame)))
        frame.index.name = None if counts_rows else UNNAMED_INDEX
    levels = [name for name in frame.index.names if name and name not in frame]
    return from_frame(path, frame.reset_index(levels) if levels else frame)


def _parquet_folder(path: Path, with_index: bool) -> Table:
    """Read the parts that Spark, Dask or pandas wrote. A folder such as year=2024 is a column."""
    from pyarrow.dataset import partitioning

    if not any(part.suffix.lower() in PARQUET for part in path.rglob("*")):
        raise ValueError(f"{path} is a folder, and holds no Parquet file. Name a table")
    return _parquet(path, path, with_index, partitioning=partitioning(flavor="hive"))


def _unpacked(path: Path) -> tuple[str, bytes]:
    """Decompress a file, and return the suffix that tells its format, and its content."""
    suffix, content = path.suffix.lower(), path.read_bytes()
    if suffix == ".zip":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) != 1:
                raise ValueError(f"{path} holds {listing(names) or 'nothing'}. Unpack the table")
            return Path(names[0]).suffix.lower(), archive.read(names[0])
    # In data.parquet.gzip, it is usually the columns that are compressed.
    if suffix in _PACKERS and not content.startswith(b"PAR1"):
        content = _PACKERS[suffix].decompress(content)
    return plain_name(path).suffix.lower(), content


def _array(path: Path, content: bytes) -> Table:
    """Read a .npy file as a table."""
    try:
        frame = pd.DataFrame(np.load(io.BytesIO(content)))
    except ValueError as error:
        cure = "Save one or two axes with numpy.save, and text as a str array"
        raise ValueError(f"{path} cannot be read as a table ({error}). {cure}") from error
    table = from_frame(path, frame)
    table.has_header = not isinstance(frame.columns, pd.RangeIndex)
    return table
