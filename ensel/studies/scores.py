"""Score each method on each data set, and test whether it beats the control there.

Repeats overlap, so a plain t-test would be far too bold. Nadeau and Bengio's correction adds the
ratio of test rows to other rows to the usual 1 / repeats.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from ensel.studies.comparison import FAMILY, METHOD, SIGN, control_among, run_scores

OUTCOMES = {"win": "wins", "tie": "ties", "loss": "losses"}


@dataclass
class CorrectedTTest:
    """Compares methods with a control by the corrected resampled t-test.

    ``ratios`` holds each data set's test rows over its other rows. ``directions`` says for each
    metric whether "higher" or "lower" is better.
    """

    ratios: Mapping[str, float]
    directions: Mapping[str, str]
    control: str | None
    alpha: float

    @classmethod
    def from_run(cls, run: Mapping[str, Any]) -> "CorrectedTTest":
        """Set up the test from the content of ``run.json``."""
        ratios = {}
        for name, info in run["datasets"].items():
            n_test = info["rows"]["test"]
            ratios[name] = n_test / (sum(info["rows"].values()) - n_test)
        settings = run["config"]["comparison"]
        return cls(ratios, run["directions"], settings.get("control"), settings["alpha"])

    def against_control(
        self, selection: pd.DataFrame, metric: str, by_pool: bool = True
    ) -> pd.DataFrame:
        """Return the score, p-value and outcome for each family, data set, pool and method.

        Every family has the baselines. Without ``by_pool``, scores are averaged over pools first.
        """
        runs = run_scores(self._scored_by(selection, metric), everywhere=True)
        runs = runs.dropna(subset="test_score")
        case = [*FAMILY, "dataset", "pool"] if by_pool else [*FAMILY, "dataset"]
        runs = runs.groupby([*case, *METHOD, "repeat"], sort=False)[["test_score", "size"]].mean()
        runs = runs.reset_index().assign(is_control=False)
        for _, family in runs.groupby(FAMILY):
            methods = list(family[METHOD].drop_duplicates().itertuples(index=False, name=None))
            control = control_among(methods, self.control)
            runs.loc[family.index, "is_control"] = (family[METHOD] == list(control)).all(axis=1)
        # The test is paired: a gain is over the control in the same repeat, and positive if better.
        reference = runs[runs["is_control"]].set_index([*case, "repeat"])["test_score"]
        runs = runs.join(reference.rename("reference"), on=[*case, "repeat"])
        difference = runs["test_score"] - runs["reference"]
        runs["gain"] = (SIGN[self.directions[metric]] * difference).round(12)
        table = runs.groupby([*case, *METHOD], sort=False).agg(
            mean_score=("test_score", "mean"),
            sd_score=("test_score", "std"),
            mean_size=("size", "mean"),
            repeats=("gain", "count"),
            gain=("gain", "mean"),
            variance=("gain", "var"),
            is_control=("is_control", "any"),
        )
        return self._with_p_values(table.reset_index())

    def scores(self, selection: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of ``scores.csv``: each method of ``selection.csv``, by each metric."""
        keys = ["dataset", "pool", *METHOD, *FAMILY]
        methods = selection[keys].drop_duplicates().fillna({"target_size": 0})
        # A method that no rule bears on is in every family, and is looked up in the first rule's.
        is_unfused = (methods["search"] == "single_best") | (methods["fusion"] == "none")
        methods["listed_fusion"] = methods["fusion"]
        methods["fusion"] = methods["fusion"].mask(is_unfused, selection["fusion"].iloc[0])
        parts = [
            methods.merge(self.against_control(selection, metric), "left", keys).assign(
                metric=metric
            )
            for metric in self.directions
        ]
        table = pd.concat(parts, ignore_index=True)
        table["fusion"] = table["listed_fusion"]
        table["target_size"] = _free_as_missing(table["target_size"])
        figures = ["mean_score", "sd_score", "mean_size", "target_size", "p_value", "outcome"]
        return table[["dataset", "pool", *METHOD, "fusion", "metric", *figures]]

    def with_outcomes(self, comparison: pd.DataFrame, selection: pd.DataFrame) -> pd.DataFrame:
        """Add each method's wins, ties and losses over data sets to a comparison."""
        results = self.against_control(selection, next(iter(self.directions)), by_pool=False)
        results["target_size"] = _free_as_missing(results["target_size"])
        for outcome, column in OUTCOMES.items():
            results[column] = results["outcome"] == outcome
        counts = results.groupby([*FAMILY, *METHOD], dropna=False)[list(OUTCOMES.values())].sum()
        merged = comparison.merge(counts.reset_index(), "left", [*FAMILY, *METHOD])
        return merged.astype(dict.fromkeys(OUTCOMES.values(), "Int64"))

    def _scored_by(self, selection: pd.DataFrame, metric: str) -> pd.DataFrame:
        """Return ``selection`` with the scores of ``metric`` in the first metric's columns."""
        if metric == next(iter(self.directions)):
            return selection
        random = selection.get(f"random_test_{metric}", np.nan)
        return selection.assign(test_score=selection[f"test_{metric}"], random_test_score=random)

    def _with_p_values(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add each row's p-value and outcome. One repeat allows no test, and is a tie."""
        # Nadeau and Bengio's variance of the mean gain is s² (1 / repeats + n_test / n_other).
        correction = 1 / table["repeats"] + table["dataset"].map(self.ratios)
        standard_error = np.sqrt(table["variance"] * correction)
        t = table["gain"].abs() / standard_error
        t = t.mask((table["gain"] == 0) & (standard_error == 0), 0)
        # The two-sided p-value of Student's t, with repeats - 1 degrees of freedom.
        p = 2 * stdtr(table["repeats"] - 1, -t)
        # Equal gains have no spread to test by, so the sign test stands in.
        p = p.mask(np.isinf(t), 2.0 ** (1 - table["repeats"]))
        table["p_value"] = p.mask(table["is_control"])
        win_or_loss = np.where(table["gain"] > 0, "win", "loss")
        table["outcome"] = np.where(table["p_value"] < self.alpha, win_or_loss, "tie")
        table["outcome"] = table["outcome"].mask(table["is_control"] | (table["repeats"] == 0))
        return table


def _free_as_missing(sizes: pd.Series) -> pd.Series:
    """Turn the 0 that stands for a free size while rows are grouped into an empty cell."""
    return sizes.astype("Int64").mask(sizes == 0)
