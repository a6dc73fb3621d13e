"""Choose a fusion rule by cross-validation, leaning to the simplest that suits the metric."""

import numpy as np

from ensel import register
from ensel.core.jackknife import jackknife, standard_error
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.core.splits import Folds
from ensel.fusion.decision import tune
from ensel.fusion.rule import Fusion
from ensel.parts import registry

_FOLDS = 3
_BLOCKS = 12  # For the jackknife. A multiple of the folds.
_MOST_ROWS = 30_000
_STANDARD_ERRORS = 0.5  # By how much a rule must beat a simpler one.


@register.fusion("auto", probabilities="optional", numbers=True)
def auto(outputs: Outputs) -> np.ndarray:
    """Picks a rule by cross-validation for the metric."""
    raise ValueError("auto stands for another rule: fit it with fit_fusion")


def fit_fusion(rule: str, outputs: Outputs, metric: Metric, rng: np.random.Generator) -> Fusion:
    """Fit the named rule to an ensemble's outputs, or for ``auto`` the rule that does best.

    Where the metric calls for it, a decision is tuned out of fold. ``majority`` stays as it is.
    """
    name = _choose(outputs, metric, rng) if rule == "auto" else rule
    fusion = Fusion.fit(name, outputs, metric)
    if metric.least is not None:
        fusion.decision = {"least": metric.least}
    if metric.is_tuned and rule != "majority":
        tested, proba = out_of_fold(name, outputs, metric, outputs.samples.kfold(_FOLDS, rng))
        fusion.decision = tune(outputs.samples.take(tested), proba, metric)
    return fusion


def candidates(metric: Metric, has_probabilities: bool) -> list[str]:
    """Return the rules that ``auto`` tries for most pools, simplest first."""
    if metric.is_regression:
        return ["mean", "weighted_mean", "median"]
    if not has_probabilities:
        return ["majority", "stacking"]
    if metric.needs_probabilities:
        return ["mean", "weighted_mean", "stacking"]
    return ["mean", "majority", "stacking"]


def _choose(outputs: Outputs, metric: Metric, rng: np.random.Generator) -> str:
    """Return the simplest rule, unless a later one clearly beats it out of fold."""
    best, *others = candidates(metric, outputs.probabilities is not None)
    if can_be_narrowed(outputs, metric):
        outputs, others = outputs.narrowed(), ["log_odds"]
    elif outputs.confidence is not None:
        others.insert(-1, "log_odds")
    if outputs.n_samples > _MOST_ROWS:
        rows = np.sort(rng.choice(outputs.n_samples, _MOST_ROWS, replace=False))
        outputs = outputs.rows(rows)
    block = outputs.samples.blocks(_BLOCKS, rng)
    if block.max() + 1 < _FOLDS:
        return best
    folds = Folds(block % _FOLDS)
    if outputs.times is not None:
        folds = outputs.samples.kfold(_FOLDS, rng)
    lowest = _losses(best, outputs, metric, folds, block)
    for rule in others:
        losses = _losses(rule, outputs, metric, folds, block)
        # The jackknives share their blocks, so the standard error is of the paired difference.
        if (lowest - losses)[0] > _STANDARD_ERRORS * standard_error(lowest - losses):
            best, lowest = rule, losses
    return best


def can_be_narrowed(outputs: Outputs, metric: Metric) -> bool:
    """Tell whether all that matters is who agrees with whom, and with the true answer."""
    are_labels = outputs.probabilities is None
    return outputs.target.has_many_classes and are_labels and metric is METRICS["accuracy"]


def out_of_fold(
    rule: str, outputs: Outputs, metric: Metric, folds: Folds
) -> tuple[np.ndarray, np.ndarray]:
    """Fuse each fold by the rule as fitted without it. Return the tested rows, and the result."""
    tested = folds.tested if len(folds) else np.ones(outputs.n_samples, bool)
    # A rule that learns nothing needs no folds.
    if registry.get("fusion", rule).traits["fit"] is None or not len(folds):
        return tested, Fusion.fit(rule, outputs, metric).probabilities(outputs)[tested]
    proba = np.empty((outputs.n_samples, outputs.n_classes))
    for train, test in folds:
        fusion = Fusion.fit(rule, outputs.rows(train), metric)
        proba[test] = fusion.probabilities(outputs.rows(test))
    return tested, proba[tested]


def _losses(
    rule: str, outputs: Outputs, metric: Metric, folds: Folds, block: np.ndarray
) -> np.ndarray:
    """Return the out-of-fold loss on all rows, and then without each block in turn."""
    tested, proba = out_of_fold(rule, outputs, metric, folds)
    return metric.loss(jackknife(metric, outputs.samples.take(tested), proba, None, block[tested]))
