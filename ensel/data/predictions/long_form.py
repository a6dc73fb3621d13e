"""Predictions in long form: a row for each answer, with who gave it and to what."""

import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core import limits
from ensel.core.messages import listing
from ensel.data.tables.table import Table


def to_wide(
    table: Table,
    member: str,
    id: str,
    prediction: str,
    carried: Collection[str],
    wanted: Collection[str],
) -> Table:
    """A row for each id and a column for each member, which is empty where it gave no answer.

    The ``carried`` columns, such as the target, hold one value for each id. Each ``wanted`` member
    gets a column even if it gave no answer at all.
    """
    id = table.find(id, "id")
    member = table.find(member, "member")
    answers = table.columns[table.find(prediction, "prediction")]
    rows, ids = pd.factorize(table.ids(id))
    places, names = pd.factorize(table.keys(member), sort=True)
    again = pd.Series(rows * len(names) + places).duplicated().to_numpy()
    table.refuse(again, member, f"answers this {id} a second time. Keep one answer")
    names = [*names, *(name for name in wanted if name not in names)]
    limits.check_outputs(len(ids), len(names))
    first = np.unique(rows, return_index=True)[1]
    columns = {id: table.columns[id].take(first)}
    for name in (table.find(name) for name in carried if table.has(name)):
        values = table.text(name)
        table.refuse(
            values != values[first][rows], name, f"differs from an earlier row of this {id}"
        )
        columns[name] = table.columns[name].take(first)
    if clashing := set(names) & set(columns):
        raise ValueError(f"{table.path}: a member is named like the column {listing(clashing)}")
    sources = np.full((len(names), len(ids)), -1)
    sources[places, rows] = np.arange(len(rows))
    for name, own in zip(names, sources, strict=True):
        cells = answers.take(pa.array(own, mask=own < 0))
        columns[name] = pc.fill_null(cells, "") if pa.types.is_string(cells.type) else cells
    return replace(table, columns=columns, rows=table.rows[first], stored={}, nominal=set())


def in_common(labels: Table, answers: Table, id: str) -> list[Table]:
    """Both tables, less the ids that the other lacks. Often only some answers are known."""
    labelled = pd.Series(labels.ids(id, "id"), dtype=object)
    answered = pd.Series(answers.ids(id, "id"), dtype=object)
    if not labelled.isin(answered).any():
        raise ValueError(f"{labels.path} and {answers.path} have no {id} in common")
    return [
        _with_ids_among(labels, labelled, answered),
        _with_ids_among(answers, answered, labelled),
    ]


def _with_ids_among(table: Table, ids: pd.Series, others: pd.Series) -> Table:
    is_kept = ids.isin(others).to_numpy()
    if not is_kept.all():
        left = f"{(~is_kept).sum()} ids that the other file lacks are left out"
        warnings.warn(f"{table.path}: {left}: {listing(ids[~is_kept])}", stacklevel=2)
    return table.where(is_kept)
