"""The selection study: box plots, sizes, convergence and fronts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import ScalarFormatter

from ensel.diversity.names import MEASURES
from ensel.report.blocks import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Figure,
    Section,
    Table,
    canvas,
    colour_of,
    legend,
    number,
    short,
)
from ensel.results import Results
from ensel.studies.comparison import ORACLE, label, under
from ensel.workflow.locations import safe_name

_MOST_CASES, _MOST_BOXES, _MOST_PANELS = 2, 40, 24
_RUN = ["dataset", "pool", "repeat"]
_LINES = [("all", "whole pool", "-"), ("single_best", "best member", ":"), (ORACLE, "oracle", "--")]
_COLOURS = "Compound functions are blue, plain diversity measures orange, and the rest green."


def section(results: Results) -> Section:
    metric, fusion = results.metrics[0], results.config["selection"]["fusions"][0]
    table = results.selection.assign(method=_methods(results.selection))
    blocks: list[Table | Figure] = []
    has_spread = len(_selected(table)) > 1  # A single ensemble leaves nothing to draw.
    for name, title, case in _cases(table, fusion) if has_spread else ():
        scale = f"test {metric}" + (" less the whole pool's" if name == "all" else "")
        blocks += _box_plots(name, title, case, scale, results.run["better"])
        blocks.append(_against_size(name, title, case, scale))
    blocks.append(_summary(table, metric))
    if "convergence" in results.run["tables"]:
        blocks.append(_convergence(results.convergence))
    if "cascades" in results.run["tables"]:
        blocks.append(_cascades(results.cascades, metric))
    if "fronts" in results.run["tables"]:
        blocks.append(_fronts(results.fronts, metric))
    return Section(
        "Selection", f"Figures use the fusion rule {fusion}." if has_spread else "", blocks
    )


def _methods(table: pd.DataFrame) -> list[str]:
    one_search = table.loc[table["objective"] != "none", "search"].nunique() == 1
    columns = table[["search", "objective", "target_size"]].itertuples(index=False)
    return [
        (
            objective
            if one_search and objective not in ("none", "auto")
            else label((search, objective))
        )
        + ("" if pd.isna(size) else f" ({size:.0f})")
        for search, objective, size in columns
    ]


def _cases(table: pd.DataFrame, fusion: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each data set and pool or, if there are many, all of them relative to their whole pools."""
    table = under(table, fusion)
    cases = table.groupby(["dataset", "pool"])
    if len(cases) <= _MOST_CASES:
        for (dataset, pool), case in cases:
            yield f"{safe_name(dataset)}.{safe_name(pool)}", f"{dataset}, pool {pool}", case
        return
    whole = table["test_score"].where(table["search"] == "all")
    whole = whole.groupby([table[key] for key in _RUN]).transform("max")
    shifted = {column: table[column] - whole for column in ("test_score", "random_test_score")}
    yield "all", f"all {len(cases)} data sets and pools", table.assign(**shifted)


def _selected(case: pd.DataFrame) -> pd.DataFrame:
    return case[~case["search"].isin(["all", "single_best", ORACLE])]


def _box_plots(name: str, title: str, case: pd.DataFrame, scale: str, better: str) -> list[Figure]:
    chosen = _selected(case)
    plain, compound = (
        chosen["objective"].isin(MEASURES),
        chosen["objective"].str.startswith("compound_"),
    )
    groups = {"methods": chosen}
    if chosen["target_size"].nunique() > 1 and chosen["method"].nunique() > _MOST_BOXES:
        sizes = chosen.groupby(chosen["target_size"].fillna(0).astype(int))
        groups = {f"methods at size {size or 'free'}": rows for size, rows in sizes}
    elif plain.any() and compound.any() and chosen["method"].nunique() > 12:
        groups = {"diversity measures": chosen[~compound], "compound functions": chosen[~plain]}
    figures = []
    for kind, rows in groups.items():
        means = rows.groupby("method")["test_score"].mean().sort_values(ascending=better == "lower")
        methods = list(means.index[:_MOST_BOXES])[::-1]
        figure, axes = canvas(2, 0.7 + 0.22 * len(methods), sharey=True, width_ratios=[3, 1])
        for position, method in enumerate(methods):
            own = rows[rows["method"] == method]
            for panel, column in zip(axes, ["test_score", "size"], strict=True):
                _box(panel, own[column].dropna(), position, colour_of(own["objective"].iloc[0]))
        for search, text, style in _LINES:
            if len(scores := case.loc[case["search"] == search, "test_score"]):
                name_and_score = f"{text} ({number(scores.mean())})"
                axes[0].axvline(scores.mean(), color=INK, ls=style, lw=0.9, label=name_and_score)
        if kind == "compound functions" and rows["test_score"].notna().any():
            ends = pd.concat([rows["test_score"], case.loc[case["search"] == "all", "test_score"]])
            margin = 0.05 * (ends.max() - ends.min()) + 1e-4
            axes[0].set_xlim(ends.min() - margin, ends.max() + margin)
        axes[0].set_yticks(range(len(methods)), [short(method) for method in methods])
        axes[0].set(xlabel=f"{scale} ({better} is better)")
        axes[1].set(xlabel="members", xlim=(0, None))
        legend(figure, axes[0])
        cut = (
            f" The best {len(methods)} of {len(means)} are shown."
            if len(means) > len(methods)
            else ""
        )
        caption = (
            f"Ensembles selected by {kind}: {title}. A box spans the middle half of the runs, and "
            f"its bar is the median. The best method is at the top. {_COLOURS}{cut}"
        )
        figures.append(Figure(f"{kind.replace(' ', '-')}.{name}", caption, figure))
    return figures


