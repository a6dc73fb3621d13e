"""Register the learners that are strong alone.

Each takes the parameters of its scikit-learn class. Their defaults come from the tuning half of the
table benchmark.
"""

from sklearn.base import BaseEstimator

from ensel import register
from ensel.parts.options import Count, OptionError, Positive
from ensel.pools.fitting import logistic_parameters
from ensel.pools.kernel_model import KernelModel
from ensel.pools.learners import construct
from ensel.pools.trees import FlatTrees

_FOREST = {"n_estimators": 50, "min_samples_leaf": 2, "criterion": "entropy"}
_BOOSTER = {"max_iter": 60, "max_bins": 63, "early_stopping": False}


@register.learner("logistic")
def logistic(**params: object) -> BaseEstimator:
    """Logistic regression, with the parameters of scikit-learn's LogisticRegression."""
    from sklearn.linear_model import LogisticRegression

    return construct(LogisticRegression, logistic_parameters(params))


@register.learner("booster")
def booster(**params: object) -> BaseEstimator:
    """Boosted trees, with the parameters of scikit-learn's HistGradientBoostingClassifier."""
    tuned = {"max_leaf_nodes": 24, "min_samples_leaf": 5, "learning_rate": 0.12}
    return _booster(tuned | {"max_features": 0.15, "l2_regularization": 0.3} | params)


@register.learner("shallow_booster")
def shallow_booster(**params: object) -> BaseEstimator:
    """As booster, with trees of two levels."""
    tuned = {"max_depth": 2, "min_samples_leaf": 10, "learning_rate": 0.2}
    return _booster(tuned | {"max_features": 0.3, "l2_regularization": 1} | params)


@register.learner("forest")
def forest(**params: object) -> BaseEstimator:
    """A whole forest as one member, with the parameters of RandomForestClassifier."""
    from sklearn.ensemble import RandomForestClassifier

    return FlatTrees(construct(RandomForestClassifier, _FOREST | params))


@register.learner("extra_trees")
def extra_trees(**params: object) -> BaseEstimator:
    """Extremely randomized trees as one member, with the parameters of ExtraTreesClassifier."""
    from sklearn.ensemble import ExtraTreesClassifier

    return FlatTrees(construct(ExtraTreesClassifier, _FOREST | {"max_features": 0.3} | params))


@register.learner("network")
def network(**params: object) -> BaseEstimator:
    """A network trained in small batches, with the parameters of scikit-learn's MLPClassifier."""
    from sklearn.neural_network import MLPClassifier

    tuned = {"hidden_layer_sizes": 64, "max_iter": 30, "learning_rate_init": 0.005, "alpha": 0.3}
    return construct(MLPClassifier, tuned | params)


@register.learner("kernel")
def kernel(*, landmarks: Count = 300, width: Positive = 2.0, C: Positive = 30.0) -> KernelModel:
    """Logistic regression on a Gaussian kernel, by Nystroem's approximation."""
    return KernelModel(landmarks, width, C)


def _booster(params: dict[str, object]) -> FlatTrees:
    from sklearn.ensemble import HistGradientBoostingClassifier

    if params.get("categorical_features") is not None:
        raise OptionError("categorical_features", "has no use, since the table is encoded already")
    return FlatTrees(construct(HistGradientBoostingClassifier, _BOOSTER | params))
