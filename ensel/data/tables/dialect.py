"""Find a table's separator and its header row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence

from ensel.data.names import name_key

_SEPARATORS = "\t;|,"
NUMBER_TEXT = re.compile(r"[+-]?(\d+|\d*[.,]\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"[+-]?\d+")


def find_separator(lines: Sequence[str], expected: Collection[str]) -> str:
    """Find the separator that shows an expected column, or else gives most rows one width."""

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = [row for row in csv.reader(lines, delimiter=separator) if _filled(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
        named = any(len(row) > 1 and _has_name(row, expected) for row in rows)
        return named, count, width

    filled = [line.strip() for line in lines if line.strip()]
    one_column = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in filled[1:])
    if one_column and filled and not set(filled[0]) & set(_SEPARATORS):
        return "\t"  # Any commas are decimal marks.
    if _is_matrix(filled[1:]):
        return " "
    return max(_SEPARATORS, key=merit)


def _is_matrix(lines: Sequence[str]) -> bool:
    """Tell whether the lines are numbers with spaces between, as numpy.savetxt writes them."""
    if any(set(line) & set(_SEPARATORS) for line in lines):
        return False
    rows = [line.split(" ") for line in lines]
    if len({len(row) for row in rows}) != 1 or len(rows[0]) == 1:
        return False
    return all(NUMBER_TEXT.fullmatch(cell) for row in rows for cell in row)


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Find the header's position, past titles and notes, which fill fewer cells than it does."""
    filled = [_filled(row) for row in rows]
    for position, row in enumerate(rows):
        widest_yet = max(filled[:position], default=0) < max(filled[position], 2)
        if widest_yet and (filled[position] > 1 or max(filled) <= 2) and _has_name(row, expected):
            return position
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    enough = usual - 1 if usual > 3 else usual  # A wider header may leave one column unnamed.
    for position, row in enumerate(rows):
        has_unnamed_index = usual > 1 and len(row) == usual and not row[0].strip()
        if filled[position] + int(has_unnamed_index) >= enough:
            return position
    return 0


def is_data(row: Sequence[str], below: Sequence[Sequence[str]], expected: Collection[str]) -> bool:
    """Tell whether the row where a header would be holds values, so that there is no header.

    Whole numbers may be names too: pandas counts columns from 0, and classes name probabilities.
    """
    cells = [cell.strip() for cell in row if cell.strip()]
    if not all(map(_WHOLE.fullmatch, cells)):
        has_fraction = any(NUMBER_TEXT.fullmatch(c) and not _WHOLE.fullmatch(c) for c in cells)
        return has_fraction and not _has_name(row, expected)
    numbers = [int(cell) for cell in cells]
    if len(set(numbers)) < len(numbers):
        return True
    others = [cell.strip() for lower_row in below for cell in lower_row]
    not_whole = [cell for cell in others if cell and not _WHOLE.fullmatch(cell)]
    if len(not_whole) > len(others) / 2:
        return False
    if numbers in ([0], [0, 1]) and len(row) == len(numbers):
        raise ValueError(
            f"its first row ({', '.join(cells)}) could be a header or values. Put a name above "
            "each column"
        )
    counts_up = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return not (counts_up and (len(numbers) > 2 or not row[0].strip()))


def _filled(row: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _has_name(row: Sequence[str], expected: Collection[str]) -> bool:
    """Tell whether the row holds the name of an expected column.

    A name that is a number may as well be a value, so it does not count.
    """
    telling = {name_key(name) for name in expected if not NUMBER_TEXT.fullmatch(name)}
    return not telling.isdisjoint(map(name_key, row))