def _box(axes: Any, values: pd.Series, position: int, colour: str) -> None:
    line = {"color": colour}
    axes.boxplot(
        values,
        positions=[position],
        widths=0.6,
        orientation="horizontal",
        manage_ticks=False,
        showcaps=False,
        boxprops=line,
        whiskerprops=line,
        medianprops=line | {"linewidth": 2},
        flierprops={"markersize": 2, "markeredgecolor": colour},
    )


def _against_size(name: str, title: str, case: pd.DataFrame, scale: str) -> Figure:
    figure, (axes,) = canvas(1, 3.2)
    chosen = _selected(case)
    methods = chosen.groupby(["search", "objective"])
    for method, own in methods:
        points = own.groupby("target_size", dropna=False)[["size", "test_score"]].mean()
        few = len(methods) <= 8
        style = {"label": short(label(method))} if few else {"color": colour_of(method[1])}
        axes.plot(points["size"], points["test_score"], "o-", ms=4, lw=0.8, alpha=0.8, **style)
    chance = chosen.groupby("size")["random_test_score"].mean()
    axes.plot(chance, ".--", color=GREY, ms=3, label="random ensembles")
    for search, text, marker in [("all", "whole pool", "s"), ("single_best", "best member", "^")]:
        point = case.loc[case["search"] == search, ["size", "test_score"]].mean()
        axes.plot(*point, marker, color=INK, label=text)
    axes.set(xscale="log", xlabel="members", ylabel=scale)
    ticks = [t for t in (1, 3, 5, 10, 25, 50, 100, 300, 1000, 3000) if t <= case["size"].max()]
    axes.set_xticks(ticks, labels=None)
    axes.set_xticks([], minor=True)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    legend(figure, axes)
    caption = (
        f"Each method's mean result against its mean size: {title}. A method earns its keep by "
        f"beating the dashed line of random ensembles. {_COLOURS if len(methods) > 8 else ''}"
    )
    return Figure(f"size.{name}", caption, figure)


def _summary(table: pd.DataFrame, metric: str) -> Table:
    groups = table.groupby(["method", "fusion"], sort=False)
    means = groups[["size", "validation_score", "test_score", "random_test_score"]].mean()
    cells = pd.DataFrame(
        {
            "Members": means["size"].map(lambda size: number(size, 1)),
            "Range": groups["size"].agg(
                lambda sizes: f"{round(sizes.min(), 1):g} to {round(sizes.max(), 1):g}"
            ),
            "Validation": means["validation_score"].map(lambda value: number(value, 4)),
            "Test": means["test_score"].map(lambda value: number(value, 4)),
            "Test SD": groups["test_score"].std().map(lambda value: number(value, 4)),
            "Random": means["random_test_score"].map(lambda value: number(value, 4)),
        }
    )
    caption = (
        f"Mean {metric} over all runs. Random is the test result of random ensembles of the same "
        "size and fusion. Validation rows feed the search, so their figures are hopeful."
    )
    cells = cells.rename_axis(["Method", "Fusion"]).reset_index()
    return Table(
        "selection", caption, cells, 2, "Every method's figures" if len(cells) > 12 else ""
    )


def _first_case(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    first = table.iloc[0]
    case = table[(table["dataset"] == first["dataset"]) & (table["pool"] == first["pool"])]
    return case.assign(method=_methods(case)), f"{first['dataset']}, pool {first['pool']}"


def _convergence(table: pd.DataFrame) -> Figure:
    case, title = _first_case(table)
    methods = list(case.groupby("method", sort=False))[:_MOST_PANELS]
    figure, axes = canvas(len(methods), 1.35 if len(methods) > 4 else 2.4)
    for (method, own), panel in zip(methods, axes, strict=True):
        curve = own.groupby("generation")[["optimization", "validation"]].mean()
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
    case, title = _first_case(table)
    figure, (axes,) = canvas(1, 3)
    first = case[(case["repeat"] == 0) & (case["replication"] == 0)].sort_values("size")
    for method, own in list(first.groupby("method"))[:8]:
        axes.plot(own["size"], own["test_score"], "o-", ms=3, lw=0.8, label=short(method))
    axes.set(xlabel="members", ylabel=f"test {metric}")
    legend(figure, axes)
    caption = (
        f"The first run's validated fronts, scored on the test rows with the metric's plain rule: "
        f"{title}. Where a curve flattens, more members buy little."
    )
    return Figure("fronts", caption, figure)


def _cascades(table: pd.DataFrame, metric: str) -> Figure:
    case, title = _first_case(table[table["repeat"] == 0])
    figure, (axes,) = canvas(1, 3.2)
    case = case.assign(y=1 - case["test_score"] if metric == "accuracy" else case["test_score"])
    for (_, kind), own in (
        case[~case["chosen"]].sort_values("mean_cost").groupby(["method", "kind"])
    ):
        style = {"color": BLUE, "label": "cascades"}
        style = style if kind == "cascade" else {"color": GREY, "label": "fixed ensembles"}
        axes.plot(own["mean_cost"], own["y"], ".-", lw=0.8, **style)
    for point in case[case["chosen"]].head(_MOST_PANELS).itertuples():
        axes.plot(point.mean_cost, point.y, "o", color=ORANGE, label="selected")
        place = {"xytext": (4, 4), "textcoords": "offset points", "fontsize": 8}
        axes.annotate(short(point.method), (point.mean_cost, point.y), **place)
    scale = "error" if metric == "accuracy" else metric
    axes.set(xscale="log", xlabel="mean cost of a row", ylabel=f"test {scale}")
    axes.xaxis.set_major_formatter(ScalarFormatter())
    legend(figure, axes)
    caption = (
        f"The first run's cascades at more or less caution, beside the fixed ensembles of their "
        f"first members: {title}. Without costs, each member costs 1."
    )
    return Figure("cascades", caption, figure)
