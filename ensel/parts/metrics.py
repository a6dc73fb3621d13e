"""Find a metric: a built-in one, a plugin's, or a scikit-learn scorer."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ensel.core.messages import listing, unknown
from ensel.core.metrics import FOR_NUMBERS, METRICS, Metric
from ensel.core.samples import Samples
from ensel.parts import registry

MetricLike = str | Callable[..., float] | Metric
"""A metric's name, a scikit-learn scorer, or the metric itself."""


def get_metric(metric: MetricLike, is_regression: bool = False) -> Metric:
    """Return the metric of that name, or the one that a scorer stands for.

    A scorer of a user's own function does not say what it takes, so ``is_regression`` does.
    """
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        if metric in METRICS:
            return METRICS[metric]
        if metric in (plugins := registry.parts("metric")):
            return of_plugin(plugins[metric])
    elif not callable(metric):
        raise TypeError(f"the metric must be a name or a scorer, not {type(metric).__name__}")
    from ensel.parts import scorers

    if isinstance(metric, str) and metric not in scorers.NAMES:
        raise ValueError(unknown("metric", metric, [*METRICS, *plugins, *scorers.NAMES]))
    return scorers.of_scorer(metric, is_regression)


def check_suits(part: registry.Part, metric: Metric) -> None:
    """Refuse a part of classes under a metric of numbers, and the other way round."""
    takes = part.traits.get("numbers", False)
    if metric.is_regression and not takes:
        parts = registry.parts(part.kind)
        others = [name for name in parts if parts[name].traits.get("numbers")]
        advice = f" These take numbers: {listing(others, 20)}" if others else ""
        raise ValueError(f"{part} needs classes, but {metric.name} is a metric of numbers.{advice}")
    if takes == "only" and not metric.is_regression:
        raise ValueError(f"{part} needs numbers. {FOR_NUMBERS}")


def of_plugin(part: registry.Part) -> Metric:
    """Return the metric that a plugin has registered."""
    metric = Metric(part.name, part.traits["better"], partial(_call, part))
    if part.traits["numbers"]:
        return replace(metric, residuals=np.subtract, is_of_residuals=False)
    takes_proba = part.traits["probabilities"]
    return replace(metric, needs_probabilities=takes_proba, is_tuned=not takes_proba)


def _call(part: registry.Part, truth: Samples, proba: np.ndarray, y_pred: np.ndarray) -> float:
    """Call a plugin's metric with the user's own labels."""
    target = truth.target.widened(proba.shape[1])
    y = target.decode(truth.y)
    if target.is_regression or not part.traits["probabilities"]:
        response = target.decode(y_pred)
    elif proba.shape[1] == 2:
        response = proba[:, truth.target.positive_or_last]
    else:
        response = proba
    if truth.sample_weight is None:
        value = part(y, response)
    elif "sample_weight" in inspect.signature(part.function).parameters:
        value = part(y, response, sample_weight=truth.sample_weight)
    else:
        raise ValueError(f"{part} has no parameter sample_weight, but the rows have weights")
    if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
        raise ValueError(f"{part} must return one number")
    return value
