"""Finding a metric: a built-in one, a plugin's, or a scikit-learn scorer."""

import inspect
from functools import partial
from typing import Any

import numpy as np

from ensel.core.messages import listing, unknown
from ensel.core.metrics import FOR_NUMBERS, METRICS, Metric, positive_of
from ensel.core.outputs import Outputs
from ensel.parts import registry


def get_metric(metric: Any, numbers: bool = False) -> Metric:
    """The metric of that name, or that a scorer stands for.

    A scorer of a user's own function does not say what it takes, so ``numbers`` does.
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
    return scorers.of_scorer(metric, numbers)


def check_suits(part: registry.Part, metric: Metric) -> None:
    """Refuse a part of classes under a metric of numbers, and the other way round."""
    takes = part.traits.get("numbers", False)
    if metric.of_numbers and not takes:
        others = [
            name for name, one in registry.parts(part.kind).items() if one.traits.get("numbers")
        ]
        advice = f" These take numbers: {listing(others, 20)}" if others else ""
        raise ValueError(f"{part} needs classes, but {metric.name} is a metric of numbers.{advice}")
    if takes == "only" and not metric.of_numbers:
        raise ValueError(f"{part} needs numbers. {FOR_NUMBERS}")


def of_plugin(part: registry.Part) -> Metric:
    soft = part.traits["probabilities"]
    function = partial(_call, part)
    if part.traits["numbers"]:
        return Metric(
            part.name, part.traits["better"], function, residuals=np.subtract, is_of_residuals=False
        )
    return Metric(
        part.name, part.traits["better"], function, needs_probabilities=soft, is_tuned=not soft
    )


def _call(part: registry.Part, truth: Outputs, probabilities: np.ndarray, said: Any) -> float:
    labels = user_labels(truth, probabilities.shape[1])
    y = truth.y if truth.are_numbers else labels[truth.y]
    if truth.are_numbers:
        predicted = said
    elif not part.traits["probabilities"]:
        predicted = labels[said]
    elif probabilities.shape[1] == 2:
        predicted = probabilities[:, positive_of(truth)]
    else:
        predicted = probabilities
    if truth.sample_weight is None:
        value = part(y, predicted)
    elif "sample_weight" in inspect.signature(part.function).parameters:
        value = part(y, predicted, sample_weight=truth.sample_weight)
    else:
        raise ValueError(f"{part} has no parameter sample_weight, but the rows have weights")
    if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
        raise ValueError(f"{part} must return one number")
    return value


def user_labels(truth: Outputs, count: int) -> np.ndarray:
    """The label for each of ``count`` codes. Classes that only test rows hold get new ones."""
    if truth.classes is None or truth.are_numbers:
        return np.arange(count)
    if count <= len(truth.classes):
        return truth.classes
    more = np.arange(1, count - len(truth.classes) + 1)
    last = truth.classes[-1]
    return np.append(
        truth.classes, [f"{last}{k}" if isinstance(last, str) else last + k for k in more]
    )
