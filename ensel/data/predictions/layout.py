"""How a user's files of predictions are laid out, and what is read from them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensel.data.predictions.values import Assembled
from ensel.data.tables.table import Table


@dataclass
class Layout:
    """The user's options. Those before ``positive``, but for ``labels``, name columns."""

    target: str | None = None
    labels: str | None = None
    id: str | None = None
    group: str | None = None
    weight: str | None = None
    fold: str | None = None
    time: str | None = None
    prediction: str | None = None
    member: str | None = None
    drop: Collection[str] = ()
    positive: Any = None
    decimal: str | None = None
    day_first: bool | None = None
    numbers: bool = False

    @property
    def of_rows(self) -> list[str]:
        """The columns that say something of a row, besides its class."""
        return [name for name in (self.group, self.weight, self.fold, self.time) if name]


@dataclass
class Predictions:
    """The members, and what is known of the rows. These follow ``table``, by its ``id`` column."""

    members: Assembled
    y: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    folds: np.ndarray | None = None
    times: np.ndarray | None = None
    table: Table | None = None
    id: str | None = None
