"""Ranking methods over data sets, with the tests that Demšar (2006) recommends.

A data set gives each method one value, because neither replications nor overlapping repeats are
independent samples. Methods meet only those of their *family*, which asked for the same size and
use the same fusion, so that a rank does not mix up objective, size and rule.
"""

from typing import Any

import numpy as np
import pandas as pd

from ensel.diversity.names import twins

FEWEST_DATASETS = 6  # With five, Wilcoxon's two-sided p-value cannot fall below 0.0625.
FAMILY = ["target_size", "fusion"]
METHOD = ["search", "objective"]
BASELINES = ("all", "single_best")
CHANCE = "random_ensembles"
ORACLE = "oracle"  # A bound beside dynamic selection. It is no method, and has no rank.
UNFUSED: dict[str, Any] = dict.fromkeys(
    ["objective", "objective_used", "fusion", "fusion_used"], "none"
)
UNFUSED |= {"replication": 0, "members": [], "weights": []}
"""The columns of a row that no fusion rule bears on, and that is compared under each."""


def dataset_scores(selection: pd.DataFrame, control: str | None = None) -> pd.DataFrame:
    """Each method's mean test score and size on each data set."""
    by_method = run_scores(selection, control).groupby([*FAMILY, *METHOD, "dataset"], sort=False)
    return by_method[["test_score", "size"]].mean().reset_index()


def run_scores(
    selection: pd.DataFrame, control: str | None = None, everywhere: bool = False
) -> pd.DataFrame:
    """Each method's mean test score and size in each pool and repeat. A free size is a target of 0.

    Families of fixed size gain random ensembles. Those of free size hold the baselines, and a
    baseline that is the ``control`` joins every family, as all do with ``everywhere``.
    """
    table = selection.assign(target_size=selection["target_size"].fillna(0).astype(int))
    is_baseline = table["search"].isin(BASELINES) | (table["fusion"] == "none")
    chosen, baselines = table[~is_baseline], table[is_baseline]
    run = ["dataset", "pool", "repeat"]
    fixed = chosen[chosen["target_size"] > 0]
    # A search that picks with replacement may stop short of the size.
    full = fixed[fixed["size"] == fixed.groupby([*FAMILY, *run])["size"].transform("max")]
    parts = [
        chosen,
        full.assign(search=CHANCE, objective="none", test_score=full["random_test_score"]),
    ]
    for fusion, sizes in chosen.groupby("fusion")["target_size"]:
        own = under(baselines, fusion)
        for size in {0, *sizes}:
            joining = own[own["search"] == control] if size and not everywhere else own
            parts.append(joining.assign(fusion=fusion, target_size=size))
    by_run = pd.concat([p for p in parts if len(p)]).groupby([*FAMILY, *METHOD, *run], sort=False)
    return by_run[["test_score", "size"]].mean().reset_index()


def under(table: pd.DataFrame, fusion: str) -> pd.DataFrame:
    """The rows of one fusion rule, with those that have no use for any."""
    return table[table["fusion"].isin([fusion, "none"]) | (table["search"] == "single_best")]


def family_table(family: pd.DataFrame) -> pd.DataFrame:
    """Data sets by methods. Objectives that are one function under two names count once."""
    table = family.pivot(index="dataset", columns=METHOD, values="test_score")
    repeated = [m for m in table if _twin(m, family) in table or m == (ORACLE, "none")]
    return table.drop(columns=repeated).dropna().round(12)


def compare(
    selection: pd.DataFrame, better: str, control: str | None = None, alpha: float = 0.05
) -> pd.DataFrame:
    """A row for each method, as in ``comparison.csv``."""
    rows = []
    for (size, fusion), family in dataset_scores(selection, control).groupby(FAMILY):
        table = family_table(family)
        ranks = table.rank(axis=1, ascending=better == "lower").mean()
        reference = control_among(list(table), control)
        friedman, raw, adjusted = _tests(table, reference)
        ranked = family[family["dataset"].isin(table.index)] if len(table) else family
        means = ranked.groupby(METHOD, sort=False)[["size", "test_score"]].mean()
        for method, (mean_size, mean_score) in means.iterrows():
            counted = method if method in table else _twin(method, family)
            rows.append(
                {
                    **dict(zip(METHOD, method, strict=True)),
                    "fusion": fusion,
                    "target_size": size or None,
                    "mean_rank": ranks.get(counted),
                    "mean_size": mean_size,
                    "mean_score": mean_score,
                    "datasets": len(table),
                    "same_as": None if counted == method else counted[1],
                    "control": label(reference),
                    "p_friedman": friedman,
                    "p_wilcoxon": raw.get(counted, np.nan),
                    "p_holm": adjusted.get(counted, np.nan),
                    "different": adjusted[counted] < alpha if counted in adjusted else None,
                }
            )
    result = pd.DataFrame(rows).astype({"target_size": "Int64"})
    return result.sort_values([*FAMILY, "mean_rank"], kind="stable", ignore_index=True)


def label(method: tuple[str, str]) -> str:
    search, objective = method
    return search if objective == "none" else f"{search}/{objective}"


def _twin(method: tuple[str, str], family: pd.DataFrame) -> tuple[str, str | None]:
    return method[0], twins(family["target_size"].iloc[0]).get(method[1])


def control_among(methods: list[tuple[str, str]], wanted: str | None) -> tuple[str, str]:
    """The method that the user named, or else random ensembles, or else the whole pool."""
    wishes = [wanted, CHANCE, "all"]
    matches = (m for wish in wishes for m in sorted(methods) if wish in (*m, label(m)))
    return next(matches, methods[0])


def _tests(table: pd.DataFrame, control: Any) -> tuple[float, dict[Any, float], dict[Any, float]]:
    """Friedman's p-value, and Wilcoxon's against the control before and after Holm's correction."""
    if len(table) < FEWEST_DATASETS or table.shape[1] < 2:
        return np.nan, {}, {}
    from scipy import stats
    from statsmodels.stats.multitest import multipletests

    friedman = np.nan
    if table.shape[1] > 2:
        varies = (table.nunique(axis=1) > 1).any()
        friedman = stats.friedmanchisquare(*table.to_numpy().T).pvalue if varies else 1.0
    raw = {m: _wilcoxon((table[m] - table[control]).round(12)) for m in table if m != control}
    adjusted = multipletests(list(raw.values()), method="holm", is_sorted=False)[1]
    return friedman, raw, dict(zip(raw, adjusted, strict=True))


def _wilcoxon(differences: pd.Series) -> float:
    from scipy import stats

    changed = differences[differences != 0].to_numpy()
    return float(stats.wilcoxon(changed).pvalue) if len(changed) > 1 else 1.0
