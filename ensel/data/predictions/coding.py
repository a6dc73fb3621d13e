"""An array of members' labels or probabilities as coded ``Outputs``."""

from contextlib import suppress
from typing import Any

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs, label_type
from ensel.data.codes import factorize, positions, translate
from ensel.data.predictions.in_memory import as_array, has_fractions
from ensel.data.predictions.values import ROUNDING, all_within_0_to_1

_SUM_TOLERANCE = 0.05  # Probabilities that were saved with two decimals still pass.
_MOST_DRIFT = 1e-5  # Sums that are further from 1 than float32 explains are scaled to it.


def encode_new(
    said: np.ndarray, classes: np.ndarray, expect_probabilities: bool = False
) -> tuple[Outputs, np.ndarray]:
    """Coded outputs with no ``y``, and ``classes`` widened by any label that only they hold.

    ``said`` is (samples, members) or (samples, members, classes). A member abstains with NaN,
    None or empty text.
    """
    absent = _absent(said, classes)
    if not absent.any():
        return _encode_filled(said, classes, expect_probabilities)
    stand_in = 1 / len(classes) if said.ndim == 3 else next(iter(said[~absent]), classes[0])
    filled = said.astype(object) if isinstance(stand_in, str) else said.copy()
    filled[absent] = stand_in
    outputs, classes = _encode_filled(filled, classes, expect_probabilities)
    outputs.labels[absent] = len(classes)
    if outputs.probabilities is not None:
        outputs.probabilities[absent] = 0
    return outputs, classes


def _absent(said: np.ndarray, classes: np.ndarray) -> Any:
    """(samples, members), or a lone False."""
    if said.dtype.kind == "f" and np.isnan(said.min()):
        return np.isnan(said) if said.ndim == 2 else np.isnan(said).all(axis=2)
    if said.dtype.kind not in "OU" or said.ndim == 3:
        return np.False_
    import pandas as pd

    codes, distinct = pd.factorize(said.ravel())
    is_empty = [label == "" and "" not in classes.tolist() for label in distinct]
    return np.array([*is_empty, True])[codes].reshape(said.shape)  # None and NaN have the code -1.


def _encode_filled(
    said: np.ndarray, classes: np.ndarray, expect_probabilities: bool
) -> tuple[Outputs, np.ndarray]:
    may_be_positive_class = expect_probabilities and len(classes) == 2 and said.dtype.kind in "fiu"
    if may_be_positive_class and all_within_0_to_1(said):
        said = said if said.dtype.kind == "f" else said.astype(float)
        return _encode_probabilities(said, classes), classes
    if said.ndim == 3 or _holds_fractions(said, classes):
        return _encode_probabilities(said, classes), classes
    return _encode_labels(said, classes)


def _encode_labels(said: np.ndarray, classes: np.ndarray) -> tuple[Outputs, np.ndarray]:
    seen, codes = factorize(said, "predictions")
    novel = set(seen.tolist()) - set(classes.tolist())
    if len(novel) == len(seen) and not _alike(seen, classes):
        raise ValueError(
            f"no prediction ({listing(seen)}; {seen.dtype}) is one of the classes "
            f"({listing(classes)}; {classes.dtype}): give both the same labels and type"
        )
    if novel:
        if len(novel) > max(20, 2 * len(classes)):  # Too many for classes that y lacks.
            _refuse_strange_column(codes, seen, classes)
        classes, _ = factorize(_join(classes, seen), "predictions and y")
    limits.check_outputs(len(said), said.shape[1], len(classes))
    mapping = positions(seen, classes, "predictions").astype(label_type(len(classes)))
    if len(seen) != len(classes):
        codes = translate(codes.ravel(), mapping, 0).reshape(codes.shape)
    return Outputs(codes, n_classes=len(classes)), classes


