"""Show the comparison over data sets: ranks, tests and critical-difference diagrams."""

import pandas as pd

from ensel.report.blocks import Figure, ReportSection, ReportTable, number
from ensel.report.drawing import INK, canvas, short
from ensel.report.methods import size_title
from ensel.results import Results
from ensel.studies import comparison
from ensel.workflow.locations import safe_name


def section(results: Results) -> ReportSection:
    """Return the section that ranks each family: the methods of one size and fusion rule."""
    table = results.comparison.fillna({"target_size": 0}).astype({"target_size": int})
    table["method"] = comparison.method_labels(table)
    families = [
        (key, rows)
        for key, rows in table.groupby(comparison.FAMILY)
        if rows["objective"].ne("none").any() or len(rows) > 2
    ]
    settings, fusions = results.config["comparison"], results.config["selection"]["fusions"]
    alpha = settings["alpha"]
    blocks: list[ReportTable | Figure] = []
    if families and table["fusion"].nunique() > 1 and len(fusions) > 1:
        blocks.append(_by_fusion(pd.concat(rows for _, rows in families)))
    scores = comparison.dataset_scores(results.selection, settings.get("control"))
    by_family = scores.groupby(comparison.FAMILY)
    for (size, fusion), rows in families:
        title = f"{size_title(size).capitalize()}, {fusion} fusion"
        name = f"{size or 'free'}.{safe_name(fusion)}"
        values = comparison.family_table(by_family.get_group((size, fusion)))
        is_testable = len(values) >= comparison.FEWEST_DATASETS and values.shape[1] > 2
        if fusion == fusions[0] and is_testable:
            blocks.append(_critical_difference(name, title, values, results.run["better"], alpha))
        blocks.append(_ranks(name, title, rows, alpha))
    text = _text(table["datasets"].max(), len(results.recommended))
    return ReportSection("Comparison", text, blocks)


def _text(n_ranked: int, n_datasets: int) -> str:
    """Write the section's introduction."""
    text = (
        "Each data set gives a method one value: its mean test score over pools, repeats and "
        "replications. Methods are ranked among those of the same size and fusion; rank 1 is best."
    )
    if n_ranked < comparison.FEWEST_DATASETS:
        text += (
            f" There are too few data sets for a test ({n_ranked}; it takes "
            f"{comparison.FEWEST_DATASETS}), so no p-value is given."
        )
    if n_ranked < n_datasets:
        text += " Data sets on which the score is undefined are left out."
    return text


def _by_fusion(table: pd.DataFrame) -> ReportTable:
    """Tabulate each method's mean score and rank under each fusion rule."""
    groups = table.groupby(["method", "fusion"])
    ranks = groups["mean_rank"].mean().unstack()
    scores = groups["mean_score"].mean().unstack()
    cells = scores.map(number, digits=4) + " (" + ranks.map(number, digits=1) + ")"
    cells = cells.loc[ranks.mean(axis=1).sort_values(kind="stable").index]
    caption = (
        "Objective by fusion: the mean test score, and in brackets the mean rank under that rule, "
        "both averaged over sizes. If one objective leads every column, the rule does not change "
        "which to select by."
    )
    return ReportTable("objective-by-fusion", caption, cells.reset_index(names="Method"))


def _ranks(name: str, title: str, rows: pd.DataFrame, alpha: float) -> ReportTable:
    """Tabulate one family's ranks, wins and losses, and any p-values."""
    equivalent_objectives = " (counted as " + rows["same_as"] + ")"
    cells = pd.DataFrame({"Method": rows["method"] + equivalent_objectives.fillna("")})
    for column, digits in [("rank", 2), ("size", 1), ("score", 4)]:
        cells[f"Mean {column}"] = rows[f"mean_{column}"].apply(number, digits=digits)
    tallies = rows[["wins", "ties", "losses"]].to_numpy()
    cells["Wins/ties/losses"] = ["/".join(map(str, tally)) for tally in tallies]
    caption = f"{title}, over {rows['datasets'].iloc[0]} data set(s)."
    if rows["p_holm"].notna().any():
        cells["Holm p"] = [_starred(p, alpha) for p in rows["p_holm"]]
        friedman = rows["p_friedman"].iloc[0]
        if pd.notna(friedman):
            caption += f" Friedman's p is {friedman:.3g}."
        caption += (
            f" A star marks a method that differs from {rows['control'].iloc[0]} at level {alpha}, "
            "by Wilcoxon's test with Holm's correction within this table."
        )
    return ReportTable(f"ranks.{name}", caption, cells, folded=f"Ranks: {title}")


def _starred(p: float, alpha: float) -> str:
    """Format a p-value, with a star if it is significant. Only the control has none."""
    if pd.isna(p):
        return "control"
    return f"{p:.3g} *" if p < alpha else f"{p:.3g}"


def _critical_difference(
    name: str, title: str, values: pd.DataFrame, better: str, alpha: float
) -> Figure:
    """Draw Demšar's critical-difference diagram from a table of data sets by methods."""
    import scikit_posthocs

    values = values.set_axis(list(map(comparison.method_label, values)), axis=1)
    # Rank the methods on each data set and average. Nemenyi's test then compares every pair.
    ranks = values.rank(axis=1, ascending=better == "lower").mean()
    p_values = scikit_posthocs.posthoc_nemenyi_friedman(values.to_numpy())
    names: list[str] = []
    for name_shown in map(short, values):
        while name_shown in names:  # The diagram needs them distinct, even where they are cut.
            name_shown += " "
        names.append(name_shown)
    figure, (axes,) = canvas(1, 1.2 + 0.14 * len(ranks))
    scikit_posthocs.critical_difference_diagram(
        ranks.set_axis(names),
        p_values.set_axis(names).set_axis(names, axis=1),
        ax=axes,
        alpha=alpha,
        label_fmt_left="{label} ({rank:.1f})",
        label_fmt_right="({rank:.1f}) {label}",
        color_palette=dict.fromkeys(names, INK),
        elbow_props={"linewidth": 0.6},
    )
    caption = (
        f"{title}: mean ranks, with the best on the left. Nemenyi's test cannot tell apart, at "
        f"level {alpha}, the methods that one thick bar joins."
    )
    return Figure(f"critical-difference.{name}", caption, figure)
