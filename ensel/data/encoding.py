"""From the arrays and data frames that users pass to coded ``Outputs``."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ensel.core import limits
from ensel.core.kernels import kernel
from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import NO_CLASSES, Outputs, label_type
from ensel.data.mistakes import check_coding, check_same_order
from ensel.data.predictions.in_memory import as_array, as_frame, assemble, with_unlisted_classes
from ensel.data.predictions.numbers import assemble_numbers, with_truth
from ensel.data.predictions.values import Assembled, Known
from ensel.data.targets import positive_code, weighted

_SUM_TOLERANCE = 0.05  # Probabilities that were saved with two decimals still pass.


class Encoded(NamedTuple):
    """Coded outputs, which know their classes, and what was found out about the members."""

    outputs: Outputs
    members: Assembled


def encode(
    predictions: Any, y: Any, classes: Any = None, sample_weight: Any = None, positive: Any = None
) -> tuple[Outputs, np.ndarray]:
    """Coded outputs, and the sorted classes that the codes stand for.

    With ``NO_CLASSES``, they are numbers.
    """
    check_same_order(y, sample_weight=sample_weight)
    (outputs,) = weighted(encode_members(predictions, y, classes, positive).outputs, sample_weight)
    return outputs, outputs.classes


def encode_members(
    predictions: Any, y: Any, classes: Any = None, positive: Any = None, known: Known | None = None
) -> Encoded:
    """As ``encode``, for the pool's members or the ``known`` ones among them."""
    predictions = as_frame(predictions)
    for rows in predictions.values() if isinstance(predictions, Mapping) else [predictions]:
        check_same_order(rows, y=y)
    if classes is NO_CLASSES:
        positive_code(positive, classes)
        members = assemble_numbers(predictions, known.names if known else None)
        return Encoded(with_truth(members, y), members._replace(values=None))
    if isinstance(predictions, Assembled):
        members = predictions
    else:
        _check_size(predictions)
        found = wider = factorize(vector(y if classes is None else classes, "y"), "y")[0]
        check_classes(found)
        if classes is None:
            wider = with_unlisted_classes(predictions, found)
        members = assemble(predictions, wider, positive_code(positive, wider), known)
        classes = wider if len(wider) > len(found) else classes
    outputs, classes = _encode(as_table(members.values), vector(y, "y"), classes)
    outputs.classes, outputs.positive = classes, positive_code(positive, classes)
    return Encoded(outputs, members._replace(values=None))


def is_continuous(y: Any) -> bool:
    y = np.asarray(y)
    return y.dtype.kind == "f" and len(np.unique(y)) > 20 and bool((y[np.isfinite(y)] % 1).any())


def check_classes(classes: np.ndarray) -> None:
    if is_continuous(classes):
        raise ValueError(f"y is continuous, but the metric is of classes. {FOR_NUMBERS}")
    try:
        limits.check("classes", len(classes))
    except ValueError as error:
        raise ValueError(f"{error}. {FOR_NUMBERS}") from None


def _encode(table: np.ndarray, y: np.ndarray, classes: Any) -> tuple[Outputs, np.ndarray]:
    if len(y) != len(table):
        raise ValueError(f"predictions have {len(table)} rows but y has {len(y)}")
    known, y_codes = factorize(y, "y")
    check_classes(known)
    if classes is not None:
        given = vector(classes, "classes")
        stated, _ = factorize(given, "classes")
        if len(stated) != len(given) or (table.dtype.kind == "f" and (given != stated).any()):
            raise ValueError(
                "classes, like the probabilities' columns, must be distinct and sorted"
            )
        y_codes, known = positions(known, stated, "y")[y_codes], stated
    elif table.ndim == 3 and _numbers_some_of(known, table.shape[2]):
        y_codes, known = known.astype(np.int64)[y_codes], np.arange(table.shape[2])
    outputs, widened = encode_new(table, known)
    if classes is not None:
        positions(widened, known, "predictions")
    if len(widened) < 2:
        raise ValueError(f"there is only one class, {listing(widened)}: nothing to tell apart")
    outputs.y = positions(known, widened, "y")[y_codes]
    if len(widened) > len(known):
        check_coding(outputs, widened)
    return outputs, widened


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
        codes = _translate(codes.ravel(), mapping, 0).reshape(codes.shape)
    return Outputs(codes, np.empty(0), len(classes)), classes


def as_table(predictions: Any) -> np.ndarray:
    """Predictions as an array of two or three axes, within the limits."""
    _check_size(predictions)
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


def factorize(values: np.ndarray, what: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values, and each value's position among them."""
    if values.ndim == 2 and values.flags.f_contiguous and not values.flags.c_contiguous:
        distinct, codes = factorize(values.T, what)
        return distinct, codes.T
    flat = values.ravel()
    if flat.dtype.kind in "iub":
        whole = flat.view(np.uint8) if flat.dtype.kind == "b" else flat
        low, high = int(whole.min()), int(whole.max())
        if high - low < 2**16 and high < 2**63:
            present = _mark(whole, low, high - low + 1)
            mapping = (np.cumsum(present) - 1).astype(label_type(present.sum()))
            distinct = (np.flatnonzero(present) + low).astype(flat.dtype)
            return distinct, _translate(whole, mapping, low).reshape(values.shape)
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


def positions(values: np.ndarray, classes: np.ndarray, what: str) -> np.ndarray:
    """Where each of a few values stands in ``classes``."""
    where = {label: position for position, label in enumerate(classes.tolist())}
    if strangers := [value for value in values.tolist() if value not in where]:
        raise ValueError(f"{what}: {listing(strangers)} not among the classes {listing(classes)}")
    return np.array([where[value] for value in values.tolist()], dtype=np.int64)


def group_codes(groups: Any, n_samples: int) -> np.ndarray | None:
    """(samples,): each row's group as a number."""
    if groups is None:
        return None
    groups = vector(groups, "groups")
    if len(groups) != n_samples:
        raise ValueError(f"groups has {len(groups)} values for {n_samples} rows")
    return factorize(groups, "groups")[1]


def vector(values: Any, what: str) -> np.ndarray:
    """``values`` as a flat array that is not empty."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise ValueError(
            f"{what} must be a flat list that is not empty, not of shape {array.shape}"
        )
    return array


def _check_size(predictions: Any) -> None:
    shape: Any = getattr(predictions, "shape", ())
    if len(shape) in (2, 3):
        limits.check_outputs(shape[0], shape[1], math.prod(shape[2:]), len(shape) == 3)


def _has_fraction(table: np.ndarray) -> bool:
    return any(isinstance(value, float) and value % 1 > 0 for value in table[:1000].flat)


def _numbers_some_of(known: np.ndarray, n_classes: int) -> bool:
    """Whether y counts from 0, and merely lacks some of the probabilities' classes."""
    return known.dtype.kind in "iu" and known[0] == 0 and len(known) <= known[-1] + 1 <= n_classes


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


@kernel
def _mark(values: np.ndarray, low: int, span: int) -> np.ndarray:
    present = np.zeros(span, np.bool_)
    for value in values:
        present[np.uint64(np.int64(value) - low)] = True
    return present


@kernel
def _translate(values: np.ndarray, mapping: np.ndarray, low: int) -> np.ndarray:
    codes = np.empty(len(values), mapping.dtype)
    for position in range(len(values)):
        codes[position] = mapping[np.uint64(np.int64(values[position]) - low)]
    return codes
