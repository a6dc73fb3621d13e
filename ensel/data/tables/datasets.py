"""A user's own table as a data set."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ensel.core.samples import ROW_OPTIONS
from ensel.core.splits import check_groups_within
from ensel.data import leaks
from ensel.data.dataset import Dataset
from ensel.data.tables.frames import from_frame
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import (
    ROW_READERS,
    TEXT,
    read_columns,
    read_target,
)
from ensel.data.tables.table import Table


def read_dataset(
    path: "str | pd.DataFrame",
    target: str,
    test_path: "str | pd.DataFrame | None" = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    **options: Any,
) -> Dataset:
    """Read a table, and any test table, with the ``options`` of ``dataset_of``."""
    table = open_table(path, target, decimal, day_first)
    data = dataset_of(table, target, **options)
    if test_path is None:
        return data
    test = open_table(test_path, target, decimal, day_first)
    both = _with_test_rows(data, test, str(table.path), target)
    if table.weights is not None or test.weights is not None:
        weights = [np.ones(len(t.rows)) if t.weights is None else t.weights for t in (table, test)]
        both.sample_weight = np.concatenate(weights)
    for option in filter(options.get, ROW_OPTIONS):
        training = getattr(data, ROW_OPTIONS[option])
        later = _test_column(test, option, options[option], training, str(table.path))
        setattr(both, ROW_OPTIONS[option], np.concatenate([training, later]))
    return both


def dataset_of(
    table: Table,
    target: str,
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    text: Collection[str] = (),
    numbers: bool = False,
    **row_options: str | None,
) -> Dataset:
    """Read a table's columns. ``row_options`` name those such as the ``group``.

    Every column is a feature, but for the target, a row index and those that an option names. The
    ``time`` is a feature too, unless it is dropped.
    """
    named = {option: column for option, column in row_options.items() if column}
    columns = {ROW_OPTIONS[key]: ROW_READERS[key](table, name) for key, name in named.items()}
    others = [name for option, name in named.items() if option != "time"]
    data = from_table(table, target, [*drop, *others], categorical, numbers, text)
    if "time" in named and (time := table.find(named["time"])) in data.readings:
        data.readings[time]["is_time"] = True
    vars(data).update(columns)
    if data.folds is not None and data.groups is not None:
        check_groups_within(data.groups, data.folds, named["group"], named["fold"])
    return data


def open_table(
    source: "str | pd.DataFrame", target: str, decimal: str | None, day_first: bool | None
) -> Table:
    """Return a file or a data frame as a table with no empty rows."""
    if not isinstance(source, pd.DataFrame):
        return read_table(source, [target], decimal, day_first).without_empty_rows()
    table = from_frame("the data frame", source)
    table.decimal, table.day_first = decimal, day_first
    return table.without_empty_rows()


def from_table(
    table: Table,
    target: str,
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    numbers: bool = False,
    text: Collection[str] = (),
) -> Dataset:
    """Read a table's target, and as features all its other columns that are not dropped."""
    target = table.find(target, "target")
    labels = read_target(table, target, numbers)
    others = {table.find(name) for name in [target, *drop]}
    names = [name for name in table.columns if name not in others and name != table.index_column]
    if not names:
        raise ValueError(
            f"{table.path} has no column besides the target. Is its separator one of , ; tab |?"
        )
    is_free = {table.find(name): False for name in categorical}
    for name in map(table.find, text):
        if not is_free.setdefault(name, True):
            raise ValueError(f"{table.path}: column {name!r} is listed in `text` and `categorical`")
    features, readings = read_columns(table, names, dict.fromkeys(is_free, TEXT))
    readings |= {name: TEXT | {"words": is_free[name]} for name in names if name in is_free}
    return Dataset(
        features,
        labels,
        readings=readings,
        sample_weight=table.weights,
        is_regression=numbers,
        levels=table.levels.get(target),
    )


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
        if leak.is_certain:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    if data.times is not None:  # A row that has been seen before is what a deployed model meets.
        return data
    n_train = len(data.labels) if data.is_test is None else int(np.sum(~data.is_test))
    codes = leaks.copies(data.features[:n_train])
    if codes is not None:
        data.repeated_rows = n_train - int(codes.max()) - 1
        given_test = np.arange(n_train, len(data.labels))  # Each is a group of its own.
        data.groups = leaks.joined(data.groups, np.concatenate([codes, given_test]))
    return data


def _test_column(
    test: Table, option: str, name: str, training: np.ndarray, path: str
) -> np.ndarray:
    """Read one of the rows' columns from a test table, and refuse a leak from the training rows."""
    if option == "fold":  # Test rows have no part in cross-validation.
        return np.repeat(training[:1], len(test.rows))
    if option == "group" and not test.has(name):
        return np.full(len(test.rows), "", object)
    values = ROW_READERS[option](test, name)
    if option == "time":
        cure = f"is not after every row of {path}. Remove such rows, or leave out `time`"
        test.refuse(values <= training.max(), test.find(name), cure)
    if option == "group" and (shared := sorted(set(training) & set(values))):
        raise ValueError(
            f"{test.path}: {name} {shared[0]!r} is also in {path}, but a group must not "
            "straddle two splits. Move its rows, or leave out `group`"
        )
    return values


def _with_test_rows(data: Dataset, test: Table, path: str, target: str) -> Dataset:
    """Append a test table's features and labels, read as the training table's were."""
    labels = data.labels
    test_labels = read_target(test, test.find(target, "target"), data.is_regression)
    if test_labels.dtype != labels.dtype:
        labels = labels.astype(str).astype(object)
        test_labels = test_labels.astype(str).astype(object)
    if not data.is_regression and set(labels).isdisjoint(test_labels):
        raise ValueError(f"{test.path} has none of the classes of {path}: write them alike")
    return Dataset(
        pd.concat([data.features, read_columns(test, data.readings, data.readings)[0]]),
        np.concatenate([labels, test_labels]),
        is_test=np.arange(len(labels) + len(test_labels)) >= len(labels),
        readings=data.readings,
        is_regression=data.is_regression,
        levels=data.levels,
    )
