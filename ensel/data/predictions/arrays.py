"""A whole pool's predictions from one NumPy file."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ensel.core.messages import listing
from ensel.data.predictions.columns import pick
from ensel.data.predictions.in_memory import assemble
from ensel.data.predictions.values import Assembled, Known


def holds_a_pool(path: str) -> bool:
    """An .npz, or an .npy of samples by members by classes. Any other .npy is read as a table."""
    if Path(path).suffix.lower() == ".npy":
        with suppress(ValueError, OSError, EOFError):
            return np.load(path, mmap_mode="r").ndim == 3
    return Path(path).suffix.lower() == ".npz"


def read_arrays(path: str, needed: list[str]) -> dict[str, np.ndarray]:
    """The file's arrays, with any ``classes`` and their probabilities in sorted order."""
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


def members_of(
    arrays: dict[str, np.ndarray], classes: np.ndarray, positive: int | None, known: Known | None
) -> Assembled:
    """The members of the arrays that ``read_arrays`` gave, under their own names."""
    values = arrays["predictions"]
    names = arrays["members"].tolist()
    if known:
        places = pick({name: k for k, name in enumerate(names)}, known.names, "the arrays")
        return assemble(values[:, list(places.values())], classes, known=known)
    found = assemble(values, classes, positive)
    forms = {names[int(position)]: form for position, form in found.forms.items()}
    label_members = [names[int(position)] for position in found.label_members]
    return Assembled(found.values, names, label_members, forms)
