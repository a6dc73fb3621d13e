"""A whole pool's predictions from one NumPy file."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ensel.core.messages import listing


def holds_a_pool(path: str) -> bool:
    """Tell whether a file is an .npz, or an .npy of three axes. Any other .npy is a table."""
    if Path(path).suffix.lower() == ".npy":
        with suppress(ValueError, OSError, EOFError):
            return np.load(path, mmap_mode="r").ndim == 3
    return Path(path).suffix.lower() == ".npz"


def read_arrays(path: str, needed: list[str]) -> dict[str, np.ndarray]:
    """Read the file's arrays, with any ``classes`` and their probabilities in sorted order."""
    try:
        loaded = np.load(path)
        arrays = {"predictions": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, TypeError, BadZipFile) as error:
        cure = "Save it with numpy.savez, and text as str arrays, not object arrays"
        raise ValueError(f"{path} cannot be read ({error}). {cure}") from error
    for name in ["predictions", *needed]:
        if name not in arrays:
            raise ValueError(f"{path} has no array {name!r}, only {listing(arrays)}")
    values = arrays["predictions"]
    count = values.shape[1] if values.ndim > 1 else 0
    names = [str(name) for name in arrays.get("members", range(count))]
    if not count or len(set(names)) != count or len(names) != count:
        raise ValueError(f"{path}: predictions of shape {values.shape} need a name for each member")
    arrays["members"] = np.array(names)
    classes = arrays.get("classes")
    if classes is not None and values.shape[2:] == classes.shape:
        arrays["predictions"] = values[:, :, np.argsort(classes)]
        arrays["classes"] = np.sort(classes)
    return arrays
