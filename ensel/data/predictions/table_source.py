"""A file's table as a source of predictions."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core.target import Target
from ensel.data.predictions.schema import Kind
from ensel.data.predictions.sources import NOT_A_MODEL, Source
from ensel.data.tables.readings import read_numbers
from ensel.data.tables.table import Table


class TableSource(Source):
    """A table's columns. Its cells may be text that has yet to be read as numbers."""

    has_class_columns = True

    def __init__(self, table: Table, row_columns: Collection[str] = ()) -> None:
        super().__init__(table.columns)
        self.table = table
        self.path = str(table.path)
        self.has_header = table.has_header
        self.row_columns = [table.find(name) for name in row_columns if table.has(name)]

    @property
    def row_numbers(self) -> np.ndarray:
        return self.table.rows

    def use(self, table: Table) -> None:
        """Read from another table with the same columns from now on."""
        self.table, self.columns = table, table.columns

    def joined(self) -> "TableSource":
        """Return the source with one row for each key, as the predictions made from it have."""
        if self.repeats is None:
            return self
        is_first = np.zeros(self.n_rows, bool)
        is_first[self.order] = True
        source = TableSource(self.table.where(is_first))
        source.key = self.key
        return source

    def cells(self, name: str, target: Target, kind: Kind | None) -> np.ndarray:
        """Return text if the column holds classes that are text, and numbers otherwise."""
        if target.is_regression:
            cure = "The metric is of numbers: correct it, or set one of classes"
            return read_numbers(self.table, name, cure)
        if target.is_open or (isinstance(target.classes[0], str) and kind in (None, "labels")):
            labels = self.table.text(name)
            words, classes = set(pd.unique(labels)) - {None}, set(target.classes)
            labels[np.isin(labels, list((words & {"NA", "NaN", "nan"}) - classes))] = None
            if kind or target.is_open or words & classes or not _look_like_numbers(labels):
                return labels
        return read_numbers(self.table, name, f"Correct it. {NOT_A_MODEL}")

    def confidence_cells(self, name: str) -> np.ndarray:
        return read_numbers(self.table, name, "A confidence is a number: correct it, or drop it")

    def numbers(self, name: str) -> np.ndarray | None:
        try:
            return read_numbers(self.table, name)
        except ValueError:
            return None

    def has_fractions(self, name: str) -> bool:
        column = self.columns[name]
        # Looking for a decimal mark is far quicker than reading the numbers.
        if (
            pa.types.is_string(column.type)
            and not pc.any(pc.match_substring_regex(column, "[.,]")).as_py()
        ):
            return False
        return super().has_fractions(name)

    def series(self, name: str) -> pd.Series:
        column = self.columns[name]
        if pa.types.is_nested(column.type):  # Lists tell no rows apart.
            column = pa.nulls(len(column), pa.string())
        return pd.Series(pd.arrays.ArrowExtensionArray(column))

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        self.table.refuse(bad, name, problem)


def _look_like_numbers(cells: np.ndarray) -> bool:
    return pd.Series(cells).dropna().astype(str).str.fullmatch(r"[\d.,eE+% -]+").mean() > 0.5
