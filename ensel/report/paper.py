"""What a paper is written from: the main tables, the sweeps' curves and the run times."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ensel.report.blocks import Figure, Section, Table, canvas, legend, number, short
from ensel.results import Results
from ensel.studies.comparison import FAMILY, METHOD, ORACLE, label, under
from ensel.studies.scores import OUTCOMES, Referee
from ensel.workflow.config.sweeps import SWEPT
from ensel.workflow.locations import safe_name

_MARKS = {"win": " (+)", "loss": " (-)"}
_MOST_CURVES, _MOST_PANELS = 10, 8


def section(results: Results) -> Section:
    blocks: list[Table | Figure] = [*_main_tables(results), *_sweeps(results), _timings(results)]
    text = (
        "Data sets by methods, for each pool, metric and size. Those of any further fusion rule "
        "are in tables/, and every figure is in scores.csv."
    )
    return Section("Scores", text, blocks)


def _main_tables(results: Results) -> Iterator[Table]:
    referee, first = Referee.of(results.run), results.config["selection"]["fusions"][0]
    selected = results.selection.query("search not in ['all', 'single_best'] and fusion != 'none'")
    sizes, is_first = set(selected["target_size"].fillna(0)), True
    for metric, better in referee.directions.items():
        judged = referee.judge(results.selection, metric)
        judged["method"] = list(map(label, judged[METHOD].to_numpy()))
        for (pool, size, fusion), rows in judged.groupby(["pool", *FAMILY]):
            if size in sizes:
                title = f"{metric}: pool {pool}, {f'{size} members' if size else 'free size'}"
                name = ".".join(
                    safe_name(str(part)) for part in (pool, metric, size or "free", fusion)
                )
                table = _main_table(
                    f"scores.{name}", f"Test {title}, {fusion} fusion", rows, better
                )
                table.caption += f" The level is {referee.alpha}."
                table.on_page, table.folded = fusion == first, "" if is_first else title
                is_first &= not table.on_page
                yield table


def _main_table(name: str, title: str, rows: pd.DataFrame, better: str) -> Table:
    methods = list(rows["method"].unique())
    spreads = [f" ± {number(sd)}" if pd.notna(sd) else "" for sd in rows["sd_score"]]
    marks = [_MARKS.get(outcome, "") for outcome in rows["outcome"]]
    texts = list(map("".join, zip(map(number, rows["mean_score"]), spreads, marks, strict=True)))
    wide = rows.assign(text=texts).set_index(["dataset", "method"])
    cells, means = (wide[key].unstack()[methods] for key in ("text", "mean_score"))
    means = means.round(12) * (1 if better == "higher" else -1)
    means[[method for method in methods if method == ORACLE]] = np.nan
    best = np.argwhere(means.eq(means.max(axis=1), axis=0).to_numpy())
    control = next(iter(rows.loc[rows["is_control"], "method"]), "the control")
    counts = pd.crosstab(rows["method"], rows["outcome"]).reindex(methods, columns=list(OUTCOMES))
    tally = ["/".join(f"{count:.0f}" for count in own) for own in counts.fillna(0).to_numpy()]
    tally = [
        "control" if own == control else text for own, text in zip(methods, tally, strict=True)
    ]
    body = [
        [dataset, *own]
        for dataset, own in zip(cells.index, cells.fillna("n/a").values, strict=True)
    ]
    caption = (
        f"{title}. The mean and standard deviation over repeats, with the best in bold. "
        f"(+) and (-) mark a win and a loss against {control}, by the corrected resampled t-test."
    )
    table = pd.DataFrame([*body, ["Wins/ties/losses", *tally]], columns=["Data set", *methods])
    bold = {(row, column + 1) for row, column in best.tolist()}
    return Table(name, caption, table, bold=bold, columns_are="Method")


def _sweeps(results: Results) -> Iterator[Figure]:
    pools = pd.DataFrame(results.config["pools"]).T.reindex(columns=["sweep", *SWEPT])
    pools["noise"] = pools["noise"].astype(float).fillna(0)
    scores = results.scores[results.scores["metric"] == results.metrics[0]]
    scores = under(scores, results.config["selection"]["fusions"][0])
    sizes = ["" if pd.isna(size) else f" ({size:.0f})" for size in scores["target_size"]]
    scores = scores.assign(
        method=[label(m) + s for m, s in zip(scores[METHOD].values, sizes, strict=True)]
    )
    means = scores.groupby(["pool", "method"], sort=False)["mean_score"].mean().unstack()
    for sweep, own in pools[pools.index.isin(means.index)].groupby("sweep"):
        varied = [key for key in SWEPT if own[key].nunique() > 1]
        for key in varied:
            yield _curves(str(sweep), key, own[varied], means.loc[own.index], results)


def _curves(sweep: str, key: str, values: pd.DataFrame, means: Any, results: Results) -> Figure:
    others = values.drop(columns=key)
    titles = [", ".join(f"{k} {v}" for k, v in own.items()) for _, own in others.iterrows()]
    panels = list(values.groupby(np.array(titles)))[:_MOST_PANELS]
    ranked = means.mean().sort_values(ascending=results.run["better"] == "lower").index
    shown = list(dict.fromkeys(["all", "single_best", *ranked]))[:_MOST_CURVES]
    figure, axes = canvas(len(panels), 2.8, sharey=True)
    for (title, own), panel in zip(panels, axes, strict=True):
        points = own[key].astype(float).dropna().sort_values()
        for method in shown:
            panel.plot(
                points, means.loc[points.index, method], "o-", ms=3, lw=0.9, label=short(method)
            )
        panel.set(title=title, xlabel=key, xticks=points)
    axes[0].set(ylabel=f"test {results.metrics[0]}")
    legend(figure, axes[0])
    caption = (
        f"The sweep {sweep} over {key}: means over data sets and repeats, for the whole pool, its "
        f"best member, and up to {_MOST_CURVES - 2} methods that lead."
    )
    return Figure(f"sweep.{safe_name(sweep)}.{key}", caption, figure)


def _timings(results: Results) -> Table:
    table = results.timings.fillna({"objective": "none"})
    work = [
        f"training the pool {row.pool}"
        if pd.isna(row.search)
        else label((row.search, row.objective))
        for row in table.itertuples()
    ]
    seconds = table.groupby(np.array(work), sort=False)["seconds"].agg(["median", "mean", "max"])
    cells = seconds.map("{:.3g}".format).rename(columns=str.capitalize).reset_index(names="Work")
    caption = (
        "Seconds for one search, or to train one pool or baseline, without start-up or "
        "compilation. Searches start from the pair tables."
    )
    return Table("timings", caption, cells, folded="Run times")
