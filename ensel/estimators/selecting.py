"""What the selectors of classifiers and of regressors share: judging a pool, and choosing."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import group_codes
from ensel.data.targets import checked_weights, positive_code, weighted
from ensel.estimators.base import GivenPool, PoolEstimator
from ensel.models.ensemble import fused
from ensel.models.inputs import features_of
from ensel.parts.metrics import get_metric
from ensel.pools import adapters
from ensel.pools.costs import check_unit, measure_costs
from ensel.pools.judging import Judge, coded
from ensel.pools.pool import Pool, check_gives_probabilities
from ensel.selection.method import Method


class Selecting(PoolEstimator):
    """Its parameters are those of its two kinds."""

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
        """Select members. Rows that share a value of ``groups`` stay in one fold.

        ``sample_weight`` counts in selection, and in training any member.
        """
        X, y = self._checked(X, y)
        groups, weights = group_codes(groups, len(y)), checked_weights(sample_weight, len(y))
        pool, listed, prefit = given = self._given()
        method, rng = self._method(given), from_random_state(self.random_state)
        classes = given.classes(y, is_regressor(self))
        if len(classes):
            self.classes_ = classes
        named = method.judge.positive if self.positive is None else self.positive
        positive = positive_code(named, classes)
        soft = method.needs_probabilities or _offers_probabilities(pool, listed, method)
        ask = partial(self._ask, soft)
        judge = Judge(X, y, groups, weights, classes, ask, self.cv, self.n_jobs, rng)
        if prefit:
            judged = judge.fitted(given.fitted(classes))
        else:
            judged = judge.ensemble(pool) if listed is None else judge.learners(listed)
        if method.fusion == "auto" and judged.has_stand_ins:  # They would mislead a fit.
            method = replace(method, fusion="mean" if soft or not len(classes) else "majority")

        if isinstance(method.costs, str):
            measured = judged.keep(np.arange(judged.outputs.n_members))
            rows = self._input_for(measured, X)
            method = replace(method, costs=measure_costs(measured, rows, method.costs, soft))
        self.costs_ = None if method.costs is None else np.asarray(method.costs, float)

        outputs, rows = judged.outputs, judged.rows
        outputs.classes, outputs.positive = classes, positive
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
        self.ensemble_ = fused(kept, replace(self.choice_, history=[], front=[], archive=None))
        self.ensemble_.record_ = features_of(self.ensemble_, X)
        return self

    def predict(self, X: Any) -> np.ndarray:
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
        if method.judge.of_numbers != is_regressor(self):
            kind, other = "classes", "EnsembleSelector"
            if method.judge.of_numbers:
                kind, other = "numbers", "EnsembleSelectorRegressor"
            raise ValueError(f"{method.judge.name} is a metric of {kind}: use {other}")
        method = method.resolved().among([name for name, _ in given.listed or ()])
        method.check(given.size)
        return method

    def _ask(self, soft: bool, pool: Pool, X: Any, y: np.ndarray) -> Outputs:
        for member in pool.members if soft else ():
            needs = "the metric, objective or fusion rule"
            check_gives_probabilities(f"member {member.name}", member.estimator, self.metric, needs)
        codes = coded(y, pool.classes)
        return pool.outputs(
            self._input_for(pool, X), codes, probabilities=soft, threads=self._threads
        )


def _offers_probabilities(pool: Any, listed: Any, method: Method) -> bool:
    """Learners are asked for them if all have some. An ensemble's votes do, but for a threshold."""
    if method.judge.of_numbers:
        return False
    if listed is not None:
        return all(hasattr(one, "predict_proba") for _, one in listed)
    member = adapters.final_step(pool).estimator
    return method.judge.is_tuned and (member is None or hasattr(member, "predict_proba"))
