"""Show the complexity study: its curves, and how well each measure picks a setting."""

import pandas as pd

from ensel.report.blocks import Figure, ReportSection, ReportTable, number, percent
from ensel.report.drawing import canvas, legend, short
from ensel.results import Results
from ensel.studies.complexity_summary import MEASURES, TARGETS, curve_parameter

_MOST_CURVES = 10  # Matplotlib has so many colours.


def section(results: Results) -> ReportSection:
    varied = list(results.config["complexity"]["grid"])
    blocks: list[ReportTable | Figure] = []
    for noise, rows in results.complexity.groupby("noise"):
        measures = results.complexity_measures[results.complexity_measures["noise"] == noise]
        blocks += [_measures(measures, noise), _curves(rows, varied, noise)]
    blocks.append(_fusions(results.complexity_fusions, curve_parameter(varied)))
    blocks.append(_picks(results.complexity_measures))
    text = (
        "Can a measure on the training rows tell which setting will do best on the test rows? "
        "Windeatt's formulas are reconstructed, and were not checked against the full paper."
    )
    return ReportSection("Complexity", text, blocks)


def _measures(rows: pd.DataFrame, noise: float) -> ReportTable:
    """Tabulate each measure's correlation with the test errors, and its regret."""
    means = rows.groupby(["measure", "target"], sort=False)[["correlation", "regret"]].mean()
    cells = pd.DataFrame({"Better": pd.Series(MEASURES)})
    for heading, column, style in [("r", "correlation", number), ("Regret", "regret", percent)]:
        for target in TARGETS:
            values = means[column].xs(target, level="target")
            cells[f"{heading}, {target.removesuffix('_error')}"] = values.map(style)
    votes = rows[rows["target"] == "vote_error"].groupby("measure")
    cells["Reversed, vote"] = votes["reverse_regret"].mean().map(percent)
    cells["Undefined"] = rows.groupby("measure")["undefined"].sum()
    caption = (
        f"With {noise:.0%} of training labels flipped: each measure's correlation across settings "
        "with the test error of the mean member, the vote and the sum. Where higher is better, r "
        "should be negative. Regret is the test error that following the measure adds to the best "
        "setting's; reversed, the measure's other end is followed. Training error is the control."
    )
    return ReportTable(
        f"complexity-{noise:g}", caption, cells.reset_index(names="Measure"), labels=2
    )


def _curves(rows: pd.DataFrame, varied: list[str], noise: float) -> Figure:
    """Plot the test errors and the training measures against one parameter of the grid."""
    axis = curve_parameter(varied)
    others = [name for name in varied if name != axis]
    split_of = dict.fromkeys(TARGETS, "test") | dict.fromkeys(MEASURES, "training")
    split_of["kw_variance"] = "test"
    steps = list(rows[axis].unique())
    lines: list[tuple[tuple[object, ...], pd.DataFrame]] = [((), rows)]
    if others:
        lines = list(rows.groupby(others, sort=False))
    figure, axes = canvas(len(split_of), 1.8)
    for column, panel in zip(split_of, axes, strict=True):
        for setting, group in lines[:_MOST_CURVES]:
            name = ", ".join(f"{key} {value}" for key, value in zip(others, setting, strict=True))
            curve = group.groupby(axis, sort=False)[column].mean().reindex(steps)
            panel.plot(curve.to_numpy(), ".-", lw=1, ms=3, label=short(name or axis))
        panel.set_xticks(range(len(steps)), [short(step, 6) for step in steps])
        panel.set_title(f"{column} ({split_of[column]})")
    figure.supxlabel(short(axis), fontsize=9)
    legend(figure, axes[0])
    caption = (
        f"Test errors and training measures against {axis}, with {noise:.0%} of training labels "
        "flipped, averaged over data sets and repeats. A good measure turns where test error does."
    )
    return Figure(f"complexity-{noise:g}", caption, figure)


def _fusions(table: pd.DataFrame, axis: str) -> ReportTable:
    """Tabulate each fusion rule's mean test error, and how far it moves along ``axis``."""
    means = table.groupby(["fusion", "noise"], sort=False)[["error", "spread"]].mean().unstack()
    means.columns = [f"{figure.capitalize()}, noise {noise:.0%}" for figure, noise in means]
    caption = (
        "Each fusion rule's mean test error, and its spread: the highest minus the lowest error as "
        f"{axis} varies. A small spread means that the rule forgives a poor choice of {axis}."
    )
    return ReportTable("complexity-fusion", caption, means.map(percent).reset_index(names="Fusion"))


def _picks(table: pd.DataFrame) -> ReportTable:
    """Tabulate the setting that each measure picks most often."""
    rows = table[table["target"] == "vote_error"]
    cells = rows[["dataset", "measure", "pick"]].rename(columns=str.capitalize)
    cells["Noise"] = rows["noise"].map(percent)
    cells["Regret, vote"] = rows["regret"].map(percent)
    caption = "The setting that each measure picks most often, and what its picks cost on average."
    folded = "The setting that each measure picks"
    return ReportTable("complexity-picks", caption, cells, labels=3, folded=folded)
