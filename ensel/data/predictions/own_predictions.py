"""Models' predictions from files: one table, an .npz, or a file for each model."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.core.messages import listing
from ensel.data.predictions.alignment import check_same_labels, id_columns, is_id, row_orders
from ensel.data.predictions.cells import member_values, numbers_or_none
from ensel.data.predictions.members import Members, group_columns, pick, stack, unlisted_classes
from ensel.data.tables.dialect import key
from ensel.data.tables.readers import plain_name, read_table
from ensel.data.tables.table import Table, typed_labels

_FOLD = re.compile(r"(?i)(k|cv)?[_ -]?fold([_ -]?id)?")


@dataclass
class Predictions:
    """``values`` is in any form that ``ensel.select`` takes, with a member for each name.

    ``label_members`` names those that gave labels, where others gave probabilities. ``table`` is
    the first file, with its ``id`` column, and ``is_filled`` marks its rows that are not empty.
    """

    names: list[str]
    values: np.ndarray
    y: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    label_members: list[str] = field(default_factory=list)
    table: Table | None = None
    id: str | None = None
    is_filled: np.ndarray | None = None


def read_predictions(
    paths: Sequence[str],
    target: str | None = None,
    *,
    labels: str | None = None,
    id: str | None = None,
    group: str | None = None,
    drop: Collection[str] = (),
    decimal: str | None = None,
    classes: np.ndarray | None = None,
    members: Mapping[str, bool] | None = None,
) -> Predictions:
    """Read predictions, and the true labels if there is a ``target``.

    New predictions come with no target. They come with the ``classes``, and with the chosen
    ``members`` and whether each gives probabilities, so that no row changes how another is read.
    """
    limits.check("members", len(paths))
    if any(path.lower().endswith(".npz") for path in paths):
        if len(paths) > 1 or labels:
            raise ValueError("an .npz holds the whole pool and its labels: give it alone")
        return _only(_read_npz(paths[0], group, need_y=classes is None), members)
    wanted = members or {}
    expected = [name for name in (target, id, *wanted) if name]
    whole = [read_table(path, expected, decimal) for path in [*filter(None, [labels]), *paths]]
    tables = [table.without_empty_rows() for table in whole]
    main = tables[0]
    if labels and target is None and len(main.columns) == 1:
        (target,) = main.columns
    if target is None and classes is None:
        raise ValueError("name the column of true labels with `target`")
    for name in drop:
        next((table for table in tables if table.has(name)), main).find(name)
    ids = id_columns(tables, id, [name for name in (target, group, *wanted, *drop) if name])
    orders = row_orders(tables, ids)
    y = main.classes(main.find(target, "target")) if target else None

    files = []
    for table, own_id, order in list(zip(tables, ids, orders, strict=True))[bool(labels) :]:
        ignored = {key(name) for name in (own_id, group, *drop) if name}
        columns = [c for c in table.columns if c in wanted or _may_be_a_model(table, c, ignored)]
        # Beside a file of labels, a lone column is the prediction even under the target's name.
        is_prediction = labels and (len(columns) == 1 or not table.has_header)
        if target and table.has(target) and not is_prediction:
            columns = [column for column in columns if column != table.find(target)]
            if table is not main:
                check_same_labels(table, order, main, target)
        if not columns:
            raise ValueError(f"{table.path} has no column of predictions")
        files.append(_File(table, columns, order))
    if classes is None:
        classes = _all_classes(files, np.sort(pd.unique(y)))
    found = _members(files, _stems(paths), classes, wanted)
    limits.check_outputs(len(main.rows), len(found))
    values = {
        name: member_values(file.table, own, classes, wanted.get(name))[file.order]
        for name, (file, own) in found.items()
    }
    with_labels = [name for name, member in values.items() if member.dtype.kind != "f"]
    is_soft = len(with_labels) < len(values)
    return Predictions(
        names=list(values),
        values=stack(values, classes),
        y=y,
        classes=classes if is_soft else None,
        groups=main.keys(main.find(group, "group")) if group else None,
        label_members=with_labels if is_soft else [],
        table=whole[0],
        id=ids[0],
        is_filled=np.isin(whole[0].rows, main.rows),
    )


@dataclass
class _File:
    """A table, its columns that may be members', and its rows in the order of the first file's."""

    table: Table
    columns: list[str]
    order: Any

    def numbers(self, column: str) -> np.ndarray | None:
        return numbers_or_none(self.table, column)


def _may_be_a_model(table: Table, column: str, ignored: set[str]) -> bool:
    return not (key(column) in ignored or _FOLD.fullmatch(column) or is_id(table, column))


def _all_classes(files: list[_File], classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    for file in files:
        if more := unlisted_classes(file.columns, file.numbers, classes):
            wider = np.sort(typed_labels(np.array([*map(str, classes), *more], dtype=object)))
            classes = wider if isinstance(wider[0], str) == isinstance(classes[0], str) else classes
    return classes


def _members(
    files: list[_File], stems: list[str], classes: np.ndarray, wanted: Collection[str]
) -> dict[str, tuple[_File, list[str | None]]]:
    """Each member's file and columns. A file that holds one member gives it its own name."""
    found: dict[str, tuple[_File, list[str | None]]] = {}
    for file, stem in zip(files, stems, strict=True):
        try:
            own = group_columns(file.columns, file.numbers, classes, alone=wanted)
        except ValueError as error:
            raise ValueError(f"{file.table.path}: {error}") from None
        is_wanted = set(map(key, own)) & set(map(key, wanted))
        if len(files) > 1 or (len(own) == 1 and not is_wanted):
            own = {stem: _sole_member(file.table, own)}
        found |= {name: (file, columns) for name, columns in own.items()}
    where = f"the predictions in {listing(file.table.path for file in files)}"
    return pick(found, wanted, where) if wanted else found


