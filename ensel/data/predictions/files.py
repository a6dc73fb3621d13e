"""Reading files of predictions as tables whose rows belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ensel.data.predictions import long_form
from ensel.data.predictions.alignment import id_columns, row_orders
from ensel.data.predictions.cells import numbers_or_none
from ensel.data.predictions.layout import Layout, Predictions
from ensel.data.predictions.values import Assembled
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import read_target, read_times, read_weights
from ensel.data.tables.table import Table


@dataclass
class File:
    """A table among several.

    Attributes
    ----------
    order : its rows in the order of the first file's
    id : its column of ids, if any
    columns : those that may be members'
    """

    table: Table
    order: Any
    id: str | None = None
    columns: list[str] = field(default_factory=list)

    def numbers(self, column: str) -> np.ndarray | None:
        return numbers_or_none(self.table, column)


def read_tables(paths: Sequence[str], layout: Layout, wanted: Collection[str]) -> list[Table]:
    """The file of labels, if any, and then the predictions."""
    expected = [name for name in (layout.target, layout.id, layout.prediction, *wanted) if name]
    every = [layout.labels, *paths] if layout.labels else paths
    tables = [
        read_table(path, expected, layout.decimal, layout.day_first, with_index=True)
        for path in every
    ]
    if not layout.member:
        return tables
    if len(paths) > 1 or not (layout.id and layout.prediction):
        raise ValueError("`member` takes one table in long form, with `id` and `prediction`")
    tables = [table.without_empty_rows() for table in tables]
    carried = layout.of_rows
    if layout.target and not layout.labels:
        carried.append(layout.target)
    wide = long_form.to_wide(
        tables[-1],
        member=layout.member,
        id=layout.id,
        prediction=layout.prediction,
        carried=carried,
        wanted=wanted,
    )
    return long_form.in_common(tables[0], wide, layout.id) if layout.labels else [wide]


def find_target(table: Table, layout: Layout) -> str:
    if layout.target:
        return table.find(layout.target, "target")
    if not layout.labels or len(table.columns) > 1:
        raise ValueError("name the column of true labels with `target`")
    return next(iter(table.columns))


def lined_up(
    tables: list[Table], layout: Layout, target: str | None, wanted: Collection[str]
) -> list[File]:
    """The tables, joined by their ids or else paired by position."""
    for name in layout.drop:
        if not any(table.has(name) for table in tables):
            tables[0].find(name)  # Refuses it, and offers the nearest name.
    not_ids = [*filter(None, [target, layout.prediction]), *layout.of_rows, *wanted, *layout.drop]
    filled = [table.without_empty_rows() for table in tables]
    ids = id_columns(filled, layout.id, not_ids)

    # Where an empty row has no id or class to lack, it is one on which the members abstain.
    if target:
        tables = [filled[0], *tables[1:]]
    are_joined = len(tables) > 1 and ids[0]
    if are_joined or len({len(table.rows) for table in tables}) > 1:
        tables = filled
    return list(map(File, tables, row_orders(tables, ids), ids))


def about_rows(files: list[File], layout: Layout, target: str | None) -> Predictions:
    """The rows' classes, and each further column from the first file that has it."""

    def column(name: str | None, read: Any) -> Any:
        if name is None:
            return None
        file = next((file for file in files if file.table.has(name)), files[0])
        return read(file.table, file.table.find(name))[file.order]

    return Predictions(
        Assembled(None),
        y=column(target, partial(read_target, numbers=layout.numbers)),
        groups=column(layout.group, Table.ids),
        weights=column(layout.weight, read_weights),
        folds=column(layout.fold, Table.keys),
        times=column(layout.time, read_times),
        table=files[0].table,
        id=files[0].id,
    )
