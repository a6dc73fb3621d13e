"""One member's labels or probabilities, from a table's cells."""

from functools import partial

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.predictions.members import class_columns
from ensel.data.tables.dialect import key
from ensel.data.tables.readings import read_numbers
from ensel.data.tables.table import Table

_NOT_A_MODEL = "If the column is not a model's, name it in `drop`"


def numbers_or_none(table: Table, column: str) -> np.ndarray | None:
    try:
        return read_numbers(table, column)
    except ValueError:
        return None


def member_values(
    table: Table, columns: list[str | None], classes: np.ndarray, soft: bool | None = None
) -> np.ndarray:
    """Labels (ints or text) or probabilities (floats). ``soft`` says which, if that is known."""
    if len(columns) > 1:
        return class_columns(columns, partial(_fractions, table))
    column = str(columns[0])
    if soft:
        return _fractions(table, column)
    if isinstance(classes[0], str):
        labels = table.keys(column)
        if set(classes).isdisjoint(labels) and _look_like_numbers(labels):
            return _fractions(table, column)
    else:
        numbers = _filled(table, column)
        zero_one = len(classes) == 2 and np.isin(numbers, [0, 1]).all()
        if (numbers % 1).any() or (zero_one and not np.isin(numbers, classes).all()):
            return _fractions(table, column)
        low, high = int(numbers.min()), int(numbers.max())
        labels = numbers.astype(np.result_type(np.min_scalar_type(low), np.min_scalar_type(high)))
    if strange := sorted(set(pd.unique(labels).tolist()) - set(classes.tolist())):
        respelt = {key(str(label)) for label in strange} & {key(str(label)) for label in classes}
        if respelt or pd.Series(labels).isin(strange).sum() > max(5, len(labels) / 4):
            raise ValueError(
                f"{table.path}: column {column!r} holds {listing(strange)}, but the classes are "
                f"{listing(classes)}. Write them alike. {_NOT_A_MODEL}"
            )
    return labels


def _look_like_numbers(cells: np.ndarray) -> bool:
    return pd.Series(cells).str.fullmatch(r"[\d.,eE+% -]+").mean() > 0.5


def _filled(table: Table, column: str) -> np.ndarray:
    numbers = read_numbers(table, column, cure=f"Correct it. {_NOT_A_MODEL}")
    table.refuse(np.isnan(numbers), column, "has no prediction. Fill it in, or drop the column")
    return numbers


def _fractions(table: Table, column: str) -> np.ndarray:
    numbers = _filled(table, column)
    outside = (numbers < -1e-6) | (numbers > 1 + 1e-6)
    table.refuse(outside, column, f"is not a probability. {_NOT_A_MODEL}")
    return np.clip(numbers, 0, 1)
