"""Choosing a fusion rule by cross-validation, leaning to the simplest that suits the metric."""

from typing import Any

import numpy as np

from ensel import register
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.data.splits import folds
from ensel.fusion.decision import tune
from ensel.fusion.rule import Fusion
from ensel.parts import registry

_FOLDS = 3
_BLOCKS = 12  # For the jackknife. A multiple of the folds.
_MOST_ROWS = 30_000
_STANDARD_ERRORS = 0.5  # By how much a rule must beat a simpler one.


@register.fusion("auto", probabilities="optional")
def auto(outputs: Outputs) -> np.ndarray:
    """Picks a rule by cross-validation for the metric."""
    raise ValueError("auto stands for another rule: fit it with fit_fusion")


def fit_fusion(
    rule: str,
    outputs: Outputs,
    metric: Metric,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> Fusion:
    """Fit the named rule to an ensemble's outputs, or for ``auto`` the rule that does best.

    Where the metric calls for it, a decision is tuned out of fold. ``majority`` stays as it is.
    """
    name = _choose(outputs, metric, rng, groups) if rule == "auto" else rule
    fusion = Fusion.fit(name, outputs, metric)
    if metric.is_tuned and rule != "majority":
        soft = out_of_fold(name, outputs, metric, folds(outputs.y, _FOLDS, rng, groups))
        fusion.decision = tune(outputs, soft, metric)
    return fusion


def candidates(metric: Metric, has_probabilities: bool) -> list[str]:
    """The rules that ``auto`` tries, simplest first."""
    if not has_probabilities:
        return ["majority", "stacking"]
    if metric.needs_probabilities:
        return ["mean", "weighted_mean", "stacking"]
    return ["mean", "majority", "stacking"]


def _choose(
    outputs: Outputs, metric: Metric, rng: np.random.Generator, groups: np.ndarray | None
) -> str:
    best, *others = candidates(metric, outputs.probabilities is not None)
    if outputs.n_samples > _MOST_ROWS:
        rows = np.sort(rng.choice(outputs.n_samples, _MOST_ROWS, replace=False))
        outputs, groups = outputs.rows(rows), None if groups is None else groups[rows]
    block = folds(outputs.y, _BLOCKS, rng, groups)
    if block.max() + 1 < _FOLDS:
        return best
    lowest = _losses(best, outputs, metric, block)
    for rule in others:
        losses = _losses(rule, outputs, metric, block)
        gain, *without_block = lowest - losses
        if gain > _STANDARD_ERRORS * np.std(without_block) * np.sqrt(len(without_block) - 1):
            best, lowest = rule, losses
    return best


def out_of_fold(rule: str, outputs: Outputs, metric: Metric, fold: np.ndarray) -> np.ndarray:
    """(samples, classes): each fold's probabilities, from the rule as fitted on the others."""
    if registry.get("fusion", rule).traits["fit"] is None or not fold.any():
        return Fusion.fit(rule, outputs, metric).probabilities(outputs)
    soft = np.empty((outputs.n_samples, outputs.n_classes))
    for held in (fold == number for number in np.unique(fold)):
        soft[held] = Fusion.fit(rule, outputs.rows(~held), metric).probabilities(outputs.rows(held))
    return soft


def _losses(rule: str, outputs: Outputs, metric: Metric, block: np.ndarray) -> Any:
    """The out-of-fold loss on all rows, and then without each block in turn."""
    soft = out_of_fold(rule, outputs, metric, block % _FOLDS)
    truth = outputs.truth()
    kept = (block != left_out for left_out in range(-1, block.max() + 1))
    return np.array([metric.loss(metric.score(truth.rows(rows), soft[rows])) for rows in kept])
