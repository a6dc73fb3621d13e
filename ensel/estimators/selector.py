"""``EnsembleSelector``: selection as a scikit-learn classifier."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import group_codes
from ensel.data.targets import checked_weights, positive_code, weighted
from ensel.estimators.base import GivenPool, PoolEstimator
from ensel.models.ensemble import Ensemble
from ensel.pools import adapters
from ensel.pools.costs import check_unit, measure_costs
from ensel.pools.judging import Judge
from ensel.pools.pool import Pool, check_gives_probabilities
from ensel.selection.method import DEFAULT_SEARCH, Method


class EnsembleSelector(ClassifierMixin, PoolEstimator):
    """Keep a few members of a pool of classifiers.

    Parameters
    ----------
    pool : list of classifiers, random forest, extra trees or bagging ensemble
        A list may hold (name, classifier) pairs. X reaches a list's members untouched. An ensemble
        may be the last step of a pipeline.
    size, metric, objective, search, fusion, budget, keep, cascade, positive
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
        cascade: bool = False,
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
        self.cascade = cascade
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
        X, y = self._checked(X, y)
        groups, weights = group_codes(groups, len(y)), checked_weights(sample_weight, len(y))
        pool, listed, prefit = given = self._given()
        method, rng = self._method(given), from_random_state(self.random_state)
        self.classes_ = given.classes(y)
        named = method.judge.positive if self.positive is None else self.positive
        positive = positive_code(named, self.classes_)
        soft = method.needs_probabilities or _offers_probabilities(pool, listed, method)
        ask = partial(self._ask, soft)
        judge = Judge(X, y, groups, weights, self.classes_, ask, self.cv, self.n_jobs, rng)
        if prefit:
            judged = judge.fitted(given.fitted(self.classes_))
        else:
            judged = judge.ensemble(pool) if listed is None else judge.learners(listed)
        if method.fusion == "auto" and judged.has_stand_ins:  # They would mislead a fit.
            method = replace(method, fusion="mean" if soft else "majority")

        if isinstance(method.costs, str):
            measured = judged.keep(np.arange(judged.outputs.n_members))
            rows = self._input_for(measured, X)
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
            or self.choice_.fitted.cascade
            or np.ptp(self.choice_.weights)
        )
        if learned_nothing and listed is None and not (prefit or judged.has_stand_ins):
            kept = judge.whole(pool)  # No rows need be held back.
        else:
            kept = judged.keep(self.members_)
        self.ensemble_ = Ensemble(kept, replace(self.choice_, history=[], front=[], archive=None))
        self.ensemble_.note_features(X)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(samples, classes). Only the chosen members are called."""
        return self._fitted().predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(X)

    def _fitted(self) -> Ensemble:
        if not hasattr(self, "ensemble_"):  # Asked first, as the check is slow beside one row.
            check_is_fitted(self, "ensemble_")
        return self.ensemble_

    def _method(self, given: GivenPool) -> Method:
        """The method, checked before any member is trained."""
        if isinstance(self.costs, str):
            check_unit(self.costs)
        shared = ("size", "metric", "objective", "search", "fusion", "costs", "budget", "keep")
        method = Method(
            **{key: getattr(self, key) for key in shared},
            cascade=self.cascade,
            options=self.search_options or {},
        )
        method = method.resolved().among([name for name, _ in given.listed or ()])
        method.check(given.size)
        return method

    def _ask(self, soft: bool, pool: Pool, X: Any, y: np.ndarray) -> Outputs:
        for member in pool.members if soft else ():
            needs = "the metric, objective or fusion rule"
            check_gives_probabilities(f"member {member.name}", member.estimator, self.metric, needs)
        codes = np.searchsorted(self.classes_, y)
        return pool.outputs(
            self._input_for(pool, X), codes, probabilities=soft, threads=self._threads
        )


def _offers_probabilities(pool: Any, listed: Any, method: Method) -> bool:
    """Learners are asked for them if all have some. An ensemble's votes do, but for a threshold."""
    if listed is not None:
        return all(hasattr(one, "predict_proba") for _, one in listed)
    member = adapters.final_step(pool).estimator
    return method.judge.is_tuned and (member is None or hasattr(member, "predict_proba"))
