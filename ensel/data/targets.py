"""Checking and coding what users say of their rows: the true values, weights, groups and so on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core import limits
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.codes import factorize, vector

_LARGEST = 1e140  # Squares of smaller numbers can be summed without overflow.


def make_samples(y: np.ndarray, target: Target, columns: Mapping[str, ArrayLike | None]) -> Samples:
    """Check the rows' further ``columns``, which are named as in ``Samples``, and code them.

    ``y`` is coded already.
    """
    arrays = {}
    for name, values in columns.items():
        if values is None:
            continue
        column = vector(values, name)
        if len(column) != len(y):
            raise ValueError(f"{name} has {len(column)} values for {len(y)} rows")
        if name == "sample_weight":
            arrays[name] = _checked_weights(values)
        else:
            arrays[name] = factorize(column, name)[1]
    return Samples(y, target, **arrays)


def _checked_weights(sample_weight: ArrayLike) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=float).ravel()
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("every sample weight must be a number from 0 up, and not all be zero")
    return weights


def as_numbers(given: Any, what: str, flat: bool = False) -> np.ndarray:
    """Floats, none of which is missing."""
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the metric is of numbers, but not all of {what} is: {error}") from None
    if flat and values.shape[1:] == (1,):
        values = values[:, 0]
    if flat and values.ndim != 1:
        raise ValueError(f"{what} must be one number for each row, not of shape {values.shape}")
    cells = values.ravel("K")
    with np.errstate(over="ignore", invalid="ignore"):  # A sum of squares is the quickest look.
        if values.ndim and not np.isfinite(np.vdot(cells, cells)):
            row, *column = np.argwhere(~(np.abs(values) < _LARGEST))[0]
            place = "".join(f", column {each}" for each in column)
            raise ValueError(f"{what}: row {row}{place} is missing, infinite or too large")
    return values


def is_continuous(y: Any) -> bool:
    """Whether y holds many different numbers, and not only whole ones."""
    y = np.asarray(y)
    if y.dtype.kind != "f" or len(np.unique(y)) <= 20:
        return False
    return bool((y[np.isfinite(y)] % 1).any())


def check_classes(classes: np.ndarray) -> None:
    if is_continuous(classes):
        raise ValueError(f"y is continuous, but the metric is of classes. {FOR_NUMBERS}")
    try:
        limits.check("classes", len(classes))
    except ValueError as error:
        raise ValueError(f"{error}. {FOR_NUMBERS}") from None
