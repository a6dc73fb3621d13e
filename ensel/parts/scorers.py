"""scikit-learn's scorers as metrics."""

import inspect
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from ensel.core.metrics import METRICS, SMALLEST_PROBABILITY, Metric, positive_of
from ensel.core.outputs import Outputs
from ensel.parts.metrics import user_labels

NAMES = get_scorer_names()
# Functions that order ensembles just as a built-in metric does.
_ALIKE = dict.fromkeys(["mean_squared_error", "root_mean_squared_error", "r2_score"], "rmse")
_ALIKE |= dict.fromkeys(["mean_squared_log_error", "root_mean_squared_log_error"], "rmsle")
_ALIKE |= {"mean_absolute_error": "mae", "mean_absolute_percentage_error": "mape"}


def of_scorer(given: Any, numbers: bool = False) -> Metric:
    """A scorer or its name. Its score is higher for better, as in scikit-learn."""
    scorer = get_scorer(given)
    function = getattr(scorer, "_score_func", scorer)
    name = given if isinstance(given, str) else getattr(function, "__name__", "score")
    try:
        inspect.signature(scorer).bind("estimator", "X", "y")
    except TypeError:
        raise TypeError(f"{name} is not a scorer: wrap it in sklearn.metrics.make_scorer") from None
    of_labels = getattr(scorer, "_response_method", "predict") == "predict"
    origin = getattr(function, "__module__", "")
    is_own_of_numbers = numbers and of_labels and "sklearn" not in origin
    if origin == "sklearn.metrics._regression" or is_own_of_numbers:
        alike = _ALIKE.get(getattr(function, "__name__", "")) if "sklearn" in origin else None
        return replace(
            METRICS[alike or "rmse"],
            name=name,
            better="higher",
            function=partial(_score_numbers, scorer),
            is_of_residuals=alike is not None,
        )
    positive = getattr(scorer, "_kwargs", {}).get("pos_label")
    takes_one = positive is None and "pos_label" in inspect.signature(function).parameters
    score = partial(_score, scorer, takes_one or isinstance(given, str))
    return Metric(
        name,
        "higher",
        score,
        needs_probabilities=not of_labels,
        is_tuned=of_labels,
        positive=positive,
    )


def _score(scorer: Any, takes_one: bool, truth: Outputs, soft: np.ndarray, said: Any) -> float:
    labels = user_labels(truth, soft.shape[1])
    y = truth.y
    said = soft.argmax(axis=1) if said is None else said
    if takes_one and len(labels) == 2:  # It takes 1 as the positive class.
        labels = np.arange(2)
        if positive_of(truth) == 0:
            y = 1 - y
            said = 1 - said
            soft = soft[:, ::-1]
    weights = {} if truth.sample_weight is None else {"sample_weight": truth.sample_weight}
    # Some thresholds that are tried give one class only.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        return scorer(_Answers(labels, soft, labels[said]), soft, labels[y], **weights)


def _score_numbers(scorer: Any, truth: Outputs, _: np.ndarray, said: np.ndarray) -> float:
    weights = {} if truth.sample_weight is None else {"sample_weight": truth.sample_weight}
    return scorer(_Numbers(), said, truth.y, **weights)


class _Numbers(RegressorMixin, BaseEstimator):
    """A regressor that is given its own predictions."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _Answers(ClassifierMixin, BaseEstimator):
    """A scorer asks a classifier. This one has its answers ready."""

    def __init__(self, classes_: np.ndarray, soft: np.ndarray, said: np.ndarray) -> None:
        self.classes_, self.soft, self.said = classes_, soft, said

    def predict(self, X: Any) -> np.ndarray:
        return self.said

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.soft

    def decision_function(self, X: Any) -> np.ndarray:
        logs = np.log(np.maximum(self.soft, SMALLEST_PROBABILITY))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs
