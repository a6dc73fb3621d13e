"""Predictions in the shape of a sample file: its columns, and its order of ids."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.alignment import row_orders
from ensel.data.predictions.cells import numbers_or_none
from ensel.data.predictions.columns import columns_by_class
from ensel.data.tables.table import Table


def sample_id(sample: Table, classes: np.ndarray, id: str | None) -> str | None:
    """The sample's column of ids: the one of that name, or else its first."""
    if id and sample.has(id):
        return sample.find(id)
    first, *others = sample.columns
    of_classes = columns_by_class(list(sample.columns), classes) or ()
    return first if others and first not in of_classes else None


def like(
    sample: Table,
    table: Table | None,
    id: str | None,
    answers: pd.DataFrame,
    classes: np.ndarray,
    lone: Any,
) -> pd.DataFrame:
    """``answers`` holds each row of ``table``'s label, and then its probabilities.

    A sample with one column to fill gets labels, or the probabilities of the class ``lone``,
    unless it is named after a class.
    """
    own_id = sample_id(sample, classes, id)
    if own_id and table and id:
        answers = answers.iloc[row_orders([sample, table], [own_id, id])[1]]
    elif len(answers) != len(sample.rows):
        raise ValueError(
            f"{sample.path} has {len(sample.rows)} rows, but there are {len(answers)} predictions"
        )
    elif own_id and table and table.has_header:
        raise ValueError(
            f"{sample.path} has the ids {own_id!r} but {table.path} has none, so their rows cannot "
            "be matched. Name its ids with --id"
        )
    answers = answers.reset_index(drop=True)
    to_fill = [column for column in sample.columns if column != own_id]
    columns = {own_id: sample.columns[own_id].to_pandas()} if own_id else {}
    if len(to_fill) == 1:
        named = (
            code
            for code, label in enumerate(classes)
            if name_key(str(label)) == name_key(to_fill[0])
        )
        lone = next(named, lone)
        columns[to_fill[0]] = answers.iloc[:, 0 if lone is None else 1 + lone]
    elif by_class := columns_by_class(to_fill, classes):
        columns |= {column: answers.iloc[:, 1 + code] for code, column in enumerate(by_class)}
        if spare := [column for column in to_fill if column not in by_class]:
            warnings.warn(f"{sample.path}: {listing(spare)} name no class, and get 0", stacklevel=2)
            columns |= dict.fromkeys(spare, 0)
    else:
        raise ValueError(
            f"{sample.path} has the columns {listing(to_fill)}, but needs one for the prediction, "
            f"or one for each of the classes {listing(classes)}"
        )
    return pd.DataFrame(columns)[list(sample.columns)]


def holds_fractions(sample: Table) -> bool:
    """Whether the sample's last column shows that it wants probabilities."""
    numbers = numbers_or_none(sample, list(sample.columns)[-1])
    return numbers is not None and bool((numbers % 1 > 0).any())
