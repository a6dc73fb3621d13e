"""Rank methods over data sets, with the tests that Demšar (2006) recommends.

A data set gives each method one value, because neither replications nor overlapping repeats are
independent samples. Methods meet only those of their *family*, which asked for the same size and
use the same fusion, so that a rank does not mix up objective, size and rule.
"""

import numpy as np
import pandas as pd

from ensel.diversity.names import equivalent_objectives

MethodKey = tuple[str, str]
"""A method's search and objective."""
PValues = dict[MethodKey, float]

FEWEST_DATASETS = 6  # With five, Wilcoxon's two-sided p-value cannot fall below 0.0625.
FAMILY = ["target_size", "fusion"]
METHOD = ["search", "objective"]
SIGN = {"higher": 1, "lower": -1}  # Times a score, this makes higher better.
BASELINES = ("all", "single_best")
RANDOM = "random_ensembles"
ORACLE = "oracle"  # A bound beside dynamic selection. It is no method, and has no rank.
UNFUSED: dict[str, object] = {"objective": "none", "objective_used": "none", "fusion": "none"}
UNFUSED |= {"fusion_used": "none", "replication": 0, "members": [], "weights": []}
"""The columns of a row that no fusion rule bears on, and that is compared under each."""


def dataset_scores(selection: pd.DataFrame, control: str | None = None) -> pd.DataFrame:
    """Return each method's mean test score and size on each data set."""
    by_method = run_scores(selection, control).groupby([*FAMILY, *METHOD, "dataset"], sort=False)
    return by_method[["test_score", "size"]].mean().reset_index()


def run_scores(
    selection: pd.DataFrame, control: str | None = None, everywhere: bool = False
) -> pd.DataFrame:
    """Return each method's mean test score and size in each pool and repeat.

    A free size has a ``target_size`` of 0. Families of fixed size gain random ensembles. Those of
    free size hold the baselines, and a baseline that is the ``control`` joins every family, as all
    do with ``everywhere``.
    """
    table = selection.assign(target_size=selection["target_size"].fillna(0).astype(int))
    is_baseline = table["search"].isin(BASELINES) | (table["fusion"] == "none")
    chosen, baselines = table[~is_baseline], table[is_baseline]
    run = ["dataset", "pool", "repeat"]
    fixed = chosen[chosen["target_size"] > 0]
    # A search that picks with replacement may stop short of the size.
    full = fixed[fixed["size"] == fixed.groupby([*FAMILY, *run])["size"].transform("max")]
    random = full.assign(search=RANDOM, objective="none", test_score=full["random_test_score"])
    parts = [chosen, random]
    for fusion, sizes in chosen.groupby("fusion")["target_size"]:
        fused_baselines = with_fusion(baselines, fusion)
        for size in {0, *sizes}:
            joining = fused_baselines
            if size and not everywhere:
                joining = fused_baselines[fused_baselines["search"] == control]
            parts.append(joining.assign(fusion=fusion, target_size=size))
    by_run = pd.concat([p for p in parts if len(p)]).groupby([*FAMILY, *METHOD, *run], sort=False)
    return by_run[["test_score", "size"]].mean().reset_index()


def with_fusion(table: pd.DataFrame, fusion: str) -> pd.DataFrame:
    """Return the rows of one fusion rule, and those that need no rule."""
    return table[table["fusion"].isin([fusion, "none"]) | (table["search"] == "single_best")]


def family_table(family: pd.DataFrame) -> pd.DataFrame:
    """Return one family's test scores as data sets by methods.

    Objectives that are one function under two names count once. The oracle is left out, as is any
    data set with a missing score.
    """
    table = family.pivot(index="dataset", columns=METHOD, values="test_score")
    twin_of = equivalent_objectives(family["target_size"].iloc[0])
    repeated = [m for m in table if (m[0], twin_of.get(m[1])) in table or m == (ORACLE, "none")]
    # Rounding makes scores tie if they differ only by floating-point error.
    return table.drop(columns=repeated).dropna().round(12)


