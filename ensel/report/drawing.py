"""Give all the report's figures the same colours, style and layout."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a8f98", "#1d2329"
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


def canvas(
    panels: int, height: float, columns: int = 4, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a page-wide figure and its ``panels`` axes, in rows of ``height`` inches."""
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    figure = Figure((9, rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def legend(figure: Figure, axes: Axes) -> None:
    """Add one legend above all panels, from the labelled lines of ``axes``."""
    handles, names = axes.get_legend_handles_labels()
    entries = dict(zip(names, handles, strict=True))  # Lines of one name share an entry.
    figure.legend(entries.values(), entries, loc="outside upper left", ncols=5)


def short(name: object, most: int = 36) -> str:
    """Return a name as printable text of at most ``most`` characters, to fit in a figure."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= most else text[: most - 1] + "…"
