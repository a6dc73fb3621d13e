"""From the arrays and data frames that users pass to coded ``Outputs``."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.checks import check_coding, check_same_order
from ensel.data.codes import factorize, positions, vector
from ensel.data.predictions.coding import check_size, checked_array, encode_new
from ensel.data.predictions.in_memory import as_frame, assemble, with_unlisted_classes
from ensel.data.predictions.numbers import assemble_numbers, with_truth
from ensel.data.predictions.values import Assembled, Known
from ensel.data.targets import check_classes, make_samples

NO_CLASSES = np.empty(0)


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
    outputs = encode_members(predictions, y, classes, positive).outputs
    return with_columns(
        outputs, sample_weight=sample_weight
    ).without_zero_weights(), outputs.classes


def with_columns(outputs: Outputs, **columns: Any) -> Outputs:
    return outputs.with_samples(make_samples(outputs.y, outputs.target, columns))


def encode_members(
    predictions: Any, y: Any, classes: Any = None, positive: Any = None, known: Known | None = None
) -> Encoded:
    """As ``encode``, for the pool's members or the ``known`` ones among them."""
    predictions = as_frame(predictions)
    for rows in predictions.values() if isinstance(predictions, Mapping) else [predictions]:
        check_same_order(rows, y=y)
    if classes is not None and not len(classes):
        Target(classes).with_positive(positive)  # Refuses one.
        members = assemble_numbers(predictions, known.names if known else None)
        return Encoded(with_truth(members, y), members._replace(values=None))
    if isinstance(predictions, Assembled):
        members = predictions
    else:
        check_size(predictions)
        listed = factorize(vector(y if classes is None else classes, "y"), "y")[0]
        check_classes(listed)
        every = with_unlisted_classes(predictions, listed) if classes is None else listed
        members = assemble(
            predictions, every, Target(every).with_positive(positive).positive, known
        )
        if len(every) > len(listed):
            classes = every
    outputs, classes = _with_true_labels(checked_array(members.values), vector(y, "y"), classes)
    outputs = outputs.with_samples(Samples(outputs.y, Target(classes).with_positive(positive)))
    return Encoded(outputs, members._replace(values=None))


def _with_true_labels(said: np.ndarray, y: np.ndarray, stated: Any) -> tuple[Outputs, np.ndarray]:
    """Without ``stated`` classes, they are those of ``y`` and any more that members predict."""
    if len(y) != len(said):
        raise ValueError(f"predictions have {len(said)} rows but y has {len(y)}")
    true_labels, y_codes = factorize(y, "y")
    check_classes(true_labels)
    if stated is not None:
        expected = _sorted_classes(stated, order_matters=said.dtype.kind == "f")
        positions(true_labels, expected, "y")  # Refuses any other.
    elif said.ndim == 3 and _numbers_some_of(true_labels, said.shape[2]):
        expected = np.arange(said.shape[2])
    else:
        expected = true_labels
    outputs, classes = encode_new(said, expected)
    if stated is not None:
        positions(classes, expected, "predictions")
    if len(classes) < 2:
        raise ValueError(f"there is only one class, {listing(classes)}: nothing to tell apart")
    outputs = outputs.with_samples(
        Samples(positions(true_labels, classes, "y")[y_codes], Target(classes))
    )
    if len(classes) > len(expected):
        check_coding(outputs, classes)
    return outputs, classes


def _sorted_classes(stated: Any, order_matters: bool) -> np.ndarray:
    stated = vector(stated, "classes")
    classes = factorize(stated, "classes")[0]
    if len(classes) != len(stated) or (order_matters and (stated != classes).any()):
        raise ValueError("classes, like the probabilities' columns, must be distinct and sorted")
    return classes


def _numbers_some_of(true_labels: np.ndarray, n_classes: int) -> bool:
    """Whether y counts from 0, and merely lacks some of the probabilities' classes."""
    return true_labels.dtype.kind in "iu" and true_labels[0] == 0 and true_labels[-1] < n_classes
