"""A labelled data set, in the form that every source delivers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensel import limits


@dataclass
class Dataset:
    """Rows to learn from.

    Attributes
    ----------
    features : one column of floats or of text for each feature, with NaN where a value is missing
    labels : (rows,) each row's class
    groups : (rows,) or None. Rows that share a value stay in one split.
    is_test : (rows,) or None. Marks a test set that comes with the data.
    credit : who made and labelled the data
    """

    features: pd.DataFrame
    labels: np.ndarray
    groups: np.ndarray | None = None
    is_test: np.ndarray | None = None
    credit: str = ""

    def __post_init__(self) -> None:
        self.features = _typed(pd.DataFrame(self.features).reset_index(drop=True))
        self.labels = np.asarray(self.labels)
        if self.labels.shape != (len(self.features),):
            raise ValueError(f"{len(self.features)} rows came with {self.labels.shape} labels")
        if not self.features.shape[1]:
            raise ValueError("there is no feature column")
        if pd.isna(self.labels).any():
            raise ValueError(f"row {pd.isna(self.labels).argmax() + 1} has no label")

    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted classes and each row's code.

        A class that only a given test set holds gets a code past the others, and is left out of
        the classes, so that test rows cannot shape a model.
        """
        learnable = self.labels if self.is_test is None else self.labels[~self.is_test]
        classes = np.sort(pd.unique(learnable))
        if len(classes) < 2:
            raise ValueError(f"every row has the class {str(classes[0])!r}: nothing to tell apart")
        limits.check("classes", len(classes))
        others = np.setdiff1d(pd.unique(self.labels), classes)
        order = pd.Index(np.concatenate([classes, others]))
        return classes, order.get_indexer(pd.Index(self.labels))


def as_text(column: pd.Series) -> pd.Series:
    """A column as text, with whole numbers written alike whether stored as int or float."""

    def word(value: Any) -> str:
        whole = isinstance(value, float | np.floating) and float(value).is_integer()
        return str(int(value) if whole else value).strip()

    codes, distinct = pd.factorize(column)
    words = np.array([*map(word, distinct), None], dtype=object)
    return pd.Series(words[codes], index=column.index, name=column.name, dtype=object)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            column = column if column.dtype == np.float32 else column.astype(float)
            if np.isinf(column).any():
                row = np.isinf(column).argmax() + 1
                raise ValueError(f"column {name!r} is infinite in row {row}")
        else:
            column = as_text(column)
        columns[str(name)] = column
    return pd.DataFrame(columns, index=frame.index)
