"""Fitting and seeding any scikit-learn classifier, whatever it expects of its labels."""

import inspect
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if


def fit_member(estimator: Any, X: Any, y: np.ndarray) -> Any:
    """Fit the estimator on rows that may lack some classes, and return the member.

    Labels reach it as they are, since its parameters may name them. One that takes only 0, 1, ...,
    as XGBoost does, gets those.
    """
    present = np.unique(y)
    for key, weights in estimator.get_params().items():
        is_keyed = key.endswith("class_weight") and isinstance(weights, Mapping)
        if (
            is_keyed
            and (own := {c: weights[c] for c in present.tolist() if c in weights}) != weights
        ):
            estimator.set_params(**{key: own or None})
    try:
        estimator.fit(X, y)
    except ValueError as error:
        if present.tolist() == list(range(len(present))):
            raise
        try:
            return CodedLabels(estimator).fit(X, y)
        except ValueError:
            raise error from None
    return estimator


class CodedLabels(ClassifierMixin, BaseEstimator):
    """A classifier that learns the labels' positions, and answers with the labels."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.ravel(self.estimator_.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def seed_parameters(estimator: Any) -> dict[str, Any]:
    """The parameters that seed an estimator or those within it, with their values."""
    params = estimator.get_params()
    seeds = {key: value for key, value in params.items() if key.endswith("random_state")}
    within = {f"{key}__": value for key, value in params.items() if hasattr(value, "get_params")}
    for prefix, each in ({"": estimator} | within).items():
        # CatBoost lists only the parameters that were given, and has two names for this one.
        if (
            "random_state" in _parameters(type(each).__init__)
            and f"{prefix}random_seed" not in params
        ):
            seeds.setdefault(f"{prefix}random_state", None)
    return seeds


@cache
def _parameters(constructor: Any) -> Collection[str]:
    return inspect.signature(constructor).parameters
