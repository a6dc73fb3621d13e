"""Checking the target, and what users say besides it: weights, and the positive class."""

from typing import Any

import numpy as np

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs

_LARGEST = 1e140  # Squares of smaller numbers can be summed without overflow.


def positive_code(positive: Any, classes: np.ndarray) -> int | None:
    """The place among the classes of the one that the user named, perhaps as text."""
    if positive is None:
        return None
    labels = classes.tolist()
    if not labels:
        raise ValueError("positive names a class, but the metric is of numbers")
    if positive in labels:
        return labels.index(positive)
    spellings = {str(positive).lower()}
    if isinstance(positive, bool):  # What YAML makes of yes and no.
        spellings.add("yes" if positive else "no")
    for code, label in enumerate(labels):
        if str(label).lower() in spellings:
            return code
    raise ValueError(f"positive: {unknown('class', positive, classes)}")


def weighted(outputs: Outputs, sample_weight: Any, *columns: Any) -> tuple[Any, ...]:
    """The outputs with their weights, and any other columns, all less the rows of weight 0."""
    weights = checked_weights(sample_weight, outputs.n_samples)
    outputs.sample_weight = weights
    if weights is None or weights.all():
        return outputs, *columns
    kept = weights > 0
    return outputs.rows(kept), *[None if column is None else column[kept] for column in columns]


def checked_weights(sample_weight: Any, n_samples: int) -> np.ndarray | None:
    """(samples,) floats."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, for {n_samples} rows")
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
