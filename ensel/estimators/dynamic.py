"""``DynamicSelector``: members that are chosen anew for each row."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.seeds import from_random_state
from ensel.core.types import Features, RandomState
from ensel.data.codes import as_pandas
from ensel.data.dataset import Dataset
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows, in_blocks
from ensel.estimators.base import PoolEstimator, PoolLike
from ensel.parts import registry
from ensel.pools.fitting import in_fitted_order, take_rows
from ensel.pools.held_out import CrossFitter
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import Recipes, learn_recipes, transform
from ensel.pools.tree_pool import TreePool


class DynamicSelector(ClassifierMixin, PoolEstimator):
    """Answer each row with the members that do well on its nearest selection rows.

    Parameters
    ----------
    pool : list of classifiers, random forest, extra trees or bagging ensemble
        As for ``EnsembleSelector``.
    method : str
        A name from ``ensel list dynamic``.
    k : int
        Neighbours in a region. Distances are Euclidean, in X as it is or as the pool's pipeline
        leaves it. A table with text or gaps is first encoded and standardized.
    prefit : bool
        Whether the pool is fitted already. The rows given to ``fit`` must then be new to it.
        Otherwise a copy is trained on half of them, and the other half are the selection rows.
    n_jobs : int, optional
        How many members are trained or asked at once.
    random_state : int, Generator or None
        Seeds the split into halves, and any member that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    classes_ : ndarray
        The sorted classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.DynamicSelector(RandomForestClassifier(30), method="knora_e").fit(X, y)
    >>> model.predict(X[:2])
    array([0, 0])
    """

    classes_: np.ndarray
    _pool: Pool
    _trees: TreePool | None
    _with_proba: bool
    _recipes: Recipes | None
    _centre: np.ndarray | float
    _selection: SelectionRows
    _method: DynamicMethod

    def __init__(
        self,
        pool: PoolLike,
        *,
        method: str = "knora_u",
        k: int = 7,
        prefit: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.pool = pool
        self.method = method
        self.k = k
        self.prefit = prefit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Features, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the pool unless it is ``prefit``, and keep the selection rows.

        Parameters
        ----------
        X : array or DataFrame
            Whatever the members take.
        y : array
            The true labels.
        groups : array, optional
            Rows that share a value stay in one half.

        Returns
        -------
        self
        """
        part = registry.get("dynamic", self.method)
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a whole number from 1, not {self.k!r}")
        X, samples = self._validate(X, y, groups=groups)
        self.classes_ = samples.target.classes
        user_pool = self._user_pool()
        if user_pool.prefit:
            self._pool = user_pool.fitted(samples.target)
        else:
            rng = from_random_state(self.random_state)
            halves = CrossFitter(X, samples, Pool.outputs, cv=2, n_jobs=self.n_jobs, rng=rng)
            self._pool, test = halves.without_last_fold(user_pool.pool, user_pool.learners)
            X, samples = take_rows(X, test), samples.take(test)
        self.estimators_ = [member.estimator for member in self._pool.members]
        self._with_proba = _asks_for_probabilities(part, self.estimators_)
        self._trees = TreePool.of(self._pool)
        self._selection = self._selection_rows(X, samples, with_features=part.traits["features"])
        self._method = DynamicMethod.fit(self.method, Regions(self._selection))
        return self

    def predict_proba(self, X: Features) -> np.ndarray:
        """Predict each class's share of the vote among the members chosen for the row.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            Samples by ``classes_``.
        """
        check_is_fitted(self, "estimators_")
        outputs, block = self._ask(X)
        proba = np.eye(len(self.classes_))[outputs.labels[:, 0]]
        # Where all members agree, no choice among them can matter.
        disputed = np.flatnonzero((outputs.labels != outputs.labels[:, :1]).any(axis=1))
        features = None if self._selection.features is None else self._features(block)[disputed]
        blocks = in_blocks(self._selection, outputs.rows(disputed), features)
        if answers := [self._method.predict(regions).probabilities for regions in blocks]:
            proba[disputed] = np.concatenate(answers)
        return proba

    def predict(self, X: Features) -> np.ndarray:
        """Predict the class that wins the vote among the members chosen for the row.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            A label for each row.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _selection_rows(self, X: Features, samples: Samples, with_features: bool) -> SelectionRows:
        """Return the rows among which neighbours are found, and keep their encoding."""
        outputs, block = self._ask(X)
        outputs = outputs.with_samples(samples)
        self._user_pool().check_unseen(outputs)
        k = min(self.k, max(outputs.n_samples - 1, 1))
        self._recipes = None
        self._centre = 0.0
        if not with_features:
            return SelectionRows(outputs, None, k)
        if _needs_encoding(block):
            self._recipes = learn_recipes(_as_table(block), scale=True)
        features = self._features(block)
        self._centre = features.mean(axis=0)  # Stands in for a gap in new rows.
        return SelectionRows(outputs, features, k)

    def _ask(self, X: Features) -> tuple[Outputs, Features]:
        """Return the members' outputs, and X as it reaches them."""
        checked = self._input_for(self._pool, X)
        blocks = [block for _, block in self._pool.blocks(checked)]
        if not blocks:
            raise ValueError("X has no rows")
        if self._trees:
            outputs = self._trees.outputs(blocks[0], self._with_proba)
        else:
            bare = replace(self._pool, steps=())
            outputs = bare.outputs(blocks[0], probabilities=self._with_proba, threads=self._threads)
        if self._pool.steps:
            return outputs, blocks[0]
        # Members may pick their columns by name, but distances go by position.
        return outputs, in_fitted_order(X, self)

    def _features(self, block: Any) -> np.ndarray:
        """Return the dense numbers, with no gaps, between which distances are measured."""
        if self._recipes:
            return transform(self._recipes, _as_table(block))
        dense = block.toarray() if issparse(block) else block
        features = check_array(dense, dtype=float, ensure_all_finite="allow-nan")
        return np.where(np.isnan(features), self._centre, features)


def _asks_for_probabilities(method: registry.Part, members: list[BaseEstimator]) -> bool:
    """Tell whether the method takes probabilities, and every member has some."""
    all_have_some = all(hasattr(member, "predict_proba") for member in members)
    if method.traits["probabilities"] is True and not all_have_some:
        raise ValueError(f"{method} needs probabilities, but a member has no predict_proba")
    return all_have_some and bool(method.traits["probabilities"])


def _needs_encoding(X: Features) -> bool:
    """Tell whether X holds text or gaps."""
    if issparse(X):
        return False
    table = _as_frame(X)
    return any(dtype.kind not in "biuf" for dtype in table.dtypes) or table.isna().any(axis=None)


def _as_table(X: Features) -> pd.DataFrame:
    """Return X with its columns read as a data set's are."""
    table = _as_frame(X)
    return Dataset(table, np.zeros(len(table))).features


def _as_frame(X: Features) -> pd.DataFrame:
    data = as_pandas(X) if hasattr(X, "shape") else np.asarray(X)
    return pd.DataFrame(data).infer_objects()
