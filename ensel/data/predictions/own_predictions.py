"""Models' predictions from files: one table, an array, or a file for each model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.core.target import Target
from ensel.data.predictions import arrays
from ensel.data.predictions.cells import member_values
from ensel.data.predictions.file_members import (
    all_classes,
    candidate_columns,
    find_members,
)
from ensel.data.predictions.files import (
    File,
    about_rows,
    find_target,
    lined_up,
    read_tables,
)
from ensel.data.predictions.layout import Layout, Predictions
from ensel.data.predictions.numbers import assemble_numbers
from ensel.data.predictions.values import Assembled, Known, combine
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import read_target


def read_predictions(
    paths: Sequence[str], layout: Layout, classes: Any = None, known: Known | None = None
) -> Predictions:
    """Read predictions and their true labels or, given the ``classes``, new predictions."""
    limits.check("members", len(paths))
    if not any(map(arrays.holds_a_pool, paths)):
        return _from_tables(paths, layout, classes, known)
    if len(paths) > 1:
        raise ValueError("an .npz, or an .npy of three axes, holds the whole pool: give it alone")
    return _from_arrays(paths[0], layout, classes, known)


def _from_tables(
    paths: Sequence[str], layout: Layout, classes: Any, known: Known | None
) -> Predictions:
    wanted = known.names if known else ()
    tables = read_tables(paths, layout, wanted)
    target = find_target(tables[0], layout) if classes is None else None
    files = lined_up(tables, layout, target, wanted)
    given = about_rows(files, layout, target)

    main = files[0].table
    if layout.labels:
        files = files[1:]
    for file in files:
        file.columns = candidate_columns(file, main, layout, target, wanted)

    if layout.numbers:
        found = find_members(files, paths, None, wanted)
        columns = [
            read_target(file.table, str(own[0]), numbers=True)[file.order]
            for file, own in found.values()
        ]
        given.members = Assembled(np.array(columns).T, list(found))
        given.classes = np.empty(0)
        return given
    if classes is None:
        classes = all_classes(files, np.sort(pd.unique(given.y)))
    found = find_members(files, paths, classes, wanted)
    limits.check_outputs(len(main.rows), len(found))
    values = {
        name: member_values(file.table, own, classes, known, name)[file.order]
        for name, (file, own) in found.items()
    }
    positive = known.positive if known else Target(classes).with_positive(layout.positive).positive
    given.members = combine(values, classes, positive, known)
    given.classes = classes if given.members.values.ndim == 3 else None
    return given


def _from_arrays(path: str, layout: Layout, classes: Any, known: Known | None) -> Predictions:
    if layout.labels:
        table = read_table(layout.labels, [layout.target or ""], layout.decimal, layout.day_first)
        table = table.without_empty_rows()
        given = about_rows([File(table, slice(None))], layout, find_target(table, layout))
        found = arrays.read_arrays(path, needed=[])
    else:
        needed = [*layout.of_rows, "y"] if classes is None else layout.of_rows
        found = arrays.read_arrays(path, needed)
        given = Predictions(
            Assembled(None),
            y=found.get("y"),
            groups=found.get(layout.group or ""),
            weights=found.get(layout.weight or ""),
            folds=found.get(layout.fold or ""),
            times=found.get(layout.time or ""),
        )
    if layout.numbers:
        columns = dict(zip(found["members"], found["predictions"].swapaxes(0, 1), strict=True))
        given.members = assemble_numbers(columns, known.names if known else None)
        given.classes = np.empty(0)
        return given
    given.classes = found.get("classes")
    if classes is None:
        classes = np.sort(pd.unique(np.ravel(np.asarray(found.get("classes", given.y)))))
    positive = Target(classes).with_positive(layout.positive).positive
    given.members = arrays.members_of(found, classes, positive, known)
    return given
