"""Store scikit-learn's trees as a few flat arrays, which are small on disk and quick to walk."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_regressor

from ensel.core.kernels import kernel
from ensel.pools.fitting import LikeliestClass

_BLOCK = 256  # Rows that pass through one tree while it is in the processor's cache.
_ABREAST = 16  # Rows that walk together.


class Nodes(NamedTuple):
    """The nodes of several trees, end to end.

    Attributes
    ----------
    roots : (trees,) each tree's first node
    features, thresholds : (nodes,) a row goes right if that feature is above the threshold
    steps : (nodes, 2) how far on the left and the right child stand; 0 at a leaf
    missing_left : (nodes,) whether NaN goes left
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    steps: np.ndarray
    missing_left: np.ndarray

    @property
    def is_leaf(self) -> np.ndarray:
        return self.steps[:, 0] == 0


def nodes_of(trees: Sequence[Any]) -> Nodes:
    """Join the ``tree_`` of decision trees, or a histogram booster's node tables, end to end."""
    if isinstance(trees[0], np.ndarray):
        keys = ("feature_idx", "num_threshold", "left", "right", "missing_go_to_left")
        columns = [[tree[key] for tree in trees] for key in keys]
    else:
        keys = ("feature", "threshold", "children_left", "children_right", "missing_go_to_left")
        columns = [[getattr(tree, key) for tree in trees] for key in keys]
    sizes = np.array([len(features) for features in columns[0]])
    roots = np.cumsum(sizes) - sizes
    features, exact, left, right, missing_left = map(np.concatenate, columns)
    is_inner = left > 0
    within_tree = np.arange(sizes.sum()) - np.repeat(roots, sizes)
    steps = np.column_stack([left, right]) - within_tree[:, None]
    steps[~is_inner] = 0
    with np.errstate(over="ignore"):  # Rounded down, it splits float32 values just as it did.
        rounded = exact.astype(np.float32)
    rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Nodes(
        roots=roots.astype(np.uint32),
        features=np.where(is_inner, features, 0).astype(np.uint32),
        thresholds=np.where(is_inner, rounded, np.float32(0)),
        steps=steps.astype(np.uint32),
        missing_left=missing_left.astype(bool) & is_inner,
    )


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

    def _store_trees(self, fitted: BaseEstimator, n_scores: int) -> None:
        """Store a fitted model's nodes, and each distinct row of leaf values once."""
        self.n_features_in_ = fitted.n_features_in_
        self.start_ = np.zeros(n_scores)
        is_booster = hasattr(fitted, "n_trees_per_iteration_")
        trees, values = self._read_booster(fitted) if is_booster else self._read_forest(fitted)
        nodes = nodes_of(trees)
        values = values[nodes.is_leaf].astype(np.float32)
        as_bytes = values.view(f"V{values[0].nbytes}").ravel()  # Far quicker than unique's axis.
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.nodes_ = list(nodes)
        self.values_ = values[first]
        self.leaves_ = np.zeros(len(nodes.features), np.uint32)
        self.leaves_[nodes.is_leaf] = inverse

    def _read_booster(self, fitted: BaseEstimator) -> tuple[list[np.ndarray], np.ndarray]:
        """Return a booster's trees and their (nodes, 1) values, and note how they are summed.

        Of two classes, only the second has trees.
        """
        scored = np.arange(len(self.start_))[-fitted.n_trees_per_iteration_ :]
        self.start_[scored] = fitted._baseline_prediction.ravel()
        self.columns_ = np.tile(scored, fitted.n_iter_)
        self.are_logs_ = fitted.loss in ("log_loss", "poisson", "gamma")
        trees = [tree.nodes for step in fitted._predictors for tree in step]
        return trees, np.concatenate([tree["value"] for tree in trees])[:, None]

    def _read_forest(self, fitted: BaseEstimator) -> tuple[list[object], np.ndarray]:
        """Return a forest's trees and their (nodes, scores) parts of the mean.

        One tree is a forest too.
        """
        trees = [tree.tree_ for tree in getattr(fitted, "estimators_", [fitted])]
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        if is_regressor(fitted):  # Single precision is then spent on what varies.
            self.start_[:] = values[0]
        self.columns_ = np.zeros(len(trees), np.int64)
        self.are_logs_ = False
        return trees, (values - self.start_) / len(trees)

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
        return self.flatten(clone(self.estimator).fit(np.asarray(X, np.float32), y, sample_weight))

    def flatten(self, fitted: BaseEstimator) -> Self:
        """Take over the trees of a fitted booster, forest or single tree."""
        self.classes_ = fitted.classes_
        self._store_trees(fitted, len(self.classes_))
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
        estimator = clone(self.estimator)
        settings = set(map(str, estimator.get_params().values()))
        centre, spread = np.mean(y), np.std(y) or 1
        if settings & {"poisson", "gamma"}:  # These losses need a positive target.
            centre, spread = 0, 1
        self.flatten(estimator.fit(np.asarray(X, np.float32), (y - centre) / spread, sample_weight))
        self.start_ = self.start_ * spread + centre
        self.values_ *= np.float32(spread)
        return self

    def flatten(self, fitted: BaseEstimator) -> Self:
        self._store_trees(fitted, 1)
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
