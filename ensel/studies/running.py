"""Run a registered study, and check what it returns."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.parts import registry

KEYS = ("dataset", "pool", "repeat")
"""The columns that the workflow puts before a study's own."""


def run_study(
    name: str,
    splits: Mapping[str, Outputs],
    rng: np.random.Generator,
    options: Mapping[str, object],
    retrain: Callable[[float, np.random.Generator], Outputs] | None = None,
) -> dict[str, pd.DataFrame]:
    """Run a study, and return its tables by name.

    A table's index becomes a column, unless it holds unnamed integers.
    """
    part = registry.get("study", name)
    arguments: list[object] = [splits, rng]
    if part.traits["retrains"]:
        arguments.append(retrain)
    result = part(*arguments, **options)
    names = [name, *part.traits["tables"]]
    tables = {name: result}
    if len(names) > 1 and isinstance(result, dict):
        tables = dict(result)
    if set(tables) != set(names) or not all(isinstance(t, pd.DataFrame) for t in tables.values()):
        raise ValueError(f"{part} must return a data frame for {listing(names)}")
    for key, table in tables.items():
        is_row_number = table.index.name is None and table.index.dtype.kind in "iu"
        tables[key] = table = table.reset_index(drop=is_row_number)
        if isinstance(table.columns, pd.MultiIndex):  # As `groupby(...).agg` makes them.
            table.columns = ["_".join(map(str, levels)).strip("_") for levels in table.columns]
        columns = pd.Index([*KEYS, *map(str, table.columns)])
        if columns.has_duplicates:
            repeated = listing(columns[columns.duplicated()])
            raise ValueError(f"{part} has a column {repeated}, which its table has already")
    return tables
