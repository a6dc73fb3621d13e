"""What the estimators share: a user's pool, fitted or not, as a parameter."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_consistent_length, get_tags, indexable
from sklearn.utils.validation import validate_data

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Features
from ensel.data.checks import check_members
from ensel.data.codes import vector
from ensel.data.targets import code_target, make_samples
from ensel.models.inputs import forest_input
from ensel.pools import adapters
from ensel.pools.fitting import in_fitted_order
from ensel.pools.held_out import takes_distances
from ensel.pools.pool import Pool

PoolLike: TypeAlias = (
    BaseEstimator
    | Sequence[BaseEstimator | tuple[str, BaseEstimator]]
    | Mapping[str, BaseEstimator]
)
"""A forest or a bagging ensemble, or estimators with or without names."""


class UserPool(NamedTuple):
    """The ``pool`` parameter, and its members by name unless it is a scikit-learn ensemble."""

    pool: BaseEstimator
    learners: adapters.NamedEstimators | None
    prefit: bool

    @property
    def size(self) -> int:
        if self.learners is None:
            return adapters.final_step(self.pool).n_estimators
        return len(self.learners)

    @property
    def fitted_elsewhere(self) -> Sequence[int]:
        """The positions of the members that may have been trained on the rows given to ``fit``."""
        if self.prefit:
            return range(self.size)
        learners = enumerate(self.learners or ())
        return [index for index, (_, learner) in learners if isinstance(learner, FrozenEstimator)]

    def check_unseen(self, outputs: Outputs) -> None:
        """Refuse a fitted member that seems to have been trained on the rows of these outputs."""
        if suspects := self.fitted_elsewhere:
            names = [name for name, _ in self.learners or ()]
            check_members(outputs, names or list(map(str, range(outputs.n_members))), suspects)

    def code_target(self, y: ArrayLike, is_regression: bool) -> tuple[Target, np.ndarray]:
        """Code y, whose classes are its own and any that a fitted member knows."""
        named = [("the pool", self.pool)]
        if self.learners is not None:
            named = [(f"member {name}", learner) for name, learner in self.learners]
        fitted = [pair for pair in named if self.prefit or isinstance(pair[1], FrozenEstimator)]
        for name, estimator in fitted:
            adapters.check_fitted(name, estimator, is_regression)
        if is_regression:
            for name, estimator in named:
                if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
                    raise TypeError(f"{name} is a classifier, but the task is a regression")
            return code_target(y, is_regression)
        classes = adapters.all_classes(fitted, vector(y, "y")) if fitted else None
        try:
            target, codes = code_target(y, is_regression, classes)
        except ValueError as error:
            advice = "To predict numbers, use EnsembleSelectorRegressor"
            raise ValueError(str(error).replace(FOR_NUMBERS, advice)) from None
        if len(target.classes) < 2:
            raise ValueError("y holds only one class: there is nothing to tell apart")
        return target, codes

    def in_order(self, X: Features) -> Features:
        """Return a data frame's columns in the order of a fitted ensemble, whose trees go by it."""
        return in_fitted_order(X, self.pool) if self.prefit else X

    def fitted(self, target: Target, X: Features) -> Pool:
        """Return the members, which are fitted already, as a ``Pool``."""
        if self.learners is None:
            return adapters.from_ensemble(self.pool, target, X)
        return adapters.from_list(self.learners, target)


class PoolEstimator(BaseEstimator):
    """An estimator whose parameters, clones and tags follow the members of its ``pool``."""

    pool: Any
    prefit: bool
    n_jobs: int | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, as in scikit-learn.

        Parameters
        ----------
        deep : bool
            Whether to add the pool's. A named member's are ``pool__NAME__PARAMETER``.

        Returns
        -------
        dict

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> model = ensel.EnsembleSelector({"svm": SVC(C=2), "line": SVC(kernel="linear")})
        >>> model.get_params()["pool__svm__C"]
        2
        """
        params = super().get_params(deep)
        if not deep:
            return params
        for name, member in self._named().items():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            params[f"pool__{name}"] = member
            params |= {f"pool__{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn.

        Parameters
        ----------
        **params
            Named as in ``get_params``. ``pool__NAME`` replaces that member.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> model = ensel.EnsembleSelector({"svm": SVC(C=2), "line": SVC(kernel="linear")})
        >>> model.set_params(pool__svm__C=5).pool["svm"]
        SVC(C=5)
        """
        self.pool = params.pop("pool", self.pool)
        members = self._named()
        of_members = [key for key in params if key.startswith("pool__")] if members else []
        for key in sorted(of_members):  # A new member comes before its own parameters.
            name, _, inner = key.removeprefix("pool__").partition("__")
            if name not in members:
                raise ValueError(unknown("member", name, members))
            if inner:
                members[name].set_params(**{inner: params.pop(key)})
            else:
                members[name] = params.pop(key)
                self.pool = members if isinstance(self.pool, dict) else list(members.items())
        return super().set_params(**params)

    def _named(self) -> dict[str, BaseEstimator]:
        """Return the members by name, if all have one."""
        if not isinstance(self.pool, dict | list | tuple):
            return {}
        entries = self.pool.items() if isinstance(self.pool, dict) else self.pool
        return dict(entries) if all(isinstance(entry, tuple) for entry in entries) else {}

    def _validate(
        self, X: Features, y: ArrayLike, **columns: ArrayLike | None
    ) -> tuple[Features, Samples]:
        """Check the arguments of ``fit``. What X may hold is up to the members."""
        # scikit-learn refuses or warns of a y of the wrong shape, but would turn True into 1.0.
        validate_data(self, y=None if y is None else np.asarray(y))
        target, codes = self._user_pool().code_target(y, is_regressor(self))
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, codes)
        return indexable(X)[0], make_samples(codes, target, columns)

    def _user_pool(self) -> UserPool:
        is_frozen = isinstance(self.pool, FrozenEstimator)
        pool = self.pool.estimator if is_frozen else self.pool
        user_pool = UserPool(pool, adapters.named_members(pool), self.prefit or is_frozen)
        limits.check("members", user_pool.size)
        return user_pool

    def _input_for(self, pool: Pool, X: Features) -> Features:
        """Check X against the features that the pool was trained with, and prepare it for that."""
        user_pool = self._user_pool()
        trained_with = user_pool.pool if user_pool.prefit else self
        X = in_fitted_order(in_fitted_order(X, self), trained_with)
        if pool.forest and not pool.steps:
            return forest_input(trained_with, X)
        if isinstance(trained_with, adapters.BAGGINGS):
            validate_data(trained_with, X, reset=False, skip_check_array=True)
        return X

    @property
    def _threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def __sklearn_clone__(self) -> Self:
        if not self.prefit:
            return super().__sklearn_clone__()
        bare = copy.copy(self).set_params(pool=None, prefit=False)
        return clone(bare).set_params(pool=self.pool, prefit=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        members = _estimators_in(self.pool)
        inputs = [get_tags(m).input_tags for m in members if isinstance(m, BaseEstimator)]
        tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
        tags.input_tags.sparse = all(member.sparse for member in inputs)
        tags.input_tags.pairwise = takes_distances(members)
        return tags


def _estimators_in(pool: Any) -> list[BaseEstimator]:
    """Return an ensemble itself, or the members of a list or dict, before any has been checked."""
    if hasattr(pool, "fit"):
        return [pool]
    if not hasattr(pool, "__iter__"):
        return []
    entries = pool.values() if isinstance(pool, dict) else pool
    return [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
