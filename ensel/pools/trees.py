"""Store scikit-learn's trees as a few flat arrays, which are small on disk and quick to walk."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, clone

from ensel.pools.fitting import CHECKED_ROWS, LikeliestClass, check_taken_over
from ensel.trees.nodes import Nodes, nodes_of
from ensel.trees.scikit_learn import read_scikit_learn
from ensel.trees.walking import Leaves, summed

_IN_THE_TARGETS_UNITS = ("ccp_alpha", "min_impurity_decrease", "early_stopping")  # By its `tol`.


class SummedLeaves(BaseEstimator):
    """A forest or a histogram booster, of which only what predicts is kept.

    Attributes
    ----------
    nodes_ : the fields of ``Nodes``
    values_ : (distinct leaves, width), which are added to the scores from a tree's column on
    leaves_ : (nodes,) each leaf's row in ``values_``
    columns_ : (trees,) that column
    start_ : the scores before any tree
    are_logs_ : whether the scores are logarithms
    """

    def __init__(self, estimator: BaseEstimator | None) -> None:
        self.estimator = estimator

    def _store_trees(self, fitted: BaseEstimator) -> None:
        """Store a fitted model's nodes, and each distinct row of leaf values once."""
        model = read_scikit_learn(fitted)
        if model.categories:
            raise ValueError("categorical_features has no use, since the table is encoded already")
        nodes = nodes_of(model.trees, np.float32)
        leaves = Leaves.of(nodes, model.values.astype(np.float32), model.columns)
        self.n_features_in_ = fitted.n_features_in_
        self.start_ = model.start
        self.are_logs_ = model.link in ("softmax", "exp")
        self.nodes_ = list(nodes)
        self.leaves_, self.values_, self.columns_ = leaves

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Return (samples, scores): ``start_`` plus the values of the leaves that are reached."""
        X = np.ascontiguousarray(X, np.float32)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {X.shape[1]} features, not {self.n_features_in_}")
        nodes = Nodes(*self.nodes_)
        return summed(
            X, nodes, Leaves(self.leaves_, self.values_, self.columns_), self.start_
        ).support


class FlatTrees(LikeliestClass, SummedLeaves):
    """A classifier that fits a forest or a booster, and keeps it as flat arrays."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        X = np.asarray(X, np.float32)
        fitted = clone(self.estimator).fit(X, y, sample_weight)
        self.classes_ = fitted.classes_
        self._store_trees(fitted)
        rows = X[:CHECKED_ROWS]
        check_taken_over(fitted, self.predict_proba(rows), fitted.predict_proba(rows))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = self._scores(X)
        return softmax(scores, axis=1) if self.are_logs_ else scores / scores.sum(1)[:, None]


class FlatRegressionTrees(RegressorMixin, SummedLeaves):
    """A regressor that fits a forest or a booster, and keeps it as flat arrays."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Fit the trees to the standardized target, and scale their values back.

        scikit-learn's trees lose small differences beside a large mean.
        """
        X = np.asarray(X, np.float32)
        fitted = clone(self.estimator)
        settings = fitted.get_params()
        centre, spread = np.mean(y), np.std(y) or 1
        if {"poisson", "gamma"} & set(map(str, settings.values())):  # They need a positive target.
            centre, spread = 0, 1
        if any(settings.get(name) for name in _IN_THE_TARGETS_UNITS):
            spread = 1
        self._store_trees(fitted.fit(X, (y - centre) / spread, sample_weight))
        check_taken_over(fitted, self.predict(X[:CHECKED_ROWS]), fitted.predict(X[:CHECKED_ROWS]))
        self.start_ = self.start_ * spread + centre
        self.values_ *= np.float32(spread)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self._scores(X)[:, 0]
        return np.exp(scores) if self.are_logs_ else scores