def checked_array(predictions: Any) -> np.ndarray:
    """Predictions as an array of two or three axes, within the limits."""
    check_size(predictions)
    said = as_array(predictions)
    if said.dtype == object and said.ndim > 1 and has_fractions(said[:1000]):
        import pandas as pd

        with suppress(ValueError, TypeError):  # Nullable and mixed columns arrive as objects.
            said = np.where(pd.isna(said), np.nan, said).astype(float)
    if said.ndim not in (2, 3):
        raise ValueError(
            "predictions must be samples by members (labels) or samples by members by classes "
            f"(probabilities), not of shape {said.shape}"
        )
    if said.size == 0:
        raise ValueError(f"predictions are empty: their shape is {said.shape}")
    return said


def check_size(predictions: Any) -> None:
    shape: Any = getattr(predictions, "shape", ())
    if len(shape) in (2, 3):
        n_classes = shape[2] if len(shape) == 3 else 1
        limits.check_outputs(shape[0], shape[1], n_classes, probabilities=len(shape) == 3)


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


def _holds_fractions(said: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a table of two axes holds probabilities, as opposed to labels."""
    if said.dtype.kind != "f":
        return False
    numbers = [label for label in classes.tolist() if isinstance(label, int | float)]
    head = said[:100]  # It often settles the question, and spares a pass over all rows.
    if np.isin(head, numbers).all() and np.isin(said, numbers).all():
        return False
    if not np.isfinite(said).all():
        row, member = np.argwhere(~np.isfinite(said))[0]
        raise ValueError(f"predictions: member {member} is missing or infinite in row {row}")
    if (head % 1).any() or (said % 1).any():
        return True
    return len(classes) == 2 and said.min() >= 0 and said.max() <= 1


def _encode_probabilities(said: np.ndarray, classes: np.ndarray) -> Outputs:
    if said.dtype.kind not in "fiub":
        raise TypeError(f"probabilities must be numbers, not {said.dtype}")
    if said.ndim == 2:
        if len(classes) != 2:
            raise ValueError(
                f"a table of fractions gives probabilities for two classes, but there are "
                f"{len(classes)}: pass labels, or an array of samples by members by classes. "
                f"{FOR_NUMBERS}"
            )
        limits.check_outputs(len(said), said.shape[1], 2, probabilities=True)
        said = np.stack([1 - said, said], axis=2)
    if said.shape[2] != len(classes):
        raise ValueError(
            f"probabilities have {said.shape[2]} columns for the {len(classes)} classes "
            f"{listing(classes)}: the axes are samples, members, classes; if a class is absent "
            "from y, name them all with classes="
        )
    soft = np.ascontiguousarray(said, dtype=said.dtype if said.dtype == np.float32 else float)
    labels = np.empty(soft.shape[:2], label_type(len(classes)))
    flat = soft.reshape(-1, len(classes))
    bad, drift = _read_probabilities(flat, labels.reshape(-1))
    if bad >= 0:
        row, member = divmod(bad, soft.shape[1])
        raise ValueError(
            f"predictions: member {member} in row {row} gives {flat[bad].tolist()[:10]}, "
            "but probabilities lie between 0 and 1 and sum to 1"
        )
    if drift > _MOST_DRIFT:
        soft = np.maximum(soft, 0)
        soft = soft / soft.sum(axis=2, keepdims=True)
    return Outputs(labels, probabilities=soft, n_classes=len(classes))


@kernel
def _read_probabilities(soft: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    """Fill in the likeliest labels. Return the first bad row or -1, and the worst sum's drift.

    A value that rounding has left below 0 counts as a drift.
    """
    drift = 0.0
    for row in range(len(soft)):
        total = 0.0
        lowest = highest = soft[row, 0]
        label = 0
        for column in range(soft.shape[1]):
            value = soft[row, column]
            total += value
            lowest = value if value < lowest else lowest
            label = column if value > highest else label
            highest = value if value > highest else highest
        if lowest < -ROUNDING or not abs(total - 1) <= _SUM_TOLERANCE:
            return row, drift
        drift = max(drift, abs(total - 1), 1.0 if lowest < 0 else 0.0)
        labels[row] = label
    return -1, drift