def _sole_member(table: Table, members: Members) -> list[str | None]:
    """In a model's own file, probabilities for each class go before any other column."""
    full = [columns for columns in members.values() if len(columns) > 1] or list(members.values())
    if len(full) > 1:
        raise ValueError(
            f"{table.path} has the columns {listing(members)}, but a model's file holds one "
            "column of predictions, or one named after each class. Use `id` or `drop` for the rest"
        )
    return full[0]


def _read_npz(path: str, group: str | None, need_y: bool) -> Predictions:
    try:
        with np.load(path) as file:
            arrays = dict(file)
    except (OSError, ValueError, EOFError, TypeError, BadZipFile) as error:
        cure = "Save it with numpy.savez, and text as str arrays, not object arrays"
        raise ValueError(f"{path} cannot be read ({error}). {cure}") from error
    for name in ["predictions", *(["y"] if need_y else []), *([group] if group else [])]:
        if name not in arrays:
            raise ValueError(f"{path} has no array {name!r}, only {listing(arrays)}")
    values = arrays["predictions"]
    count = values.shape[1] if values.ndim > 1 else 0
    names = [str(name) for name in arrays.get("members", range(count))]
    if not count or len(set(names)) != count or len(names) != count:
        raise ValueError(f"{path}: predictions of shape {values.shape} need a name for each member")
    groups = arrays[group] if group else None
    if (classes := arrays.get("classes")) is not None and values.shape[2:] == classes.shape:
        values, classes = values[:, :, np.argsort(classes)], np.sort(classes)
    return Predictions(names, values, arrays.get("y"), classes, groups)


def _only(whole: Predictions, members: Collection[str] | None) -> Predictions:
    if members:
        positions = pick({name: k for k, name in enumerate(whole.names)}, members, "the arrays")
        whole.names, whole.values = list(members), whole.values[:, list(positions.values())]
    return whole


def _stems(paths: Sequence[str]) -> list[str]:
    """What each file's model is called: the file's name, with its folders if names repeat."""
    stems = [plain_name(path).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
