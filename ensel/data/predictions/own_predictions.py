"""Models' predictions from files: one table, an .npz, or a file for each model."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.core.messages import listing
from ensel.data.predictions.alignment import check_same_labels, is_id, row_orders, shared_id
from ensel.data.predictions.member_columns import all_classes, group_columns, member_values, stack
from ensel.data.tables.dialect import key
from ensel.data.tables.readers import read_table
from ensel.data.tables.table import Table

_FOLD = re.compile(r"(?i)(k|cv)?[_ -]?fold([_ -]?id)?")
_STAGES = {"oof", "train", "val", "valid", "test", "pred", "preds", "sub", "submission"}


@dataclass
class Predictions:
    """``values`` is in any form that ``ensel.select`` takes, with a member for each name.

    ``label_members`` names those that gave labels, where others gave probabilities.
    """

    names: list[str]
    values: np.ndarray
    y: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    ids: pd.Series | None = None
    label_members: list[str] = field(default_factory=list)
    table: Table | None = None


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
    if target is None and classes is None:
        raise ValueError("name the column of true labels with `target`")
    wanted = members or {}
    expected = [name for name in (target, id, *wanted) if name]
    tables = [read_table(path, expected, decimal) for path in [*filter(None, [labels]), *paths]]
    main = tables[0]
    id = id or shared_id(tables, [name for name in (target, group, *wanted) if name])
    orders = row_orders(tables, id)
    y = main.classes(main.find(target, "target")) if target else None
    for name in drop:
        next((table for table in tables if table.has(name)), main).find(name)

    found: dict[str, tuple[Table, list[str], Any]] = {}
    ignored = {key(name) for name in (id, group, *drop) if name}
    files = zip(tables[bool(labels) :], orders[bool(labels) :], _stems(paths), strict=True)
    for table, order, stem in files:
        columns = [c for c in table.columns if c in wanted or _may_be_a_model(table, c, ignored)]
        # Beside a file of labels, a lone column is the prediction even under the target's name.
        if target and table.has(target) and not (labels and len(columns) == 1):
            columns = [column for column in columns if column != table.find(target)]
            if table is not main:
                check_same_labels(table, order, main, target)
        if classes is None:
            classes = all_classes(table, columns, np.sort(pd.unique(y)))
        own = group_columns(table, columns, classes)
        if len(paths) > 1 or (len(own) == 1 and not set(map(key, own)) & set(map(key, wanted))):
            own = {stem: _sole_member(table, own)}
        found |= {name: (table, its_columns, order) for name, its_columns in own.items()}
    assert classes is not None
    found = _pick(found, wanted, paths) if wanted else found
    limits.check_outputs(len(main.rows), len(found))
    values = {
        name: member_values(table, own, classes, wanted.get(name))[order]
        for name, (table, own, order) in found.items()
    }
    with_labels = [name for name, member in values.items() if member.dtype.kind != "f"]
    is_soft = len(with_labels) < len(values)
    return Predictions(
        list(values),
        stack(values, classes),
        y,
        classes if is_soft else None,
        main.keys(main.find(group, "group")) if group else None,
        pd.Series(main.keys(main.find(id)), name=main.find(id)) if id else None,
        with_labels if is_soft else [],
        main,
    )


def _may_be_a_model(table: Table, column: str, ignored: set[str]) -> bool:
    return not (key(column) in ignored or _FOLD.fullmatch(column) or is_id(table, column))


def _sole_member(table: Table, members: dict[str, list[str]]) -> list[str]:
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
        positions = _pick({name: k for k, name in enumerate(whole.names)}, members, ["the .npz"])
        whole.names, whole.values = list(members), whole.values[:, list(positions.values())]
    return whole


def _pick(found: dict[str, Any], members: Collection[str], paths: Sequence[str]) -> dict[str, Any]:
    """The wanted members. A name may differ in case, or as lgb_test does from lgb_oof."""

    def core(name: str) -> list[str]:
        return [word for word in re.split(r"[_./ -]+", key(name)) if word not in _STAGES]

    picked = {}
    for name in members:
        matches = [name] if name in found else [other for other in found if key(other) == key(name)]
        matches = matches or [o for o in found if o not in members and core(o) == core(name) != []]
        if len(matches) != 1:
            raise ValueError(
                f"{listing(paths)}: no predictions of the member {name!r}, only of "
                f"{listing(found)}. A member's column, or its file, must bear its name"
            )
        picked[name] = found[matches[0]]
    return picked


def _stems(paths: Sequence[str]) -> list[str]:
    """What each file's model is called: the file's name, with its folders if names repeat."""
    stems = [Path(path.removesuffix(".gz")).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
