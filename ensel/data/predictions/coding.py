"""An array of members' labels or probabilities as coded ``Outputs``."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs, label_type
from ensel.data.codes import factorize, positions, translate
from ensel.data.predictions.in_memory import as_array

_SUM_TOLERANCE = 0.05  # Probabilities that were saved with two decimals still pass.


def encode_new(
    table: np.ndarray, classes: np.ndarray, expect_probabilities: bool = False
) -> tuple[Outputs, np.ndarray]:
    """Coded outputs with no ``y``, and ``classes`` widened by any label that only they hold.

    A member abstains with NaN, None or empty text.
    """
    absent = _absent(table, classes)
    if not absent.any():
        return _encode_filled(table, classes, expect_probabilities)
    stand_in = 1 / len(classes) if table.ndim == 3 else next(iter(table[~absent]), classes[0])
    filled = table.astype(object) if isinstance(stand_in, str) else table.copy()
    filled[absent] = stand_in
    outputs, classes = _encode_filled(filled, classes, expect_probabilities)
    outputs.labels[absent] = len(classes)
    if outputs.probabilities is not None:
        outputs.probabilities[absent] = 0
    return outputs, classes


def _absent(table: np.ndarray, classes: np.ndarray) -> Any:
    """(samples, members), or a lone False."""
    if table.dtype.kind == "f" and np.isnan(table.min()):
        return np.isnan(table) if table.ndim == 2 else np.isnan(table).all(axis=2)
    if table.dtype.kind not in "OU" or table.ndim == 3:
        return np.False_
    import pandas as pd

    codes, distinct = pd.factorize(table.ravel())
    is_empty = [label == "" and "" not in classes.tolist() for label in distinct]
    return np.array([*is_empty, True])[codes].reshape(table.shape)


def _encode_filled(
    table: np.ndarray, classes: np.ndarray, expect_probabilities: bool
) -> tuple[Outputs, np.ndarray]:
    expected = expect_probabilities and len(classes) == 2 and table.dtype.kind in "fiu"
    if expected and table.min() >= -1e-6 and table.max() <= 1 + 1e-6:
        table = table if table.dtype.kind == "f" else table.astype(float)
        return _encode_probabilities(table, classes), classes
    if table.ndim == 3 or _holds_fractions(table, classes):
        return _encode_probabilities(table, classes), classes
    seen, codes = factorize(table, "predictions")
    novel = set(seen.tolist()) - set(classes.tolist())
    if len(novel) == len(seen) and not _alike(seen, classes):
        raise ValueError(
            f"no prediction ({listing(seen)}; {seen.dtype}) is one of the classes "
            f"({listing(classes)}; {classes.dtype}): give both the same labels and type"
        )
    if novel:
        if len(novel) > max(20, 2 * len(classes)):
            _refuse_strange_column(codes, seen, classes)
        classes, _ = factorize(_join(classes, seen), "predictions and y")
    limits.check_outputs(len(table), table.shape[1], len(classes))
    mapping = positions(seen, classes, "predictions").astype(label_type(len(classes)))
    if len(seen) != len(classes):
        codes = translate(codes.ravel(), mapping, 0).reshape(codes.shape)
    return Outputs(codes, np.empty(0), len(classes)), classes


def as_table(predictions: Any) -> np.ndarray:
    """Predictions as an array of two or three axes, within the limits."""
    check_size(predictions)
    table = as_array(predictions)
    if table.dtype == object and table.ndim > 1 and _has_fraction(table):
        import pandas as pd

        with suppress(ValueError, TypeError):  # Nullable and mixed columns arrive as objects.
            table = np.where(pd.isna(table), np.nan, table).astype(float)
    if table.ndim not in (2, 3):
        raise ValueError(
            "predictions must be samples by members (labels) or samples by members by classes "
            f"(probabilities), not of shape {table.shape}"
        )
    if table.size == 0:
        raise ValueError(f"predictions are empty: their shape is {table.shape}")
    return table


def check_size(predictions: Any) -> None:
    shape: Any = getattr(predictions, "shape", ())
    if len(shape) in (2, 3):
        limits.check_outputs(shape[0], shape[1], math.prod(shape[2:]), len(shape) == 3)


def _has_fraction(table: np.ndarray) -> bool:
    return any(isinstance(value, float) and value % 1 > 0 for value in table[:1000].flat)


def _alike(seen: np.ndarray, classes: np.ndarray) -> bool:
    """Whether labels that match no class are believably a class that has not been met yet."""
    same_type = isinstance(seen[0], str) == isinstance(classes[0], str)
    return same_type and min(len(seen), len(classes)) == 1


def _join(classes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    if classes.dtype.kind in "iuf" and seen.dtype.kind in "iuf":
        return np.concatenate([classes, seen])
    return np.concatenate([classes.astype(object), seen.astype(object)])


def _refuse_strange_column(codes: np.ndarray, seen: np.ndarray, classes: np.ndarray) -> None:
    strange = ~np.isin(seen.astype(object), classes.astype(object))
    worst = int(strange[codes[:10_000]].sum(axis=0).argmax())
    raise ValueError(
        f"predictions hold {strange.sum()} labels that are not classes ({listing(seen[strange])}),"
        f" most of all in column {worst}. Drop it if it is an id, or else name all the classes"
    )


def _holds_fractions(table: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a table of two axes holds probabilities, as opposed to labels."""
    if table.dtype.kind != "f":
        return False
    numbers = [label for label in classes.tolist() if isinstance(label, int | float)]
    if np.isin(table[:100], numbers).all() and np.isin(table, numbers).all():
        return False
    if not np.isfinite(table).all():
        row, member = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(f"predictions: member {member} is missing or infinite in row {row}")
    if (table[:100] % 1).any() or (table % 1).any():
        return True
    return len(classes) == 2 and table.min() >= 0 and table.max() <= 1