def compare(
    selection: pd.DataFrame, better: str, control: str | None = None, alpha: float = 0.05
) -> pd.DataFrame:
    """Rank and test the methods of each family, and return the rows of ``comparison.csv``."""
    rows = []
    for (size, fusion), family in dataset_scores(selection, control).groupby(FAMILY):
        table = family_table(family)
        ranks = table.rank(axis=1, ascending=better == "lower").mean()
        reference = control_among(list(table), control)
        friedman, raw, adjusted = _tests(table, reference)
        if len(table):
            family = family[family["dataset"].isin(table.index)]
        is_different = {method: p < alpha for method, p in adjusted.items()}
        means = family.groupby(METHOD, sort=False)[["size", "test_score"]].mean()
        for method, (mean_size, mean_score) in means.iterrows():
            counted, same_as = method, None
            # A method that is another under a second name takes that one's rank and p-values.
            if method not in table:
                same_as = equivalent_objectives(size).get(method[1])
                counted = method[0], same_as
            row = {
                **dict(zip(METHOD, method, strict=True)),
                "fusion": fusion,
                "target_size": size or None,
                "mean_rank": ranks.get(counted),
                "mean_size": mean_size,
                "mean_score": mean_score,
                "datasets": len(table),
                "same_as": same_as,
                "control": method_label(reference),
                "p_friedman": friedman,
                "p_wilcoxon": raw.get(counted, np.nan),
                "p_holm": adjusted.get(counted, np.nan),
                "different": is_different.get(counted),
            }
            rows.append(row)
    result = pd.DataFrame(rows).astype({"target_size": "Int64"})
    return result.sort_values([*FAMILY, "mean_rank"], kind="stable", ignore_index=True)


def method_label(method: MethodKey) -> str:
    """Return ``search/objective``, or only the search if it has no objective."""
    search, objective = method
    return search if objective == "none" else f"{search}/{objective}"


def method_labels(table: pd.DataFrame) -> list[str]:
    """Return the ``method_label`` of each row."""
    return list(map(method_label, table[METHOD].to_numpy()))


def control_among(methods: list[MethodKey], wanted: str | None) -> MethodKey:
    """Return the method that the others are tested against.

    That is the one the user named, or else random ensembles, or else the whole pool.
    """
    preferences = [wanted, RANDOM, "all"]
    matches = (m for name in preferences for m in sorted(methods) if name in (*m, method_label(m)))
    return next(matches, methods[0])


def _tests(table: pd.DataFrame, control: MethodKey) -> tuple[float, PValues, PValues]:
    """Return Friedman's p-value, and Wilcoxon's before and after Holm's correction.

    ``table`` is data sets by methods. Wilcoxon's test compares each method with the control.
    """
    if len(table) < FEWEST_DATASETS or table.shape[1] < 2:
        return np.nan, {}, {}
    from scipy import stats
    from statsmodels.stats.multitest import multipletests

    # Friedman's test asks whether any of three or more methods differ. Its statistic is 0/0 if they
    # tie on every data set.
    friedman = np.nan
    if table.shape[1] > 2:
        varies = (table.nunique(axis=1) > 1).any()
        friedman = stats.friedmanchisquare(*table.to_numpy().T).pvalue if varies else 1.0
    # The signed-rank test is paired by data set, and leaves out the ties.
    raw = {}
    for method in table.columns.drop([control]):
        differences = (table[method] - table[control]).round(12).to_numpy()
        nonzero = differences[differences != 0]
        raw[method] = float(stats.wilcoxon(nonzero).pvalue) if len(nonzero) > 1 else 1.0
    # Holm's correction bounds the chance of any false positive among these comparisons.
    adjusted = multipletests(list(raw.values()), method="holm", is_sorted=False)[1]
    return friedman, raw, dict(zip(raw, adjusted, strict=True))
