"""Reading files of predictions as tables whose rows belong together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ensel.data.predictions import long_form
from ensel.data.predictions.cells import numbers_or_none
from ensel.data.predictions.layout import Layout, Predictions
from ensel.data.predictions.values import Assembled
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import read_target, read_times, read_weights
from ensel.data.tables.table import Table


@dataclass
class File:
    """A table, its columns that may be members', and its rows in the order of the first file's."""

    table: Table
    columns: list[str]
    order: Any

    def numbers(self, column: str) -> np.ndarray | None:
        return numbers_or_none(self.table, column)


def read_tables(paths: Sequence[str], layout: Layout, wanted: Collection[str]) -> list[Table]:
    """The file of labels, if any, and then the predictions."""
    expected = [name for name in (layout.target, layout.id, layout.prediction, *wanted) if name]
    tables = [
        read_table(p, expected, layout.decimal, layout.day_first, with_index=True)
        for p in [*filter(None, [layout.labels]), *paths]
    ]
    if not layout.member:
        return tables
    if len(paths) > 1 or not (layout.id and layout.prediction):
        raise ValueError("`member` takes one table in long form, with `id` and `prediction`")
    carried = [*layout.of_rows, *([layout.target] if layout.target and not layout.labels else [])]
    *labels, answers = (table.without_empty_rows() for table in tables)
    wide = long_form.to_wide(answers, layout.member, layout.id, layout.prediction, carried, wanted)
    return long_form.in_common(labels[0], wide, layout.id) if labels else [wide]


def find_target(table: Table, layout: Layout) -> str:
    if layout.target:
        return table.find(layout.target, "target")
    if not layout.labels or len(table.columns) > 1:
        raise ValueError("name the column of true labels with `target`")
    return next(iter(table.columns))


def less_empty_rows(tables: list[Table], ids: list[Any], target: str | None) -> list[Table]:
    """Where an empty row has no id or class to lack, it is one on which the members abstain."""
    if len(tables) == 1 and not target:
        return tables
    main = tables[0].without_empty_rows() if target or ids[0] else tables[0]
    counts = {len(table.rows) for table in [main, *tables[1:]]}
    return (
        [main, *tables[1:]]
        if len(counts) == 1 and not ids[0]
        else [t.without_empty_rows() for t in tables]
    )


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
        groups=column(layout.group, Table.keys),
        weights=column(layout.weight, read_weights),
        folds=column(layout.fold, Table.keys),
        times=column(layout.time, read_times),
        table=files[0].table,
    )
