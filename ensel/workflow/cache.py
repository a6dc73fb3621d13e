"""Write and read cache files: each is an .npz of arrays and JSON, with a checksum on each entry.

NumPy is imported only for arrays, since a run with nothing to do reads only records.
"""

import hashlib
import json
import os
import pickle
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict
from zipfile import BadZipFile, ZipFile

from ensel.core.files import atomic

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

_PROVENANCE = ("record.npy", "recipe.npy")


class Record(TypedDict):
    """Describes what a cache file was made from."""

    job: str
    rule: str
    wildcards: dict[str, str]
    names: dict[str, Any]  # The user's name behind each wildcard. The repeat is an int.
    fingerprint: str  # Of the job's recipe.
    inputs: dict[str, list[str | None]]  # The ids of the files behind each named input.
    redirected: dict[str, list[str]]  # The paths of the inputs that are not ensel's usual files.
    files: dict[str, str]  # The hash of each user's file that it or an earlier job read.
    seeds: dict[str, int]  # Its seed, and those of the earlier jobs.
    touched: list[str]  # The jobs, up to this one, that `--touch` has declared to be current.


class Recipe(TypedDict):
    """Holds what a record's fingerprint stands for, so that a change can be named."""

    settings: dict[str, str]  # Each value as text, by its dotted path.
    code: dict[str, str]  # Each module's hash, and each library's version.


def write(
    path: str | Path,
    arrays: "Mapping[str, ArrayLike | None]",
    content: object = None,
    **plain_data: object,
) -> None:
    """Save some arrays, ``content`` as a pickle, and each of ``plain_data`` as JSON."""
    with atomic(path) as scratch:
        dump(scratch, arrays, content, **plain_data)


def dump(
    file: Path | BinaryIO,
    arrays: "Mapping[str, ArrayLike | None]",
    content: object,
    **plain_data: object,
) -> None:
    with ZipFile(file, "w") as archive:
        _add(archive, arrays, plain_data)
        if content is not None:  # As a stream, since a pool may fill much of the memory.
            with archive.open("content", "w", force_zip64=True) as entry:
                pickle.dump(content, entry, protocol=5)


def replace_record(path: str | Path, record: Record, recipe: Recipe) -> None:
    """Give a file another record, and keep its data and its modification time."""
    status = Path(path).stat()
    with atomic(path) as scratch, ZipFile(path) as old, ZipFile(scratch, "w") as new:
        _add(new, {}, {"record": record, "recipe": recipe})
        for name in old.namelist():
            if name not in _PROVENANCE:
                with old.open(name) as source, new.open(name, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(source, copy)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _add(
    archive: ZipFile, arrays: "Mapping[str, ArrayLike | None]", plain_data: Mapping[str, object]
) -> None:
    import numpy as np

    texts = {name: json.dumps(value, default=_plain).encode() for name, value in plain_data.items()}
    as_bytes = {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
    for name, array in {**arrays, **as_bytes}.items():
        if array is not None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)


class Cached:
    """Reads a cache file, one entry at a time. A file from a user's rule has no record."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def get(self, name: str) -> Any:
        """Return an array, or None if the file has no such array."""
        return self.arrays(name).get(name)

    def __getitem__(self, name: str) -> "np.ndarray":
        """Return an array that the file must have."""
        if (array := self.get(name)) is None:
            raise self._lacks(name)
        return array

    def arrays(self, *names: str) -> "dict[str, np.ndarray]":
        """Return those of the named arrays that the file has."""
        from numpy.lib.format import read_array

        with self._opened() as archive:
            present = set(archive.namelist())
            found = [name for name in names if f"{name}.npy" in present]
            return {name: read_array(archive.open(f"{name}.npy")) for name in found}

    @property
    def record(self) -> Record | None:
        """What the file was made from."""
        return self._index[1]

    @cached_property
    def id(self) -> str:
        """A hash that changes with any of the file's entries."""
        return _hash(self._index[0])

    @property
    def data_id(self) -> str:
        """A hash of the file's entries, less those that say what it was made from."""
        return _hash({name: crc for name, crc in self._index[0].items() if name not in _PROVENANCE})

    @cached_property
    def recipe(self) -> Recipe | None:
        with self._opened() as archive:
            return _json(archive, "recipe")

    @cached_property
    def info(self) -> Any:
        """The plain data that the job saved as JSON."""
        with self._opened() as archive:
            info = _json(archive, "info")
        if info is None:
            raise self._lacks("info")
        return info

    @property
    def content(self) -> Any:
        """The object that the job pickled. Its checksum is tested first."""
        if "content" not in self._index[0]:
            raise self._lacks("content")
        with self._opened() as archive, archive.open("content") as entry:
            while entry.read(2**22):  # Its checksum is tested at its end.
                pass
            entry.seek(0)
            return pickle.load(entry)

    def everything(self) -> dict[str, object]:
        """Return the file's arrays, and any record, info and content, by name."""
        names = [name.removesuffix(".npy") for name in self._index[0] if name != "recipe.npy"]
        with self._opened() as archive:
            found = {name: _json(archive, name) for name in names if name in ("record", "info")}
        if "content" in names:
            found["content"] = self.content
        return self.arrays(*(name for name in names if name not in found)) | found

    @cached_property
    def _index(self) -> tuple[dict[str, int], Record | None]:
        """The checksum of each entry, and the record."""
        with self._opened() as archive:
            checksums = {entry.filename: entry.CRC for entry in archive.infolist()}
            return checksums, _json(archive, "record")

    def _lacks(self, name: str) -> ValueError:
        return ValueError(f"{self.path} lacks {name!r}. Pass that to ensel.save_cached")

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        """Open the archive, and turn any error in reading it into advice for the user."""
        with self.path.open("rb") as file:
            try:
                yield ZipFile(file)
            except (BadZipFile, ValueError, KeyError, EOFError, OSError) as error:
                raise ValueError(
                    f"the cache file {self.path} is unusable ({error}). Delete it and run again"
                ) from error


def _plain(value: Any) -> object:
    """Turn an array or a NumPy scalar into plain data."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not plain data, so it cannot be in `info`")
    return value.tolist()


def _json(archive: ZipFile, name: str) -> Any:
    """Read an entry of JSON, or return None if there is none."""
    try:
        entry = archive.read(f"{name}.npy")
    except KeyError:
        return None
    return json.loads(entry.partition(b"\n")[2])  # It is an array of bytes, after a line of header.


def _hash(checksums: Mapping[str, int]) -> str:
    return hashlib.sha256(repr(sorted(checksums.items())).encode()).hexdigest()[:16]
