"""Find the column that names an entity, such as a college, which has several rows of a table."""

import re

import numpy as np
import pandas as pd

from ensel.data.names import named_like_time

# These are rules of thumb. docs/data.md states them for users.
FEWEST_ENTITIES = 20
ROWS_OF_AN_ENTITY = 20  # At most, unless the entities outnumber their rows.
_STEADY = 0.2  # Of the variation between entities, a steady column has at most this within them.
_CLEAR = 25  # Pairs of rows that would have differed, had the column not been steady.
_PAIRS = 300  # That are looked at, of each kind.
_MOST_COLUMNS = 300  # Of a wider table, ids and their traits are among the first.


def find_panel(features: pd.DataFrame, kinds: dict[str, str]) -> str | None:
    """Return the column by which a table is a panel, if it is one.

    That column has many values with a few rows each, and another column is steady within a value.
    Of several, the one with the most values names the entities, and the others are their traits.
    """
    # Copies of a row would make every column look steady. Shuffling undoes any order in time.
    rows = features.iloc[:, :_MOST_COLUMNS].drop_duplicates().sample(frac=1, random_state=0)
    candidates = [name for name in rows if _has_few_rows_each(rows[name], kinds[name])]
    if not candidates:
        return None
    positions = np.column_stack([_positions(rows[name]) for name in rows])
    is_text = np.array([kinds[name] == "text" for name in rows])
    counts = rows.nunique().to_numpy()
    for name in sorted(candidates, key=lambda name: -rows[name].nunique()):
        index = rows.columns.get_loc(name)
        is_steady = _steady_columns(positions, is_text, index)
        # A category's code beside its name says nothing of any entity.
        is_alias = (is_text | is_text[index] & _are_whole(rows)) & (counts == counts[index])
        if (is_steady & ~is_alias).any():
            return None if _tells_time(name, rows[name], kinds[name]) else name
    return None


def target_follows(column: pd.Series, y: np.ndarray, is_regression: bool) -> bool:
    """Tell whether a column looks like an id, and its values' rows have nearly the same target."""
    if not _has_few_rows_each(column, "number" if column.dtype.kind == "f" else "text"):
        return False
    positions = np.column_stack([_positions(column), _positions(pd.Series(y, dtype=float))])
    shuffled = np.random.default_rng(0).permutation(positions)
    is_text = np.array([column.dtype.kind != "f", not is_regression])
    return bool(_steady_columns(shuffled, is_text, 0, most=2 * _STEADY)[1])


def _has_few_rows_each(column: pd.Series, kind: str) -> bool:
    """Tell whether a column could be an id, and most rows share their value with a few others."""
    if kind == "number" and (column.dropna() % 1).any():
        return False
    sizes = column.value_counts()
    is_few = (sizes > 1) & (sizes <= max(ROWS_OF_AN_ENTITY, len(sizes) / 2))
    return len(sizes) >= FEWEST_ENTITIES and sizes[is_few].sum() > len(column) / 2


def _are_whole(rows: pd.DataFrame) -> np.ndarray:
    return np.array([c.dtype.kind == "f" and not (c.dropna() % 1).any() for _, c in rows.items()])


def _positions(column: pd.Series) -> np.ndarray:
    """Return each number's rank as a share of the rows, or each text's code. Gaps are NaN."""
    if column.dtype.kind == "f":
        return column.rank(pct=True).to_numpy()
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _steady_columns(
    positions: np.ndarray, is_text: np.ndarray, index: int, most: float = _STEADY
) -> np.ndarray:
    """Tell which columns differ far less within a value of column ``index`` than between two.

    The two are neighbours in that column's order. So a column that only follows it smoothly, as an
    age group follows the age, is not steady.
    """
    order = np.argsort(positions[:, index], kind="stable")  # Gaps come last.
    steps = np.diff(positions[order, index])

    def differences(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each column's mean distance over some pairs, and how many differ, of how many."""
        kept = slice(None, None, len(first) // _PAIRS + 1)
        distances = np.abs(positions[first[kept]] - positions[second[kept]])
        distances[:, is_text] = np.sign(distances[:, is_text])
        n_pairs = np.maximum(np.isfinite(distances).sum(axis=0), 1)
        return np.nansum(distances, axis=0) / n_pairs, (distances > 0).sum(axis=0), n_pairs

    within, _, n_within = differences(order[:-1][steps == 0], order[1:][steps == 0])
    between, n_differ, n_between = differences(order[:-1][steps > 0], order[1:][steps > 0])
    at_random = differences(np.arange(len(order) - 1), np.arange(1, len(order)))[0]
    is_clear = n_differ / n_between * n_within >= _CLEAR
    is_steady = is_clear & (within < most * between) & (between > at_random / 3)
    is_steady[index] = False
    return is_steady


def _tells_time(name: str, column: pd.Series, kind: str) -> bool:
    """Tell whether a column holds dates or periods, by its kind, its name or its digits."""
    if kind not in ("number", "text") or named_like_time(name):
        return True
    from ensel.data.dataset import as_text

    # Such as 2024, 202401, 20240115, 2024Q1, 2024-W03 or Jan 2024.
    date = re.compile(r"(\w{3,9}[ -])?(19|20)\d\d(\W?[QqWwMm]?[0-5]?\d(\W?[0-3]\d)?)?")
    values = as_text(column.dropna().unique())
    return bool(values.map(date.fullmatch).notna().all())
