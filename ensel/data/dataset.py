"""A labelled data set, in the form that every source delivers."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ensel.core.samples import ROW_OPTIONS, Samples
from ensel.core.target import REGRESSION, Target
from ensel.data.tables.dates import stored_time
from ensel.data.targets import code_target, finite_numbers, levels_of, make_samples

_WHOLE = re.compile(r"(-?)0*(\d+)(?:[.,]0{1,2})?")
# These are rules of thumb. docs/data.md states them for users.
_FEWEST_TEXTS, _UNIQUE_SHARE = 10, 0.1
_PHRASE, _SENTENCE = 2.2, 10  # Words in a text, on average.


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
    readings : how each column was read from its file, as ``tables.readings`` describes
    sample_weight : (rows,) or None. How often each row counts.
    folds : (rows,) or None. The user's own folds, for cross-validation.
    times : (rows,) or None. Splits and folds then learn from earlier rows than they test.
    is_regression : whether the labels are values to predict, and not classes
    levels : the classes as text, from lowest to highest, if they are ordered
    repeated_rows : how many rows are copies, which ``groups`` keeps with their originals
    """

    features: pd.DataFrame
    labels: np.ndarray
    groups: np.ndarray | None = None
    is_test: np.ndarray | None = None
    credit: str = ""
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    sample_weight: np.ndarray | None = None
    folds: np.ndarray | None = None
    repeated_rows: int = 0
    times: np.ndarray | None = None
    is_regression: bool = False
    levels: list[str] | None = None

    def __post_init__(self) -> None:
        self.features, kinds = _typed(pd.DataFrame(self.features).reset_index(drop=True))
        self.readings = self.readings or {name: {"kind": kind} for name, kind in kinds.items()}
        for name, reading in self.readings.items():
            if reading["kind"] == "text" and "words" not in reading:
                self.readings[name] = reading | {"words": is_free_text(self.features[name])}
        self.levels = self.levels or levels_of(self.labels)
        self.labels = np.asarray(self.labels)
        if self.labels.shape != (len(self.features),):
            raise ValueError(f"{len(self.features)} rows came with {self.labels.shape} labels")
        if not self.features.shape[1]:
            raise ValueError("there is no feature column")
        if pd.isna(self.labels).any():
            raise ValueError(f"row {pd.isna(self.labels).argmax() + 1} has no label")

    def samples(self) -> Samples:
        """Return the rows' coded labels, with all else that is known of them.

        A class that only a given test set holds gets a code past the others, and is left out of
        the classes, so that test rows cannot shape a model.
        """
        columns = {name: getattr(self, name) for name in ROW_OPTIONS.values()}
        if self.groups is not None:  # Seeded splits depend on this numbering, by first appearance.
            columns["groups"] = pd.factorize(np.asarray(self.groups))[0]
        if self.is_regression:
            return make_samples(finite_numbers(self.labels, "the target"), REGRESSION, columns)
        learnable = self.labels if self.is_test is None else self.labels[~self.is_test]
        classes = code_target(learnable, is_regression=False, trust_whole=True)[0].classes
        if len(classes) < 2:
            raise ValueError(f"every row has the class {str(classes[0])!r}: nothing to tell apart")
        others = np.setdiff1d(pd.unique(self.labels), classes)
        order = pd.Index(np.concatenate([classes, others]))
        return make_samples(
            order.get_indexer(pd.Index(self.labels)), Target(classes, levels=self.levels), columns
        )


def is_free_text(column: pd.Series) -> bool:
    """Tell whether a column holds remarks or titles: texts of several words that seldom repeat."""
    counts = column.value_counts()
    if len(counts) <= _FEWEST_TEXTS:
        return False
    n_words = np.mean([len(text.split()) for text in counts.index[:: len(counts) // 1000 + 1]])
    seldom_repeat = (counts == 1).sum() >= _UNIQUE_SHARE * counts.sum()
    return bool(n_words >= _SENTENCE or (n_words >= _PHRASE and seldom_repeat))


def as_text(column: Iterable[object]) -> pd.Series:
    """Return a column as text, with whole numbers written alike whether stored as int or float."""
    return _map_distinct(column, _word)


def as_category(column: Iterable[object]) -> pd.Series:
    """Return a column as text, with one spelling for what is written in several ways.

    >>> as_category(["017", "17.0", 17, "2024-01-15 00:00:00", "TRUE"]).tolist()
    ['17', '17', '17', '2024-01-15', 'True']
    """

    def category(value: object) -> str:
        word = _word(value)
        if whole := _WHOLE.fullmatch(word):
            return whole[1] + whole[2]
        if word.casefold() in ("true", "false"):
            return word.capitalize()
        return word.removesuffix(" 00:00:00").removesuffix("T00:00:00")

    return _map_distinct(column, category)


def _word(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = str(value).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _map_distinct(values: Iterable[object], change: Callable[[object], str]) -> pd.Series:
    """Apply a change to each distinct value once. Gaps become None."""
    column = pd.Series(values, dtype=None if isinstance(values, pd.Series) else object)
    codes, distinct = column.array.factorize()
    words = np.array([*map(change, distinct.tolist()), None], dtype=object)
    return pd.Series(words[codes], index=column.index, name=column.name, dtype=object)


def _typed(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Convert every column to floats or to text, and return the kind of each too."""
    columns, kinds = {}, {}
    for name, column in frame.items():
        kind = "number"
        if column.dtype.kind in "mM":
            kind, column = stored_time(pa.array(column))
        elif column.dtype.kind in "iuf":
            column = column if column.dtype == np.float32 else column.astype(float)
            if np.isinf(column).any():
                row = np.isinf(column).argmax() + 1
                raise ValueError(f"column {name!r} is infinite in row {row}")
        else:
            kind = "text"
            column = as_category(column)
        columns[str(name)] = column
        kinds[str(name)] = kind
    return pd.DataFrame(columns, index=frame.index), kinds
