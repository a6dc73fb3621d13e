"""Propose a config for a table. ``ensel init`` and ``ensel.fit`` both start here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import skew

from ensel.core.target import is_continuous
from ensel.data.dataset import Dataset
from ensel.data.leaks import Leak, find_leaks
from ensel.data.tables.datasets import dataset_of, open_table
from ensel.data.tables.readings import read_columns
from ensel.data.tables.table import Table
from ensel.parts.metrics import get_metric
from ensel.pools.default import default_folds, default_members
from ensel.pools.encoder import total_width
from ensel.pools.features import plan_recipes

_SAMPLE = 10_000  # Rows that tell how wide the encoded table will be.
# These are rules of thumb. docs/data.md states them for users.
_FEW_VALUES = 20
_RARE, _DOMINANT = 0.1, 0.8  # Shares of the rows.
_SKEWED = 3


@dataclass
class Proposal:
    """A config's settings for one table.

    Attributes
    ----------
    dataset : the table, less the columns that the user has dropped
    keys : the data set's keys, with what the ``leaks`` call for
    why : the reason for the metric, if the user named none
    """

    dataset: Dataset
    keys: dict[str, Any]
    metric: str
    why: str
    members: dict[str, dict[str, float]]
    folds: int
    leaks: list[Leak]

    @property
    def features(self) -> list[str]:
        """The columns that the members will read."""
        left_out = {leak.column for leak in self.leaks if not leak.is_hint}
        return [name for name in self.dataset.features if name not in left_out]

    @property
    def possible_time(self) -> str | None:
        """A column of dates, if the rows are not yet split by one."""
        dates = (name for name in self.features if self.dataset.readings[name]["kind"] == "date")
        return None if self.keys.get("time") else next(dates, None)

    def remarks(self) -> list[str]:
        """Return what the user should know of the columns that could inflate the score."""
        remarks = []
        for leak in self.leaks:
            advice = f", so it is listed under `{leak.key}`."
            if leak.is_hint:
                advice = f". If it does, list it under `{leak.key}`."
            remarks.append(f"Column {leak.column!r} {leak.reason}{advice}")
        if self.possible_time:
            remarks.append(
                f"Column {self.possible_time!r} holds dates. If the model is to predict later "
                "rows, random splits will flatter it: set `time`."
            )
        return remarks


def propose(source: "str | pd.DataFrame", target: str, metric: str | None, **keys: Any) -> Proposal:
    """Read a table with some of a data set's ``keys``, and settle all the others."""
    keys = {key: value for key, value in keys.items() if value is not None and value != ()}
    table = open_table(source, target, keys.get("decimal"), keys.get("day_first"))
    why = ""
    if metric is None:
        metric, why = _metric_for(table, table.find(target, "target"), keys)
    resolved = get_metric(metric)
    for_reading = set(keys) - {"decimal", "day_first", "allow", "positive", "test_path", "split"}
    options = {key: keys[key] for key in for_reading}
    dataset = dataset_of(table, target, numbers=resolved.is_regression, **options)
    samples = dataset.samples()
    samples.target.with_positive(keys.get("positive"))
    if resolved.residuals:  # Those of mape and rmsle refuse some true values.
        resolved.residuals(samples.y, samples.y)

    leaks = _leaks(dataset, str(table.path), target, keys.get("allow", ()))
    settled = [leak for leak in leaks if not leak.is_hint]
    keys["drop"] = [*keys.get("drop", ()), *(one.column for one in settled if one.key == "drop")]
    if groups := [leak.column for leak in settled if leak.key == "group"]:
        keys["group"] = groups[0]
    n_rows = len(samples.y)
    proposal = Proposal(dataset, keys, metric, why, {}, default_folds(n_rows), leaks)
    sample = dataset.features[proposal.features][:_SAMPLE]
    n_scores = samples.target.n_columns
    recipes = plan_recipes(sample, dataset.readings, n_scores)
    for recipe in recipes.values():
        if "indicators" in recipe:  # It will learn about so many values.
            recipe["values"] = np.empty((1, n_scores))
    proposal.members = default_members(n_rows, total_width(recipes), len(samples.target.classes))
    return proposal


def _metric_for(table: Table, target: str, keys: dict[str, Any]) -> tuple[str, str]:
    """Propose a metric and say why. For a rare class, ``keys`` gets it as the positive one."""
    numbers = _quantities(table, target)
    if numbers is not None:
        if not abs(skew(numbers)) > _SKEWED:
            return "rmse", "the target is a quantity"
        if numbers.min() > 0:
            return "rmsle", "the target is a positive quantity with a long tail"
        return "mae", "the target is a quantity with a long tail"
    classes, counts = np.unique(table.classes(target), return_counts=True)
    shares = counts / counts.sum()
    if len(classes) == 2 and shares.min() < _RARE:
        keys.setdefault("positive", classes.tolist()[shares.argmin()])
        return "f1", f"only {shares.min():.1%} of the rows are of the rarer class"
    if len(classes) > 2 and shares.max() > _DOMINANT:
        return "f1_macro", f"one class has {shares.max():.0%} of the rows"
    return "accuracy", "the target has classes, and none has nearly all the rows"


def _quantities(table: Table, target: str) -> np.ndarray | None:
    """Return the target's values if they are amounts, and not the labels of classes."""
    try:
        values = read_columns(table, [target], {})[0][target].dropna().to_numpy()
    except ValueError:  # Some classes look like numbers, and others do not.
        return None
    if values.dtype.kind != "f" or not len(values):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    are_whole = not (distinct % 1).any()
    if is_continuous(len(distinct), len(values), are_whole):
        return values
    # Numbered classes count from 0 or 1 without a gap, and are about equally common.
    is_run = are_whole and distinct[0] in (0, 1) and np.ptp(distinct) + 1 == len(distinct)
    are_numbered = is_run and counts.min() > counts.mean() / 4
    return None if len(distinct) <= _FEW_VALUES or are_numbered else values


def _leaks(dataset: Dataset, path: str, target: str, allow: tuple[str, ...]) -> list[Leak]:
    """Return the columns that are no features. Doubtful ones stay if nothing else would."""
    n_columns = dataset.features.shape[1]
    leaks = [leak for leak in find_leaks(dataset, target) if leak.column not in allow]
    for leak in leaks:  # Rows cannot be grouped by a column with gaps.
        if leak.key == "group" and not leak.is_certain:
            leak.is_hint |= bool(dataset.features[leak.column].isna().any())
    if len(leaks) == n_columns:
        leaks = [leak for leak in leaks if leak.is_certain]
    if len(leaks) == n_columns:
        raise ValueError(f"{path}: {leaks[0].column!r} {leaks[0].reason}, and no feature is left")
    return leaks
