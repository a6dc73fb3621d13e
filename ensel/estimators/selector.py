"""``EnsembleSelector`` and ``EnsembleSelectorRegressor``: selection as scikit-learn estimators."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import group_codes
from ensel.data.targets import checked_weights, positive_code, weighted
from ensel.estimators.base import GivenPool, PoolEstimator
from ensel.models.choice import Choice
from ensel.models.ensemble import BaseEnsemble, fused
from ensel.models.inputs import features_of
from ensel.parts.metrics import get_metric
from ensel.pools import adapters
from ensel.pools.costs import check_unit, measure_costs
from ensel.pools.held_out import Judge, Judged, coded
from ensel.pools.pool import Pool, check_gives_probabilities
from ensel.selection.method import DEFAULT_SEARCH, Method


class BaseSelector(PoolEstimator):
    """The base of ``EnsembleSelector`` and its regressor, which set these parameters."""

    size: int | None
    metric: Any
    costs: Any
    budget: float | None
    search_options: dict[str, Any] | None
    cv: Any
    random_state: Any
    cascade = False
    positive: Any = None

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train the pool unless it is ``prefit``, and select members on rows that they did not see.

        Parameters
        ----------
        X : array or DataFrame
            Whatever the members take.
        y : array
            The true labels or numbers.
        groups : array, optional
            Rows that share a value stay in one fold.
        sample_weight : array, optional
            How often each row counts, in selection and in training any member.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
        >>> len(model.members_)
        5
        """
        X, y = self._checked(X, y)
        groups = group_codes(groups, len(y))
        weights = checked_weights(sample_weight, len(y))
        given = self._given()
        method = self._method(given)
        classes = given.classes(y, is_regressor(self))
        if is_classifier(self):
            self.classes_ = classes
        named = method.judge.positive if self.positive is None else self.positive
        positive = positive_code(named, classes)
        soft = method.needs_probabilities or _offers_probabilities(given, method)
        judge = Judge(
            X=X,
            y=y,
            groups=groups,
            weights=weights,
            classes=classes,
            ask=partial(self._ask, soft),
            cv=self.cv,
            n_jobs=self.n_jobs,
            rng=from_random_state(self.random_state),
        )

        judged = _judged(given, judge)
        if method.fusion == "auto" and judged.has_stand_ins:  # They would mislead a trained rule.
            method = replace(method, fusion="mean" if soft or is_regressor(self) else "majority")
        if isinstance(method.costs, str):
            method = replace(method, costs=self._measured(judged, X, method.costs, soft))
        self.costs_ = None if method.costs is None else np.asarray(method.costs, float)
        self.choice_ = _chosen(method, judge, judged, positive)
        self.members_ = self.choice_.members
        self.ensemble_ = _standalone(self.choice_, given, judge, judged)
        self.ensemble_.record_ = features_of(self.ensemble_, X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The answers of ``ensemble_``. Only the chosen members are called.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            A label or a number for each row.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
        >>> model.predict(X[:2])
        array([0, 0])
        """
        return self._fitted().predict(X)

    def _fitted(self) -> Any:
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
        if callable(self.metric):
            method.metric = get_metric(self.metric, is_regressor(self))
        metric = method.judge
        if metric.of_numbers and is_classifier(self):
            raise ValueError(f"{metric.name} is a metric of numbers: use EnsembleSelectorRegressor")
        if not metric.of_numbers and is_regressor(self):
            raise ValueError(f"{metric.name} is a metric of classes: use EnsembleSelector")
        method = method.resolved().among([name for name, _ in given.listed or ()])
        method.check(given.size)
        return method

    def _ask(self, soft: bool, pool: Pool, X: Any, y: np.ndarray) -> Outputs:
        """A fitted pool's outputs: with ``soft``, its probabilities too."""
        if soft:
            needs = "the metric, objective or fusion rule"
            for member in pool.members:
                name = f"member {member.name}"
                check_gives_probabilities(name, member.estimator, self.metric, needs)
        codes = coded(y, pool.classes)
        return pool.outputs(
            self._input_for(pool, X), codes, probabilities=soft, threads=self._threads
        )

    def _measured(self, judged: Judged, X: Any, unit: str, soft: bool) -> Any:
        """(members,): the cost of each in this unit."""
        pool = judged.keep(np.arange(judged.outputs.n_members))
        return measure_costs(pool, self._input_for(pool, X), unit, soft)


def _offers_probabilities(given: GivenPool, method: Method) -> bool:
    """Whether to ask for probabilities where labels would do.

    Listed learners are asked if all have some. An ensemble is asked only to tune a threshold.
    """
    if method.judge.of_numbers:
        return False
    if given.listed is not None:
        return all(hasattr(one, "predict_proba") for _, one in given.listed)
    member = adapters.final_step(given.pool).estimator
    return method.judge.is_tuned and (member is None or hasattr(member, "predict_proba"))


def _judged(given: GivenPool, judge: Judge) -> Judged:
    """The members' outputs on rows that they were not trained on."""
    if given.prefit:
        return judge.fitted(given.fitted(judge.classes))
    if given.listed is None:
        return judge.ensemble(given.pool)
    return judge.learners(given.listed)


def _chosen(method: Method, judge: Judge, judged: Judged, positive: int | None) -> Choice:
    """Select on the judged rows, with their weights and groups."""
    rows = judged.rows
    weights = None if judge.weights is None else judge.weights[rows]
    groups = None if judge.groups is None else judge.groups[rows]
    if groups is None and len(np.unique(rows)) < len(rows):
        groups = rows  # A row that is tested twice stays with itself.
    judged.outputs.classes = judge.classes
    judged.outputs.positive = positive
    outputs, groups = weighted(judged.outputs, weights, groups)
    return method.choose(outputs, judge.rng, groups=groups)


def _standalone(choice: Choice, given: GivenPool, judge: Judge, judged: Judged) -> BaseEnsemble:
    """The chosen members as one model, without the search's records."""
    held_rows_back = given.listed is None and not given.prefit and not judged.has_stand_ins
    if held_rows_back and _is_the_plain_pool(choice):
        kept = judge.whole(given.pool)  # Nothing rests on these very members, so use every row.
    else:
        kept = judged.keep(choice.members)
    return fused(kept, replace(choice, history=[], front=[], archive=None))


def _is_the_plain_pool(choice: Choice) -> bool:
    """Whether every member is kept and counts alike, under a rule that has learned nothing."""
    fusion = choice.fitted
    has_learned = fusion.state or fusion.decision or fusion.cascade
    counts_alike = choice.weights.min() == choice.weights.max()
    return len(choice.members) == choice.pool_size and counts_alike and not has_learned


class EnsembleSelector(ClassifierMixin, BaseSelector):
    """Keep a few members of a pool of classifiers.

    Parameters
    ----------
    pool : list or dict of classifiers, random forest, extra trees or bagging ensemble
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
        a quarter). With neither ``cv`` nor ``groups``, it is judged on any out-of-bag rows instead.
    n_jobs : int, optional
        How many members are trained or asked at once while fitting.
    random_state : int, Generator or None
        Seeds the selection, and any member that has no seed of its own.

    Attributes
    ----------
    members_ : ndarray
        The chosen members' positions in the pool.
    ensemble_ : Ensemble
        A standalone classifier that holds only those members.
    choice_ : Choice
        The selection behind it.
    costs_ : ndarray or None
        The cost of every member of the pool.
    classes_ : ndarray
        The sorted classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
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

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of ``ensemble_``. Only the chosen members are called.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            Samples by ``classes_``.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
        >>> model.predict_proba(X[:2]).shape
        (2, 3)
        """
        return self._fitted().predict_proba(X)


class EnsembleSelectorRegressor(RegressorMixin, BaseSelector):
    """Keep a few members of a pool of regressors. Its attributes are as in ``EnsembleSelector``.

    Parameters
    ----------
    pool : list or dict of regressors, random forest, extra trees or bagging ensemble
        As for ``EnsembleSelector``.
    metric : str or scikit-learn scorer
        A metric of numbers: ``rmse``, ``mae``, ``rmsle``, ``r2``, ``mape`` or a scorer.
    size, objective, search, fusion, budget, keep
        As in ``ensel.select``.
    costs, search_options, prefit, cv, n_jobs, random_state
        As for ``EnsembleSelector``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ensel.EnsembleSelectorRegressor(RandomForestRegressor(30), size=5).fit(X, y)
    >>> len(model.ensemble_.estimators_)
    5
    """

    def __init__(
        self,
        pool: Any,
        *,
        size: int | None = None,
        metric: Any = "rmse",
        objective: str = "auto",
        search: str = DEFAULT_SEARCH,
        fusion: str = "auto",
        costs: Any = None,
        budget: float | None = None,
        keep: Any = None,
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
        self.search_options = search_options
        self.prefit = prefit
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
