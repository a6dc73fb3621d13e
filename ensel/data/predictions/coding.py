"""Coding an array of members' labels, probabilities or numbers as ``Outputs``."""

from collections.abc import Sequence

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs, RegressionOutputs, label_type
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.codes import factorize, positions, translate
from ensel.data.predictions.values import (
    ROUNDING,
    SUM_TOLERANCE,
    all_within_0_to_1,
    sum_tolerance,
    unboxed,
)
from ensel.data.targets import LARGEST, as_numbers

_MOST_DRIFT = 1e-5  # Sums that are further from 1 than float32 explains are scaled to it.


def encode(
    values: np.ndarray, target: Target, names: Sequence[str], expect_proba: bool = False
) -> Outputs:
    """Code (samples, members) or (samples, members, classes) predictions.

    The result's target has any further classes that only the members predict. A member abstains
    with NaN, None or empty text. ``expect_proba`` says that a column of 0 and 1 is no labels.
    """
    if target.is_regression:
        return _encode_numbers(values, target, names)
    values = unboxed(values)
    absent = _absent(values, target.classes)
    if absent is not None:  # Each gap is filled with something valid, and marked after coding.
        stand_in = 1 / len(target.classes)
        if values.ndim == 2:
            stand_in = next(iter(values[~absent]), target.classes[0])
        values = values.astype(object) if isinstance(stand_in, str) else values.copy()
        values[absent] = stand_in
    if _are_probabilities(values, target.classes, expect_proba):
        outputs = _encode_probabilities(values, target, names)
    else:
        outputs = _encode_labels(values, target, names)
    if absent is not None:
        outputs.labels[absent] = outputs.n_classes
        if outputs.probabilities is not None:
            outputs.probabilities[absent] = 0
    return outputs


def _encode_numbers(values: np.ndarray, target: Target, names: Sequence[str]) -> Outputs:
    if values.ndim != 2:
        raise ValueError(f"predictions of numbers must be samples by members, not {values.shape}")
    limits.check_outputs(len(values), len(names), classes=0)
    outputs = RegressionOutputs(as_numbers(values, "predictions"), Samples.unknown(target))
    if outputs.abstains and (bad := np.argwhere(np.abs(outputs.labels) >= LARGEST)).size:
        row, member = bad[0]
        raise ValueError(
            f"predictions: member {names[member]} is infinite or too large in row {row}"
        )
    return outputs


