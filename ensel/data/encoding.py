"""From the arrays and data frames that users pass to coded ``Outputs``."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import NO_CLASSES, Outputs
from ensel.data.codes import factorize, positions, vector
from ensel.data.mistakes import check_coding, check_same_order
from ensel.data.predictions.coding import as_table, check_size, encode_new
from ensel.data.predictions.in_memory import as_frame, assemble, with_unlisted_classes
from ensel.data.predictions.numbers import assemble_numbers, with_truth
from ensel.data.predictions.values import Assembled, Known
from ensel.data.targets import check_classes, positive_code, weighted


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
        check_size(predictions)
        found = wider = factorize(vector(y if classes is None else classes, "y"), "y")[0]
        check_classes(found)
        if classes is None:
            wider = with_unlisted_classes(predictions, found)
        members = assemble(predictions, wider, positive_code(positive, wider), known)
        classes = wider if len(wider) > len(found) else classes
    outputs, classes = _encode(as_table(members.values), vector(y, "y"), classes)
    outputs.classes, outputs.positive = classes, positive_code(positive, classes)
    return Encoded(outputs, members._replace(values=None))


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


def group_codes(groups: Any, n_samples: int) -> np.ndarray | None:
    """(samples,): each row's group as a number."""
    if groups is None:
        return None
    groups = vector(groups, "groups")
    if len(groups) != n_samples:
        raise ValueError(f"groups has {len(groups)} values for {n_samples} rows")
    return factorize(groups, "groups")[1]


def _numbers_some_of(known: np.ndarray, n_classes: int) -> bool:
    """Whether y counts from 0, and merely lacks some of the probabilities' classes."""
    return known.dtype.kind in "iu" and known[0] == 0 and len(known) <= known[-1] + 1 <= n_classes
