"""A user's own table as a data set."""

import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from ensel.core.splits import check_groups_within
from ensel.data import leaks
from ensel.data.dataset import Dataset
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import TEXT, read_columns, read_target, read_times, read_weights
from ensel.data.tables.table import Table, typed_labels


def read_dataset(
    path: str,
    target: str,
    test_path: str | None = None,
    drop: Collection[str] = (),
    group: str | None = None,
    categorical: Collection[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    weight: str | None = None,
    fold: str | None = None,
    time: str | None = None,
    numbers: bool = False,
) -> Dataset:
    """Every column is a feature, but for the target, a row index and those that an option names."""
    table = read_table(path, [target], decimal, day_first).without_empty_rows()
    not_features = [*drop, *filter(None, [weight, fold, time])]
    data = from_table(table, target, not_features, group, categorical, numbers)
    data.weights = read_weights(table, weight) if weight else None
    data.folds = typed_labels(table.keys(table.find(fold))) if fold else None
    if data.folds is not None and data.groups is not None:
        check_groups_within(data.groups, data.folds, group, fold)
    data.times = read_times(table, time) if time else None
    if test_path is None:
        return data
    test = read_table(test_path, [target], decimal, day_first).without_empty_rows()
    both = _with_test_rows(data, test, path, target, group)
    if weight and data.weights is not None:
        both.weights = np.concatenate([data.weights, read_weights(test, weight)])
    if data.folds is not None:  # Test rows have no part in cross-validation.
        both.folds = np.concatenate([data.folds, np.repeat(data.folds[:1], len(test.rows))])
    if time and data.times is not None:
        later = read_times(test, time)
        cure = f"is not after every row of {path}. Remove such rows, or leave out `time`"
        test.refuse(later <= data.times.max(), test.find(time), cure)
        both.times = np.concatenate([data.times, later])
    return both


def from_table(
    table: Table,
    target: str,
    drop: Collection[str] = (),
    group: str | None = None,
    categorical: Collection[str] = (),
    numbers: bool = False,
) -> Dataset:
    labels = read_target(table, table.find(target, "target"), numbers)
    groups = table.ids(group, "group") if group else None
    others = {table.find(name) for name in [target, *drop]}
    if group:
        others.add(table.find(group))
    names = [name for name in table.columns if name not in others and name != table.index_column]
    if not names:
        raise ValueError(
            f"{table.path} has no column besides the target. Is its separator one of , ; tab |?"
        )
    features, readings = read_columns(table, names, {table.find(n): TEXT for n in categorical})
    return Dataset(features, labels, groups, readings=readings, are_numbers=numbers)


def check_leakage(data: Dataset, path: str, target: str, allow: Collection[str]) -> Dataset:
    """Refuse a column that plainly inflates the score, and keep repeated rows in one split."""
    for leak in leaks.find_leaks(data, target):
        if leak.column.casefold() in map(str.casefold, allow):
            continue
        setting = f"group: {leak.column}" if leak.key == "group" else f"drop: [{leak.column}]"
        message = (
            f"{path}: column {leak.column!r} {leak.reason}, which can inflate the test score. Add "
            f"`{setting}` to the data set, or list it under `allow` if it is a true feature"
        )
        if leak.is_plain:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    if data.times is not None:  # A row that has been seen before is what a deployed model meets.
        return data
    n_own = len(data.labels) if data.is_test is None else int(np.sum(~data.is_test))
    codes = leaks.copies(data.features[:n_own])
    if codes is not None:
        data.repeated_rows = n_own - int(codes.max()) - 1
        given_test = np.arange(n_own, len(data.labels))  # Each is a group of its own.
        data.groups = leaks.joined(data.groups, np.concatenate([codes, given_test]))
    return data


def _with_test_rows(
    data: Dataset, test: Table, path: str, target: str, group: str | None
) -> Dataset:
    labels = data.labels
    test_labels = read_target(test, test.find(target, "target"), data.are_numbers)
    if test_labels.dtype != labels.dtype:
        labels = labels.astype(str).astype(object)
        test_labels = test_labels.astype(str).astype(object)
    if not data.are_numbers and set(labels).isdisjoint(test_labels):
        raise ValueError(f"{test.path} has none of the classes of {path}: write them alike")
    groups = data.groups
    if group and groups is not None:
        test_groups = test.ids(group) if test.has(group) else np.full(len(test.rows), "", object)
        if shared := sorted(set(groups) & set(test_groups)):
            raise ValueError(
                f"{test.path}: {group} {shared[0]!r} is also in {path}, but a group must not "
                "straddle two splits. Move its rows, or leave out `group`"
            )
        groups = np.concatenate([groups, test_groups])
    return Dataset(
        pd.concat([data.features, read_columns(test, data.readings, data.readings)[0]]),
        np.concatenate([labels, test_labels]),
        groups,
        is_test=np.arange(len(labels) + len(test_labels)) >= len(labels),
        readings=data.readings,
        are_numbers=data.are_numbers,
    )
