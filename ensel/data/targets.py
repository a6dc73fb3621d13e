"""Checking and coding what users say of their rows: the true values, weights, groups and so on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core import limits
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.samples import Samples
from ensel.core.target import REGRESSION, Target, is_continuous
from ensel.data.codes import as_pandas, factorize, positions, vector

LARGEST = 1e140  # Squares of smaller numbers can be summed without overflow.


def code_target(
    y: ArrayLike, is_regression: bool, stated: ArrayLike | None = None, trust_whole: bool = False
) -> tuple[Target, np.ndarray]:
    """Check the true values, and return their target and their codes.

    The classes are those of y, unless they are ``stated``. With ``trust_whole``, whole numbers are
    classes however few rows each has.
    """
    if is_regression:
        return REGRESSION, finite_numbers(y, "y")
    labels, codes = factorize(vector(y, "y"), "y")
    if stated is None and not hasattr(_dtype_of(y), "categories"):
        _check_not_continuous(labels, len(codes), trust_whole)
    classes = labels
    if stated is not None:
        classes, order = factorize(vector(stated, "classes"), "classes")
        if len(classes) < len(order):
            raise ValueError(
                "classes, like the probabilities' columns, must be distinct and sorted"
            )
        codes = positions(labels, classes, "y")[codes]
    try:
        limits.check("classes", len(classes))
    except ValueError as error:
        raise ValueError(f"{error}. {FOR_NUMBERS}") from None
    return Target(classes, levels=levels_of(y)), codes


def code_answers(y: ArrayLike) -> tuple[Target, np.ndarray]:
    """Return the different true answers as an open target, and their codes."""
    import pandas as pd

    codes, answers = pd.factorize(vector(y, "y"))
    if gaps := np.count_nonzero((codes < 0) | np.isin(codes, np.flatnonzero(answers == ""))):
        raise ValueError(f"y: {gaps} missing (NaN, None or empty); fill or drop them")
    return Target(answers, is_open=True), codes


def levels_of(y: ArrayLike) -> list[str] | None:
    """Return the categories of y as text, from lowest to highest, if they are ordered."""
    dtype = _dtype_of(y)
    return list(map(str, dtype.categories)) if getattr(dtype, "ordered", False) else None


def _dtype_of(y: ArrayLike) -> Any:
    """Return the type of a column, also if it is a data frame's only one."""
    column = as_pandas(y)
    if hasattr(column, "columns"):
        column = column.iloc[:, 0]
    return getattr(column, "dtype", None)


def _check_not_continuous(labels: np.ndarray, n_rows: int, trust_whole: bool) -> None:
    numbers = np.array(labels.tolist()) if labels.dtype == object else labels
    if numbers.dtype.kind not in "iuf":
        return
    are_whole = not (numbers % 1).any()
    if is_continuous(len(numbers), n_rows, are_whole) and not (are_whole and trust_whole):
        raise ValueError(
            f"y is continuous, with {len(numbers)} different numbers in {n_rows} rows, but the "
            f"metric is of classes. {FOR_NUMBERS}. If they are classes, make y categorical"
        )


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


def as_numbers(values: ArrayLike, what: str, flat: bool = False) -> np.ndarray:
    """Convert to floats, with NaN in the gaps. With ``flat``, there must be one for each row."""
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the metric is of numbers, but not all of {what} is: {error}") from None
    if flat and numbers.shape[1:] == (1,):
        numbers = numbers[:, 0]
    if flat and numbers.ndim != 1:
        raise ValueError(f"{what} must be one number for each row, not of shape {numbers.shape}")
    return numbers


def finite_numbers(values: ArrayLike, what: str) -> np.ndarray:
    """Convert to one float for each row, and refuse a gap."""
    numbers = as_numbers(values, what, flat=True)
    is_usable = np.abs(numbers) < LARGEST
    if not is_usable.all():
        raise ValueError(f"{what}: row {is_usable.argmin()} is missing, infinite or too large")
    return numbers
