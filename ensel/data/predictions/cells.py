"""One member's labels or probabilities, from a table's cells."""

from functools import partial

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.predictions.members import class_columns
from ensel.data.predictions.values import Known, are_scores, as_labels, form_of
from ensel.data.tables.dialect import key
from ensel.data.tables.readings import read_numbers
from ensel.data.tables.table import Table

_NOT_A_MODEL = (
    "If the column is not a model's, name it in `drop`, or name the model's with `prediction`"
)


def numbers_or_none(table: Table, column: str) -> np.ndarray | None:
    try:
        return read_numbers(table, column)
    except ValueError:
        return None


def member_values(
    table: Table, columns: list[str | None], classes: np.ndarray, known: Known | None, name: str
) -> np.ndarray:
    """Labels, in any type but float, or scores. An empty cell is None or NaN."""
    is_soft = name in known.soft if known else None
    if len(columns) > 1:
        return _checked(
            table, columns, class_columns(columns, partial(_numbers, table)), known, name
        )
    column = str(columns[0])
    if isinstance(classes[0], str) and not is_soft:
        labels = table.text(column)
        words = set(pd.unique(labels)) - {None}
        labels[np.isin(labels, list((words & {"NA", "NaN", "nan"}) - set(classes)))] = None
        if is_soft is False or words & set(classes) or not _look_like_numbers(labels):
            return _among(classes, table, column, labels)
    numbers = _numbers(table, column)
    if is_soft or isinstance(classes[0], str) or (is_soft is None and are_scores(numbers, classes)):
        return _checked(table, columns, numbers, known, name)
    return _among(classes, table, column, as_labels(numbers))


def _numbers(table: Table, column: str) -> np.ndarray:
    return read_numbers(table, column, cure=f"Correct it. {_NOT_A_MODEL}")


def _look_like_numbers(cells: np.ndarray) -> bool:
    return pd.Series(cells).dropna().astype(str).str.fullmatch(r"[\d.,eE+% -]+").mean() > 0.5


def _checked(
    table: Table, columns: list[str | None], scores: np.ndarray, known: Known | None, name: str
) -> np.ndarray:
    """Probabilities must lie from 0 to 1, and a member gives all of a row's or none."""
    is_probability = not (known.forms.get(name) if known else form_of(scores))
    by_column = scores.reshape(len(scores), -1)
    is_answered = ~np.isnan(by_column).all(axis=1)
    for column, values in zip(columns, by_column.T, strict=True):
        if column:
            table.refuse(
                np.isnan(values) & is_answered, column, "is empty, beside other classes' cells"
            )
            outside = is_probability & ((values < -1e-6) | (values > 1 + 1e-6))
            table.refuse(outside, column, f"is not a probability. {_NOT_A_MODEL}")
    return scores


def _among(classes: np.ndarray, table: Table, column: str, labels: np.ndarray) -> np.ndarray:
    """A few labels may be classes that the target lacks. Many, or a respelt one, are a fault."""
    if strange := sorted(set(pd.unique(labels).tolist()) - {None, *classes.tolist()}):
        respelt = {key(str(label)) for label in strange} & {key(str(label)) for label in classes}
        if respelt or pd.Series(labels).isin(strange).sum() > max(5, len(labels) / 4):
            raise ValueError(
                f"{table.path}: column {column!r} holds {listing(strange)}, but the classes are "
                f"{listing(classes)}. Write them alike. {_NOT_A_MODEL}"
            )
    return labels
