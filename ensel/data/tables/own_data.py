"""A user's own table as a data set."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ensel.data.dataset import Dataset, as_category
from ensel.data.tables.readers import read_table


def read_dataset(
    path: str,
    target: str,
    test_path: str | None = None,
    drop: Collection[str] = (),
    group: str | None = None,
    categorical: Collection[str] = (),
    decimal: str | None = None,
) -> Dataset:
    """Every column is a feature, but for the target, the group, a row index and ``drop``."""
    table = read_table(path, [target], decimal)
    labels = table.classes(table.find(target, "target"))
    groups = as_category(table.keys(table.find(group, "group"))).to_numpy() if group else None
    others = {table.find(name) for name in [target, *drop, *([group] if group else [])]}
    names = [name for name in table.columns if name not in others and name != table.index_column]
    if not names:
        raise ValueError(
            f"{path} has no column besides the target. Is its separator one of , ; tab |?"
        )
    features = table.features(names, {table.find(name): True for name in categorical})
    if test_path is None:
        return Dataset(features, labels, groups, decimal_comma=table.decimal == ",")

    test = read_table(test_path, [target], decimal)
    test.expect_comma |= table.decimal == ","
    kinds = {name: features[name].dtype.kind != "f" for name in names}
    test_labels = test.classes(test.find(target, "target"))
    if test_labels.dtype != labels.dtype:
        labels, test_labels = (part.astype(str).astype(object) for part in (labels, test_labels))
    if set(labels).isdisjoint(test_labels):
        raise ValueError(f"{test_path} has none of the classes of {path}: write them alike")
    if group and groups is not None:
        test_groups = (
            test.keys(test.find(group)) if test.has(group) else np.full(len(test.rows), "")
        )
        test_groups = as_category(test_groups).to_numpy()
        if shared := sorted(set(groups) & set(test_groups)):
            raise ValueError(
                f"{test_path}: {group} {shared[0]!r} is also in {path}, but a group must not "
                "straddle two splits. Move its rows, or leave out `group`"
            )
        groups = np.concatenate([groups, test_groups])
    return Dataset(
        pd.concat([features, test.features(names, kinds)]),
        np.concatenate([labels, test_labels]),
        groups,
        np.arange(len(labels) + len(test_labels)) >= len(labels),
        decimal_comma=table.decimal == ",",
    )
