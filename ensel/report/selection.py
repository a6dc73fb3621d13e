"""Show each selection method's results: as box plots, against size and in a table."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from ensel.report import searches
from ensel.report.blocks import Figure, ReportSection, ReportTable, number
from ensel.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, canvas, legend, short
from ensel.report.methods import COMPOUND, OTHER, PLAIN, kind_of, method_names
from ensel.results import Results
from ensel.studies.comparison import BASELINES, ORACLE, method_label, with_fusion
from ensel.studies.running import KEYS
from ensel.workflow.locations import safe_name

_MOST_CASES, _MOST_BOXES = 2, 40
_FEW_METHODS = 12  # More are parted by kind, and their table starts closed.
_MOST_NAMED = 8  # Lines in a legend.
_LINES = [("all", "whole pool", "-"), ("single_best", "best member", ":"), (ORACLE, "oracle", "--")]
_COLOUR_OF = {COMPOUND: BLUE, PLAIN: ORANGE, OTHER: GREEN}
_COLOURS = "Compound functions are blue, plain diversity measures orange, and the rest green."


class _Case(NamedTuple):
    """Holds the rows of ``selection.csv`` that are drawn together. ``scale`` names their scores."""

    name: str
    title: str
    rows: pd.DataFrame
    scale: str


def section(results: Results) -> ReportSection:
    metric = results.metrics[0]
    fusion = results.config["selection"]["fusions"][0]
    table = results.selection.assign(method=method_names(results.selection))
    blocks: list[ReportTable | Figure] = []
    text = ""
    if len(_selected(table)) > 1:  # A single ensemble leaves nothing to draw.
        text = f"Figures use the fusion rule {fusion}."
        for case in _cases(with_fusion(table, fusion), metric):
            for kind, rows in _box_groups(_selected(case.rows)).items():
                blocks.append(_box_plot(case, kind, rows, results.run["better"]))
            blocks.append(_against_size(case))
    blocks += [_summary(table, metric), *searches.figures(results)]
    return ReportSection("Selection", text, blocks)


def _cases(table: pd.DataFrame, metric: str) -> Iterator[_Case]:
    """Yield a case for each data set and pool or, if there are many, one case for them all.

    Scores of different data sets are then made comparable by subtracting the whole pool's.
    """
    cases = table.groupby(["dataset", "pool"])
    if len(cases) <= _MOST_CASES:
        for (dataset, pool), rows in cases:
            name = f"{safe_name(dataset)}.{safe_name(pool)}"
            yield _Case(name, f"{dataset}, pool {pool}", rows, f"test {metric}")
        return
    whole = table["test_score"].where(table["search"] == "all")
    whole = whole.groupby([table[key] for key in KEYS]).transform("max")
    shifted = {column: table[column] - whole for column in ("test_score", "random_test_score")}
    title = f"all {len(cases)} data sets and pools"
    yield _Case("all", title, table.assign(**shifted), f"test {metric} minus the whole pool's")


def _selected(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a search selected, without the baselines and the oracle."""
    return table[~table["search"].isin([*BASELINES, ORACLE])]


