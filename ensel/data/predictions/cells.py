"""One member's labels or probabilities, from a table's cells."""

from functools import partial

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.columns import class_columns
from ensel.data.predictions.values import Known, are_scores, as_labels, form_of, outside_0_to_1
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
    if len(columns) > 1:
        scores = class_columns(columns, partial(_numbers, table))
        return _checked(table, columns, scores, known, name)
    column = str(columns[0])
    was_soft = known is not None and name in known.soft
    classes_are_text = isinstance(classes[0], str)
    if classes_are_text and not was_soft:
        labels = table.text(column)
        words = set(pd.unique(labels)) - {None}
        gaps = (words & {"NA", "NaN", "nan"}) - set(classes)
        labels[np.isin(labels, list(gaps))] = None
        if known or words & set(classes) or not _look_like_numbers(labels):
            return _among(classes, table, column, labels)
    numbers = _numbers(table, column)
    if was_soft or classes_are_text or (not known and are_scores(numbers, classes)):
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
    form = known.forms.get(name) if known else form_of(scores)
    by_column = scores.reshape(len(scores), -1)
    is_answered = ~np.isnan(by_column).all(axis=1)
    for column, values in zip(columns, by_column.T, strict=True):
        if not column:
            continue
        is_gap = np.isnan(values) & is_answered
        table.refuse(is_gap, column, "is empty, beside other classes' cells")
        if not form:
            table.refuse(outside_0_to_1(values), column, f"is not a probability. {_NOT_A_MODEL}")
    return scores


def _among(classes: np.ndarray, table: Table, column: str, labels: np.ndarray) -> np.ndarray:
    """A few labels may be classes that the target lacks. Many, or a respelt one, are a fault."""
    strange = sorted(set(pd.unique(labels).tolist()) - {None, *classes.tolist()})
    if not strange:
        return labels
    class_keys = {name_key(str(label)) for label in classes}
    is_respelt = any(name_key(str(label)) in class_keys for label in strange)
    if is_respelt or pd.Series(labels).isin(strange).sum() > max(5, len(labels) / 4):
        raise ValueError(
            f"{table.path}: column {column!r} holds {listing(strange)}, but the classes are "
            f"{listing(classes)}. Write them alike. {_NOT_A_MODEL}"
        )
    return labels