def _absent(values: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Find the gaps, as (samples, members). Return None if there are none."""
    if values.dtype.kind == "f" and np.isnan(values.min()):
        return np.isnan(values) if values.ndim == 2 else np.isnan(values).all(axis=2)
    if values.dtype.kind not in "OU" or values.ndim == 3:
        return None
    import pandas as pd

    codes, distinct = pd.factorize(values.ravel())
    is_empty = [label == "" and "" not in classes.tolist() for label in distinct]
    absent = np.array([*is_empty, True])[codes]  # None and NaN have the code -1.
    return absent.reshape(values.shape) if absent.any() else None


def _are_probabilities(values: np.ndarray, classes: np.ndarray, are_expected: bool) -> bool:
    """Tell whether an array with no gaps holds probabilities, as opposed to labels."""
    if values.ndim == 3:
        return True
    may_be_of_one_class = len(classes) == 2 and values.dtype.kind in "fiu"
    if are_expected and may_be_of_one_class and all_within_0_to_1(values):
        return True
    if values.dtype.kind != "f":
        return False
    numbers = [label for label in classes.tolist() if isinstance(label, int | float)]
    head = values[:100]  # It often settles the question, and spares a pass over all rows.
    if np.isin(head, numbers).all() and np.isin(values, numbers).all():
        return False
    if not np.isfinite(values).all():
        row, member = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"predictions: member {member} is missing or infinite in row {row}")
    if (head % 1).any() or (values % 1).any():
        return True
    return may_be_of_one_class and all_within_0_to_1(values)


def _encode_labels(values: np.ndarray, target: Target, names: Sequence[str]) -> Outputs:
    labels, codes = factorize(values, "predictions")
    classes = target.classes
    known = set(classes.tolist())
    is_new = np.array([label not in known for label in labels.tolist()])
    # A lone label of the same type may well be a class that has not been met yet.
    is_same_type = isinstance(labels[0], str) == isinstance(classes[0], str)
    if is_new.all() and not (is_same_type and min(len(labels), len(classes)) == 1):
        raise ValueError(
            f"no prediction ({listing(labels)}; {labels.dtype}) is one of the classes "
            f"({listing(classes)}; {classes.dtype}): give both the same labels and type"
        )
    if is_new.sum() > max(20, 2 * len(classes)):  # Too many for classes that y lacks.
        worst = names[is_new[codes[:10_000]].sum(axis=0).argmax()]
        raise ValueError(
            f"predictions hold {is_new.sum()} labels that are not classes "
            f"({listing(labels[is_new])}), most of all in column {worst}. Drop it if it is not "
            "a model's, or else name all the classes"
        )
    if is_new.any():
        are_numbers = classes.dtype.kind in "iuf" and labels.dtype.kind in "iuf"
        both = np.concatenate([classes, labels], dtype=None if are_numbers else object)
        target = target.with_classes(factorize(both, "predictions and y")[0])
    n_classes = len(target.classes)
    limits.check_outputs(len(values), values.shape[1], n_classes)
    if len(labels) < n_classes:
        mapping = positions(labels, target.classes, "predictions").astype(label_type(n_classes))
        codes = translate(codes.ravel(), mapping, 0).reshape(codes.shape)
    return Outputs(codes, Samples.unknown(target))


def _encode_probabilities(values: np.ndarray, target: Target, names: Sequence[str]) -> Outputs:
    n_classes = len(target.classes)
    if values.dtype.kind not in "fiub":
        raise TypeError(f"probabilities must be numbers, not {values.dtype}")
    if values.ndim == 2:
        if n_classes != 2:
            raise ValueError(
                f"a table of fractions gives probabilities for two classes, but there are "
                f"{n_classes}: pass labels, or an array of samples by members by classes. "
                f"{FOR_NUMBERS}"
            )
        limits.check_outputs(len(values), values.shape[1], 2, probabilities=True)
        values = np.stack([1 - values, values], axis=2)
    if values.shape[2] != n_classes:
        raise ValueError(
            f"probabilities have {values.shape[2]} columns for the {n_classes} classes "
            f"{listing(target.classes)}: the axes are samples, members, classes; if a class is "
            "absent from y, name them all with classes="
        )
    proba = np.ascontiguousarray(values, dtype=np.float32 if values.dtype == np.float32 else float)
    labels = np.empty(proba.shape[:2], label_type(n_classes))
    flat = proba.reshape(-1, n_classes)
    bad, drift = _read_probabilities(flat, labels.reshape(-1), SUM_TOLERANCE)
    if bad >= 0:  # That member's values may have been rounded.
        tolerance = sum_tolerance(proba[:, bad % len(names)])
        bad, drift = _read_probabilities(flat, labels.reshape(-1), tolerance)
    if bad >= 0:
        row, member = divmod(bad, len(names))
        raise ValueError(
            f"predictions: member {names[member]} in row {row} gives {flat[bad].tolist()[:10]}, "
            "which is not a probability for each class: those lie between 0 and 1 and sum to 1"
        )
    if drift > _MOST_DRIFT:
        proba = np.maximum(proba, 0)
        proba = proba / proba.sum(axis=2, keepdims=True)
    return Outputs(labels, Samples.unknown(target), proba)


@kernel
def _read_probabilities(
    proba: np.ndarray, labels: np.ndarray, tolerance: float
) -> tuple[int, float]:
    """Fill in the likeliest labels. Return the first bad row or -1, and the worst sum's drift.

    A value that rounding has left below 0 counts as a drift.
    """
    drift = 0.0
    for row in range(len(proba)):
        total = 0.0
        lowest = highest = proba[row, 0]
        label = 0
        for column in range(proba.shape[1]):
            value = proba[row, column]
            total += value
            lowest = value if value < lowest else lowest
            label = column if value > highest else label
            highest = value if value > highest else highest
        if lowest < -ROUNDING or not abs(total - 1) <= tolerance:
            return row, drift
        drift = max(drift, abs(total - 1), 1.0 if lowest < 0 else 0.0)
        labels[row] = label
    return -1, drift
