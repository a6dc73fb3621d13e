"""Make any learner from its name, and register the simple ones."""

import inspect
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from ensel import register
from ensel.core.messages import unknown
from ensel.parts import options, registry
from ensel.parts.options import Chance, Count, OptionError
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.fitting import will_have
from ensel.pools.neighbours import NearestNeighbours
from ensel.pools.networks import Network


def make_learner(name: str, params: Mapping[str, object]) -> BaseEstimator:
    """Return an unfitted estimator, from a registered name or an import path.

    With the parameter ``log_target``, a regressor learns the logarithm of 1 plus the target.
    """
    if "log_target" in params:
        from sklearn.compose import TransformedTargetRegressor

        inner = make_learner(name, {k: v for k, v in params.items() if k != "log_target"})
        logs = {"func": np.log1p, "inverse_func": np.expm1, "check_inverse": False}
        return TransformedTargetRegressor(inner, **logs) if params["log_target"] else inner
    if "." in name:
        try:
            kind = resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"cannot import the learner {name!r}: {error}") from None
        if not (inspect.isclass(kind) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
            raise ValueError(f"{name} is not a scikit-learn classifier")
        estimator, origin = construct(kind, params), name
    else:
        part = registry.get("learner", name)
        if not inspect.getfullargspec(part.function).varkw:
            params = options.resolve(part, params)
        estimator, origin = part(**params), str(part)
    if not all(will_have(estimator, method) for method in ("fit", "predict", "get_params")):
        raise ValueError(f"{origin} does not give a scikit-learn classifier")
    return estimator


def is_regression_learner(estimator: object) -> bool:
    """Tell whether an estimator is a regressor, even one without scikit-learn's tags."""
    if hasattr(estimator, "__sklearn_tags__"):
        return is_regressor(estimator)
    return getattr(estimator, "_estimator_type", None) == "regressor"


def construct(kind: type, params: Mapping[str, object]) -> BaseEstimator:
    """Return ``kind(**params)``, or refuse a parameter that the class does not have."""
    accepted = inspect.signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in params:
            if key not in accepted:
                raise OptionError(key, unknown(f"parameter of {kind.__name__}:", key, accepted))
    if "allow_writing_files" in accepted:  # CatBoost's members would all write to one folder.
        params = {"allow_writing_files": False, **params}
    return kind(**params)


@register.learner("knn")
def knn(**params: object) -> BaseEstimator:
    """Nearest neighbours, with the parameters of scikit-learn's KNeighborsClassifier."""
    count = params.get("n_neighbors", 5)
    if set(params) <= {"n_neighbors"} and isinstance(count, int) and count > 0:
        return NearestNeighbours(count)
    from sklearn.neighbors import KNeighborsClassifier

    return construct(KNeighborsClassifier, {"algorithm": "brute", **params})


@register.learner("naive_bayes")
def naive_bayes(**params: object) -> BaseEstimator:
    """Gaussian naive Bayes, with the parameters of scikit-learn's GaussianNB."""
    return construct(GaussianNB, params)


@register.learner("qda")
def qda(*, reg_param: Chance = 1e-3) -> QuadraticDiscriminant:
    """Quadratic discriminant, regularized so that constant features and rare classes work."""
    return QuadraticDiscriminant(reg_param)


@register.learner("mlp")
def mlp(*, hidden: Count = 20, epochs: Count = 100, checkpoints: Sequence[Count] = ()) -> Network:
    """A network with one hidden layer, trained by resilient backpropagation."""
    return Network(hidden, epochs, tuple(checkpoints))


@register.learner("tree")
def tree(**params: object) -> BaseEstimator:
    """A decision tree, with the parameters of scikit-learn's DecisionTreeClassifier."""
    return construct(DecisionTreeClassifier, params)
