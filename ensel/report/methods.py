"""How the report names and groups selection methods."""

import pandas as pd

from ensel.diversity.names import MEASURES
from ensel.studies.comparison import METHOD, method_label

COMPOUND, PLAIN, OTHER = "compound functions", "diversity measures", "others"


def method_names(table: pd.DataFrame) -> list[str]:
    """A name for each row, with any target size. The search goes unsaid if there is only one."""
    is_one_search = table.loc[table["objective"] != "none", "search"].nunique() == 1
    names = []
    for search, objective, size in table[[*METHOD, "target_size"]].itertuples(index=False):
        if is_one_search and objective not in ("none", "auto"):
            names.append(with_size(objective, size))
        else:
            names.append(with_size(method_label((search, objective)), size))
    return names


def with_size(name: str, size: float) -> str:
    return name if pd.isna(size) else f"{name} ({size:.0f})"


def size_title(size: int) -> str:
    return f"{size} members" if size else "free size"


def kind_of(objective: str) -> str:
    if objective.startswith("compound_"):
        return COMPOUND
    return PLAIN if objective in MEASURES else OTHER
