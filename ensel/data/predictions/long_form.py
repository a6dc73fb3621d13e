"""Predictions in long form: a row for each answer, with who gave it and to what."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core import limits
from ensel.core.messages import listing
from ensel.core.target import REGRESSION
from ensel.data.predictions import keys
from ensel.data.predictions.table_source import TableSource
from ensel.data.tables.table import Table


def to_wide(
    table: Table,
    member: str,
    key: Sequence[str],
    answers: Mapping[str, str],
    carried: Collection[str],
    wanted: Collection[str],
    dropped: Collection[str],
) -> Table:
    """Make a row for each key and a column for each member, empty where it gave no answer.

    ``answers`` names the columns to spread, each under an ending for the members' names. The
    ``carried`` columns, such as the target, hold one value for each key. Each ``wanted`` member
    gets a column even if it gave no answer at all.
    """
    source = TableSource(table)
    key = [table.find(name, "id") for name in key]
    member = table.find(member, "member")
    spread = {end: table.columns[table.find(name, "prediction")] for end, name in answers.items()}
    for name in key:
        table.keys(name)  # Refuses an empty cell.
    members, names = pd.factorize(table.keys(member), sort=True)
    [rows] = keys.key_codes([source], [key])
    cell = pd.Series(rows * len(names) + members)
    if (again := cell.duplicated().to_numpy()).any():
        source.key, source.candidates = [*key, member], []
        keys.join([source])
        keys.check_repeats(source, [*answers.values(), *dropped], REGRESSION, beside={})
        if not keys.fold_columns(source):
            table.refuse(again, member, f"answers this {', '.join(key)} a second time. Keep one")
        # Each repeat of a cross-validation gets a row of its own, to be averaged later.
        rows = pd.factorize(rows + cell.groupby(cell).cumcount().to_numpy() * len(rows))[0]
    names = [*names, *(name for name in wanted if name not in names)]
    first = np.unique(rows, return_index=True)[1]
    limits.check_outputs(len(first), len(names))

    wide = {name: table.columns[name].take(first) for name in key}
    for name in (table.find(name) for name in carried if table.has(name)):
        values = table.text(name)
        problem = f"differs from an earlier row of this {', '.join(key)}"
        table.refuse(values != values[first][rows], name, problem)
        wide[name] = table.columns[name].take(first)
    if clashing := set(names) & set(wide):
        raise ValueError(f"{table.path}: a member is named like the column {listing(clashing)}")
    answer_rows = np.full((len(names), len(first)), -1)
    answer_rows[members, rows] = np.arange(len(rows))
    for name, indices in zip(names, answer_rows, strict=True):
        for end, column in spread.items():
            cells = column.take(pa.array(indices, mask=indices < 0))
            wide[name + end] = pc.fill_null(cells, "") if pa.types.is_string(cells.type) else cells
    return replace(table, columns=wide, rows=table.rows[first], stored={}, nominal=set())


def in_common(labels: Table, answers: Table, key: Sequence[str]) -> list[Table]:
    """Return both tables without the keys that the other lacks, as often only some are labelled."""
    sources = [TableSource(labels), TableSource(answers)]
    for source in sources:
        source.key = [source.table.find(name, "id") for name in key]
    codes = keys.key_codes(sources, [source.key for source in sources])
    tables = []
    for source, ours, theirs in zip(sources, codes, reversed(codes), strict=True):
        is_kept = np.isin(ours, theirs)
        if not is_kept.any():
            raise ValueError(f"{labels.path} and {answers.path} have no {', '.join(key)} in common")
        if left_out := keys.key_texts(source, ~is_kept):
            count = f"{len(left_out)} ids that the other file lacks are left out"
            warnings.warn(f"{source.path}: {count}: {listing(left_out)}", stacklevel=2)
        tables.append(source.table.where(is_kept))
    return tables
