"""What a report is made of, and each block's form on the page and for a paper."""

import base64
import io
import math
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import matplotlib.figure
import pandas as pd

from ensel.diversity.names import MEASURES
from ensel.report.latex import Cell, is_too_wide, to_latex
from ensel.studies.comparison import METHOD, label

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a8f98", "#1d2329"
COMPOUND, PLAIN, OTHER = "compound functions", "diversity measures", "others"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 6),
    "legend.frameon": False,
    "text.parse_math": False,  # A name with dollar signs stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "ensel",
    "pdf.fonttype": 42,
}


@dataclass
class Table:
    """A table of text. Its first ``labels`` columns name the row, and the rest hold numbers."""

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
        grid = [[Cell(str(name)) for name in self.cells]]
        for row, texts in enumerate(self.cells.to_numpy()):
            grid.append([Cell(str(text), (row, k) in self.bold) for k, text in enumerate(texts)])
        if self.columns_are and len(grid[0]) > len(grid) and is_too_wide(grid):
            grid = [list(column) for column in zip(*grid, strict=True)]
            grid[0][0] = Cell(self.columns_are)
        return {f"tables/{self.name}.tex": to_latex(grid, self.caption, self.labels)}


class Figure:
    """A drawing, rendered at once as SVG for the page and as PDF."""

    def __init__(self, name: str, caption: str, drawing: matplotlib.figure.Figure) -> None:
        self.name, self.caption = name, caption
        self._pdf = io.BytesIO()
        drawing.savefig(self._pdf, format="pdf", metadata={"CreationDate": None})
        drawing.set_layout_engine("none")  # The layout is settled, and slow to work out again.
        svg = io.BytesIO()
        drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
        self.source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    def files(self) -> dict[str, str | bytes]:
        return {f"figures/{self.name}.pdf": self._pdf.getvalue()}


@dataclass
class Section:
    title: str
    text: str = ""
    blocks: list[Table | Figure] = field(default_factory=list)


def canvas(panels: int, height: float, columns: int = 4, **options: Any) -> tuple[Any, list[Any]]:
    """A page-wide figure, with ``panels`` axes in rows of ``height`` inches."""
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    figure = matplotlib.figure.Figure((9, rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def legend(figure: Any, axes: Any) -> None:
    """One legend, above all panels, from the labelled lines of ``axes``."""
    handles, names = axes.get_legend_handles_labels()
    entries = dict(zip(names, handles, strict=True))  # Lines of one name share an entry.
    figure.legend(entries.values(), entries, loc="outside upper left", ncols=5)


def number(value: Any, digits: int = 3) -> str:
    """With so many decimals, but fewer for a large number and more for a tiny one."""
    if pd.isna(value):
        return "n/a"
    if value and abs(value) < 10.0**-digits and digits > 2:
        return f"{value:.2g}"
    return f"{value:.{digits}f}" if abs(value) < 1000 else f"{value:.0f}"


def percent(value: Any, digits: int = 2) -> str:
    return "n/a" if pd.isna(value) else f"{100 * value:.{digits}f}%"


def short(name: object, most: int = 36) -> str:
    """A name that fits in a figure."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def method_names(table: pd.DataFrame) -> list[str]:
    """A name for each row, with any target size. The search goes unsaid if there is only one."""
    is_one_search = table.loc[table["objective"] != "none", "search"].nunique() == 1
    names = []
    for search, objective, size in table[[*METHOD, "target_size"]].itertuples(index=False):
        says_enough = is_one_search and objective not in ("none", "auto")
        names.append(sized(objective if says_enough else label((search, objective)), size))
    return names


def sized(name: str, size: Any) -> str:
    return name if pd.isna(size) else f"{name} ({size:.0f})"


def kind_of(objective: str) -> str:
    if objective.startswith("compound_"):
        return COMPOUND
    return PLAIN if objective in MEASURES else OTHER
