"""Write a table as LaTeX that fits the upright page of an ``article``, with only ``booktabs``.

Long text is wrapped. A table that is still too wide or too long is cut into several, one below the
other, each with the heading and the columns that name a row. Widths are in points.
"""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

_PAGE_WIDTH = 345  # An article's \textwidth at 10 points, which is the narrowest.
_PAGE_LINES = 50  # Of the 54 that its \textheight holds. The rest is for rules and a caption.
_GAP = 8  # Twice the \tabcolsep below.
_START = r"\par\begingroup\fontsize{8}{10}\selectfont\setlength{\tabcolsep}{4pt}\noindent"
_BETWEEN, _END = r"\par\medskip\noindent", r"\par\medskip\endgroup"

_CELL_LINES = 20  # So that the heading and one row always fit a page.

# The widest glyph of each kind in Computer Modern at 8 points, with kerning, and what bold adds.
_GLYPHS = {
    **dict.fromkeys(" .,:;!'_-()[]fijlst", 3.4),
    **dict.fromkeys("0123456789/acegrz", 4.3),
    **dict.fromkeys("bdhknopquvxy", 4.8),
    **dict.fromkeys("ABCDEFGHIJKLNOPQRSTUVXYZmw%+=±", 7.1),
}
_WIDEST_GLYPH, _BOLD = 8.8, 1.16

_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}
)


class Cell(NamedTuple):
    text: str
    bold: bool = False


Grid = Sequence[Sequence[Cell]]
"""Rows of cells, of which the first is the heading."""


def to_latex(grid: Grid, caption: str, labels: int) -> str:
    """Return the LaTeX of a grid whose first ``labels`` columns hold text, and the rest numbers."""
    keys = range(_count_keys(grid, labels))
    widths = _fitted_widths(grid, len(keys))
    wrapped = [list(map(_wrap, row, widths)) for row in grid]
    room = _PAGE_WIDTH - _span(widths[key] for key in keys)
    needs = {column: widths[column] + _GAP for column in range(len(keys), len(widths))}
    alignments = "l" * labels + "r" * (len(widths) - labels)
    tabulars = []
    for others in _chunks(needs, room):
        columns = [*keys, *others]
        alignment = "".join(alignments[column] for column in columns)
        heading, *rows = [_lines([row[column] for column in columns]) for row in wrapped]
        heights = dict(enumerate(map(len, rows)))
        for page in _chunks(heights, _PAGE_LINES - len(heading)):
            tabulars.append(_tabular(alignment, heading, [rows[row] for row in page]))
    comment = f"% Needs booktabs. {' '.join(caption.split())}"
    return "\n".join([comment, _START, f"\n{_BETWEEN}\n".join(tabulars), _END, ""])


def is_too_wide(grid: Grid) -> bool:
    return _span(map(_widest, zip(*grid, strict=True))) > _PAGE_WIDTH


def _count_keys(grid: Grid, labels: int) -> int:
    """Count the fewest label columns that tell the rows apart. These are the keys."""
    for count in range(1, labels):
        if len({tuple(row[:count]) for row in grid}) == len(grid):
            return count
    return labels


def _fitted_widths(grid: Grid, n_keys: int) -> list[float]:
    """Return each column's width, such that the keys and any one other column fit the page."""
    columns = list(zip(*grid, strict=True))
    if not is_too_wide(grid):
        return list(map(_widest, columns))
    widths = [_widest([*_words([heading]), *cells]) for heading, *cells in columns]
    keys, others = widths[:n_keys], widths[n_keys:]
    room: float = _PAGE_WIDTH - _span(others)
    if room < _span(_widest(_words(column)) for column in columns[:n_keys]):
        room = max(room, _PAGE_WIDTH / 2)  # Wrapping the keys between words will not save a cut.
    while _span(keys) > room:
        keys[keys.index(max(keys))] -= 1
    rest = _PAGE_WIDTH - _span(keys) - _GAP
    return [*keys, *(min(width, rest) for width in others)]


def _span(widths: Iterable[float]) -> float:
    """Return the total width of columns, with their gaps."""
    return sum(width + _GAP for width in widths)


def _words(cells: Iterable[Cell]) -> list[Cell]:
    return [Cell(word, cell.bold) for cell in cells for word in cell.text.split()]


def _widest(cells: Iterable[Cell]) -> float:
    return max(map(_width, cells), default=0)


def _width(cell: Cell) -> float:
    """Return an upper estimate of a cell's width on one line."""
    width = sum(_GLYPHS.get(char, _WIDEST_GLYPH) for char in cell.text)
    return width * _BOLD if cell.bold else width


def _wrap(cell: Cell, width: float) -> list[str]:
    """Wrap a cell to a width, and return its lines as LaTeX."""
    text = " ".join(cell.text.split())
    lines, letters = [text], len(text)
    while letters > 1:
        widest = _widest(Cell(line, cell.bold) for line in lines)
        if widest <= width:
            break
        letters = max(1, int(letters * width / widest))
        lines = textwrap.wrap(text, letters, max_lines=_CELL_LINES, placeholder="…")
    escaped = [line.translate(_ESCAPES) for line in lines]
    return [rf"\textbf{{{line}}}" for line in escaped] if cell.bold else escaped


def _chunks(sizes: Mapping[int, float], room: float) -> Iterator[list[int]]:
    """Split the indices, in order, into chunks whose sizes fit the room. Yield at least one."""
    chunk: list[int] = []
    for index, size in sizes.items():
        if chunk and sum(sizes[earlier] for earlier in chunk) + size > room:
            yield chunk
            chunk = []
        chunk.append(index)
    yield chunk


def _lines(cells: list[list[str]]) -> list[str]:
    """Join the wrapped cells of a row into lines of LaTeX."""
    return [" & ".join(line) + r" \\" for line in zip_longest(*cells, fillvalue="")]


def _tabular(alignment: str, heading: list[str], rows: Iterable[list[str]]) -> str:
    body = [line for row in rows for line in row]
    start = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *heading, r"\midrule"]
    return "\n".join([*start, *body, r"\bottomrule", r"\end{tabular}"])
