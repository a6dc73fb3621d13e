"""Cache files: an .npz of arrays and JSON that knows its stamp, with a checksum on each entry."""

import json
import pickle
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ensel.core.files import atomic


def write(path: str | Path, info: Any = None, content: Any = None, **arrays: Any) -> None:
    """Save ``info`` as JSON, ``content`` as a pickle, and the arrays that are not None."""
    entries = {name: array for name, array in arrays.items() if array is not None}
    entries["stamp"] = np.array(Path(path).stem)
    entries["info"] = np.frombuffer(json.dumps(info).encode(), np.uint8)
    if content is not None:
        entries["content"] = np.frombuffer(pickle.dumps(content, protocol=5), np.uint8)
    with atomic(path) as scratch:
        np.savez(scratch, **entries)


class Cached:
    """A cache file, read one entry at a time."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if str(self.get("stamp")) != self.path.stem:
            raise self._damaged("it belongs to another job")

    def get(self, name: str) -> Any:
        """An array, or None if the file has none of that name."""
        try:
            with self.path.open("rb") as file:
                return np.lib.npyio.NpzFile(file).get(name)
        except (BadZipFile, ValueError, EOFError, OSError, zlib.error) as error:
            raise self._damaged(str(error)) from error

    @property
    def info(self) -> Any:
        return json.loads(self.get("info").tobytes())

    @property
    def content(self) -> Any:
        return pickle.loads(self.get("content"))

    def _damaged(self, cause: str) -> ValueError:
        return ValueError(
            f"the cache file {self.path} is unusable ({cause}). Delete it and run again"
        )