def _encode_probabilities(table: np.ndarray, classes: np.ndarray) -> Outputs:
    if table.dtype.kind not in "fiub":
        raise TypeError(f"probabilities must be numbers, not {table.dtype}")
    if table.ndim == 2:
        if len(classes) != 2:
            raise ValueError(
                f"a table of fractions gives probabilities for two classes, but there are "
                f"{len(classes)}: pass labels, or an array of samples by members by classes. "
                f"{FOR_NUMBERS}"
            )
        limits.check_outputs(len(table), table.shape[1], 2, probabilities=True)
        table = np.stack([1 - table, table], axis=2)
    if table.shape[2] != len(classes):
        raise ValueError(
            f"probabilities have {table.shape[2]} columns for the {len(classes)} classes "
            f"{listing(classes)}: the axes are samples, members, classes; if a class is absent "
            "from y, name them all with classes="
        )
    soft = np.ascontiguousarray(table, dtype=table.dtype if table.dtype == np.float32 else float)
    labels = np.empty(soft.shape[:2], label_type(len(classes)))
    flat = soft.reshape(-1, len(classes))
    bad, drift = _read_probabilities(flat, labels.reshape(-1))
    if bad >= 0:
        row, member = divmod(bad, soft.shape[1])
        raise ValueError(
            f"predictions: member {member} in row {row} gives {flat[bad].tolist()[:10]}, "
            "but probabilities lie between 0 and 1 and sum to 1"
        )
    if drift > 1e-5:
        soft = np.maximum(soft, 0)
        soft = soft / soft.sum(axis=2, keepdims=True)
    return Outputs(labels, np.empty(0), len(classes), soft)


@kernel
def _read_probabilities(soft: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    """Fill in the likeliest labels. Return the first bad row or -1, and the worst sum's drift.

    A value that rounding has left below 0 counts as a drift.
    """
    drift = 0.0
    for row in range(len(soft)):
        total, lowest, highest, label = 0.0, soft[row, 0], soft[row, 0], 0
        for column in range(soft.shape[1]):
            value = soft[row, column]
            total += value
            lowest = value if value < lowest else lowest
            label = column if value > highest else label
            highest = value if value > highest else highest
        if lowest < -1e-6 or not abs(total - 1) <= _SUM_TOLERANCE:
            return row, drift
        drift = max(drift, abs(total - 1), 1.0 if lowest < 0 else 0.0)
        labels[row] = label
    return -1, drift
