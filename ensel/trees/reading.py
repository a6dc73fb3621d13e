"""Read a forest or a booster of any library."""

from collections.abc import Mapping
from typing import Any

from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.tree import BaseDecisionTree

from ensel.trees import boosters, catboost_model, scikit_learn
from ensel.trees.nodes import TreeModel

_OF_SCIKIT_LEARN = (
    BaseDecisionTree,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.GradientBoostingClassifier,
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def library_of(estimator: BaseEstimator) -> str | None:
    """Name the library that a model of trees comes from, or return None for any other model."""
    if isinstance(estimator, _OF_SCIKIT_LEARN):
        return "sklearn"
    modules = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next(iter(modules & {"catboost", "lightgbm", "xgboost"}), None)


def read_trees(
    estimator: BaseEstimator, categories: Mapping[int, list[Any]], is_sparse: bool
) -> TreeModel:
    """Read a model that ``library_of`` knows.

    ``categories`` are those of a data frame's ``category`` columns or, for CatBoost, of any column.
    """
    library = library_of(estimator)
    if library == "catboost":
        return catboost_model.read_catboost(estimator, categories)
    if library == "lightgbm":
        return boosters.read_lightgbm(estimator, categories)
    if library == "xgboost":
        return boosters.read_xgboost(estimator, categories, is_sparse)
    return scikit_learn.read_scikit_learn(estimator)
