"""Fitting and seeding any scikit-learn classifier, whatever it expects of its labels."""

import copy
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from ensel.core.messages import listing
from ensel.core.outputs import repeated_rows
from ensel.core.target import Target
from ensel.core.types import Features, Label, Rows


def fit_member(
    estimator: BaseEstimator,
    X: Features,
    y: np.ndarray,
    target: Target,
    weights: np.ndarray | None = None,
) -> BaseEstimator:
    """Fit the estimator on rows that may lack some of the target's classes, and return it.

    Labels reach it as they are, since its parameters may name them. One that takes only 0, 1, ...,
    as XGBoost does, gets those. One that takes no sample weights gets repeated rows.
    """
    options = {}
    if weights is not None and (key := _weight_parameter(estimator)):
        options[key] = weights
    elif weights is not None:
        rows = rows_for_training(weights)
        X, y = take_rows(X, rows), y[rows]
    if target.is_regression:
        estimator.fit(X, y, **options)
        return estimator
    present = np.unique(y).tolist()
    if absent := set(target.classes.tolist()) - set(present):
        _drop_class_weights(estimator, absent)
    try:
        estimator.fit(X, y, **options)
    except ValueError as error:
        if present == list(range(len(present))) or "class_weight" in str(error):
            raise
        try:
            return CodedLabels(estimator).fit(X, y, **options)
        except ValueError:
            raise error from None
    return estimator


def _drop_class_weights(estimator: BaseEstimator, absent: Collection[Label]) -> None:
    """Remove the weights of classes that the rows lack, which scikit-learn would refuse."""
    for name, weights in estimator.get_params().items():
        if name.endswith("class_weight") and isinstance(weights, Mapping):
            kept = {label: weight for label, weight in weights.items() if label not in absent}
            estimator.set_params(**{name: kept or None})


def count_rows(X: Features) -> int:
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def take_rows(X: Features, rows: Rows) -> Features:
    return _safe_indexing(X if hasattr(X, "__getitem__") else np.asarray(X), rows)


def in_fitted_order(X: Any, estimator: BaseEstimator) -> Features:
    """Match a data frame's columns by name to those that an estimator was fitted on.

    Some libraries go by position without a word, so other names in the same number are refused. Any
    other frame that lacks a column is left to the estimator, since a pipeline may not need it.
    """
    columns = getattr(X, "column_names", getattr(X, "columns", None))  # Arrow has the first.
    if columns is None:
        return X
    fitted = list(getattr(estimator, "feature_names_in_", columns))
    if fitted == list(columns):
        return X
    by_name = {str(name).replace(" ", "_"): name for name in columns}  # As LightGBM stores names.
    by_name |= {str(name): name for name in columns}
    missing = [name for name in fitted if name not in by_name]
    if not missing:
        ordered = [by_name[name] for name in fitted]
        return X.select(ordered) if hasattr(X, "column_names") else X[ordered]
    were_numbered = all(re.fullmatch(r"(Column_)?\d+", name) for name in fitted)
    if len(fitted) == len(columns) and not were_numbered:
        raise ValueError(f"X lacks the columns {listing(missing)}, which the model was fitted on")
    return X


def rows_for_training(weights: np.ndarray) -> np.ndarray:
    """Repeat the rows' positions by their weights, up to eight times as many in all."""
    return repeated_rows(weights, 8 * len(weights))


def _weight_parameter(estimator: BaseEstimator) -> str | None:
    """Return the argument of ``fit`` that takes the sample weights, if there is one."""
    if isinstance(estimator, Pipeline):  # A sampler within it would not resample the weights.
        name, last = estimator.steps[-1]
        keeps_rows = not any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        inner = _weight_parameter(last) if keeps_rows else None
        return f"{name}__{inner}" if inner else None
    if isinstance(estimator, TransformedTargetRegressor):  # It passes them on.
        return _weight_parameter(estimator.regressor)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def unfitted_copy(estimator: BaseEstimator) -> BaseEstimator:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies its lists, such as cat_features, which clone forbids.
        return copy.deepcopy(estimator)


class CodedLabels(ClassifierMixin, BaseEstimator):
    """A classifier that learns the labels' positions, and answers with the labels."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: Features, y: np.ndarray, **options: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = unfitted_copy(self.estimator).fit(X, codes, **options)
        return self

    def predict(self, X: Features) -> np.ndarray:
        return self.classes_[np.ravel(self.estimator_.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Features) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def seed_parameters(estimator: BaseEstimator) -> dict[str, object]:
    """Return the parameters that seed an estimator or those within it, with their values."""
    params = estimator.get_params()
    seeds = {key: value for key, value in params.items() if key.endswith("random_state")}
    within = {f"{key}__": value for key, value in params.items() if hasattr(value, "get_params")}
    for prefix, each in ({"": estimator} | within).items():
        # CatBoost lists only the parameters that were given, and has two names for this one.
        is_seeded = "random_state" in _parameters(type(each).__init__)
        if is_seeded and f"{prefix}random_seed" not in params:
            seeds.setdefault(f"{prefix}random_state", None)
    return seeds


@cache
def _parameters(constructor: Callable[..., None]) -> Collection[str]:
    return inspect.signature(constructor).parameters


class LikeliestClass(ClassifierMixin, BaseEstimator):
    """A classifier that predicts the likeliest class, and the first of them at a tie."""

    classes_: np.ndarray

    def predict_proba(self, X: Features) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Features) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
