"""Finding a table's separator, header row and decimal mark."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

ID_NAME = re.compile(r"(?i)(.*[_ .-])?(id|idx|index|key)|row|(?-i:.*[a-z]I[dD])")
_SEPARATORS = "\t;|,"
_GAPS = " '\u2019\u00a0\u202f"  # These group thousands beside either decimal mark.


def number_pattern(mark: str) -> str:
    """A regular expression for a number with this decimal mark, perhaps with grouped thousands."""
    grouping = _GAPS + ("," if mark == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
    return rf"^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"


def plain_number(mark: str) -> list[tuple[str, str]]:
    """The replacements that turn such a number into the form that machines read."""
    return [(f"[{_GAPS}{',' if mark == '.' else '.'}]", ""), (",", ".")]


def decimal_mark(cells: Collection[str]) -> str | None:
    """The only mark under which some cell is a number, or None if the cells do not settle it."""
    point, comma = (re.compile(number_pattern(mark)) for mark in ".,")
    marks = {
        "." if point.match(cell) else ","
        for cell in cells
        if bool(point.match(cell)) != bool(comma.match(cell))
    }
    return marks.pop() if len(marks) == 1 else None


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


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _names_one(row: Sequence[str], expected: Collection[str]) -> bool:
    return not {key(name) for name in expected}.isdisjoint(map(key, row))


def key(name: str) -> str:
    """A column's name, less its letter case, stray spaces and the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
