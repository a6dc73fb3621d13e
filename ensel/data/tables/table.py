"""A table as read from a file: its cells, before any is taken for a number or a date."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core.messages import absent, listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.target import is_continuous
from ensel.data.dataset import as_category, as_text
from ensel.data.names import UNNAMED_INDEX, name_key
from ensel.data.tables.dialect import NUMBER_TEXT

Cells: TypeAlias = pa.Array | pa.ChunkedArray
"""A column's cells."""

MISSING = ["", "?"]
MISSING_NUMBER = [*MISSING, "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
MISSING_NUMBER += ["-", "--", ".", "\u2013"]
"""Among numbers and dates, these too mark a missing value. Among words, they are words."""

UNCALCULATED = "=..."
"""Stands for a workbook's formula that has no stored value."""

_ERRORS = ["#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]


@dataclass
class Table:
    """Columns by name, as Arrow arrays: of trimmed text, or of the type that the file gave them.

    Attributes
    ----------
    rows : each row's number in the file, for messages
    separator : of a text file with several columns
    has_types : whether a column of text is so by its type, and not for want of any
    nominal : the columns that the file declares as categories
    levels : for each column of ordered categories, those as text from lowest to highest
    stored : for a column of text in a file with types, the cells that are stored as numbers
    decimal, day_first : what the user has stated
    weights : the rows' weights, in a format that has its own place for them
    """

    path: Path | str
    columns: dict[str, Cells]
    rows: np.ndarray
    separator: str | None = None
    has_header: bool = True
    has_types: bool = False
    nominal: set[str] = field(default_factory=set)
    levels: dict[str, list[str]] = field(default_factory=dict)
    stored: dict[str, np.ndarray] = field(default_factory=dict)
    decimal: str | None = None
    day_first: bool | None = None
    weights: np.ndarray | None = None

    def find(self, name: str, role: str = "column") -> str:
        """Find the column called ``name``, in whatever letter case."""
        if name in self.columns:
            return name
        matches = self._by_key.get(name_key(name), [])
        if len(matches) > 1:
            raise ValueError(f"{self.path}: {role} {name!r} could be any of {listing(matches)}")
        if not matches:
            note = "" if self.has_header else "has no header row, and so "
            raise ValueError(f"{self.path} {note}{absent(role, name, self.columns)}")
        return matches[0]

    def has(self, name: str) -> bool:
        return name_key(name) in self._by_key

    @cached_property
    def index_column(self) -> str | None:
        """An unnamed first column that numbers or names the rows, as pandas and R write it."""
        if UNNAMED_INDEX in self.columns and self.is_unique(UNNAMED_INDEX):
            return UNNAMED_INDEX
        return None

    def is_unique(self, name: str) -> bool:
        column = self.columns[name]
        return not pa.types.is_nested(column.type) and len(pc.unique(column)) == len(self.rows)

    def without_empty_rows(self) -> "Table":
        filled = np.zeros(len(self.rows), bool)
        for column in self.columns.values():
            if not filled.all():
                filled |= has_content(column)
        if not filled.any():
            raise ValueError(f"{self.path} has no rows below its header")
        return self.where(filled)

    def where(self, kept: np.ndarray) -> "Table":
        """Return the rows in a mask."""
        if kept.all():
            return self
        return replace(
            self,
            columns={name: column.filter(pa.array(kept)) for name, column in self.columns.items()},
            stored={name: values[kept] for name, values in self.stored.items()},
            rows=self.rows[kept],
            weights=None if self.weights is None else self.weights[kept],
        )

    def distinct(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """Return each row's code, and the cells that the codes stand for. Refuse bad cells."""
        column = self.columns[name]
        if pa.types.is_nested(column.type):
            raise ValueError(
                f"{self.path}: column {name!r} holds lists. Give each value a column of its own, "
                "or name this one in `drop`"
            )
        cells = pc.unique(column)
        codes = np.asarray(pc.index_in(column, cells))
        if pa.types.is_string(column.type):
            is_error = np.asarray(pc.is_in(cells, pa.array(_ERRORS)))
            self.refuse(
                is_error[codes], name, "is a spreadsheet's error. Correct or empty the cell"
            )
            cure = "is a formula with no stored value. Open the workbook, and save it again"
            self.refuse(np.asarray(pc.equal(cells, UNCALCULATED))[codes], name, cure)
        return codes, cells

    def text(self, name: str) -> np.ndarray:
        """Read a column as text, with None where it is missing."""
        codes, words = self._words(name)
        return np.where(np.isin(words, MISSING), None, words)[codes]  # type: ignore[call-overload]

    def keys(self, name: str) -> np.ndarray:
        """Read a column as text, where none may be missing."""
        values = self.text(name)
        self.refuse(pd.isna(values), name, "is empty. Fill it in, or remove the row")
        return values

    def ids(self, name: str, role: str = "column") -> np.ndarray:
        """Read a column of ids or groups, in which 17, 017 and 17.0 are one value."""
        return as_category(self.keys(self.find(name, role))).to_numpy()

    def classes(self, name: str) -> np.ndarray:
        """Read a column of class labels: integers if all are whole numbers, and text otherwise."""
        codes, words = self._words(name)
        numeric = np.array([bool(NUMBER_TEXT.fullmatch(word)) for word in words])
        missing = np.isin(words, MISSING)
        blank = np.array([word.casefold() in MISSING_NUMBER and word != "None" for word in words])
        if numeric.any() and (numeric | blank).all():
            missing = blank
        self.refuse(missing[codes], name, "has no class. Fill it in, or remove the row")
        are_whole = typed_labels(words).dtype.kind == "i"
        is_number = numeric.all() and name not in self.nominal
        if is_number and is_continuous(len(words), len(codes), are_whole):
            raise ValueError(
                f"{self.path}: column {name!r} is continuous, with {len(words)} different numbers "
                f"in {len(codes)} rows, but the metric is of classes. {FOR_NUMBERS}"
            )
        spellings = {name_key(word): word for word in words if len(word) > 1}
        other = np.array([spellings.get(name_key(word), word) != word for word in words])
        self.refuse(other[codes], name, "is also written in another letter case. Use one spelling")
        return typed_labels(words)[codes]

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        """If any row is ``bad``, stop with a message that points at the first."""
        if bad.any():
            first = int(bad.argmax())
            value = self.columns[name][first].as_py()
            shown = "" if value in ("", None, UNCALCULATED) else f" ({str(value)[:40]!r})"
            more = f" ({bad.sum()} rows are like this)" if bad.sum() > 1 else ""
            raise ValueError(
                f"{self.path}: row {self.rows[first]}, column {name!r}{shown} {problem}{more}"
            )

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(name_key(name), []).append(name)
        return names

    def _words(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's code and the distinct cells as text, with booleans capitalized."""
        codes, cells = self.distinct(name)
        words = as_text(cells.to_pylist()).fillna("").to_numpy(object)
        if {word.casefold() for word in words} <= {"true", "false", *MISSING}:
            words = np.array([word.capitalize() for word in words], dtype=object)
        return codes, words


def has_content(column: Cells) -> np.ndarray:
    """Tell for each cell whether it holds anything."""
    is_text = pa.types.is_string(column.type)
    return np.asarray(pc.not_equal(column, "") if is_text else pc.is_valid(column), dtype=bool)


def check_names(path: Path | str, names: Sequence[str]) -> None:
    """Refuse two columns of one name."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{path}: two columns are named {twice[0]!r}. Rename one, or add a header row if the "
            "file has none"
        )


def typed_labels(words: np.ndarray) -> np.ndarray:
    """Turn labels such as 1, +1 and 1.0 into integers, or True and False into booleans.

    They stay text unless all of them can be turned.

    >>> typed_labels(np.array(["1.0", "+2"])), typed_labels(np.array(["500", "1,000"], object))
    (array([1, 2]), array(['500', '1,000'], dtype=object))
    """
    if set(words) <= {"True", "False"}:
        return words == "True"
    matches = [re.fullmatch(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,](0+))?", word) for word in words]
    if all(matches):
        parts = [(int(match[1]), match[2]) for match in matches if match]
        before_three_zeros = {whole for whole, zeros in parts if zeros == "000"}
        could_be_thousands = bool(before_three_zeros) and 0 not in before_three_zeros
        return words if could_be_thousands else np.array([whole for whole, _ in parts])
    scientific = [re.fullmatch(r"-?\d\.\d+e\+0\d", word) for word in words]  # From numpy.savetxt.
    if all(scientific) and all(float(word).is_integer() for word in words):
        return np.array([int(float(word)) for word in words])
    return words
