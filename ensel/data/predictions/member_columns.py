"""Which columns of a table belong to which member, and whether they are labels or probabilities."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.data.tables.dialect import key
from ensel.data.tables.table import Table, typed_labels

_NOT_A_MODEL = "If the column is not a model's, name it in `drop`"


def all_classes(table: Table, columns: list[str], classes: np.ndarray) -> np.ndarray:
    """``classes``, and any more that a member has a column of probabilities for."""
    endings: dict[str, dict[str, str]] = {}
    for column in columns:
        *prefix, ending = re.split(r"[ _:=/]", column)
        endings.setdefault("".join(prefix), {})[ending] = column
    known = {key(str(label)) for label in classes}
    for own in endings.values():
        if set(map(key, own)) > known and _are_shares(table, own.values()):
            more = [ending for ending in own if key(ending) not in known]
            wider = np.sort(typed_labels(np.array([*map(str, classes), *more], dtype=object)))
            if isinstance(wider[0], str) == isinstance(classes[0], str):
                return wider
    return classes


def group_columns(table: Table, columns: list[str], classes: np.ndarray) -> dict[str, list[str]]:
    """Each member's columns: one, or one for each class in sorted order."""
    if not columns:
        raise ValueError(f"{table.path} has no column of predictions")
    endings = {key(str(label)): position for position, label in enumerate(classes)}
    longest_first = sorted(endings, key=len, reverse=True)
    by_prefix: dict[str, dict[int, str]] = {}
    for column in columns:
        if ending := next(filter(key(column).endswith, longest_first), None):
            prefix = column[: len(column) - len(ending)].rstrip(" _:.-=/")
            by_prefix.setdefault(prefix, {})[endings[ending]] = column
    members = {
        prefix: [own[position] for position in range(len(classes))]
        for prefix, own in by_prefix.items()
        if len(own) == len(classes) > 1 and _are_shares(table, own.values())
    }
    used = {column for own in members.values() for column in own}
    return members | {column: [column] for column in columns if column not in used}


def member_values(
    table: Table, columns: list[str], classes: np.ndarray, soft: bool | None = None
) -> np.ndarray:
    """One member's labels (ints or text) or probabilities (floats). ``soft`` says which."""
    if len(columns) > 1:
        return np.column_stack([_fractions(table, column) for column in columns])
    (column,) = columns
    if soft:
        return _fractions(table, column)
    if isinstance(classes[0], str):
        labels = table.keys(column)
        if set(classes).isdisjoint(labels) and table.numbers(column, strict=False) is not None:
            return _fractions(table, column)
    else:
        numbers = _filled(table, column)
        zero_one = len(classes) == 2 and np.isin(numbers, [0, 1]).all()
        if (numbers % 1).any() or (zero_one and not np.isin(numbers, classes).all()):
            return _fractions(table, column)
        low, high = int(numbers.min()), int(numbers.max())
        labels = numbers.astype(np.result_type(np.min_scalar_type(low), np.min_scalar_type(high)))
    if strange := sorted(set(pd.unique(labels).tolist()) - set(classes.tolist())):
        respelt = {key(str(label)) for label in strange} & {key(str(label)) for label in classes}
        if respelt or pd.Series(labels).isin(strange).sum() > max(5, len(labels) / 4):
            raise ValueError(
                f"{table.path}: column {column!r} holds {listing(strange)}, but the classes are "
                f"{listing(classes)}. Write them alike. {_NOT_A_MODEL}"
            )
    return labels


def stack(values: dict[str, np.ndarray], classes: np.ndarray) -> np.ndarray:
    """Beside probabilities, a member that gives labels counts as certain of them."""
    if not any(member.dtype.kind == "f" for member in values.values()):
        return np.stack(list(values.values())).T
    soft = []
    for name, member in values.items():
        if member.dtype.kind != "f":
            member = (member[:, None] == classes).astype(float)
            if not member.any(axis=1).all():
                raise ValueError(
                    f"{name!r} gives labels other than {listing(classes)}. {_NOT_A_MODEL}"
                )
        elif member.ndim == 1 and len(classes) == 2:
            member = np.column_stack([1 - member, member])
        if member.ndim == 1:
            raise ValueError(
                f"{name!r} is one column of fractions, but there are {len(classes)} classes: "
                f"give a column for each, named like '{name}_{classes[0]}'"
            )
        soft.append(member)
    return np.stack(soft, axis=1)


def _are_shares(table: Table, columns: Collection[str]) -> bool:
    numbers = [table.numbers(column, strict=False) for column in columns]
    if any(values is None for values in numbers):
        return False
    total = np.sum(np.array(numbers), axis=0)
    return bool(np.mean(np.abs(total - 1) < 0.05) > 0.99)


def _filled(table: Table, column: str) -> np.ndarray:
    numbers = table.numbers(column, cure=f"Correct it. {_NOT_A_MODEL}")
    assert numbers is not None
    table.refuse(np.isnan(numbers), column, "has no prediction. Fill it in, or drop the column")
    return numbers


def _fractions(table: Table, column: str) -> np.ndarray:
    numbers = _filled(table, column)
    table.refuse(
        (numbers < 0) | (numbers > 1 + 1e-6), column, f"is not a probability. {_NOT_A_MODEL}"
    )
    return np.minimum(numbers, 1)
