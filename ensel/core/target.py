"""What is predicted: one of some classes, or a number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ensel.core.messages import unknown
from ensel.core.types import Label

_FEW_VALUES, _MANY_VALUES = 20, 100
_MANY_CLASSES = 100


@dataclass(eq=False)
class Target:
    """The kind of target, and the codes that stand for its values.

    A class's code is its position among the sorted classes. A number stands for itself.

    Attributes
    ----------
    classes : the sorted classes; empty in a regression
    positive : the code of the positive class, if the user named one
    levels : the classes as text, from lowest to highest, if the user ordered them
    is_open : whether any text or number may be the answer. Codes then only tell which of a row's
        answers agree, as ``Outputs.narrowed`` gives them.
    """

    classes: np.ndarray
    positive: int | None = None
    levels: list[str] | None = None
    is_open: bool = False

    @property
    def is_regression(self) -> bool:
        return len(self.classes) == 0

    @property
    def has_many_classes(self) -> bool:
        """Whether there are too many to learn anything about each."""
        return self.is_open or len(self.classes) > _MANY_CLASSES

    @property
    def n_columns(self) -> int:
        """The width of a fused prediction: a column for each class, or one for a number."""
        return len(self.classes) or 1

    @property
    def positive_or_last(self) -> int | None:
        """The code of the positive class, which of two classes is by default the last."""
        if self.positive is None and len(self.classes) == 2:
            return 1
        return self.positive

    @cached_property
    def order(self) -> np.ndarray | None:
        """The codes from the lowest class to the highest, or None if the classes have no order."""
        if self.levels is not None:
            ranks = {level: rank for rank, level in enumerate(self.levels)}
            return np.argsort([ranks.get(str(label), len(ranks)) for label in self.classes])
        try:
            return np.argsort(self.classes.astype(float))  # A file's 0.5 and 10.5 are text.
        except (TypeError, ValueError):
            return None

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Return the codes of values that are all among the classes."""
        return y if self.is_regression else np.searchsorted(self.classes, y)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Return the user's values for some codes."""
        return codes if self.is_regression else self.classes[codes]

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Return what a split spreads evenly: each row's class, or its number's decile."""
        if not self.is_regression:
            return y
        deciles = np.quantile(y, np.arange(1, 10) / 10).searchsorted(y)
        return np.unique(deciles, return_inverse=True)[1]

    def with_positive(self, label: Label | None) -> Self:
        """Return the target with that class, which may be given as text, as the positive one."""
        if label is None:
            return self
        if self.is_regression:
            raise ValueError("positive names a class, but the metric is of numbers")
        classes = self.classes.tolist()
        if label in classes:
            return replace(self, positive=classes.index(label))
        spellings = {str(label).lower()}
        if isinstance(label, bool):  # What YAML makes of yes and no.
            spellings.add("yes" if label else "no")
        for code, candidate in enumerate(classes):
            if str(candidate).lower() in spellings:
                return replace(self, positive=code)
        raise ValueError(f"positive: {unknown('class', label, classes)}")

    def with_classes(self, classes: np.ndarray) -> "Target":
        """Return the target with more classes, and with the same one as the positive class."""
        positive = None if self.positive is None else self.classes.tolist()[self.positive]
        return Target(classes, levels=self.levels).with_positive(positive)

    def widened(self, n_classes: int) -> Self:
        """Return the target with made-up labels for the classes that only test rows hold."""
        if n_classes <= self.n_columns:
            return self
        last = self.classes[-1]
        steps = range(1, n_classes - len(self.classes) + 1)
        labels = [f"{last}{step}" if isinstance(last, str) else last + step for step in steps]
        return replace(self, classes=np.append(self.classes, labels))

    def record(self) -> dict[str, Any]:
        """Return the classes, and their order if they have one, as plain data."""
        if self.is_open:
            return {"classes": self.classes.tolist(), "open_answers": True}
        if self.levels is None:
            return {"classes": self.classes.tolist()}
        return {"classes": self.classes.tolist(), "levels": self.levels}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild a target from its record, to which a ``positive`` label may have been added."""
        target = cls(np.array(record["classes"]), levels=record.get("levels"))
        target.is_open = record.get("open_answers", False)
        return target.with_positive(record.get("positive"))


REGRESSION = Target(np.empty(0))


def is_continuous(n_distinct: int, n_rows: int, are_whole: bool) -> bool:
    """Tell whether a column of numbers is a quantity, and not the labels of classes.

    A few different numbers are classes unless none repeats. More are classes if each has three rows
    on average, and past a hundred they must also be whole.
    """
    if n_distinct <= _FEW_VALUES:
        return n_rows > 5 and n_distinct == n_rows
    return n_rows < 3 * n_distinct or (n_distinct > _MANY_VALUES and not are_whole)
