"""Wrap scikit-learn's scorers as metrics."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from ensel.core.metrics import METRICS, SMALLEST_PROBABILITY, Metric
from ensel.core.samples import Samples

NAMES = get_scorer_names()
# Functions that order ensembles just as a built-in metric does.
_ALIKE = dict.fromkeys(["mean_squared_error", "root_mean_squared_error", "r2_score"], "rmse")
_ALIKE |= dict.fromkeys(["mean_squared_log_error", "root_mean_squared_log_error"], "rmsle")
_ALIKE |= {"mean_absolute_error": "mae", "mean_absolute_percentage_error": "mape"}


def of_scorer(scoring: str | Callable[..., float], is_regression: bool = False) -> Metric:
    """Wrap a scorer, or its name, as a metric. Higher is better, as in scikit-learn."""
    scorer = get_scorer(scoring)
    function = getattr(scorer, "_score_func", scorer)
    name = scoring if isinstance(scoring, str) else getattr(function, "__name__", "score")
    try:
        inspect.signature(scorer).bind("estimator", "X", "y")
    except TypeError:
        raise TypeError(f"{name} is not a scorer: wrap it in sklearn.metrics.make_scorer") from None
    of_labels = getattr(scorer, "_response_method", "predict") == "predict"
    origin = getattr(function, "__module__", "")
    is_custom_regression = is_regression and of_labels and "sklearn" not in origin
    if origin == "sklearn.metrics._regression" or is_custom_regression:
        alike = _ALIKE.get(getattr(function, "__name__", "")) if "sklearn" in origin else None
        return replace(
            METRICS[alike or "rmse"],
            name=name,
            better="higher",
            function=partial(_score_regression, scorer),
            is_of_residuals=alike is not None,
        )
    positive = getattr(scorer, "_kwargs", {}).get("pos_label")
    expects_zero_one = positive is None and "pos_label" in inspect.signature(function).parameters
    score = partial(_score, scorer, expects_zero_one or isinstance(scoring, str))
    metric = Metric(name, "higher", score, positive=positive)
    return replace(metric, needs_probabilities=not of_labels, is_tuned=of_labels)


def _score(
    scorer: Callable[..., float],
    expects_zero_one: bool,
    truth: Samples,
    proba: np.ndarray,
    y_pred: np.ndarray | None,
) -> float:
    """Call a classification scorer. With ``expects_zero_one``, the positive class becomes 1."""
    labels = truth.target.widened(proba.shape[1]).classes
    if labels.dtype.kind == "f" and (labels % 1).any():  # scikit-learn takes these for numbers.
        labels = np.arange(len(labels))
    y = truth.y
    y_pred = proba.argmax(axis=1) if y_pred is None else y_pred
    if expects_zero_one and len(labels) == 2:
        labels = np.arange(2)
        if truth.target.positive_or_last == 0:
            y = 1 - y
            y_pred = 1 - y_pred
            proba = proba[:, ::-1]
    weights = {} if truth.sample_weight is None else {"sample_weight": truth.sample_weight}
    # Some thresholds that are tried give one class only.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        return scorer(_FixedClassifier(labels, proba, labels[y_pred]), proba, labels[y], **weights)


def _score_regression(
    scorer: Callable[..., float], truth: Samples, _: np.ndarray, y_pred: np.ndarray
) -> float:
    """Call a regression scorer on predictions that are made already."""
    weights = {} if truth.sample_weight is None else {"sample_weight": truth.sample_weight}
    return scorer(_FixedRegressor(), y_pred, truth.y, **weights)


class _FixedRegressor(RegressorMixin, BaseEstimator):
    """A regressor that returns X, so that a scorer can be given predictions as X."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _FixedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that gives a scorer the predictions that it was made with."""

    def __init__(self, classes_: np.ndarray, proba: np.ndarray, y_pred: np.ndarray) -> None:
        self.classes_, self.proba, self.y_pred = classes_, proba, y_pred

    def predict(self, X: object) -> np.ndarray:
        return self.y_pred

    def predict_proba(self, X: object) -> np.ndarray:
        return self.proba

    def decision_function(self, X: object) -> np.ndarray:
        logs = np.log(np.maximum(self.proba, SMALLEST_PROBABILITY))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs
