"""Models' predictions from files: one table, an array, or a file for each model."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.core.messages import listing
from ensel.core.outputs import NO_CLASSES
from ensel.data.predictions import arrays, long_form
from ensel.data.predictions.alignment import check_same_labels, id_columns, is_id, row_orders
from ensel.data.predictions.cells import member_values, numbers_or_none
from ensel.data.predictions.members import FOLD, Members, group_columns, pick, unlisted_classes
from ensel.data.predictions.numbers import assemble_numbers
from ensel.data.predictions.values import Assembled, Known, combine
from ensel.data.tables.dialect import key
from ensel.data.tables.readers import plain_name, read_table
from ensel.data.tables.readings import read_target, read_times, read_weights
from ensel.data.tables.table import Table, typed_labels
from ensel.data.targets import positive_code

_WEIGHT = re.compile(r"(?i)(sample[_ ]?)?weights?")


@dataclass
class Layout:
    """The user's options. Those before ``positive``, but for ``labels``, name columns."""

    target: str | None = None
    labels: str | None = None
    id: str | None = None
    group: str | None = None
    weight: str | None = None
    fold: str | None = None
    time: str | None = None
    prediction: str | None = None
    member: str | None = None
    drop: Collection[str] = ()
    positive: Any = None
    decimal: str | None = None
    day_first: bool | None = None
    numbers: bool = False

    @property
    def of_rows(self) -> list[str]:
        """The columns that say something of a row, besides its class."""
        return [name for name in (self.group, self.weight, self.fold, self.time) if name]


@dataclass
class Predictions:
    """The members, and what is known of the rows. These follow ``table``, by its ``id`` column."""

    members: Assembled
    y: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    folds: np.ndarray | None = None
    times: np.ndarray | None = None
    table: Table | None = None
    id: str | None = None


@dataclass
class _File:
    """A table, its columns that may be members', and its rows in the order of the first file's."""

    table: Table
    columns: list[str]
    order: Any

    def numbers(self, column: str) -> np.ndarray | None:
        return numbers_or_none(self.table, column)


def read_predictions(
    paths: Sequence[str], layout: Layout, classes: Any = None, known: Known | None = None
) -> Predictions:
    """Read predictions and their true labels or, given the ``classes``, new predictions."""
    limits.check("members", len(paths))
    if any(map(arrays.holds_a_pool, paths)):
        if len(paths) > 1:
            raise ValueError(
                "an .npz, or an .npy of three axes, holds the whole pool: give it alone"
            )
        return _from_arrays(paths[0], layout, classes, known)
    wanted = known.names if known else ()
    tables = _tables(paths, layout, wanted)
    target = _target(tables[0], layout) if classes is None else None
    for name in layout.drop:
        next((table for table in tables if table.has(name)), tables[0]).find(name)
    others = [*filter(None, [target, layout.prediction]), *layout.of_rows, *wanted, *layout.drop]
    ids = id_columns([table.without_empty_rows() for table in tables], layout.id, others)
    tables = _less_empty_rows(tables, ids, target)
    orders = row_orders(tables, ids)
    files = [_File(table, [], order) for table, order in zip(tables, orders, strict=True)]
    given = _of_rows(files, layout, target)
    files, given.id = files[bool(layout.labels) :], ids[0]
    for file, id in zip(files, ids[bool(layout.labels) :], strict=True):
        file.columns = _candidates(file, tables[0], layout, target, id, wanted)
    if layout.numbers:
        found = _members(files, _stems(paths), None, wanted)
        columns = [read_target(f.table, str(own[0]), True)[f.order] for f, own in found.values()]
        given.members, given.classes = Assembled(np.array(columns).T, list(found)), NO_CLASSES
        return given
    if classes is None:
        classes = _all_classes(files, np.sort(pd.unique(given.y)))
    found = _members(files, _stems(paths), classes, wanted)
    limits.check_outputs(len(tables[0].rows), len(found))
    values = {
        name: member_values(file.table, own, classes, known, name)[file.order]
        for name, (file, own) in found.items()
    }
    positive = known.positive if known else positive_code(layout.positive, classes)
    given.members = combine(values, classes, positive, known)
    given.classes = classes if given.members.values.ndim == 3 else None
    return given


def _from_arrays(path: str, layout: Layout, classes: Any, known: Known | None) -> Predictions:
    if layout.labels:
        table = read_table(
            layout.labels, [layout.target or ""], layout.decimal, layout.day_first
        ).without_empty_rows()
        given = _of_rows([_File(table, [], slice(None))], layout, _target(table, layout))
        found = arrays.read_arrays(path, [])
    else:
        found = arrays.read_arrays(path, [*layout.of_rows, *(["y"] if classes is None else [])])
        names = (layout.group, layout.weight, layout.fold, layout.time)
        groups, weights, folds, times = (found.get(name or "") for name in names)
        given = Predictions(Assembled(None), found.get("y"), None, groups, weights, folds, times)
    if layout.numbers:
        columns = dict(
            zip(found["members"].tolist(), found["predictions"].swapaxes(0, 1), strict=True)
        )
        given.members, given.classes = assemble_numbers(columns, known and known.names), NO_CLASSES
        return given
    given.classes = found.get("classes")
    if classes is None:
        classes = np.sort(pd.unique(np.ravel(np.asarray(found.get("classes", given.y)))))
    given.members = arrays.members_of(
        found, classes, positive_code(layout.positive, classes), known
    )
    return given


