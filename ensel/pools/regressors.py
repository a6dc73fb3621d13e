"""Register the regressors. In a regression, a config's ``NAME`` means ``NAME_regressor``.

Their defaults come from the tuning half of ``benchmarks/regression.py``.
"""

import numpy as np
from sklearn.base import BaseEstimator

from ensel import register
from ensel.parts.options import Count, Positive
from ensel.pools.kernel_model import KernelRegressor
from ensel.pools.learners import construct
from ensel.pools.trees import FlatRegressionTrees

_FOREST = {"n_estimators": 50, "min_samples_leaf": 2}
_BOOSTER = {"max_iter": 150, "early_stopping": False}


@register.learner("linear")
def linear(**params: object) -> BaseEstimator:
    """Ridge regression, with the parameters of scikit-learn's RidgeCV."""
    from sklearn.linear_model import RidgeCV

    return construct(RidgeCV, {"alphas": np.geomspace(0.01, 1000, 11)} | params)


@register.learner("tree_regressor")
def tree(**params: object) -> BaseEstimator:
    """A regression tree, with the parameters of scikit-learn's DecisionTreeRegressor."""
    from sklearn.tree import DecisionTreeRegressor

    return construct(DecisionTreeRegressor, params)


@register.learner("knn_regressor")
def knn(**params: object) -> BaseEstimator:
    """Nearest neighbours, with the parameters of scikit-learn's KNeighborsRegressor."""
    from sklearn.neighbors import KNeighborsRegressor

    return construct(KNeighborsRegressor, {"algorithm": "brute"} | params)


@register.learner("booster_regressor")
def booster(**params: object) -> BaseEstimator:
    """Boosted trees, with the parameters of scikit-learn's HistGradientBoostingRegressor."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    tuned = {"max_leaf_nodes": 20, "min_samples_leaf": 5, "learning_rate": 0.07}
    params = _BOOSTER | tuned | {"max_features": 0.35} | params
    return FlatRegressionTrees(construct(HistGradientBoostingRegressor, params))


@register.learner("shallow_booster_regressor")
def shallow_booster(**params: object) -> BaseEstimator:
    """As booster_regressor, with more trees, of four levels."""
    tuned = {"max_iter": 450, "max_depth": 4, "min_samples_leaf": 2, "learning_rate": 0.1}
    return booster(**tuned | {"max_features": 0.25, "l2_regularization": 3} | params)


@register.learner("forest_regressor")
def forest(**params: object) -> BaseEstimator:
    """A whole forest as one member, with the parameters of RandomForestRegressor."""
    from sklearn.ensemble import RandomForestRegressor

    tuned = {"max_features": 0.33, "min_samples_leaf": 3}
    return FlatRegressionTrees(construct(RandomForestRegressor, _FOREST | tuned | params))


@register.learner("extra_trees_regressor")
def extra_trees(**params: object) -> BaseEstimator:
    """Extremely randomized trees as one member, with the parameters of ExtraTreesRegressor."""
    from sklearn.ensemble import ExtraTreesRegressor

    tuned = {"max_features": 0.6}
    return FlatRegressionTrees(construct(ExtraTreesRegressor, _FOREST | tuned | params))


@register.learner("network_regressor")
def network(**params: object) -> BaseEstimator:
    """A network on the standardized target, with the parameters of MLPRegressor."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    tuned = {"hidden_layer_sizes": (64, 64), "max_iter": 80, "learning_rate_init": 0.003}
    inner = construct(MLPRegressor, tuned | {"alpha": 0.03} | params)
    return TransformedTargetRegressor(inner, transformer=StandardScaler(), check_inverse=False)


@register.learner("kernel_regressor")
def kernel(*, landmarks: Count = 400, width: Positive = 4.0) -> KernelRegressor:
    """Ridge regression on a Gaussian kernel, by Nystroem's approximation."""
    return KernelRegressor(landmarks, width)
