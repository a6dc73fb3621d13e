"""``EnsembleSelectorRegressor``: selection as a scikit-learn regressor."""

from typing import Any

from sklearn.base import RegressorMixin

from ensel.estimators.selecting import Selecting
from ensel.selection.method import DEFAULT_SEARCH


class EnsembleSelectorRegressor(RegressorMixin, Selecting):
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
