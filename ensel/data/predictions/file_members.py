"""Which members the files hold, under which names and in which columns."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.data.predictions.alignment import check_same_labels, is_id
from ensel.data.predictions.files import File
from ensel.data.predictions.layout import Layout
from ensel.data.predictions.members import FOLD, Members, group_columns, pick, unlisted_classes
from ensel.data.tables.dialect import key
from ensel.data.tables.readers import plain_name
from ensel.data.tables.table import Table, typed_labels

_WEIGHT = re.compile(r"(?i)(sample[_ ]?)?weights?")


def candidate_columns(
    file: File, main: Table, layout: Layout, target: str | None, id: Any, wanted: Collection[str]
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


def all_classes(files: list[File], classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    for file in files:
        if more := unlisted_classes(file.columns, file.numbers, classes):
            wider = np.sort(typed_labels(np.array([*map(str, classes), *more], dtype=object)))
            classes = wider if isinstance(wider[0], str) == isinstance(classes[0], str) else classes
    return classes


def find_members(
    files: list[File], stems: list[str], classes: np.ndarray | None, wanted: Collection[str]
) -> dict[str, tuple[File, list[str | None]]]:
    """Each member's file and columns. A file that holds one member gives it its own name."""
    found: dict[str, tuple[File, list[str | None]]] = {}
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


def model_names(paths: Sequence[str]) -> list[str]:
    """What each file's model is called: the file's name or, if names repeat, its folder's."""
    stems = [plain_name(path).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    if len({stem.name for stem in stems}) == 1:
        stems = [stem.parent for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
