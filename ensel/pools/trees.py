"""Store scikit-learn's trees as a few flat arrays, which are small on disk and quick to walk."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, clone

from ensel.core.kernels import kernel
from ensel.pools.fitting import CHECKED_ROWS, LikeliestClass, check_taken_over
from ensel.trees.nodes import Nodes, nodes_of
from ensel.trees.scikit_learn import read_scikit_learn

_BLOCK = 256  # Rows that pass through one tree while it is in the processor's cache.
_ABREAST = 16  # Rows that walk together.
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
        values = model.values[nodes.is_leaf].astype(np.float32)
        as_bytes = values.view(f"V{values[0].nbytes}").ravel()  # Far quicker than unique's axis.
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.n_features_in_ = fitted.n_features_in_
        self.start_ = model.start
        self.columns_ = model.columns
        self.are_logs_ = model.link in ("softmax", "exp")
        self.nodes_ = list(nodes)
        self.values_ = values[first]
        self.leaves_ = np.zeros(len(nodes.features), np.uint32)
        self.leaves_[nodes.is_leaf] = inverse

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Return (samples, scores): ``start_`` plus the values of the leaves that are reached."""
        X = np.ascontiguousarray(X, np.float32)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {X.shape[1]} features, not {self.n_features_in_}")
        scores = np.tile(self.start_, (len(X), 1))
        _add_leaves(X, Nodes(*self.nodes_), self.leaves_, self.values_, self.columns_, scores)
        return scores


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


@kernel
def walk(X: np.ndarray, rows: np.ndarray, nodes: Nodes, root: int, ends: np.ndarray) -> None:
    """Fill ``ends`` with the leaf that each of the rows reaches from ``root``.

    Rows walk in groups, level by level, so that one's wait for memory is another's turn.
    """
    _, features, thresholds, steps, missing_left = nodes
    # Flat arrays and unsigned positions spare Numba the strides, and its test for negative ones.
    values = X.reshape(-1)
    sides = steps.reshape(-1)
    width = np.uint64(X.shape[1])

    for first in range(0, len(rows), _ABREAST):
        current = ends[first : min(first + _ABREAST, len(rows))]
        starts = rows[first:]
        current[:] = root
        moved = np.uint32(1)
        # A leaf's steps are 0, so a row stays there until all of the group have arrived.
        while moved:
            moved = np.uint32(0)
            for slot in range(len(current)):
                node = np.uint64(current[slot])
                value = values[starts[slot] * width + features[node]]
                # Only NaN differs from itself.
                goes_right = value > thresholds[node] if value == value else not missing_left[node]
                step = sides[node + node + np.uint64(goes_right)]
                current[slot] = node + step
                moved |= step


@kernel
def _add_leaves(
    X: np.ndarray,
    nodes: Nodes,
    leaves: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add to each row's scores the values of the leaf that it reaches in each tree."""
    ends = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(X), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(X))).astype(np.uint32)
        for tree in range(len(nodes.roots)):
            walk(X, rows, nodes, nodes.roots[tree], ends)
            for slot in range(len(rows)):
                for offset in range(values.shape[1]):
                    scores[rows[slot], columns[tree] + offset] += values[leaves[ends[slot]], offset]