def _tables(paths: Sequence[str], layout: Layout, wanted: Collection[str]) -> list[Table]:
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


def _target(table: Table, layout: Layout) -> str:
    if layout.target:
        return table.find(layout.target, "target")
    if not layout.labels or len(table.columns) > 1:
        raise ValueError("name the column of true labels with `target`")
    return next(iter(table.columns))


def _less_empty_rows(tables: list[Table], ids: list[Any], target: str | None) -> list[Table]:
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


def _of_rows(files: list[_File], layout: Layout, target: str | None) -> Predictions:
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


def _candidates(
    file: _File, main: Table, layout: Layout, target: str | None, id: Any, wanted: Collection[str]
) -> list[str]:
    """A file's columns that may hold predictions. Any copy of the target must agree."""
    table, ignored = file.table, {key(n) for n in (id, *layout.of_rows, *layout.drop) if n}
    columns = [column for column in table.columns if key(column) not in ignored]
    if layout.prediction and not layout.member:
        columns = _named(table, layout.prediction)
    elif not layout.member:
        columns = [c for c in columns if c in wanted or not (FOLD.fullmatch(c) or is_id(table, c))]
    if target and (weight := next(filter(_WEIGHT.fullmatch, columns), None)):
        raise ValueError(f"{table.path}: name the column {weight!r} in `weight`, or in `drop`")
    # Beside a file of labels, a lone column is the prediction even under the target's name.
    is_prediction = layout.labels and (len(columns) == 1 or not table.has_header)
    if target and table.has(target) and not (is_prediction and table.find(target) in columns):
        columns = [column for column in columns if column != table.find(target)]
        if table is not main:
            check_same_labels(table, file.order, main, target, layout.numbers)
    if layout.target and not target:  # New predictions, which may come with their true labels.
        columns = [c for c in columns if key(c) != key(layout.target) or c in wanted] or columns
    if not columns:
        raise ValueError(f"{table.path} has no column of predictions")
    return columns


def _named(table: Table, prediction: str) -> list[str]:
    """The column of that name, or else those that start with it, one for each class."""
    starting = [column for column in table.columns if key(column).startswith(key(prediction))]
    return starting if starting and not table.has(prediction) else [table.find(prediction)]


def _all_classes(files: list[_File], classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    for file in files:
        if more := unlisted_classes(file.columns, file.numbers, classes):
            wider = np.sort(typed_labels(np.array([*map(str, classes), *more], dtype=object)))
            classes = wider if isinstance(wider[0], str) == isinstance(classes[0], str) else classes
    return classes


def _members(
    files: list[_File], stems: list[str], classes: np.ndarray | None, wanted: Collection[str]
) -> dict[str, tuple[_File, list[str | None]]]:
    """Each member's file and columns. A file that holds one member gives it its own name."""
    found: dict[str, tuple[_File, list[str | None]]] = {}
    for file, stem in zip(files, stems, strict=True):
        try:
            own: Members = {column: [column] for column in file.columns}
            if classes is not None:
                own = group_columns(file.columns, file.numbers, classes, alone=wanted)
        except ValueError as error:
            raise ValueError(f"{file.table.path}: {error}") from None
        is_wanted = set(map(key, own)) & set(map(key, wanted))
        if len(files) > 1 or (len(own) == 1 and not is_wanted):
            folder = Path(file.table.path).absolute().parent.name
            name = folder if folder in wanted and stem not in wanted else stem
            own = {name: _sole_member(file.table, own)}
        found |= {name: (file, columns) for name, columns in own.items()}
    where = f"the predictions in {listing(file.table.path for file in files)}"
    return pick(found, wanted, where) if wanted else found


def _sole_member(table: Table, members: Members) -> list[str | None]:
    """In a model's own file, probabilities for each class go before any other column."""
    full = [columns for columns in members.values() if len(columns) > 1] or list(members.values())
    if len(full) > 1:
        raise ValueError(
            f"{table.path} has the columns {listing(members)}, but a model's file holds one "
            "column of predictions, or one named after each class. Name it with `prediction`"
        )
    return full[0]


def _stems(paths: Sequence[str]) -> list[str]:
    """What each file's model is called: the file's name or, if names repeat, its folder's."""
    stems = [plain_name(path).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    if len({stem.name for stem in stems}) == 1:
        stems = [stem.parent for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
