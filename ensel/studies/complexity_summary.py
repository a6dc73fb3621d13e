"""Summarize the complexity study's table, for each measure and each fusion rule."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensel.studies.comparison import SIGN

MEASURES = {
    "sigma_prime": "higher",
    "sigma": "higher",
    "q": "lower",
    "cor": "lower",
    "dm": "higher",
    "df": "lower",
    "margin": "higher",
    "train_error": "lower",
}
TARGETS = ("member_error", "vote_error", "sum_error")


def summarize_measures(table: pd.DataFrame, varied: Sequence[str]) -> pd.DataFrame:
    """Return how well each measure tracks each test error, by data set and noise level.

    Within a repeat, the measure is correlated with the error across settings, and picks the
    setting where it is best (the first in the grid at a tie). ``regret`` is that setting's error
    less the lowest. Both are averaged over repeats, and ``pick`` is the commonest choice.
    ``reverse_regret`` takes the other end, since untrained members are the most diverse.
    """
    rows = []
    values = table[list(varied)].astype(str)
    settings = values.apply(lambda column: f"{column.name}=" + column).agg(", ".join, axis=1)
    for (dataset, noise, _), group in table.groupby(["dataset", "noise", "repeat"], sort=False):
        # Rounding keeps floating-point error in a constant column from giving a correlation.
        correlations = group[[*MEASURES, *TARGETS]].round(12).corr()
        for measure, better in MEASURES.items():
            merit = group[measure] * SIGN[better]
            pick, reverse = merit.idxmax(), merit.idxmin()
            rows += [
                {"dataset": dataset, "noise": noise, "measure": measure, "target": target}
                | {"correlation": correlations.at[measure, target], "pick": settings[pick]}
                | {"regret": group.at[pick, target] - group[target].min()}
                | {"reverse_regret": group.at[reverse, target] - group[target].min()}
                for target in TARGETS
            ]
    grouped = pd.DataFrame(rows).groupby(["dataset", "noise", "measure", "target"], sort=False)
    return grouped.agg(
        correlation=("correlation", "mean"),
        undefined=("correlation", lambda values: values.isna().sum()),
        pick=("pick", lambda values: values.mode().iloc[0]),
        regret=("regret", "mean"),
        reverse_regret=("reverse_regret", "mean"),
    ).reset_index()


def summarize_fusions(table: pd.DataFrame, varied: Sequence[str]) -> pd.DataFrame:
    """Return each rule's mean test error, and its ``spread``: how far one parameter moves it.

    That is the highest less the lowest mean error along ``curve_parameter(varied)``, averaged over
    the other parameters.
    """
    rules = [c for c in table if c.endswith("_error") and c not in ("train_error", "member_error")]
    axis = curve_parameter(varied)
    keys = ["dataset", "noise", *(name for name in varied if name != axis)]
    table = table.astype(dict.fromkeys(varied, str))
    curves = table.groupby([*keys, axis], dropna=False)[rules].mean()
    figures = {"error": curves, "spread": curves.groupby(keys, dropna=False).agg(np.ptp)}
    columns = {k: v.groupby(["dataset", "noise"]).mean().stack() for k, v in figures.items()}
    summary = pd.DataFrame(columns).rename_axis(["dataset", "noise", "fusion"]).reset_index()
    return summary.assign(fusion=summary["fusion"].str.removesuffix("_error"))


def curve_parameter(varied: Sequence[str]) -> str:
    """Return the parameter of the grid along which curves are drawn."""
    return "epochs" if "epochs" in varied else varied[0]
