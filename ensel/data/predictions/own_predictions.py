"""Models' predictions from files: one table, an array, or a file for each model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.core.outputs import NO_CLASSES
from ensel.data.predictions import arrays
from ensel.data.predictions.alignment import id_columns, row_orders
from ensel.data.predictions.cells import member_values
from ensel.data.predictions.file_members import (
    all_classes,
    candidate_columns,
    find_members,
    model_names,
)
from ensel.data.predictions.files import File, about_rows, find_target, less_empty_rows, read_tables
from ensel.data.predictions.layout import Layout, Predictions
from ensel.data.predictions.numbers import assemble_numbers
from ensel.data.predictions.values import Assembled, Known, combine
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import read_target
from ensel.data.targets import positive_code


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
    tables = read_tables(paths, layout, wanted)
    target = find_target(tables[0], layout) if classes is None else None
    for name in layout.drop:
        next((table for table in tables if table.has(name)), tables[0]).find(name)
    others = [*filter(None, [target, layout.prediction]), *layout.of_rows, *wanted, *layout.drop]
    ids = id_columns([table.without_empty_rows() for table in tables], layout.id, others)
    tables = less_empty_rows(tables, ids, target)
    orders = row_orders(tables, ids)
    files = [File(table, [], order) for table, order in zip(tables, orders, strict=True)]
    given = about_rows(files, layout, target)
    files, given.id = files[bool(layout.labels) :], ids[0]
    for file, id in zip(files, ids[bool(layout.labels) :], strict=True):
        file.columns = candidate_columns(file, tables[0], layout, target, id, wanted)
    if layout.numbers:
        found = find_members(files, model_names(paths), None, wanted)
        columns = [read_target(f.table, str(own[0]), True)[f.order] for f, own in found.values()]
        given.members, given.classes = Assembled(np.array(columns).T, list(found)), NO_CLASSES
        return given
    if classes is None:
        classes = all_classes(files, np.sort(pd.unique(given.y)))
    found = find_members(files, model_names(paths), classes, wanted)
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
        given = about_rows([File(table, [], slice(None))], layout, find_target(table, layout))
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