def _box_groups(selected: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the rows of each box plot. Many methods are split by size or kind of objective."""
    n_methods = selected["method"].nunique()
    if selected["target_size"].nunique() > 1 and n_methods > _MOST_BOXES:
        sizes = selected.groupby(selected["target_size"].fillna(0).astype(int))
        return {f"methods at size {size or 'free'}": rows for size, rows in sizes}
    kinds = selected["objective"].map(kind_of)
    if {PLAIN, COMPOUND} <= set(kinds) and n_methods > _FEW_METHODS:
        return {PLAIN: selected[kinds != COMPOUND], COMPOUND: selected[kinds != PLAIN]}
    return {"methods": selected}


def _box_plot(case: _Case, kind: str, rows: pd.DataFrame, better: str) -> Figure:
    """Draw box plots of each method's test scores and sizes, with the baselines as lines."""
    means = rows.groupby("method")["test_score"].mean().sort_values(ascending=better == "lower")
    methods = list(means.index[:_MOST_BOXES])[::-1]
    height = 0.7 + 0.22 * len(methods)
    figure, (scores, sizes) = canvas(2, height, sharey=True, width_ratios=[3, 1])
    for position, method in enumerate(methods):
        group = rows[rows["method"] == method]
        colour = _COLOUR_OF[kind_of(group["objective"].iloc[0])]
        _box(scores, group["test_score"].dropna(), position, colour)
        _box(sizes, group["size"].dropna(), position, colour)
    baselines = dict(list(case.rows.groupby("search")["test_score"]))
    for search, text, style in _LINES:
        if search in baselines:
            mean = baselines[search].mean()
            scores.axvline(mean, color=INK, ls=style, lw=0.9, label=f"{text} ({number(mean)})")
    if kind == COMPOUND and rows["test_score"].notna().any():  # They lie close, so zoom in.
        ends = pd.concat([rows["test_score"], baselines["all"]])
        margin = 0.05 * (ends.max() - ends.min()) + 1e-4
        scores.set_xlim(ends.min() - margin, ends.max() + margin)
    scores.set_yticks(range(len(methods)), [short(method) for method in methods])
    scores.set(xlabel=f"{case.scale} ({better} is better)")
    sizes.set(xlabel="members", xlim=(0, None))
    legend(figure, scores)
    caption = (
        f"Ensembles selected by {kind}: {case.title}. A box spans the middle half of the runs, and "
        f"its bar is the median. The best method is at the top. {_COLOURS}"
    )
    if len(means) > len(methods):
        caption += f" The best {len(methods)} of {len(means)} are shown."
    return Figure(f"{kind.replace(' ', '-')}.{case.name}", caption, figure)


def _box(axes: Axes, values: pd.Series, position: int, colour: str) -> None:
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


def _against_size(case: _Case) -> Figure:
    """Plot each method's mean test score against its mean size, beside random ensembles."""
    figure, (axes,) = canvas(1, 3.2)
    chosen = _selected(case.rows)
    methods = chosen.groupby(["search", "objective"])
    are_named = len(methods) <= _MOST_NAMED
    for method, group in methods:
        points = group.groupby("target_size", dropna=False)[["size", "test_score"]].mean()
        (line,) = axes.plot(points["size"], points["test_score"], "o-", ms=4, lw=0.8, alpha=0.8)
        if are_named:
            line.set_label(short(method_label(method)))
        else:
            line.set_color(_COLOUR_OF[kind_of(method[1])])
    random_scores = chosen.groupby("size")["random_test_score"].mean()
    axes.plot(random_scores, ".--", color=GREY, ms=3, label="random ensembles")
    for search, text, marker in [("all", "whole pool", "s"), ("single_best", "best member", "^")]:
        point = case.rows.loc[case.rows["search"] == search, ["size", "test_score"]].mean()
        axes.plot(*point, marker, color=INK, label=text)
    axes.set(xscale="log", xlabel="members", ylabel=case.scale)
    ticks = [t for t in (1, 3, 5, 10, 25, 50, 100, 300, 1000, 3000) if t <= case.rows["size"].max()]
    axes.set_xticks(ticks, labels=None)
    axes.set_xticks([], minor=True)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    legend(figure, axes)
    caption = (
        f"Each method's mean result against its mean size: {case.title}. A useful method "
        "beats the dashed line of random ensembles."
    )
    if not are_named:
        caption += f" {_COLOURS}"
    return Figure(f"size.{case.name}", caption, figure)


def _summary(table: pd.DataFrame, metric: str) -> ReportTable:
    """Tabulate the mean size and scores of each method under each fusion rule."""
    groups = table.groupby(["method", "fusion"], sort=False)
    means = groups[["size", "validation_score", "test_score", "random_test_score"]].mean()
    smallest, largest = (groups["size"].agg(end).round(1) for end in ("min", "max"))
    cells = pd.DataFrame({"Members": means["size"].apply(number, digits=1)})
    cells["Range"] = smallest.map("{:g}".format) + " to " + largest.map("{:g}".format)
    cells["Validation"] = means["validation_score"].apply(number, digits=4)
    cells["Test"] = means["test_score"].apply(number, digits=4)
    cells["Test SD"] = groups["test_score"].std().apply(number, digits=4)
    cells["Random"] = means["random_test_score"].apply(number, digits=4)
    caption = (
        f"Mean {metric} over all runs. Random is the test result of random ensembles of the same "
        "size and fusion. Validation rows feed the search, so their scores are optimistic."
    )
    cells = cells.rename_axis(["Method", "Fusion"]).reset_index()
    folded = "Every method's figures" if len(cells) > _FEW_METHODS else ""
    return ReportTable("selection", caption, cells, labels=2, folded=folded)
