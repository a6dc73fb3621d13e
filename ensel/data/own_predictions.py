"""Models' predictions from files: one table, an .npz, or a file for each model."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ensel import limits
from ensel.data.dialect import ID_NAME, key
from ensel.data.readers import read_table
from ensel.data.table import Table
from ensel.messages import listing


@dataclass
class Predictions:
    """``values`` is in any form that ``ensel.select`` takes, with a member for each name."""

    names: list[str]
    values: np.ndarray
    y: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    ids: pd.Series | None = None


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
    members: Sequence[str] | None = None,
) -> Predictions:
    """Read predictions, and the true labels if there is a ``target``.

    New predictions come with no target, but with the ``classes`` and ``members`` that were chosen.
    """
    limits.check("members", len(paths))
    if any(path.lower().endswith(".npz") for path in paths):
        if len(paths) > 1 or labels:
            raise ValueError("an .npz holds the whole pool and its labels: give it alone")
        return _only(_read_npz(paths[0], group, need_y=classes is None), members)
    if target is None and classes is None:
        raise ValueError("name the column of true labels with `target`")
    expected = [name for name in (target, id, *(members or ())) if name]
    tables = [read_table(path, expected, decimal) for path in paths]
    main = read_table(labels, expected, decimal) if labels else tables[0]
    everything = [main, *(table for table in tables if table is not main)]
    id = id or _shared_id(everything, [target, group])
    orders = {str(table.path): _row_order(table, main, id) for table in everything}

    y = main.classes(main.find(target, "target")) if target else None
    known = classes if y is None else np.sort(pd.unique(y))
    assert known is not None
    for name in drop:
        next((table for table in everything if table.has(name)), main).find(name)
    others = {key(name) for name in (target, id, group, *drop) if name}
    found: dict[str, tuple[Table, list[str]]] = {}
    for table, stem in zip(tables, _stems(paths), strict=True):
        if target and table is not main and table.has(target):
            _check_same_labels(table, orders[str(table.path)], main, target)
        columns = [c for c in table.columns if key(c) not in others and c != table.index_column]
        if members:
            columns = [c for c in columns if not (ID_NAME.fullmatch(c) and table.is_unique(c))]
        for name, own in _members(table, columns, known, stem, members).items():
            found[name] = table, own
    if members:
        found = _pick(found, members, paths)
    limits.check_outputs(len(main.rows), len(found))
    values = {
        name: _values(table, own, known)[orders[str(table.path)]]
        for name, (table, own) in found.items()
    }
    return Predictions(
        list(values),
        _stack(values, known),
        y,
        groups=main.keys(main.find(group, "group")) if group else None,
        ids=pd.Series(main.keys(main.find(id)), name=main.find(id)) if id else None,
    )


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


def _only(whole: Predictions, members: Sequence[str] | None) -> Predictions:
    if members:
        positions = _pick({name: k for k, name in enumerate(whole.names)}, members, ["the .npz"])
        whole.names, whole.values = list(members), whole.values[:, list(positions.values())]
    return whole


def _pick(found: dict[str, Any], members: Sequence[str], paths: Sequence[str]) -> dict[str, Any]:
    by_key = {key(name): value for name, value in found.items()} | found
    if missing := [name for name in members if name not in by_key and key(name) not in by_key]:
        raise ValueError(f"{listing(paths)}: no predictions of the members {listing(missing)}")
    return {name: by_key[name if name in by_key else key(name)] for name in members}


def _stems(paths: Sequence[str]) -> list[str | None]:
    """What each file's model is called: the file's name, with its folders if names repeat."""
    if len(paths) == 1:
        return [None]
    stems = [Path(path.removesuffix(".gz")).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]


def _shared_id(tables: Sequence[Table], others: Collection[str | None]) -> str | None:
    """A column in every file that is plainly an id, by its name or by its identical values."""
    first = tables[0]
    for name in sorted(first.columns, key=lambda name: name == first.index_column):
        taken = key(name) in {key(other) for other in others if other}
        if taken or not all(table.has(name) for table in tables):
            continue
        if ID_NAME.fullmatch(name) or name == first.index_column:
            if len(tables) > 1 or first.is_unique(name):
                return name
        elif len(tables) > 1 and len(first.columns) > 1 and first.is_unique(name):
            values = set(first.text(name))
            if all(set(table.text(table.find(name))) == values for table in tables):
                return name
    return None


def _row_order(table: Table, main: Table, id: str | None) -> Any:
    """The rows of ``table`` in the order of ``main``."""
    if id is None:
        if len(table.rows) != len(main.rows):
            raise ValueError(
                f"{table.path} has {len(table.rows)} rows but {main.path} has {len(main.rows)}: "
                "every model must predict the same rows"
            )
        return slice(None)
    ours, theirs = (pd.Index(each.keys(each.find(id, "id"))) for each in (table, main))
    if not ours.is_unique:
        again = ours.duplicated().argmax()
        raise ValueError(f"{table.path}: row {table.rows[again]} repeats the id {ours[again]!r}")
    for ids, others, place, other_place in [
        (theirs, ours, main, table),
        (ours, theirs, table, main),
    ]:
        if len(lacking := ids.difference(others)):
            raise ValueError(
                f"{other_place.path} lacks the ids {listing(lacking)} of {place.path}: "
                "every file must hold the same rows"
            )
    return ours.get_indexer(theirs)


def _check_same_labels(table: Table, order: Any, main: Table, target: str) -> None:
    if len(table.columns) - (table.index_column is not None) == 1:
        return
    ours, theirs = (each.text(each.find(target)) for each in (table, main))
    if (differ := ours[order] != theirs).any():
        raise ValueError(
            f"{table.path}: row {table.rows[order][differ.argmax()]} has another {target!r} than "
            f"{main.path}, so the rows are misaligned. Join the files with `id`"
        )


def _members(
    table: Table, columns: list[str], classes: np.ndarray, stem: str | None, wanted: Any
) -> dict[str, list[str]]:
    """Each member's columns: one, or one for each class in sorted order."""
    if not columns:
        raise ValueError(f"{table.path} has no column of predictions")
    endings = sorted(
        ((key(str(label)), k) for k, label in enumerate(classes)), key=lambda e: -len(e[0])
    )
    by_prefix: dict[str, dict[int, str]] = {}
    for column in columns:
        for ending, position in endings:
            if key(column).endswith(ending):
                prefix = column[: len(column) - len(ending)].rstrip(" _:.-=/")
                by_prefix.setdefault(prefix, {})[position] = column
                break
    members = {
        prefix: [own[position] for position in range(len(classes))]
        for prefix, own in by_prefix.items()
        if len(own) == len(classes) and _are_shares(table, own.values())
    }
    used = {column for own in members.values() for column in own}
    if len(used) < len(columns) and stem and len(members) == 1:
        return {stem: next(iter(members.values()))}
    members |= {column: [column] for column in columns if column not in used}
    if len(members) == 1 and (stem or wanted):
        only = stem or (Path(table.path.name.removesuffix(".gz")).stem)
        if stem or key(only) in map(key, wanted):
            return {only: next(iter(members.values()))}
    if stem:
        raise ValueError(
            f"{table.path} has the columns {listing(columns)}, but a model's file holds one "
            "column of predictions, or one named after each class. Use `id` or `drop` for the rest"
        )
    return members


