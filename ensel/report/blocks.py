"""Define what a report is made of, and each block's form on the page and for a paper."""

import base64
import io
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import matplotlib.figure
import pandas as pd

from ensel.core.types import Label
from ensel.report.latex import Cell, is_too_wide, to_latex


class Answer(NamedTuple):
    """Holds the ensemble recommended for one data set, and what the report tells about it."""

    dataset: str
    classes: list[Label]  # Empty in a regression.
    n_test: int
    method: str
    verdicts: list[str]  # Sentences that compare the method with its baselines.
    ensemble: dict[str, Any]  # The data set's entry in recommended.json.


@dataclass
class ReportTable:
    """Holds a table of text, for the page and for LaTeX.

    Its first ``labels`` columns name the row, and the rest hold numbers.
    """

    name: str
    caption: str
    cells: pd.DataFrame
    _: KW_ONLY
    labels: int = 1
    folded: str = ""  # If given, the table starts closed under this heading.
    bold: Collection[tuple[int, int]] = ()  # Rows and columns, from 0.
    on_page: bool = True
    columns_are: str = ""  # If given, LaTeX may turn the table, and this heads its first column.

    def files(self) -> dict[str, str | bytes]:
        """Return the table as LaTeX, by file name."""
        grid = [[Cell(str(name)) for name in self.cells]]
        for row, texts in enumerate(self.cells.to_numpy()):
            grid.append([Cell(str(text), (row, k) in self.bold) for k, text in enumerate(texts)])
        if self.columns_are and len(grid[0]) > len(grid) and is_too_wide(grid):
            grid = [list(column) for column in zip(*grid, strict=True)]
            grid[0][0] = Cell(self.columns_are)
        return {f"tables/{self.name}.tex": to_latex(grid, self.caption, self.labels)}


class Figure:
    """Renders a drawing at once, as SVG for the page and as PDF for a paper."""

    def __init__(self, name: str, caption: str, drawing: matplotlib.figure.Figure) -> None:
        self.name, self.caption = name, caption
        self._pdf = io.BytesIO()
        drawing.savefig(self._pdf, format="pdf", metadata={"CreationDate": None})
        drawing.set_layout_engine("none")  # The layout is settled, and slow to work out again.
        svg = io.BytesIO()
        drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
        self.source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    def files(self) -> dict[str, str | bytes]:
        """Return the figure as PDF, by file name."""
        return {f"figures/{self.name}.pdf": self._pdf.getvalue()}


@dataclass
class ReportSection:
    title: str
    text: str = ""
    blocks: list[ReportTable | Figure] = field(default_factory=list)
    warning: str = ""  # It stands first.
    on_page: bool = True


def number(value: float | None, digits: int = 3) -> str:
    """Format a number with ``digits`` decimals, but none if it is large and more if it is tiny."""
    if value is None or pd.isna(value):
        return "n/a"
    if value and abs(value) < 10.0**-digits and digits > 2:
        return f"{value:.2g}"
    return f"{value:.{digits}f}" if abs(value) < 1000 else f"{value:.0f}"


def percent(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None or pd.isna(value) else f"{100 * value:.{digits}f}%"
