"""Plot how searches went on the first data set and pool: convergence, cascades and fronts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import ScalarFormatter

from ensel.report.blocks import Figure
from ensel.report.drawing import BLUE, GREY, ORANGE, canvas, legend, short
from ensel.report.methods import method_names
from ensel.results import Results

_MOST_METHODS, _MOST_FRONTS = 24, 8


def figures(results: Results) -> Iterator[Figure]:
    if "convergence" in results.run["tables"]:
        yield _convergence(results.convergence)
    if "cascades" in results.run["tables"]:
        yield _cascades(results.cascades, results.metrics[0])
    if "fronts" in results.run["tables"]:
        yield _fronts(results.fronts, results.metrics[0])


def _first_case(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the rows of the first data set and pool, and a title for them."""
    first = table.iloc[0]
    case = table[(table["dataset"] == first["dataset"]) & (table["pool"] == first["pool"])]
    return case.assign(method=method_names(case)), f"{first['dataset']}, pool {first['pool']}"


def _convergence(table: pd.DataFrame) -> Figure:
    """Plot each method's best objective value against the generation."""
    case, title = _first_case(table)
    methods = list(case.groupby("method", sort=False))[:_MOST_METHODS]
    height = 1.35 if len(methods) > 4 else 2.4
    figure, axes = canvas(len(methods), height)
    for (method, group), panel in zip(methods, axes, strict=True):
        curve = group.groupby("generation")[["optimization", "validation"]].mean()
        for rows, colour in [("optimization", BLUE), ("validation", ORANGE)]:
            panel.plot(curve[rows], color=colour, lw=1, label=f"{rows} rows")
        panel.set(title=short(method, 26), xticks=np.unique([0, curve.index.max()]))
        panel.locator_params(axis="y", nbins=2)
    legend(figure, axes[0])
    caption = (
        f"The objective's best value in each generation, averaged over runs: {title}. Where the "
        "optimization curve keeps improving and the validation curve does not, the search overfits."
    )
    return Figure("convergence", caption, figure)


def _fronts(table: pd.DataFrame, metric: str) -> Figure:
    """Plot the test scores of each method's Pareto front against the ensemble's size."""
    case, title = _first_case(table)
    figure, (axes,) = canvas(1, 3)
    first = case[(case["repeat"] == 0) & (case["replication"] == 0)].sort_values("size")
    for method, group in list(first.groupby("method"))[:_MOST_FRONTS]:
        axes.plot(group["size"], group["test_score"], "o-", ms=3, lw=0.8, label=short(method))
    axes.set(xlabel="members", ylabel=f"test {metric}")
    legend(figure, axes)
    caption = (
        f"The first run's validated fronts, scored on the test rows with the metric's plain rule: "
        f"{title}. Where a curve flattens, more members buy little."
    )
    return Figure("fronts", caption, figure)


def _cascades(table: pd.DataFrame, metric: str) -> Figure:
    """Plot the cascades' test scores against their mean cost for a row."""
    case, title = _first_case(table[table["repeat"] == 0])
    figure, (axes,) = canvas(1, 3.2)
    if metric == "accuracy":
        case, metric = case.assign(test_score=1 - case["test_score"]), "error"
    styles = {"cascade": (BLUE, "cascades"), "fixed": (GREY, "fixed ensembles")}
    curves = case[~case["chosen"]].sort_values("mean_cost")
    for (_, kind), group in curves.groupby(["method", "kind"]):
        colour, label = styles[kind]
        axes.plot(group["mean_cost"], group["test_score"], ".-", lw=0.8, color=colour, label=label)
    for point in case[case["chosen"]].head(_MOST_METHODS).itertuples():
        axes.plot(point.mean_cost, point.test_score, "o", color=ORANGE, label="selected")
        xy = point.mean_cost, point.test_score
        axes.annotate(short(point.method), xy, (4, 4), textcoords="offset points", fontsize=8)
    axes.set(xscale="log", xlabel="mean cost of a row", ylabel=f"test {metric}")
    axes.xaxis.set_major_formatter(ScalarFormatter())
    legend(figure, axes)
    caption = (
        f"The first run's cascades at more or less caution, beside the fixed ensembles of their "
        f"first members: {title}. Without costs, each member costs 1."
    )
    return Figure("cascades", caption, figure)
