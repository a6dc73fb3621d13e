"""Which members the files hold, under which names and in which columns."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.alignment import check_same_labels, is_id
from ensel.data.predictions.columns import (
    FOLD,
    MemberColumns,
    group_columns,
    pick,
    unlisted_classes,
)
from ensel.data.predictions.files import File
from ensel.data.predictions.layout import Layout
from ensel.data.tables.readers import plain_name
from ensel.data.tables.table import Table, typed_labels

_WEIGHT = re.compile(r"(?i)(sample[_ ]?)?weights?")


def candidate_columns(
    file: File, main: Table, layout: Layout, target: str | None, wanted: Collection[str]
) -> list[str]:
    """A file's columns that may hold predictions. Any copy of the target must agree."""
    table = file.table
    columns = _unclaimed_columns(file, layout, wanted)
    if target:
        for weight in filter(_WEIGHT.fullmatch, columns):
            raise ValueError(f"{table.path}: name the column {weight!r} in `weight`, or in `drop`")
    if target and table.has(target):
        copy = table.find(target)
        # Beside a file of labels, a lone column is the prediction even under the target's name.
        is_alone = len(columns) == 1 or not table.has_header
        if not (layout.labels and is_alone and copy in columns):
            columns = [column for column in columns if column != copy]
            if table is not main:
                check_same_labels(table, file.order, main, target, layout.numbers)
    if layout.target and not target:  # New predictions, which may come with their true labels.
        true = name_key(layout.target)
        columns = [name for name in columns if name_key(name) != true or name in wanted] or columns
    if not columns:
        raise ValueError(f"{table.path} has no column of predictions")
    return columns


def _unclaimed_columns(file: File, layout: Layout, wanted: Collection[str]) -> list[str]:
    """The columns that ``prediction`` names, or else all that have no other use."""
    table = file.table
    if layout.prediction and not layout.member:
        return _named(table, layout.prediction)
    claimed = {name_key(name) for name in (file.id, *layout.of_rows, *layout.drop) if name}
    columns = [name for name in table.columns if name_key(name) not in claimed]
    if layout.member:  # The long form named them as members.
        return columns
    return [
        name
        for name in columns
        if name in wanted or not (FOLD.fullmatch(name) or is_id(table, name))
    ]


def _named(table: Table, prediction: str) -> list[str]:
    """The column of that name, or else those that start with it, one for each class."""
    starting = [
        column for column in table.columns if name_key(column).startswith(name_key(prediction))
    ]
    return starting if starting and not table.has(prediction) else [table.find(prediction)]


def all_classes(files: list[File], classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    for file in files:
        if more := unlisted_classes(file.columns, file.numbers, classes):
            wider = np.sort(typed_labels(np.array([*map(str, classes), *more], dtype=object)))
            if isinstance(wider[0], str) == isinstance(classes[0], str):
                classes = wider
    return classes


def find_members(
    files: list[File], paths: Sequence[str], classes: np.ndarray | None, wanted: Collection[str]
) -> dict[str, tuple[File, list[str | None]]]:
    """Each member's file and columns. A file that holds one member gives it its own name."""
    found: dict[str, tuple[File, list[str | None]]] = {}
    for file, stem in zip(files, _model_names(paths), strict=True):
        own = _grouped(file, classes, wanted)
        is_wanted = set(map(name_key, own)) & set(map(name_key, wanted))
        if len(files) > 1 or (len(own) == 1 and not is_wanted):
            folder = Path(file.table.path).absolute().parent.name
            name = folder if folder in wanted and stem not in wanted else stem
            if name in found:
                raise ValueError(
                    f"{found[name][0].table.path} and {file.table.path} could both be the member "
                    f"{name!r}: give only one of them"
                )
            own = {name: _sole_member(file.table, own)}
        found |= {name: (file, columns) for name, columns in own.items()}
    where = f"the predictions in {listing(file.table.path for file in files)}"
    return pick(found, wanted, where) if wanted else found


def _grouped(file: File, classes: np.ndarray | None, wanted: Collection[str]) -> MemberColumns:
    """Without ``classes``, each column is a regressor's."""
    if classes is None:
        return {column: [column] for column in file.columns}
    try:
        return group_columns(file.columns, file.numbers, classes, alone=wanted)
    except ValueError as error:
        raise ValueError(f"{file.table.path}: {error}") from None


def _sole_member(table: Table, members: MemberColumns) -> list[str | None]:
    """In a model's own file, probabilities for each class go before any other column."""
    full = [columns for columns in members.values() if len(columns) > 1] or list(members.values())
    if len(full) > 1:
        raise ValueError(
            f"{table.path} has the columns {listing(members)}, but a model's file holds one "
            "column of predictions, or one named after each class. Name it with `prediction`"
        )
    return full[0]


def _model_names(paths: Sequence[str]) -> list[str]:
    """What each file's model is called: the file's name or, if names repeat, its folder's."""
    stems = [plain_name(path).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    if len({stem.name for stem in stems}) == 1:
        stems = [stem.parent for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