def _are_shares(table: Table, columns: Collection[str]) -> bool:
    numbers = [table.numbers(column, strict=False) for column in columns]
    if any(values is None for values in numbers):
        return False
    total = np.sum(np.array(numbers), axis=0)
    return bool(np.mean(np.abs(total - 1) < 0.05) > 0.99)


def _values(table: Table, columns: list[str], classes: np.ndarray) -> np.ndarray:
    """One member's labels (ints or text), or its probabilities (floats)."""
    if len(columns) > 1:
        return np.column_stack([_fractions(table, column) for column in columns])
    (column,) = columns
    if not isinstance(classes[0], str):
        numbers = _filled(table, column)
        if (numbers % 1).any() or (len(classes) == 2 and _zero_one_for(numbers, classes)):
            return _fractions(table, column)
        low, high = int(numbers.min()), int(numbers.max())
        labels = numbers.astype(np.result_type(np.min_scalar_type(low), np.min_scalar_type(high)))
    else:
        labels = table.keys(column)
        if set(classes).isdisjoint(labels) and table.numbers(column, strict=False) is not None:
            return _fractions(table, column)
    distinct = pd.unique(labels)
    strange = sorted(set(distinct.tolist()) - set(classes.tolist()))
    respelt = {key(str(label)) for label in strange} & {key(str(label)) for label in classes}
    if respelt or len(strange) > max(3, len(classes)) or len(strange) == len(distinct) > 1:
        raise ValueError(
            f"{table.path}: column {column!r} holds {listing(strange)}, but the classes are "
            f"{listing(classes)}. Write them alike, or if it is not a model's, name it in `drop`"
        )
    return labels


def _zero_one_for(numbers: np.ndarray, classes: np.ndarray) -> bool:
    """Whether zeros and ones are probabilities, because they cannot be labels."""
    return bool(np.isin(numbers, [0, 1]).all() and not np.isin(numbers, classes).all())


def _filled(table: Table, column: str) -> np.ndarray:
    numbers = table.numbers(column)
    assert numbers is not None
    table.refuse(np.isnan(numbers), column, "has no prediction. Fill it in, or drop the column")
    return numbers


def _fractions(table: Table, column: str) -> np.ndarray:
    numbers = _filled(table, column)
    cure = "is neither a class nor a probability. If the column is not a model's, name it in `drop`"
    table.refuse((numbers < 0) | (numbers > 1 + 1e-6), column, cure)
    return np.minimum(numbers, 1)


def _stack(values: dict[str, np.ndarray], classes: np.ndarray) -> np.ndarray:
    """Beside probabilities, a member that gives labels counts as certain of them."""
    if not any(member.dtype.kind == "f" for member in values.values()):
        return np.stack(list(values.values())).T
    soft = []
    for name, member in values.items():
        if member.dtype.kind != "f":
            member = (member[:, None] == classes).astype(float)
        elif member.ndim == 1 and len(classes) == 2:
            member = np.column_stack([1 - member, member])
        if member.ndim == 1:
            raise ValueError(
                f"{name!r} is one column of fractions, but there are {len(classes)} classes: "
                f"give a column for each, named like '{name}_{classes[0]}'"
            )
        soft.append(member)
    return np.stack(soft, axis=1)
