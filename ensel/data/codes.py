"""Values of any type as codes: their positions among the sorted distinct values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.kernels import kernel
from ensel.core.messages import listing
from ensel.core.outputs import label_type

_HEAD = 2**12  # Values that usually hold every class.


def factorize(values: np.ndarray, what: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values, and each value's position among them."""
    if values.ndim == 2 and values.flags.f_contiguous and not values.flags.c_contiguous:
        distinct, codes = factorize(values.T, what)
        return distinct, codes.T
    flat = values.ravel()
    if flat.dtype.kind in "iub":
        whole = flat.view(np.uint8) if flat.dtype.kind == "b" else flat
        low, high = int(whole.min()), int(whole.max())
        if high - low < 2**16 and high < 2**63 - 1:
            distinct, codes = _factorize_whole(whole, low, high - low + 1)
            return distinct.astype(flat.dtype), codes.reshape(values.shape)
    import pandas as pd

    codes, distinct = pd.factorize(flat)
    if codes.min() < 0:
        raise ValueError(f"{what}: {np.sum(codes < 0)} missing (NaN or None); fill or drop them")
    if distinct.dtype.kind == "f" and np.isinf(distinct).any():
        raise ValueError(f"{what}: an infinite value is not a class")
    try:
        order = np.argsort(distinct)
    except TypeError:
        kinds = sorted({type(value).__name__ for value in distinct})
        raise TypeError(f"{what}: labels mix {' and '.join(kinds)}; use one type") from None
    ranks = np.argsort(order).astype(np.min_scalar_type(len(order)))
    return distinct[order], ranks[codes].reshape(values.shape)


def _factorize_whole(values: np.ndarray, low: int, span: int) -> tuple[np.ndarray, np.ndarray]:
    """Factorize whole numbers in a narrow range by a look-up table, which beats hashing."""
    head = values[:_HEAD].astype(np.int64) - low
    if np.bincount(head, minlength=span).all():  # Most classes have no gaps, and need no table.
        codes = values.astype(label_type(span))
        codes -= np.int64(low).astype(codes.dtype)  # Both wrap around alike.
        return np.arange(span) + low, codes
    present = _mark(values, low, span)
    mapping = (np.cumsum(present) - 1).astype(label_type(present.sum()))
    return np.flatnonzero(present) + low, translate(values, mapping, low)


def positions(values: np.ndarray, classes: np.ndarray, what: str) -> np.ndarray:
    """Find where each of a few values stands in ``classes``."""
    where = {label: position for position, label in enumerate(classes.tolist())}
    if strangers := [value for value in values.tolist() if value not in where]:
        raise ValueError(f"{what}: {listing(strangers)} not among the classes {listing(classes)}")
    return np.array([where[value] for value in values.tolist()], dtype=np.int64)


def as_pandas(data: Any) -> Any:
    """Convert an Arrow or Polars table or column to pandas. Anything else stays as it is."""
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def with_gaps(values: ArrayLike) -> np.ndarray:
    """Convert to an array, without turning NaN in a list of text into the word nan."""
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray) and (array == "nan").any():
        return np.asarray(values, object)
    return array


def vector(values: ArrayLike, what: str) -> np.ndarray:
    """Convert to a flat array, and refuse an empty one."""
    array = with_gaps(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise ValueError(
            f"{what} must be a flat list that is not empty, not of shape {array.shape}"
        )
    return array


@kernel
def _mark(values: np.ndarray, low: int, span: int) -> np.ndarray:
    present = np.zeros(span, np.bool_)
    for value in values:
        present[np.uint64(np.int64(value) - low)] = True
    return present


@kernel
def translate(values: np.ndarray, mapping: np.ndarray, low: int) -> np.ndarray:
    """Return ``mapping[values - low]``, with no copy of ``values`` in a wider type."""
    codes = np.empty(len(values), mapping.dtype)
    for position in range(len(values)):
        codes[position] = mapping[np.uint64(np.int64(values[position]) - low)]
    return codes
