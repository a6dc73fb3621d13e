"""Predictions in the shape of a sample file: its columns, and its order of ids."""

import warnings

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.columns import columns_by_class
from ensel.data.predictions.keys import join
from ensel.data.predictions.table_source import TableSource
from ensel.data.tables.table import Table


def like(
    sample: Table,
    rows: TableSource | None,
    answers: pd.DataFrame,
    classes: np.ndarray,
    lone: int | None,
) -> pd.DataFrame:
    """Put ``answers``, each row's label and then its probabilities, in a sample's shape.

    ``rows`` has the answers' key, if they came from a table. A sample with one column to fill gets
    labels, or the probabilities of the class ``lone``, unless that column is named after a class.
    """
    key = _sample_key(sample, classes, rows.key if rows else [])
    answers = answers.iloc[_order(sample, key, rows, len(answers))].reset_index(drop=True)
    to_fill = [name for name in sample.columns if name not in key]
    columns = {name: sample.columns[name].to_pandas() for name in key}
    if len(to_fill) == 1:
        codes = {name_key(str(label)): code for code, label in enumerate(classes)}
        lone = codes.get(name_key(to_fill[0]), lone)
        columns[to_fill[0]] = answers.iloc[:, 0 if lone is None else 1 + lone]
    elif by_class := columns_by_class(to_fill, classes):
        columns |= {name: answers.iloc[:, 1 + code] for code, name in enumerate(by_class) if name}
        if spare := [name for name in to_fill if name not in by_class]:
            warnings.warn(f"{sample.path}: {listing(spare)} name no class, and get 0", stacklevel=2)
            columns |= dict.fromkeys(spare, 0)
    else:
        raise ValueError(
            f"{sample.path} has the columns {listing(to_fill)}, but needs one for the prediction, "
            f"or one for each of the classes {listing(classes)}"
        )
    return pd.DataFrame(columns)[list(sample.columns)]


def holds_fractions(sample: Table) -> bool:
    """Tell whether the sample's last column shows that it wants probabilities."""
    return TableSource(sample).has_fractions(list(sample.columns)[-1])


def _sample_key(sample: Table, classes: np.ndarray, key: list[str]) -> list[str]:
    """Return the sample's key: the columns that it has of the predictions', or else its first."""
    if shared := [sample.find(name) for name in key if sample.has(name)]:
        return shared
    first, *others = sample.columns
    of_classes = columns_by_class(list(sample.columns), classes) or ()
    return [first] if others and first not in of_classes else []


def _order(sample: Table, key: list[str], rows: TableSource | None, n_rows: int) -> np.ndarray:
    """Return the position of the answer for each of the sample's rows."""
    if key and rows:
        ours, theirs = TableSource(sample), TableSource(rows.table)
        ours.key, theirs.key = key, rows.key
        if len(rows.key) != len(key) and all(map(rows.table.has, key)):
            theirs.key = list(map(rows.table.find, key))
        if len(theirs.key) == len(key):
            join([ours, theirs])
            if theirs.repeats is not None or ours.repeats is not None:
                raise ValueError(f"{rows.path} or {sample.path} repeats an id, of {listing(key)}")
            return np.asarray(theirs.order)
        if rows.has_header and n_rows == len(sample.rows):
            raise ValueError(
                f"{sample.path} has the ids {key[0]!r} but {rows.path} has none like them, so "
                "their rows cannot be matched. Name its ids with --id"
            )
    if n_rows != len(sample.rows):
        raise ValueError(
            f"{sample.path} has {len(sample.rows)} rows, but there are {n_rows} predictions"
        )
    return np.arange(n_rows)
