"""Write and read cache files: each is an .npz of arrays and JSON, with a checksum on each entry."""

import json
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict
from zipfile import BadZipFile, ZipFile

import numpy as np

from ensel.core.files import atomic

Arrays = Mapping[str, np.ndarray | None]


class Record(TypedDict):
    """Describes what a cache file was made from."""

    job: str
    rule: str
    wildcards: dict[str, str]
    names: dict[str, Any]  # The user's name behind each wildcard. The repeat is an int.
    fingerprint: str  # Of the job's settings, seed and code.
    inputs: dict[str, str]  # The id of each job whose file it read.
    files: dict[str, str]  # The hash of each user's file that it or an earlier job read.
    seeds: dict[str, int]  # Its seed, and those of the earlier jobs.
    id: str  # A hash of the fingerprint, the inputs and the files.


def write(path: str | Path, record: Record, info: object, content: object, arrays: Arrays) -> None:
    """Save ``record`` and ``info`` as JSON, ``content`` as a pickle, and any arrays."""
    entries: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    for name, value in [("record", record), ("info", info)]:
        entries[name] = np.frombuffer(json.dumps(value).encode(), np.uint8)
    with atomic(path) as scratch:
        np.savez(scratch, **entries)
        if content is not None:  # As a stream, since a pool may fill much of the memory.
            with (
                ZipFile(scratch, "a") as archive,
                archive.open("content", "w", force_zip64=True) as entry,
            ):
                pickle.dump(content, entry, protocol=5)


class Cached:
    """Reads a cache file, one entry at a time."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def get(self, name: str, rows: np.ndarray | None = None) -> Any:
        """Return an array or only some ``rows`` of it, or None if the file has no such array."""
        with self._opened() as entries:
            array = entries.get(name)
        if array is None or rows is None:
            return array
        return array[rows]

    @cached_property
    def record(self) -> Record:
        """Return what the file was made from."""
        return self._json("record")

    @cached_property
    def info(self) -> Any:
        """Return the plain data that the job saved as JSON."""
        return self._json("info")

    @property
    def content(self) -> Any:
        """Unpickle the object that the job saved, after testing its checksum."""
        with self._opened() as entries:
            assert entries.zip
            with entries.zip.open("content") as entry:
                while entry.read(2**22):  # Its checksum is tested at its end.
                    pass
                entry.seek(0)
                return pickle.load(entry)

    def everything(self) -> dict[str, object]:
        """Return all the file's entries by name."""
        with self._opened() as entries:
            names = list(entries)
        decoded = {n: getattr(self, n) for n in names if n in ("record", "info", "content")}
        return {name: self.get(name) for name in names if name not in decoded} | decoded

    def _json(self, name: str) -> Any:
        with self._opened() as entries:
            return json.loads(entries[name].tobytes())

    @contextmanager
    def _opened(self) -> Iterator[np.lib.npyio.NpzFile]:
        """Open the archive, and turn any error in reading it into advice for the user."""
        with self.path.open("rb") as file:
            try:
                yield np.lib.npyio.NpzFile(file)
            except (BadZipFile, ValueError, KeyError, EOFError, OSError) as error:
                raise ValueError(
                    f"the cache file {self.path} is unusable ({error}). Delete it and run again"
                ) from error
