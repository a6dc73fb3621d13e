"""Making sure that the rows of several files belong together."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.dataset import as_category
from ensel.data.tables.dialect import ID_NAME, key
from ensel.data.tables.table import Table


def shared_id(tables: Sequence[Table], others: Collection[str]) -> str | None:
    """A column in every file that is plainly an id, by its name or by its identical values."""
    first, taken = tables[0], set(map(key, others))
    for name in sorted(first.columns, key=lambda name: name == first.index_column):
        if key(name) in taken or not all(table.has(name) for table in tables):
            continue
        if len(tables) == 1:
            if is_id(first, name):
                return name
        elif ID_NAME.fullmatch(name) or name == first.index_column:
            return name
        elif len(first.columns) > 1 and first.is_unique(name):
            values = set(first.text(name))
            if all(set(table.text(table.find(name))) == values for table in tables):
                return name
    return None


def is_id(table: Table, name: str) -> bool:
    """Whether a column is named like an id, and holds distinct values that are not fractions."""
    if not (ID_NAME.fullmatch(name) or name == table.index_column) or not table.is_unique(name):
        return False
    return not any(re.fullmatch(r"0?[.,]\d*[1-9].*", word or "") for word in table.text(name)[:100])


def row_orders(tables: Sequence[Table], id: str | None) -> list[Any]:
    """Each table's rows in the order of the first one's."""
    if id is not None:
        wanted = _ids(tables[0], id)
        return [_join(table, _ids(table, id), tables[0], wanted) for table in tables]
    for table in tables:
        if len(table.rows) != len(tables[0].rows):
            raise ValueError(
                f"{table.path} has {len(table.rows)} rows but {tables[0].path} has "
                f"{len(tables[0].rows)}: every model must predict the same rows"
            )
    gaps = {tuple(np.flatnonzero(np.diff(table.rows) > 1)) for table in tables}
    if len(gaps) > 1 and () not in gaps:
        raise ValueError(
            f"{listing(table.path for table in tables)} have empty rows in different places, so "
            "their rows cannot be paired by position. Remove those rows, or join with `id`"
        )
    return [slice(None)] * len(tables)


def check_same_labels(table: Table, order: Any, main: Table, target: str) -> None:
    """Where two files hold the target, it must agree."""
    ours, theirs = (as_category(each.keys(each.find(target))).to_numpy() for each in (table, main))
    if (differ := ours[order] != theirs).any():
        raise ValueError(
            f"{table.path}: row {table.rows[order][differ.argmax()]} has another {target!r} than "
            f"{main.path}, so the rows are misaligned. Join the files by a true `id`"
        )


def _ids(table: Table, id: str) -> pd.Index:
    ids = pd.Index(as_category(table.keys(table.find(id, "id"))))
    if not ids.is_unique:
        again = ids.duplicated().argmax()
        raise ValueError(f"{table.path}: row {table.rows[again]} repeats the id {ids[again]!r}")
    return ids


def _join(table: Table, ids: pd.Index, main: Table, wanted: pd.Index) -> np.ndarray:
    order = ids.get_indexer(wanted)
    if order.min() >= 0 and len(ids) == len(wanted):
        return order
    short, full = (table, main) if order.min() < 0 else (main, table)
    lacking = wanted[order < 0] if order.min() < 0 else ids.difference(wanted)
    raise ValueError(
        f"{short.path} lacks the ids {listing(lacking)} of {full.path}: "
        "every file must hold the same rows"
    )
