"""Finding a table's separator and header row, and what numbers look like under a decimal mark."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

_SEPARATORS = "\t;|,"
_NUMBER = re.compile(r"[+-]?(\d+|\d*[.,]\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"[+-]?\d+")
GAPS = " '\u2019\u00a0\u202f"  # These group thousands beside either decimal mark.


def number_pattern(mark: str) -> str:
    """A regular expression for a number with this decimal mark, perhaps with grouped thousands."""
    grouping = GAPS + ("," if mark == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
    return rf"^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"


def find_separator(lines: Sequence[str], expected: Collection[str]) -> str:
    """The separator that shows an expected column, or else gives the most rows the same width."""

    def merit(separator: str) -> tuple[bool, int, int]:
        rows = [row for row in csv.reader(lines, delimiter=separator) if _filled(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        named = any(len(row) > 1 and _names_one(row, expected) for row in rows)
        return named, count, width

    filled = [line.strip() for line in lines if line.strip()]
    one_column = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in filled[1:])
    if one_column and filled and not set(filled[0]) & set(_SEPARATORS):
        return "\t"  # Any commas are decimal marks.
    rows = [line.split(" ") for line in filled[1:] if not set(line) & set(_SEPARATORS)]
    is_matrix = len(rows) == len(filled) - 1 and len({len(row) for row in rows}) == 1
    if is_matrix and len(rows[0]) > 1 and all(_NUMBER.fullmatch(c) for row in rows for c in row):
        return " "  # As numpy.savetxt writes it.
    return max(_SEPARATORS, key=merit)


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The header's position: past titles and notes, which fill fewer cells than it does."""
    filled = [_filled(row) for row in rows]
    for position, row in enumerate(rows):
        widest_yet = max(filled[:position], default=0) < max(filled[position], 2)
        if widest_yet and (filled[position] > 1 or max(filled) <= 2) and _names_one(row, expected):
            return position
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    for position, row in enumerate(rows):
        unnamed_index = len(row) == usual > 1 and not row[0].strip()
        if filled[position] + unnamed_index >= min(usual, max(usual - 1, 3)):
            return position
    return 0


def is_data(row: Sequence[str], below: Sequence[Sequence[str]], expected: Collection[str]) -> bool:
    """Whether the row in a header's place holds values, so that the table has no header.

    Whole numbers may be names too: pandas counts columns from 0, and classes name probabilities.
    """
    cells = [cell.strip() for cell in row if cell.strip()]
    if not all(map(_WHOLE.fullmatch, cells)):
        has_fraction = any(_NUMBER.fullmatch(c) and not _WHOLE.fullmatch(c) for c in cells)
        return has_fraction and not _names_one(row, expected)
    numbers, others = [int(cell) for cell in cells], [c.strip() for each in below for c in each]
    if len(set(numbers)) < len(numbers):
        return True
    if 2 * sum(not _WHOLE.fullmatch(cell) for cell in others if cell) > len(others):
        return False
    if numbers in ([0], [0, 1]) and len(row) == len(numbers):
        raise ValueError(
            f"its first row ({', '.join(cells)}) could be a header or values. Put a name above "
            "each column"
        )
    counts_up = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return not (counts_up and (len(numbers) > 2 or not row[0].strip()))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _names_one(row: Sequence[str], expected: Collection[str]) -> bool:
    """A name that is a number may as well be a value, so it tells nothing."""
    return not {name_key(n) for n in expected if not _NUMBER.fullmatch(n)}.isdisjoint(
        map(name_key, row)
    )


def name_key(name: str) -> str:
    """A column's name, less its letter case, stray spaces and the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
