"""Show the correlation study: Ko et al.'s Table II, and what lies behind it."""

import numpy as np
import pandas as pd

from ensel.report.blocks import Figure, ReportSection, ReportTable, number
from ensel.report.drawing import GREY, canvas, short
from ensel.report.methods import kind_of
from ensel.results import Results

_MOST_DATASETS, _MOST_POOLS = 8, 4  # That get a column each.


def section(results: Results) -> ReportSection:
    table = results.correlation
    on_test = table[table["measured_on"] == "test"]
    by_split = table.groupby("measured_on", sort=False)
    blocks: list[ReportTable | Figure] = [_table_two(rows, split) for split, rows in by_split]
    blocks += [_against_size(on_test), _beyond_error(on_test)]
    if table["objective"].nunique() > 1:
        blocks.append(_mutual(results.objective_correlation, list(table["objective"].unique())))
    text = "Does an objective's value tell how accurate a random ensemble's vote will be?"
    return ReportSection("Correlation", text, blocks)


def _table_two(rows: pd.DataFrame, split: str) -> ReportTable:
    """Tabulate each objective's correlation with accuracy, as in Ko et al.'s Table II."""
    means = rows.pivot_table("correlation", "objective", "dataset", sort=False, dropna=False)
    means = means.reindex(rows["objective"].unique())
    if means.shape[1] > _MOST_DATASETS:
        means = means.T.agg(["mean", "min", "median", "max"]).T
    cells = means.map(number).add_suffix(" ")  # A data set may be called Undefined or Objective.
    counts = rows.groupby("objective")[["undefined", "draws"]].sum()
    cells["Undefined"] = counts["undefined"].astype(str) + " of " + counts["draws"].astype(str)
    caption = (
        f"Table II: Pearson's r of each objective on the {split} rows with vote accuracy on the "
        "test rows, taken within one size and then averaged. An objective that is minimized should "
        "be negative. A correlation is undefined where either side is constant; those are counted, "
        "and left out of the mean."
    )
    folded = "" if split == "test" else f"Measured on the {split} rows"
    cells = cells.reset_index(names="Objective")
    return ReportTable(f"correlation-{split}", caption, cells, folded=folded)


def _against_size(rows: pd.DataFrame) -> Figure:
    """Plot each objective's correlation with accuracy against the ensemble's size."""
    curves = rows.groupby(["objective", "size"], sort=False)["correlation"].mean()
    kinds: dict[str, list[str]] = {}
    for name in rows["objective"].unique():
        kinds.setdefault(kind_of(name).capitalize(), []).append(name)
    figure, axes = canvas(len(kinds), 3.8, sharey=True)
    for (kind, names), panel in zip(kinds.items(), axes, strict=True):
        panel.axhline(0, color=GREY, lw=0.5)
        for name in names:
            label = short(name.removeprefix("compound_"), 14)
            panel.plot(curves[name], ".-", lw=1, ms=3, label=label)
        panel.set(title=kind, xlabel="members", ylim=(-1.05, 1.05))
        panel.locator_params(axis="x", integer=True, nbins=6)
        panel.legend(ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.18), fontsize=8)
    axes[0].set_ylabel("correlation with accuracy")
    caption = (
        "Correlation against ensemble size, averaged over data sets and pools. The further a line "
        "is from zero, the more the objective says about accuracy at that size."
    )
    return Figure("correlation-size", caption, figure)


def _beyond_error(rows: pd.DataFrame) -> ReportTable:
    """Tabulate the partial correlations, which hold the members' mean error fixed."""
    columns = ["correlation", "partial_correlation"]
    by_pool = rows.groupby(["objective", "dataset", "pool", "repeat"], sort=False)[columns].mean()
    partial = by_pool["partial_correlation"].groupby("objective", sort=False)
    cells = partial.agg(["mean", "std", "min", "max"])
    cells.columns = ["Partial r", "SD over pools", "Lowest", "Highest"]
    cells.insert(0, "Plain r", by_pool["correlation"].groupby("objective").mean())
    if 2 <= rows["pool"].nunique() <= _MOST_POOLS:
        kinds = by_pool["partial_correlation"].groupby(["objective", "pool"]).mean().unstack()
        cells = cells.join(kinds.add_prefix("Partial, "))
    caption = (
        "Does diversity add anything? The partial correlation with accuracy holds members' mean "
        "error fixed. Near zero, an objective says nothing that mean error does not."
    )
    cells = cells.drop(index="me", errors="ignore").map(number).reset_index(names="Objective")
    return ReportTable("partial-correlation", caption, cells)


def _mutual(table: pd.DataFrame, names: list[str]) -> Figure:
    """Draw a heat map of the objectives' correlations with each other."""
    means = table.groupby(["objective", "other"])["correlation"].mean().unstack()
    matrix = means.reindex(index=names[1:], columns=names[:-1]).to_numpy(dtype=float)
    figure, (axes,) = canvas(1, 1.5 + 0.2 * len(names))
    mesh = axes.pcolormesh(np.ma.masked_invalid(matrix), cmap="RdBu_r", vmin=-1, vmax=1)
    middles = np.arange(len(matrix)) + 0.5
    axes.set_xticks(middles, [short(name) for name in names[:-1]], rotation=45, ha="right")
    axes.set_yticks(middles, [short(name) for name in names[1:]])
    axes.invert_yaxis()
    figure.colorbar(mesh, shrink=0.6, label="r")
    caption = (
        "How the objectives correlate with each other over the same random ensembles. Dark cells "
        "of either colour mark objectives that rank ensembles much alike."
    )
    return Figure("objective-correlation", caption, figure)
