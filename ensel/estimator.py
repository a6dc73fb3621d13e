"""``EnsembleSelector``: selection as a scikit-learn classifier."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from ensel.core import limits
from ensel.core.metrics import get_metric
from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import group_codes
from ensel.data.mistakes import check_coding
from ensel.data.splits import folds
from ensel.fusion.rule import plain_rule
from ensel.models.ensemble import Ensemble, forest_input
from ensel.pools import adapters
from ensel.pools.pool import Pool
from ensel.selection.bounds import costs_in_order
from ensel.selection.method import DEFAULT_SEARCH, Method


class EnsembleSelector(ClassifierMixin, BaseEstimator):
    """Keep a few members of a pool of classifiers.

    Parameters
    ----------
    pool : list of classifiers, random forest, extra trees or bagging ensemble
        A list may hold (name, classifier) pairs. X reaches a list's members untouched.
    size, metric, objective, search, fusion, costs, budget
        As in ``ensel.select``.
    search_options : dict, optional
        The search's options, and ``min_size`` or ``max_size``.
    prefit : bool
        Whether the pool is fitted already. It is then never refitted, and ``fit`` must be given
        rows that the pool was not trained on. Otherwise a copy of it is trained.
    cv : int, splitter or iterable, optional
        The folds on which an unfitted pool is judged. By default these are five stratified
        folds that respect ``groups``, or the out-of-bag rows if there are some and no groups.
    n_jobs : int, optional
    random_state : int, Generator or None
        Seeds the selection, and any member that has no seed of its own.

    Attributes
    ----------
    members_ : positions in the pool
    ensemble_ : a standalone classifier that holds only those members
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
        metric: str = "accuracy",
        objective: str = "auto",
        search: str = DEFAULT_SEARCH,
        fusion: str = "auto",
        costs: Any = None,
        budget: float | None = None,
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
        self.search_options = search_options
        self.prefit = prefit
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select members. Rows that share a value of ``groups`` stay in one fold."""
        y = validate_data(self, y=y)
        check_classification_targets(y)
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, y)
        X, groups = indexable(X)[0], group_codes(groups, len(y))
        listed, rng = adapters.named_members(self.pool), from_random_state(self.random_state)
        method = self._method(listed)
        soft = method.needs_probabilities or (
            listed is not None and all(hasattr(one, "predict_proba") for _, one in listed)
        )
        self.classes_ = self._classes(y, listed)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class: there is nothing to tell apart")

        outputs, pool = None, None
        template = self.pool if self.prefit else _seeded(self.pool, listed, rng)
        if self.prefit or listed is None:
            fitted = template if self.prefit else self._train(template, X, y)
            pool = self._as_pool(fitted)
            has_bags = self.cv is None and groups is None and getattr(fitted, "bootstrap", False)
            if self.prefit or has_bags:
                outputs = self._outputs(pool, X, y, soft)
            if outputs is not None and not self.prefit:
                outputs = adapters.out_of_bag(outputs, fitted, rng)
        if outputs is None:
            outputs, groups = self._out_of_fold(template, X, y, groups, soft, rng)
        if method.fusion == "auto" and listed is None and not self.prefit:
            # These outputs are partly other members', so weights fitted to them would mislead.
            method = replace(method, fusion=plain_rule(get_metric(self.metric), soft))

        check_coding(outputs, self.classes_)
        self.choice_ = method.choose(outputs, self.classes_, rng, groups=groups)
        self.members_ = self.choice_.members
        if pool is None:
            kept = self._as_pool(self._train([template[k] for k in self.members_], X, y))
        else:
            kept = pool.keep(self.members_)
        self.ensemble_ = Ensemble(kept, replace(self.choice_, history=[], front=[]))
        validate_data(self.ensemble_, X, skip_check_array=True)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(samples, classes). Only the chosen members are called."""
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict(X)

    def _method(self, listed: Any) -> Method:
        """The method, checked before any member is trained."""
        n_members = self.pool.n_estimators if listed is None else len(listed)
        limits.check("members", n_members)
        shared = ("size", "metric", "objective", "search", "fusion", "budget")
        method = Method(
            **{key: getattr(self, key) for key in shared},
            costs=costs_in_order(self.costs, [name for name, _ in listed or ()]),
            options=self.search_options or {},
        ).resolved()
        method.check(n_members)
        return method

    def _classes(self, y: np.ndarray, listed: Any) -> np.ndarray:
        if not self.prefit:
            return np.unique(y)
        named = (
            [("the pool", self.pool)] if listed is None else [(f"member {n}", m) for n, m in listed]
        )
        for name, estimator in named:
            adapters.check_fitted(name, estimator)
        known = [np.asarray(estimator.classes_) for _, estimator in named]
        if set(np.concatenate(known).tolist()).isdisjoint(y.tolist()):
            raise ValueError(
                f"the members' classes are {known[0].tolist()}, but y has none of them"
            )
        return unique_labels(y, *known)

    def _train(self, template: Any, X: Any, y: np.ndarray) -> Any:
        if not isinstance(template, list):
            return clone(template).fit(X, y)
        fitted = Parallel(self.n_jobs)(delayed(clone(one).fit)(X, y) for _, one in template)
        return [(name, one) for (name, _), one in zip(template, fitted, strict=True)]

    def _as_pool(self, fitted: Any) -> Pool:
        listed = adapters.named_members(fitted)
        if listed is None:
            return adapters.from_ensemble(fitted, self.classes_)
        return adapters.from_list(listed, self.classes_)

    def _outputs(self, pool: Pool, X: Any, y: np.ndarray, soft: bool) -> Outputs:
        if self.prefit and isinstance(self.pool, BaggingClassifier):
            validate_data(self.pool, X, reset=False, skip_check_array=True)
        if pool.forest:
            X = forest_input(self.pool if self.prefit else self, X, reset=False)
        codes = np.searchsorted(self.classes_, y)
        return pool.outputs(X, codes, probabilities=soft, threads=effective_n_jobs(self.n_jobs))

    def _out_of_fold(
        self,
        template: Any,
        X: Any,
        y: np.ndarray,
        groups: Any,
        soft: bool,
        rng: np.random.Generator,
    ) -> tuple[Outputs, Any]:
        if self.cv is None or isinstance(self.cv, int):
            fold = folds(
                np.searchsorted(self.classes_, y),
                5 if self.cv is None else max(self.cv, 1),
                rng,
                groups,
            )
            if not fold.any():
                raise ValueError("cross-validation needs at least two folds, and two groups")
            splits = [
                (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
            ]
        else:
            extra = {} if groups is None else {"groups": groups}
            splits = list(check_cv(self.cv, y, classifier=True).split(X, y, **extra))
        parts = []
        for train, test in splits:
            pool = self._as_pool(self._train(template, _rows(X, train), y[train]))
            parts.append(self._outputs(pool, _rows(X, test), y[test], soft))
        rows = np.concatenate([np.arange(len(y))[test] for _, test in splits])
        if groups is None and len(np.unique(rows)) < len(rows):
            groups = np.arange(len(y))  # A row that is tested twice stays with itself.
        outputs = Outputs(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.y for part in parts]),
            len(self.classes_),
            np.concatenate([part.soft for part in parts]) if soft else None,
        )
        return outputs, None if groups is None else groups[rows]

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
        return tags


def _seeded(pool: Any, listed: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy of the pool, in which every fold gives a member the same seed."""

    def seed(estimator: Any) -> Any:
        estimator = clone(estimator)
        unset = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        return estimator.set_params(**{key: int(rng.integers(2**31)) for key in unset})

    return seed(pool) if listed is None else [(name, seed(one)) for name, one in listed]


def _rows(X: Any, rows: np.ndarray) -> Any:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X[rows] if hasattr(X, "__getitem__") else np.asarray(X)[rows]
