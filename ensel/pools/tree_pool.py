"""A pool of decision trees as flat arrays, so that one kernel asks them all."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from ensel.core.kernels import kernel
from ensel.core.outputs import Outputs, label_type
from ensel.core.samples import Samples
from ensel.core.types import Features
from ensel.fusion.cascade import Cascade, is_settled
from ensel.pools.fitting import CHECKED_ROWS, check_taken_over
from ensel.pools.pool import PLAIN_TREES, Pool
from ensel.pools.trees import walk
from ensel.trees.nodes import Nodes, nodes_of
from ensel.trees.scikit_learn import has_categories, read_tree

_BLOCK = 2**16  # Features and supports of the rows that go through the trees together.


class TreePool:
    """The trees of ``pool``, with features numbered as in the pool's blocks."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._nodes = nodes_of([read_tree(member.estimator) for member in pool.members], np.float32)
        self._is_checked = False
        for member, root in zip(pool.members, self._nodes.roots, strict=True):
            if member.columns is not None:
                features = self._nodes.features[root : root + member.estimator.tree_.node_count]
                features[:] = pool.columns_of(member)[features]
        self._last_feature = self._nodes.features.max()
        node_labels = np.concatenate([member.node_labels() for member in pool.members])
        self._node_labels = node_labels.astype(label_type(len(pool.classes)))

    @classmethod
    def of(cls, pool: Pool) -> "TreePool | None":
        """Flatten a pool, or return None unless every member is a plain tree of numbers."""
        trees = [member.estimator for member in pool.members]
        are_plain = all(type(tree) in PLAIN_TREES and not has_categories(tree) for tree in trees)
        return cls(pool) if are_plain else None

    def outputs(self, block: Features, probabilities: bool) -> Outputs:
        """Ask every tree about a block of rows."""
        leaves = _leaves(self._checked(block), self._nodes)
        proba = self._values.take(leaves.T, axis=0) if probabilities else None
        return Outputs(self._node_labels[leaves].T, Samples.unknown(self._pool.target), proba)

    @cached_property
    def _values(self) -> np.ndarray:
        """The (nodes, classes) probabilities at every tree's nodes."""
        values = np.zeros((len(self._node_labels), len(self._pool.classes)))
        for member, root in zip(self._pool.members, self._nodes.roots, strict=True):
            tree_values = member.estimator.tree_.value[:, 0]
            values[root : root + len(tree_values), member.codes] = tree_values
        return values

    def votes(self, block: Features, cascade: Cascade, weights: np.ndarray) -> np.ndarray:
        """Sum the weighted votes of the trees that the cascade asks, as (samples, classes)."""
        return _cascade(
            self._checked(block),
            self._nodes,
            self._node_labels,
            weights=weights.astype(float),
            order=np.array(cascade.order),
            margins=np.array(cascade.margins),
            factors=np.array(cascade.factors),
        )

    def _checked(self, block: Any) -> np.ndarray:
        """Check a block, and return it as a dense float32 matrix."""
        first = self._pool.members[0]
        if first.columns is None and not self._pool.forest:  # Nobody else has checked it.
            options = {"accept_sparse": True, "ensure_all_finite": "allow-nan"}
            by_width = {member.estimator.n_features_in_: member for member in self._pool.members}
            for member in by_width.values():
                checked = validate_data(member.estimator, block, reset=False, **options)
            block = checked
        X = np.ascontiguousarray(block.toarray() if sparse.issparse(block) else block, np.float32)
        if X.shape[1] <= self._last_feature:
            raise ValueError(f"X has only {X.shape[1]} features")
        if not self._is_checked:
            self._check_first_tree(X[:CHECKED_ROWS])
            self._is_checked = True
        return X

    def _check_first_tree(self, X: np.ndarray) -> None:
        """Refuse to go on unless the flat arrays lead where the first tree itself does."""
        first = self._pool.members[0]
        view = X if first.columns is None else X[:, self._pool.columns_of(first)]
        expected = first.estimator.apply(np.ascontiguousarray(view), check_input=False)
        check_taken_over(first.estimator, _leaves(X, self._nodes)[0] == expected, np.ones(len(X)))


@kernel
def _leaves(X: np.ndarray, nodes: Nodes) -> np.ndarray:
    """Find the leaf that each sample reaches in each tree, as (trees, samples)."""
    leaves = np.empty((len(nodes.roots), len(X)), np.uint32)
    step = max(64, _BLOCK // X.shape[1])
    for start in range(0, len(X), step):
        rows = np.arange(start, min(start + step, len(X))).astype(np.uint32)
        for tree in range(len(leaves)):
            walk(X, rows, nodes, nodes.roots[tree], leaves[tree, start:])
    return leaves


@kernel
def _cascade(
    X: np.ndarray,
    nodes: Nodes,
    node_labels: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    margins: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """Sum the trees' weighted votes in order, and stop on each row once it is settled."""
    support = np.zeros((len(X), len(factors)))
    step = max(64, _BLOCK // (X.shape[1] + 2 * len(factors)))
    leaves = np.empty(min(step, len(X)), np.uint32)
    for start in range(0, len(X), step):
        rows = np.arange(start, min(start + step, len(X))).astype(np.uint32)
        most = 0.0  # The largest lead that any row can have by now.
        for turn, tree in enumerate(order):
            walk(X, rows, nodes, nodes.roots[tree], leaves)
            most += weights[tree] * factors.max()
            count = 0
            for slot, row in enumerate(rows):
                support[row, node_labels[leaves[slot]]] += weights[tree]
                is_open = most < margins[turn] or not is_settled(
                    support, row, factors, margins[turn]
                )
                rows[count] = row
                count += is_open  # This keeps the open rows with no branch.
            rows = rows[:count]
            if not count:
                break
    return support
