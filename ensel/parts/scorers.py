"""Wrap scikit-learn's scorers as metrics."""

import copy
import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
from sklearn import config_context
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
_OF_POSITIVES = ("mean_poisson_deviance", "mean_gamma_deviance")
_OF_ANY_POWER = ("mean_tweedie_deviance", "d2_tweedie_score")
_LEAST_POSITIVE = 1e-9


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
    settings = _settings(scorer, function)
    is_custom_regression = is_regression and of_labels and "sklearn" not in origin
    if origin == "sklearn.metrics._regression" or is_custom_regression:
        formula = getattr(function, "__name__", "") if "sklearn" in origin else ""
        metric = METRICS[_ALIKE.get(formula, "rmse")]
        if formula in _OF_POSITIVES or (formula in _OF_ANY_POWER and settings["power"]):
            metric = replace(metric, least=_LEAST_POSITIVE)
        return replace(
            metric,
            name=name,
            better="higher",
            function=partial(_score_regression, name, scorer, metric.least),
            is_of_residuals=formula in _ALIKE,
        )
    # scikit-learn's own default of 1 names no class, since `positive` can take its place.
    positive = getattr(scorer, "_kwargs", {}).get("pos_label")
    if positive is None and settings.get("pos_label") != 1:
        positive = settings.get("pos_label")
    names_classes = positive is not None or settings.get("labels") is not None
    if (
        names_classes
        and settings.get("pos_label") == 1
        and settings.get("average", "binary") != "binary"
    ):
        scorer = _with_options(scorer, pos_label=None)  # An average has no use for it.
    expects_zero_one = isinstance(scoring, str) or ("pos_label" in settings and not names_classes)
    metric = Metric(name, "higher", partial(_score, name, scorer, expects_zero_one))
    return replace(metric, positive=positive, needs_probabilities=not of_labels, is_tuned=of_labels)


def _settings(scorer: Callable[..., float], function: Callable[..., float]) -> dict[str, Any]:
    """Return the options with which a scorer calls its function, the defaults included."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    return defaults | getattr(scorer, "_kwargs", {})


def _score(
    name: str,
    scorer: Callable[..., float],
    expects_zero_one: bool,
    truth: Samples,
    proba: np.ndarray,
    y_pred: np.ndarray | None,
) -> float:
    """Call a classification scorer. With ``expects_zero_one``, the positive class becomes 1."""
    labels = truth.target.widened(proba.shape[1]).classes
    if labels.dtype.kind == "f" and (labels % 1).any():  # scikit-learn takes these for numbers.
        scorer = _naming_codes(scorer, labels)
        labels = np.arange(len(labels))
    y = truth.y
    y_pred = proba.argmax(axis=1) if y_pred is None else y_pred
    if expects_zero_one and len(labels) == 2:
        labels = np.arange(2)
        if truth.target.positive_or_last == 0:
            y = 1 - y
            y_pred = 1 - y_pred
            proba = proba[:, ::-1]
    # Some thresholds that are tried give one class only.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        model = _FixedClassifier(labels, proba, labels[y_pred])
        return _call(name, scorer, model, labels[y], truth.sample_weight)


def _naming_codes(scorer: Any, labels: np.ndarray) -> Callable[..., float]:
    """Return a scorer whose options name each class by its position among the labels."""
    options = getattr(scorer, "_kwargs", {})
    named = {key: options[key] for key in ("pos_label", "labels") if options.get(key) is not None}
    codes = {key: labels.searchsorted(value).tolist() for key, value in named.items()}
    return _with_options(scorer, **codes) if codes else scorer


def _with_options(scorer: Any, **options: object) -> Callable[..., float]:
    scorer = copy.copy(scorer)
    scorer._kwargs = scorer._kwargs | options
    return scorer


def _score_regression(
    name: str,
    scorer: Callable[..., float],
    least: float | None,
    truth: Samples,
    _: np.ndarray,
    y_pred: np.ndarray,
) -> float:
    """Call a regression scorer on predictions that are made already."""
    y_pred = y_pred if least is None else np.maximum(y_pred, least)
    return _call(name, scorer, _FixedRegressor(y_pred), truth.y, truth.sample_weight)


def _call(
    name: str,
    scorer: Callable[..., float],
    model: BaseEstimator,
    y: np.ndarray,
    weights: np.ndarray | None,
) -> float:
    """Call a scorer, and name it if it fails."""
    options = {} if weights is None else {"sample_weight": weights}
    try:
        # With routing, a scorer would take the weights only if it had asked for them.
        with config_context(enable_metadata_routing=False):
            return scorer(model, _NoFeatures(len(y)), y, **options)
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"the scorer {name} cannot score these predictions: {error}") from error


class _NoFeatures:
    """Stands in for X. A scorer may count its rows and pass it to the model, but not read it."""

    def __init__(self, n_rows: int) -> None:
        self.shape = (n_rows,)

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ValueError(
            "it reads X, but members are chosen from their predictions alone. Give what it needs "
            "as sample_weight, or use a scorer of the true values and the predictions"
        )

    __getitem__ = __getattr__ = __array__ = _refuse


class _FixedRegressor(RegressorMixin, BaseEstimator):
    """A regressor that gives a scorer the predictions that it was made with."""

    def __init__(self, y_pred: np.ndarray) -> None:
        self.y_pred = y_pred

    def predict(self, X: object) -> np.ndarray:
        return self.y_pred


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
