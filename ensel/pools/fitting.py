"""Fitting and seeding any scikit-learn classifier, whatever it expects of its labels."""

import copy
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn import __version__
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if

from ensel.core.messages import listing
from ensel.core.target import Target
from ensel.core.types import Features, Label, Rows
from ensel.pools.weighting import weighted

CHECKED_ROWS = 32
"""On how many rows ensel's reading of a model is compared with the model itself."""


def fit_member(
    estimator: BaseEstimator,
    X: Features,
    y: np.ndarray,
    target: Target,
    weights: np.ndarray | None = None,
) -> BaseEstimator:
    """Fit the estimator on rows that may lack some of the target's classes, and return it.

    Labels reach it as they are, since its parameters may name them. One that takes only 0, 1, ...,
    as XGBoost does, gets those.
    """
    if weights is None:
        return _fit(estimator, X, y, target, {})
    with weighted(estimator, y, weights) as (rows, options):
        if rows is not None:
            X, y = take_rows(X, rows), y[rows]
        return _fit(estimator, X, y, target, options)


def _fit(
    estimator: BaseEstimator,
    X: Features,
    y: np.ndarray,
    target: Target,
    options: Mapping[str, np.ndarray],
) -> BaseEstimator:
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


def check_taken_over(estimator: object, found: np.ndarray, expected: np.ndarray) -> None:
    """Refuse a model unless what ensel has read from its insides gives its own predictions."""
    expected = np.reshape(expected, found.shape)
    if not np.allclose(found, expected, rtol=1e-4, atol=1e-4 * np.abs(expected).max()):
        raise ValueError(
            f"ensel reads {type(estimator).__name__} wrongly under scikit-learn {__version__}. "
            "Upgrade ensel, or give it as one member of a list"
        )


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


def will_have(estimator: Any, method: str) -> bool:
    """Tell whether an estimator has a method, or will have it once it is fitted.

    A stack lacks its methods for as long as its final estimator is left to the default.
    """
    if isinstance(estimator, Pipeline) and not hasattr(estimator, method):
        return will_have(estimator[-1], method)
    is_open_stack = getattr(estimator, "final_estimator", True) is None
    return hasattr(estimator, method) or (is_open_stack and hasattr(type(estimator), method))


def logistic_parameters(params: Mapping[str, Any]) -> dict[str, Any]:
    """Give ``C`` as ``alpha``, its inverse, where scikit-learn is recent enough to ask for that."""
    from sklearn.linear_model import LogisticRegression

    params = dict(params)
    is_number = isinstance(params.get("C"), int | float) and params["C"] > 0
    if is_number and "alpha" in _parameters(LogisticRegression.__init__) and "alpha" not in params:
        params["alpha"] = 1 / params.pop("C")
    return params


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
