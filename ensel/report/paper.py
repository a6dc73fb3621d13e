"""Show what a paper is written from: the main tables, the sweeps' curves and the run times."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ensel.report.blocks import Figure, ReportSection, ReportTable, number
from ensel.report.drawing import canvas, legend, short
from ensel.report.methods import size_title, with_size
from ensel.results import Results
from ensel.studies.comparison import BASELINES, FAMILY, ORACLE, SIGN, method_labels, with_fusion
from ensel.studies.scores import OUTCOMES, CorrectedTTest
from ensel.workflow.config.pools import SWEPT
from ensel.workflow.locations import safe_name

_MARKS = {"win": " (+)", "loss": " (-)"}
_MOST_CURVES, _MOST_PANELS = 10, 8


def section(results: Results) -> ReportSection:
    blocks: list[ReportTable | Figure] = [
        *_main_tables(results),
        *_sweeps(results),
        _timings(results),
    ]
    text = (
        "Data sets by methods, for each pool, metric and size. Those of any further fusion rule "
        "are in tables/, and every figure is in scores.csv."
    )
    return ReportSection("Scores", text, blocks)


def _main_tables(results: Results) -> Iterator[ReportTable]:
    """Yield a table of data sets by methods for each metric, pool, size and fusion rule.

    The page shows those of the first fusion rule, and only the first of them is open.
    """
    t_test = CorrectedTTest.from_run(results.run)
    first_fusion = results.config["selection"]["fusions"][0]
    selected = results.selection.query("search not in ['all', 'single_best'] and fusion != 'none'")
    sizes = set(selected["target_size"].fillna(0))
    is_one_open = False
    for metric, better in t_test.directions.items():
        scores = t_test.against_control(results.selection, metric)
        scores = scores[scores["target_size"].isin(sizes)]
        scores = scores.assign(method=method_labels(scores))
        for (pool, size, fusion), rows in scores.groupby(["pool", *FAMILY]):
            title = f"{metric}: pool {pool}, {size_title(size)}"
            name = ".".join(safe_name(str(part)) for part in (pool, metric, size or "free", fusion))
            control = next(iter(rows.loc[rows["is_control"], "method"]), "the control")
            caption = (
                f"Test {title}, {fusion} fusion. The mean and standard deviation over repeats, "
                f"with the best in bold. (+) and (-) mark a win and a loss against {control}, by "
                f"the corrected resampled t-test. The level is {t_test.alpha}."
            )
            cells, bold = _main_cells(rows, control), _best_cells(rows, better)
            table = ReportTable(f"scores.{name}", caption, cells, bold=bold, columns_are="Method")
            table.on_page = fusion == first_fusion
            if is_one_open:
                table.folded = title
            is_one_open = is_one_open or table.on_page
            yield table


def _main_cells(rows: pd.DataFrame, control: str) -> pd.DataFrame:
    """Return the scores as data sets by methods, above each method's wins, ties and losses."""
    spreads = (" ± " + rows["sd_score"].map(number)).where(rows["sd_score"].notna(), "")
    marks = [_MARKS.get(outcome, "") for outcome in rows["outcome"]]
    cells = _by_method(rows, rows["mean_score"].map(number) + spreads + marks).fillna("n/a")
    counts = pd.crosstab(rows["method"], rows["outcome"])
    counts = counts.reindex(cells.columns, columns=list(OUTCOMES), fill_value=0)
    tally = counts.astype(str).agg("/".join, axis=1).mask(counts.index == control, "control")
    body = [*cells.itertuples(name=None), ("Wins/ties/losses", *tally)]
    return pd.DataFrame(body, columns=["Data set", *cells])


def _best_cells(rows: pd.DataFrame, better: str) -> set[tuple[int, int]]:
    """Return the row and column in ``_main_cells`` of each data set's best methods.

    The oracle is an upper bound, so it does not compete.
    """
    merits = rows["mean_score"].round(12) * SIGN[better]
    merits = _by_method(rows, merits.mask(rows["method"] == ORACLE))
    is_best = merits.eq(merits.max(axis=1), axis=0)
    return {(row, column + 1) for row, column in np.argwhere(is_best.to_numpy()).tolist()}


def _by_method(rows: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """Pivot ``values`` into data sets by methods."""
    wide = rows.assign(value=values).pivot(index="dataset", columns="method", values="value")
    return wide[rows["method"].unique()]


def _sweeps(results: Results) -> Iterator[Figure]:
    """Yield a figure for each parameter that a sweep of pools varies."""
    pools = pd.DataFrame(results.config["pools"]).T.reindex(columns=["sweep", *SWEPT])
    pools["noise"] = pools["noise"].astype(float).fillna(0)
    scores = results.scores[results.scores["metric"] == results.metrics[0]]
    scores = with_fusion(scores, results.config["selection"]["fusions"][0])
    names = method_labels(scores)
    scores = scores.assign(method=list(map(with_size, names, scores["target_size"])))
    means = scores.groupby(["pool", "method"], sort=False)["mean_score"].mean().unstack()
    for sweep, group in pools[pools.index.isin(means.index)].groupby("sweep"):
        varied = [key for key in SWEPT if group[key].nunique() > 1]
        for key in varied:
            yield _curves(str(sweep), key, group[varied], means.loc[group.index], results)


def _curves(
    sweep: str, key: str, values: pd.DataFrame, means: pd.DataFrame, results: Results
) -> Figure:
    """Plot the methods' scores against ``key``, in a panel for each setting of the others."""
    others = values.drop(columns=key)
    titles = [", ".join(f"{k} {v}" for k, v in row.items()) for _, row in others.iterrows()]
    panels = list(values.groupby(np.array(titles)))[:_MOST_PANELS]
    ranked = means.mean().sort_values(ascending=results.run["better"] == "lower").index
    shown = list(dict.fromkeys([*BASELINES, *ranked]))[:_MOST_CURVES]
    figure, axes = canvas(len(panels), 2.8, sharey=True)
    for (title, group), panel in zip(panels, axes, strict=True):
        points = group[key].astype(float).dropna().sort_values()
        for method in shown:
            curve = means.loc[points.index, method]
            panel.plot(points, curve, "o-", ms=3, lw=0.9, label=short(method))
        panel.set(title=title, xlabel=key, xticks=points)
    axes[0].set(ylabel=f"test {results.metrics[0]}")
    legend(figure, axes[0])
    caption = (
        f"The sweep {sweep} over {key}: means over data sets and repeats, for the whole pool, its "
        f"best member, and up to {_MOST_CURVES - 2} methods that lead."
    )
    return Figure(f"sweep.{safe_name(sweep)}.{key}", caption, figure)


def _timings(results: Results) -> ReportTable:
    """Tabulate the seconds that each search, pool and baseline took."""
    table = results.timings.fillna({"objective": "none"})
    training = "training the pool " + table["pool"]
    work = np.where(table["search"].isna(), training, method_labels(table))
    seconds = table.groupby(work, sort=False)["seconds"].agg(["median", "mean", "max"])
    cells = seconds.map("{:.3g}".format).rename(columns=str.capitalize).reset_index(names="Work")
    caption = (
        "Seconds for one search, or to train one pool or baseline, without start-up or "
        "compilation. Searches start from the pair tables."
    )
    return ReportTable("timings", caption, cells, folded="Run times")
