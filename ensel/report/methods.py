"""Name and group selection methods for the report."""

import pandas as pd

from ensel.diversity.names import MEASURES
from ensel.studies.comparison import METHOD, method_label

COMPOUND, PLAIN, OTHER = "compound functions", "diversity measures", "others"


def method_names(table: pd.DataFrame) -> list[str]:
    """Return the name of each row's method, with any target size.

    The search is left out if there is only one.
    """
    is_one_search = table.loc[table["objective"] != "none", "search"].nunique() == 1
    names = []
    for search, objective, size in table[[*METHOD, "target_size"]].itertuples(index=False):
        if is_one_search and objective not in ("none", "auto"):
            names.append(with_size(objective, size))
        else:
            names.append(with_size(method_label((search, objective)), size))
    return names


def with_size(name: str, size: float) -> str:
    """Append a target size to a name, unless the size is missing."""
    return name if pd.isna(size) else f"{name} ({size:.0f})"


def size_title(size: int) -> str:
    """Describe a target size, of which 0 means that the search was free to choose."""
    return f"{size} members" if size else "free size"


def kind_of(objective: str) -> str:
    """Return the group in which an objective is drawn: ``COMPOUND``, ``PLAIN`` or ``OTHER``."""
    if objective.startswith("compound_"):
        return COMPOUND
    return PLAIN if objective in MEASURES else OTHER
