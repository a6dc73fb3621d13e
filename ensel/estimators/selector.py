"""``EnsembleSelector`` and ``EnsembleSelectorRegressor``: selection as scikit-learn estimators."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.seeds import from_random_state
from ensel.core.types import Features, Label, RandomState
from ensel.data.predictions.schema import MemberSchema
from ensel.estimators.base import PoolEstimator, PoolLike, UserPool
from ensel.models.choice import Choice, make_choice
from ensel.models.ensemble import BaseEnsemble, make_ensemble
from ensel.models.examples import note_input
from ensel.parts.metrics import MetricLike, get_metric
from ensel.pools import adapters
from ensel.pools.costs import check_unit, measure_costs
from ensel.pools.fitting import will_have
from ensel.pools.held_out import CrossFitter, CrossValidation, HeldOut
from ensel.pools.pool import Pool, check_gives_probabilities
from ensel.selection.method import DEFAULT_SEARCH, Costs, Keep, Method


class BaseSelector(PoolEstimator):
    """The base of ``EnsembleSelector`` and its regressor, which set these parameters."""

    size: int | None
    metric: MetricLike
    costs: Costs
    budget: float | None
    search_options: dict[str, object] | None
    cv: CrossValidation
    random_state: RandomState
    cascade = False
    positive: Label | None = None

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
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
        """
        X, samples = self._validate(X, y, groups=groups, sample_weight=sample_weight)
        user_pool = self._user_pool()
        method = self._method(user_pool)
        positive = method.resolved_metric.positive if self.positive is None else self.positive
        samples.target = samples.target.with_positive(positive)
        if is_classifier(self):
            self.classes_ = samples.target.classes
        with_proba = method.needs_probabilities or _offers_probabilities(user_pool, method)
        rng = from_random_state(self.random_state)
        fitter = CrossFitter(X, samples, partial(self._ask, with_proba), self.cv, self.n_jobs, rng)

        held_out = _held_out(user_pool, fitter)
        user_pool.check_unseen(held_out.outputs)
        if method.fusion == "auto" and held_out.has_stand_ins:  # They would mislead a trained rule.
            method = replace(method, fusion=held_out.outputs.plain_rule)
        if isinstance(method.costs, str):
            pool = held_out.keep(np.arange(user_pool.size))
            costs = measure_costs(pool, self._input_for(pool, X), method.costs, with_proba)
            method = replace(method, costs=costs)
        self.costs_ = None if method.costs is None else np.asarray(method.costs, float)
        selection = method.choose(held_out.outputs.without_zero_weights(), rng)
        self.choice_ = make_choice(selection, MemberSchema.of(held_out.outputs))
        self.members_ = self.choice_.members
        self.ensemble_ = _standalone(self.choice_, user_pool, fitter, held_out)
        note_input(self.ensemble_, user_pool.in_order(X))
        return self

    def predict(self, X: Features) -> np.ndarray:
        """Predict with ``ensemble_``. Only the chosen members are called.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            A label or a number for each row.
        """
        return self._fitted().predict(X)

    def _fitted(self) -> Any:
        if not hasattr(self, "ensemble_"):  # Asked first, as the check is slow beside one row.
            check_is_fitted(self, "ensemble_")
        return self.ensemble_

    def _method(self, user_pool: UserPool) -> Method:
        """Build the method from the parameters, and check it before any member is trained."""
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
        metric = method.resolved_metric
        if metric.is_regression and is_classifier(self):
            raise ValueError(f"{metric.name} is a metric of numbers: use EnsembleSelectorRegressor")
        if not metric.is_regression and is_regressor(self):
            raise ValueError(f"{metric.name} is a metric of classes: use EnsembleSelector")
        method = method.resolved().for_pool([name for name, _ in user_pool.learners or ()])
        method.check(user_pool.size)
        return method

    def _ask(self, with_proba: bool, pool: Pool, X: Features, samples: Samples) -> Outputs:
        """Return a fitted pool's outputs on some rows."""
        if with_proba:
            needs = "the metric, objective or fusion rule"
            for member in pool.members:
                name = f"member {member.name}"
                check_gives_probabilities(name, member.estimator, self.metric, needs)
        return pool.outputs(
            self._input_for(pool, X), samples, probabilities=with_proba, threads=self._threads
        )


def _offers_probabilities(user_pool: UserPool, method: Method) -> bool:
    """Tell whether to ask for probabilities where labels would do.

    Listed learners are asked if all have some. An ensemble is asked only to tune a threshold.
    """
    if method.resolved_metric.is_regression:
        return False
    if user_pool.learners is not None:
        return all(will_have(learner, "predict_proba") for _, learner in user_pool.learners)
    member = adapters.final_step(user_pool.pool).estimator
    return method.resolved_metric.is_tuned and (member is None or hasattr(member, "predict_proba"))


def _held_out(user_pool: UserPool, fitter: CrossFitter) -> HeldOut:
    """Get the members' outputs on rows that they were not trained on."""
    if user_pool.prefit:
        return fitter.prefit(user_pool.fitted(fitter.samples.target, fitter.X))
    if user_pool.learners is None:
        return fitter.ensemble(user_pool.pool)
    return fitter.learners(user_pool.learners)


def _standalone(
    choice: Choice, user_pool: UserPool, fitter: CrossFitter, held_out: HeldOut
) -> BaseEnsemble:
    """Return the chosen members as one model, without the search's records."""
    missed_a_fold = not (user_pool.learners or user_pool.prefit or held_out.has_stand_ins)
    if missed_a_fold and _is_the_plain_pool(choice):
        pool = fitter.on_all_rows(user_pool.pool)  # Nothing rests on these very members.
    else:
        pool = held_out.keep(choice.members)
    return make_ensemble(pool, replace(choice, history=[], front=[], archive=None))


def _is_the_plain_pool(choice: Choice) -> bool:
    """Tell whether every member is kept and counts alike, under a rule that has learned nothing."""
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
    >>> len(model.ensemble_.estimators_), model.predict(X[:2])
    (5, array([0, 0]))
    """

    def __init__(
        self,
        pool: PoolLike,
        *,
        size: int | None = None,
        metric: MetricLike = "accuracy",
        objective: str = "auto",
        search: str = DEFAULT_SEARCH,
        fusion: str = "auto",
        costs: Costs = None,
        budget: float | None = None,
        keep: Keep = None,
        cascade: bool = False,
        positive: Label | None = None,
        search_options: dict[str, object] | None = None,
        prefit: bool = False,
        cv: CrossValidation = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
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

    def predict_proba(self, X: Features) -> np.ndarray:
        """Predict probabilities with ``ensemble_``. Only the chosen members are called.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            Samples by ``classes_``.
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
        pool: PoolLike,
        *,
        size: int | None = None,
        metric: MetricLike = "rmse",
        objective: str = "auto",
        search: str = DEFAULT_SEARCH,
        fusion: str = "auto",
        costs: Costs = None,
        budget: float | None = None,
        keep: Keep = None,
        search_options: dict[str, object] | None = None,
        prefit: bool = False,
        cv: CrossValidation = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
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
