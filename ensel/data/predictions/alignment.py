"""Making sure that the rows of several files belong together."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core.messages import listing
from ensel.data.names import UNNAMED_INDEX, name_key, named_like_id
from ensel.data.tables.readings import read_numbers
from ensel.data.tables.table import Table

_ID_NAME = re.compile(r"(?i)(.*[_ .-])?(id|idx|index|key)|row|(?-i:.*[a-z]I[dD])")


def id_columns(tables: Sequence[Table], id: str | None, others: Collection[str]) -> list[Any]:
    """Each table's column of ids, or None for each if rows pair by position.

    Without ``id``, that is a column in every file, by its name or by its identical values; or else
    each file's own. ``others`` names columns that are known not to be ids.
    """
    taken = set(map(name_key, others))
    own = [_own_id(table, taken) for table in tables]
    if not id:
        id = _shared_id(tables, taken, among_indexes=set(own) <= {None, UNNAMED_INDEX})
    if id:
        return [table.find(id, "id") for table in tables]
    if all(own):
        return own
    _check_pair_by_position(tables, own)
    return [None] * len(tables)


def _own_id(table: Table, taken: set[str]) -> str | None:
    """A named column goes before the index."""
    names = [name for name in table.columns if name_key(name) not in taken and is_id(table, name)]
    return min(names, key=lambda name: name == UNNAMED_INDEX, default=None)


def _check_pair_by_position(tables: Sequence[Table], ids: Sequence[str | None]) -> None:
    """Where only some files have ids, nothing says that the others are in the same order."""
    lacking = [table for table, id in zip(tables, ids, strict=True) if not id]
    # An array cannot name its rows, so it is taken to follow the one file that does.
    if len(lacking) == len(tables) - 1 and not any(table.has_header for table in lacking):
        return
    for table, id in zip(tables, ids, strict=True):
        if id and not _counts_rows(table, id):
            raise ValueError(
                f"{table.path} has the ids {id!r} but {lacking[0].path} has none, so their "
                f"rows cannot be matched. Add ids to it or, if all files hold the rows in one "
                f"order, name {id!r} in `drop`"
            )


def _shared_id(tables: Sequence[Table], taken: set[str], among_indexes: bool) -> str | None:
    first = tables[0]
    shared = [
        n for n in first.columns if name_key(n) not in taken and all(t.has(n) for t in tables)
    ]
    for name in sorted(shared, key=lambda name: name == first.index_column):
        if name == first.index_column and not among_indexes:
            continue
        if is_id(first, name):
            return name
        if len(tables) > 1 and len(first.columns) > 1 and first.is_unique(name):
            values = set(first.text(name))
            if all(set(table.text(table.find(name))) == values for table in tables):
                return name
    if len(tables) == 1:
        return None
    return next(filter(_ID_NAME.fullmatch, shared), None)  # These repeat, which the join refuses.


def is_id(table: Table, name: str) -> bool:
    """Whether a column is named like an id, and holds distinct values that are not fractions."""
    # In a file of a few rows, a member such as `rf_no` may well have distinct values.
    is_named = _ID_NAME.fullmatch(name) or (len(table.rows) > 20 and named_like_id(name))
    if not (is_named or name == table.index_column) or not table.is_unique(name):
        return False
    column = table.columns[name]
    if pa.types.is_integer(column.type):
        return True
    if pa.types.is_string(column.type) and not _has_marks(column):
        return True
    return not any(re.fullmatch(r"0?[.,]\d*[1-9].*", word or "") for word in table.text(name))


def _has_marks(column: Any) -> bool:
    """Whether any cell has a decimal mark. That is far quicker to tell than what the cells say."""
    return bool(pc.any(pc.match_substring_regex(column, "[.,]")).as_py())


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column is only the row numbers that pandas or R put first."""
    if name != table.index_column:
        return False
    counts = (np.arange(first, first + len(table.rows)).astype(str) for first in (0, 1))
    return any((table.text(name) == numbers).all() for numbers in counts)


def row_orders(tables: Sequence[Table], ids: Sequence[Any]) -> list[Any]:
    """Each table's rows in the order of the first one's."""
    if all(ids) and len(tables) > 1:
        wanted = _ids(tables[0], ids[0])
        orders = []
        for table, id in zip(tables, ids, strict=True):
            order = _order_of_cells(table.columns[id], tables[0].columns[ids[0]])
            if order is None:
                order = _join(table, _ids(table, id), tables[0], wanted)
            orders.append(order)
        return orders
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


def check_same_labels(table: Table, order: Any, main: Table, target: str, numbers: bool) -> None:
    """Where two files hold the target, it must agree. Numbers may be rounded differently."""
    if numbers:
        true = read_numbers(main, target)
        copy = read_numbers(table, target)[order]
        differ = ~np.isclose(copy, true, rtol=1e-6, atol=1e-3 * true.std())
    else:
        differ = table.ids(target)[order] != main.ids(target)
    if differ.any():
        raise ValueError(
            f"{table.path}: row {table.rows[order][differ.argmax()]} has another {target!r} than "
            f"{main.path}, so the rows are misaligned. Join the files by a true `id`"
        )


def _ids(table: Table, id: str) -> pd.Index:
    ids = pd.Index(table.ids(id), dtype=object)
    if not ids.is_unique:
        again = ids.duplicated().argmax()
        raise ValueError(f"{table.path}: row {table.rows[again]} repeats the id {ids[again]!r}")
    return ids


def _order_of_cells(column: Any, wanted: Any) -> np.ndarray | None:
    """Where each of the distinct ``wanted`` cells stands, if the column holds just those."""
    if column.type != wanted.type or len(column) != len(wanted):
        return None
    order = pc.index_in(wanted, column)
    return None if order.null_count else np.asarray(order)


def _join(table: Table, ids: pd.Index, main: Table, wanted: pd.Index) -> np.ndarray:
    order = ids.get_indexer(wanted)
    if order.min() >= 0 and len(ids) == len(wanted):
        return order
    if order.min() < 0:
        short, full, lacking = table, main, wanted[order < 0]
    else:
        short, full, lacking = main, table, ids.difference(wanted)
    raise ValueError(
        f"{short.path} lacks the ids {listing(lacking)} of {full.path}: "
        "every file must hold the same rows"
    )
