"""``EnsembleSelector``: selection as a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ensel.estimators.selecting import Selecting
from ensel.selection.method import DEFAULT_SEARCH


class EnsembleSelector(ClassifierMixin, Selecting):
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
