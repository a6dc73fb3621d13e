"""``DynamicSelector``: members that are chosen anew for each row."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.dataset import Dataset
from ensel.data.encoding import group_codes
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows, in_blocks
from ensel.estimators.base import GivenPool, PoolEstimator
from ensel.parts import registry
from ensel.pools.fitting import take_rows
from ensel.pools.held_out import Judge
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
    _soft: bool
    _recipes: Recipes | None
    _centre: Any
    _seen: SelectionRows
    _method: DynamicMethod

    def __init__(
        self,
        pool: Any,
        *,
        method: str = "knora_u",
        k: int = 7,
        prefit: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.pool = pool
        self.method = method
        self.k = k
        self.prefit = prefit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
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

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = ensel.DynamicSelector(RandomForestClassifier(30)).fit(X, y)
        >>> len(model.estimators_)
        30
        """
        part = registry.get("dynamic", self.method)
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a whole number from 1, not {self.k!r}")
        X, y = self._checked(X, y)
        given = self._given()
        self.classes_ = given.classes(y)
        if given.prefit:
            self._pool = given.fitted(self.classes_)
        else:
            self._pool, held = self._trained_on_half(given, X, y, group_codes(groups, len(y)))
            X, y = take_rows(X, held), y[held]
        self.estimators_ = [member.estimator for member in self._pool.members]
        self._soft = _asks_for_probabilities(part, self.estimators_)
        self._trees = TreePool.of(self._pool)
        self._seen = self._selection_rows(X, y, with_features=part.traits["features"])
        self._method = DynamicMethod.fit(self.method, Regions(self._seen))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote among the members that are chosen for the row.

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
        >>> model = ensel.DynamicSelector(RandomForestClassifier(30)).fit(X, y)
        >>> model.predict_proba(X[:2]).shape
        (2, 3)
        """
        check_is_fitted(self, "estimators_")
        outputs, block = self._ask(X)
        features = None if self._seen.features is None else self._features(block)
        soft = np.eye(len(self.classes_))[outputs.labels[:, 0]]
        # Where all members agree, no choice among them can matter.
        disputed = np.flatnonzero((outputs.labels != outputs.labels[:, :1]).any(axis=1))
        outputs.y = np.zeros(len(soft), np.int64)
        blocks = in_blocks(
            self._seen, outputs.rows(disputed), None if features is None else features[disputed]
        )
        if answers := [self._method.answer(regions).probabilities for regions in blocks]:
            soft[disputed] = np.concatenate(answers)
        return soft

    def predict(self, X: Any) -> np.ndarray:
        """The class that wins that vote.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            A label for each row.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = ensel.DynamicSelector(RandomForestClassifier(30)).fit(X, y)
        >>> model.predict(X[:2])
        array([0, 0])
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _trained_on_half(
        self, given: GivenPool, X: Any, y: np.ndarray, groups: Any
    ) -> tuple[Pool, np.ndarray]:
        judge = Judge(
            X=X,
            y=y,
            groups=groups,
            weights=None,
            classes=self.classes_,
            ask=Pool.outputs,
            cv=2,
            n_jobs=self.n_jobs,
            rng=from_random_state(self.random_state),
        )
        return judge.without_last_fold(given.pool, given.listed)

    def _selection_rows(self, X: Any, y: np.ndarray, with_features: bool) -> SelectionRows:
        """The rows among which neighbours are found. Their encoding is kept for new rows."""
        outputs, block = self._ask(X)
        outputs.y = np.searchsorted(self.classes_, y)
        k = min(self.k, max(len(y) - 1, 1))
        self._recipes = None
        self._centre = 0.0
        if not with_features:
            return SelectionRows(outputs, None, k)
        if _needs_encoding(block):
            self._recipes = learn_recipes(_as_table(block), scale=True)
        features = self._features(block)
        self._centre = features.mean(axis=0)  # Stands in for a gap in new rows.
        return SelectionRows(outputs, features, k)

    def _ask(self, X: Any) -> tuple[Outputs, Any]:
        """The members' outputs, and X as it reaches them."""
        checked = self._input_for(self._pool, X)
        blocks = [block for _, block in self._pool.blocks(checked)]
        if not blocks:
            raise ValueError("X has no rows")
        if self._trees:
            outputs = self._trees.outputs(blocks[0], self._soft)
        else:
            bare = replace(self._pool, steps=())
            outputs = bare.outputs(blocks[0], probabilities=self._soft, threads=self._threads)
        if self._pool.steps:
            return outputs, blocks[0]
        # Members may pick their columns by name, but distances go by position.
        is_named = isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")
        return outputs, X[self.feature_names_in_] if is_named else X

    def _features(self, block: Any) -> np.ndarray:
        if self._recipes:
            return transform(self._recipes, _as_table(block))
        dense = block.toarray() if issparse(block) else block
        features = check_array(dense, dtype=float, ensure_all_finite="allow-nan")
        return np.where(np.isnan(features), self._centre, features)


def _asks_for_probabilities(method: registry.Part, members: list[Any]) -> bool:
    """Whether the method takes probabilities, and every member has some."""
    all_have_some = all(hasattr(member, "predict_proba") for member in members)
    if method.traits["probabilities"] is True and not all_have_some:
        raise ValueError(f"{method} needs probabilities, but a member has no predict_proba")
    return all_have_some and bool(method.traits["probabilities"])


def _needs_encoding(X: Any) -> bool:
    """Whether X holds text or gaps."""
    if issparse(X):
        return False
    table = _as_frame(X)
    return any(own.kind not in "biuf" for own in table.dtypes) or table.isna().any(axis=None)


def _as_table(X: Any) -> pd.DataFrame:
    """X with its columns read as a data set's are."""
    table = _as_frame(X)
    return Dataset(table, np.zeros(len(table))).features


def _as_frame(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X if hasattr(X, "shape") else np.asarray(X)).infer_objects()
