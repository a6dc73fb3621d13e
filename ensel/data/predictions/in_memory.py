"""Members from a data frame of predictions."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ensel.data.predictions.members import (
    class_columns,
    group_columns,
    pick,
    stack,
    unlisted_classes,
)


def column_names(predictions: Any) -> list[str] | None:
    """A data frame's column names as text, if they are distinct."""
    if not hasattr(predictions, "iloc") or predictions.ndim != 2:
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
    predictions: Any, classes: np.ndarray, wanted: Collection[str] = (), soft: Collection[str] = ()
) -> tuple[Any, list[str] | None, list[str]]:
    """The members' outputs, their names, and those that give labels beside probabilities.

    Only a data frame has names. ``wanted`` picks members, of which ``soft`` give probabilities.
    """
    if not (names := column_names(predictions)):
        return predictions, None, []
    columns = _Columns(predictions, names)
    members = group_columns(names, columns.numbers, classes, alone=wanted)
    if wanted:
        members = pick(members, wanted, "predictions")
    are_soft = [
        len(own) > 1 or name in soft or columns.holds_fractions(own[0], classes)
        for name, own in members.items()
    ]
    if all(len(own) == 1 for own in members.values()) and len(set(are_soft)) == 1:
        places = [columns.places[own[0]] for own in members.values()]
        return predictions.iloc[:, places] if wanted else predictions, list(members), []
    values = {}
    for (name, own), is_soft in zip(members.items(), are_soft, strict=True):
        if len(own) > 1:
            values[name] = class_columns(own, columns.fractions)
        else:
            values[name] = columns.fractions(own[0]) if is_soft else columns.labels(own[0])
    with_labels = [name for name, is_soft in zip(members, are_soft, strict=True) if not is_soft]
    return stack(values, classes), list(members), with_labels


class _Columns:
    def __init__(self, frame: Any, names: list[str]) -> None:
        self._frame, self._kinds = frame, [dtype.kind for dtype in frame.dtypes]
        self.places: dict[Any, int] = {name: place for place, name in enumerate(names)}

    def numbers(self, name: Any) -> np.ndarray | None:
        return self.fractions(name) if self._kinds[self.places[name]] in "iuf" else None

    def fractions(self, name: Any) -> np.ndarray:
        return self._frame.iloc[:, self.places[name]].to_numpy(float, na_value=np.nan)

    def labels(self, name: Any) -> np.ndarray:
        return self._frame.iloc[:, self.places[name]].to_numpy(object)

    def holds_fractions(self, name: Any, classes: np.ndarray) -> bool:
        """Floats are labels if every one of them is a class."""
        if self._kinds[self.places[name]] != "f":
            return False
        values, numbers = self.fractions(name), [c for c in classes if not isinstance(c, str)]
        if np.isin(values[:100], numbers).all() and np.isin(values, numbers).all():
            return False
        return bool((values[:100] % 1).any() or (values % 1).any() or np.isin(values, [0, 1]).all())
