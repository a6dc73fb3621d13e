"""Members from an array, a data frame or a dict of predictions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ensel.data.codes import with_gaps
from ensel.data.predictions.columns import (
    check_are_members,
    class_columns,
    group_columns,
    pick,
    unlisted_classes,
)
from ensel.data.predictions.values import (
    Assembled,
    Known,
    all_within_0_to_1,
    are_scores,
    as_labels,
    combine,
    form_of,
)

_ROWS = 500  # Enough to tell whether an array holds anything but labels or probabilities.


def as_frame(predictions: Any) -> Any:
    """An Arrow or Polars table as a data frame. Anything else stays as it is."""
    return predictions.to_pandas() if hasattr(predictions, "to_pandas") else predictions


def member_names(predictions: Any) -> list[str] | None:
    """A dict's keys, or a data frame's columns."""
    if isinstance(predictions, Mapping):
        return list(map(str, predictions))
    return column_names(predictions)


def _is_frame(predictions: Any) -> bool:
    return hasattr(predictions, "iloc") and predictions.ndim == 2


def column_names(predictions: Any) -> list[str] | None:
    """A data frame's column names as text, if they are distinct."""
    if not _is_frame(predictions):
        return None
    names = ["_".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in predictions.columns]
    return names if len(set(names)) == len(names) else None


def with_unlisted_classes(predictions: Any, classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    if names := column_names(predictions):
        columns = _Columns(predictions, names)
        more = unlisted_classes(names, columns.numbers, classes)
        if more and isinstance(classes[0], str):
            return np.sort(np.array([*classes, *more], dtype=object))
        if more and all(name.isdigit() for name in more):
            return np.sort(np.concatenate([classes, np.array(more, dtype=int)]))
    return classes


def assemble(
    predictions: Any, classes: np.ndarray, positive: int | None = None, known: Known | None = None
) -> Assembled:
    """The pool's members, or the ``known`` ones among them by name."""
    positive = known.positive if known else positive
    if isinstance(predictions, Mapping) or column_names(predictions):
        return _combined(by_name(predictions, classes, known), classes, positive, known)
    if _is_frame(predictions) and any(dtype.kind == "f" for dtype in predictions.dtypes):
        twice = predictions.columns[predictions.columns.duplicated()][0]
        raise ValueError(f"two columns are named {twice!r}: name each after its member")
    return _from_array(as_array(predictions), classes, positive, known)


def _combined(
    members: Mapping[str, Any], classes: np.ndarray, positive: int | None, known: Known | None
) -> Assembled:
    typed = {name: _typed(name, values, classes, known) for name, values in members.items()}
    return combine(typed, classes, positive, known)


def by_name(predictions: Any, classes: np.ndarray, known: Known | None) -> dict[str, Any]:
    """Each member's values in a dict or a data frame, as they stand."""
    if names := column_names(predictions):
        return _of_frame(predictions, names, classes, known)
    return _of_dict(predictions, classes, known)


def _of_dict(predictions: Mapping[Any, Any], classes: np.ndarray, known: Known | None) -> Any:
    given = {str(name): values for name, values in predictions.items()}
    given = pick(given, known.names, "predictions") if known else given
    indexes = [values.index for values in given.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("the members' indexes differ: put their rows in one order")
    return {name: in_class_order(values, classes) for name, values in given.items()}


def in_class_order(values: Any, classes: np.ndarray) -> Any:
    """One member's outputs. A data frame whose columns are the classes may have any order."""
    labels = [str(label) for label in classes]
    columns = column_names(values)
    if columns and set(columns) == set(labels):
        return values.iloc[:, [columns.index(label) for label in labels]]
    return values


def _of_frame(frame: Any, names: list[str], classes: np.ndarray, known: Known | None) -> Any:
    columns = _Columns(frame, names)
    if known:
        found = group_columns(names, columns.numbers, classes, alone=known.names)
        members = pick(found, known.names, "predictions")
    else:
        members = group_columns(names, columns.numbers, classes)
        check_are_members(list(members))
    return {
        name: class_columns(own, columns.fractions) if len(own) > 1 else columns.cells(own[0])
        for name, own in members.items()
    }


def _from_array(
    said: np.ndarray, classes: np.ndarray, positive: int | None, known: Known | None
) -> Assembled:
    """Most arrays need no work, and are passed on as they are."""
    if said.ndim not in (2, 3) or not said.size:
        return Assembled(said)
    names = list(known.names) if known else [str(position) for position in range(said.shape[1])]
    if known:
        has_labels_too = len(known.soft) < len(names) and said.ndim == 2
        needs_work = bool(known.soft) and (has_labels_too or bool(known.forms) or positive == 0)
    else:
        needs_work = _needs_work(said[:_ROWS], classes, positive)
    if not needs_work or len(names) != said.shape[1]:
        return Assembled(said)
    members = dict(zip(names, said.swapaxes(0, 1), strict=True))
    return _combined(members, classes, positive, known)._replace(names=None)


def _needs_work(head: np.ndarray, classes: np.ndarray, positive: int | None) -> bool:
    """Whether some are logits or ranks, or lone probabilities of the class that sorts first."""
    if head.dtype.kind not in "iuf" or (head.ndim == 2 and len(classes) != 2):
        return False
    if all_within_0_to_1(head) and (head.ndim == 3 or positive != 0):
        return False
    columns = [head[:, member].astype(float) for member in range(head.shape[1])]
    scores = [each for each in columns if each.ndim > 1 or are_scores(each, classes)]
    return any(form_of(each) or (each.ndim == 1 and positive == 0) for each in scores)


def _typed(name: str, given: Any, classes: np.ndarray, known: Known | None) -> np.ndarray:
    """Floats for scores, and any other type for labels."""
    values = as_array(given)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype == object and has_fractions(values.flat[:1000]):
        with suppress(ValueError, TypeError):
            values = values.astype(float)
    if values.dtype.kind not in "iuf":
        return values.astype(object) if values.dtype.kind == "U" else values
    is_float = values.dtype.kind == "f"
    if values.ndim > 1 or (name in known.soft if known else are_scores(values, classes)):
        return values if is_float else values.astype(float)
    return as_labels(values) if is_float else values


def has_fractions(objects: np.ndarray) -> bool:
    return any(isinstance(value, float) and value % 1 > 0 for value in objects.flat)


def as_array(given: Any) -> np.ndarray:
    try:
        return with_gaps(given)
    except ValueError:
        raise ValueError("predictions are ragged: every row needs one for each member") from None


def frame_columns(frame: Any, names: list[str]) -> dict[Any, Any]:
    return dict(zip(names, (column for _, column in frame.items()), strict=True))


class _Columns:
    """A data frame's columns as arrays, under their names as text."""

    def __init__(self, frame: Any, names: list[str]) -> None:
        self._columns = frame_columns(frame, names)

    def numbers(self, name: Any) -> np.ndarray | None:
        return self.cells(name) if self._columns[name].dtype.kind in "iuf" else None

    def fractions(self, name: Any) -> np.ndarray:
        return self._columns[name].to_numpy(float, na_value=np.nan)

    def cells(self, name: Any) -> np.ndarray:
        column = self._columns[name]
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            return column.to_numpy()
        is_number = column.dtype.kind in "iuf"
        return self.fractions(name) if is_number else column.to_numpy(object, na_value=None)
