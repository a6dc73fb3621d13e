"""``EnsembleSelector``: selection as a scikit-learn classifier."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import group_codes
from ensel.data.targets import checked_weights, positive_code, weighted
from ensel.models.ensemble import Ensemble, forest_input
from ensel.pools import adapters
from ensel.pools.costs import check_unit, measure_costs
from ensel.pools.judging import Judge, takes_distances
from ensel.pools.pool import Pool, check_gives_probabilities
from ensel.selection.method import DEFAULT_SEARCH, Method


class EnsembleSelector(ClassifierMixin, BaseEstimator):
    """Keep a few members of a pool of classifiers.

    Parameters
    ----------
    pool : list of classifiers, random forest, extra trees or bagging ensemble
        A list may hold (name, classifier) pairs. X reaches a list's members untouched. An ensemble
        may be the last step of a pipeline.
    size, metric, objective, search, fusion, budget, keep, positive
        As in ``ensel.select``.
    costs : array, "latency" or "bytes", optional
        Each member's cost; or a unit in which to measure them: milliseconds for 1,000 rows on one
        core, or the pickled size.
    search_options : dict, optional
        The search's options, and ``min_size`` or ``max_size``.
    prefit : bool
        Whether the pool is fitted already. It is then never refitted, and ``fit`` must be given
        rows that the pool was not trained on. Otherwise a copy of it is trained.
    cv : int, splitter or iterable, optional
        The folds on which unfitted learners are judged: by default five stratified ones that
        respect ``groups``. An ensemble is trained once, without the last of these folds (by default
        a quarter), or else judged on its out-of-bag rows if it has some and there are no groups.
    n_jobs : int, optional
    random_state : int, Generator or None
        Seeds the selection, and any member that has no seed of its own.

    Attributes
    ----------
    members_ : positions in the pool
    ensemble_ : a standalone classifier that holds only those members
    costs_ : every member's cost, or None
    choice_ : the ``Choice`` behind it

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
    >>> len(model.ensemble_.estimators_)
    5
    """

    def __init__(
        self,
        pool: Any,
        *,
        size: int | None = None,
        metric: Any = "accuracy",
        objective: str = "auto",
        search: str = DEFAULT_SEARCH,
        fusion: str = "auto",
        costs: Any = None,
        budget: float | None = None,
        keep: Any = None,
        positive: Any = None,
        search_options: dict[str, Any] | None = None,
        prefit: bool = False,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.pool = pool
        self.size = size
        self.metric = metric
        self.objective = objective
        self.search = search
        self.fusion = fusion
        self.costs = costs
        self.budget = budget
        self.keep = keep
        self.positive = positive
        self.search_options = search_options
        self.prefit = prefit
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Select members. Rows that share a value of ``groups`` stay in one fold.

        ``sample_weight`` counts in selection, and in training any member.
        """
        y = validate_data(self, y=y)
        check_classification_targets(y)
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, y)
        X, groups = indexable(X)[0], group_codes(groups, len(y))
        weights = checked_weights(sample_weight, len(y))
        is_frozen = isinstance(self.pool, FrozenEstimator)
        pool, prefit = self.pool.estimator if is_frozen else self.pool, self.prefit or is_frozen
        listed, rng = adapters.named_members(pool), from_random_state(self.random_state)
        method = self._method(pool, listed)
        self.classes_ = _classes(pool, listed, prefit, y)
        named = method.judge.positive if self.positive is None else self.positive
        positive = positive_code(named, self.classes_)
        soft = method.needs_probabilities or _offers_probabilities(pool, listed, method)
        ask = partial(self._ask, pool if prefit else self, soft)
        judge = Judge(X, y, groups, weights, self.classes_, ask, self.cv, self.n_jobs, rng)
        if not prefit:
            judged = judge.ensemble(pool) if listed is None else judge.learners(listed)
        elif listed is None:
            judged = judge.fitted(adapters.from_ensemble(pool, self.classes_))
        else:
            judged = judge.fitted(adapters.from_list(listed, self.classes_))
        if (
            method.fusion == "auto" and judged.has_stand_ins
        ):  # Weights fitted to them would mislead.
            method = replace(method, fusion="mean" if soft else "majority")

        if isinstance(method.costs, str):
            measured = judged.keep(np.arange(judged.outputs.n_members))
            rows = (
                forest_input(self, X, reset=False) if measured.forest and not measured.steps else X
            )
            method = replace(method, costs=measure_costs(measured, rows, method.costs, soft))
        self.costs_ = None if method.costs is None else np.asarray(method.costs, float)

        outputs, rows = judged.outputs, judged.rows
        outputs.classes, outputs.positive = self.classes_, positive
        if groups is None and len(np.unique(rows)) < len(rows):
            groups = np.arange(len(y))  # A row that is tested twice stays with itself.
        of_rows = (None if column is None else column[rows] for column in (weights, groups))
        outputs, groups = weighted(outputs, *of_rows)
        self.choice_ = method.choose(outputs, rng, groups=groups)
        self.members_ = self.choice_.members
        learned_nothing = len(self.members_) == self.choice_.pool_size and not (
            self.choice_.fitted.state
            or self.choice_.fitted.decision
            or np.ptp(self.choice_.weights)
        )
        if learned_nothing and listed is None and not (prefit or judged.has_stand_ins):
            kept = judge.whole(pool)  # No rows need be held back.
        else:
            kept = judged.keep(self.members_)
        self.ensemble_ = Ensemble(kept, replace(self.choice_, history=[], front=[]))
        self.ensemble_.note_features(X)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(samples, classes). Only the chosen members are called."""
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, named members' parameters too, as in ``pool__NAME__C``."""
        params = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            own = member.get_params() if hasattr(member, "get_params") else {}
            params[f"pool__{name}"] = member
            params |= {f"pool__{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.pool = params.pop("pool", self.pool)
        members = self._named()
        for key in sorted(key for key in params if members and key.startswith("pool__")):
            name, _, inner = key.removeprefix("pool__").partition("__")
            if name not in members:
                raise ValueError(unknown("member", name, members))
            if inner:
                members[name].set_params(**{inner: params.pop(key)})
            else:
                members[name] = params.pop(key)
                self.pool = members if isinstance(self.pool, dict) else list(members.items())
        return super().set_params(**params)

    def _named(self) -> dict[str, Any]:
        """The members by name, if all have one."""
        entries = self.pool.items() if isinstance(self.pool, dict) else self.pool
        if isinstance(self.pool, dict | list | tuple) and all(
            isinstance(e, tuple) for e in entries
        ):
            return dict(entries)
        return {}

    def _method(self, pool: Any, listed: Any) -> Method:
        """The method, checked before any member is trained."""
        n_members = adapters.final_step(pool).n_estimators if listed is None else len(listed)
        limits.check("members", n_members)
        if isinstance(self.costs, str):
            check_unit(self.costs)
        shared = ("size", "metric", "objective", "search", "fusion", "costs", "budget", "keep")
        method = Method(
            **{key: getattr(self, key) for key in shared},
            options=self.search_options or {},
        )
        method = method.resolved().among([name for name, _ in listed or ()])
        method.check(n_members)
        return method

    def _ask(self, trained_with: Any, soft: bool, pool: Pool, X: Any, y: np.ndarray) -> Outputs:
        """The pool's outputs, once X is checked against the features of ``trained_with``."""
        if pool.forest and not pool.steps:
            X = forest_input(trained_with, X, reset=False)
        elif isinstance(trained_with, BaggingClassifier):
            validate_data(trained_with, X, reset=False, skip_check_array=True)
        for member in pool.members if soft else ():
            needs = "the metric, objective or fusion rule"
            check_gives_probabilities(f"member {member.name}", member.estimator, self.metric, needs)
        codes = np.searchsorted(self.classes_, y)
        return pool.outputs(X, codes, probabilities=soft, threads=effective_n_jobs(self.n_jobs))

    def __sklearn_clone__(self) -> Self:
        if not self.prefit:
            return super().__sklearn_clone__()
        bare = copy.copy(self).set_params(pool=None, prefit=False)
        return clone(bare).set_params(pool=self.pool, prefit=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        pool = self.pool.values() if isinstance(self.pool, dict) else self.pool
        members = [self.pool] if hasattr(pool, "fit") else pool if hasattr(pool, "__iter__") else []
        members = [one[1] if isinstance(one, tuple) else one for one in members]
        inputs = [get_tags(one).input_tags for one in members if isinstance(one, BaseEstimator)]
        tags.input_tags.allow_nan = all(each.allow_nan for each in inputs)
        tags.input_tags.sparse = all(each.sparse for each in inputs)
        tags.input_tags.pairwise = takes_distances(members)
        return tags


def _offers_probabilities(pool: Any, listed: Any, method: Method) -> bool:
    """Learners are asked for them if all have some. An ensemble's votes do, but for a threshold."""
    if listed is not None:
        return all(hasattr(one, "predict_proba") for _, one in listed)
    member = adapters.final_step(pool).estimator
    return method.judge.is_tuned and (member is None or hasattr(member, "predict_proba"))


def _classes(pool: Any, listed: Any, prefit: bool, y: np.ndarray) -> np.ndarray:
    """Those of ``y``, and any more that a fitted member knows."""
    named = [("the pool", pool)] if listed is None else [(f"member {n}", m) for n, m in listed]
    fitted = [(name, one) for name, one in named if prefit or isinstance(one, FrozenEstimator)]
    for name, estimator in fitted:
        adapters.check_fitted(name, estimator)
    classes = adapters.all_classes(fitted, y) if fitted else np.unique(y)
    if len(classes) < 2:
        raise ValueError("y holds only one class: there is nothing to tell apart")
    return classes
