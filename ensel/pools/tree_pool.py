"""A pool of decision trees as flat arrays, so that one kernel asks them all."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from ensel.core.outputs import Outputs, label_type
from ensel.core.samples import Samples
from ensel.core.types import Features
from ensel.fusion.cascade import CascadeResult
from ensel.fusion.rule import Fusion
from ensel.pools.fitting import CHECKED_ROWS, check_taken_over
from ensel.pools.pool import PLAIN_TREES, Pool
from ensel.trees.nodes import nodes_of
from ensel.trees.scikit_learn import has_categories, read_tree
from ensel.trees.walking import Leaves, leaves_reached, summed


class TreePool:
    """The trees of ``pool``, with features numbered as in the pool's blocks."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.nodes = nodes_of([read_tree(member.estimator) for member in pool.members], np.float32)
        self._is_checked = False
        for member, root in zip(pool.members, self.nodes.roots, strict=True):
            if member.columns is not None:
                features = self.nodes.features[root : root + member.estimator.tree_.node_count]
                features[:] = pool.columns_of(member)[features]
        self._last_feature = self.nodes.features.max()
        node_labels = np.concatenate([member.node_labels() for member in pool.members])
        self.node_labels = node_labels.astype(label_type(len(pool.classes)))

    @classmethod
    def of(cls, pool: Pool) -> "TreePool | None":
        """Flatten a pool, or return None unless every member is a plain tree of numbers."""
        trees = [member.estimator for member in pool.members]
        are_plain = all(type(tree) in PLAIN_TREES and not has_categories(tree) for tree in trees)
        return cls(pool) if are_plain else None

    def outputs(self, block: Features, probabilities: bool) -> Outputs:
        """Ask every tree about a block of rows."""
        leaves = leaves_reached(self.checked(block), self.nodes)
        proba = self.values.take(leaves.T, axis=0) if probabilities else None
        return Outputs(self.node_labels[leaves].T, Samples.unknown(self.pool.target), proba)

    @cached_property
    def values(self) -> np.ndarray:
        """The (nodes, classes) probabilities at every tree's nodes."""
        values = np.zeros((len(self.node_labels), len(self.pool.classes)))
        for member, root in zip(self.pool.members, self.nodes.roots, strict=True):
            tree_values = member.estimator.tree_.value[:, 0]
            values[root : root + len(tree_values), member.codes] = tree_values
        return values

    def checked(self, block: Any) -> np.ndarray:
        """Check a block, and return it as a dense float32 matrix."""
        first = self.pool.members[0]
        if first.columns is None and not self.pool.forest:  # Nobody else has checked it.
            options = {"accept_sparse": True, "ensure_all_finite": "allow-nan"}
            by_width = {member.estimator.n_features_in_: member for member in self.pool.members}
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
        first = self.pool.members[0]
        view = X if first.columns is None else X[:, self.pool.columns_of(first)]
        expected = first.estimator.apply(np.ascontiguousarray(view), check_input=False)
        check_taken_over(
            first.estimator, leaves_reached(X, self.nodes)[0] == expected, np.ones(len(X))
        )


class TreeCascade:
    """A cascade of such trees, in which each leaf knows what it adds to the running sum."""

    def __init__(self, trees: TreePool, fusion: Fusion, weights: np.ndarray) -> None:
        assert fusion.cascade
        self._trees = trees
        n_classes = len(trees.pool.classes)
        self._exits = fusion.cascade.exits(n_classes)
        self._nodes = trees.nodes._replace(roots=trees.nodes.roots[fusion.cascade.order])
        unknown = Samples.unknown(trees.pool.target)
        tables, rows = [], []
        ends = [*trees.nodes.roots[1:], None]
        for index, nodes in enumerate(map(slice, trees.nodes.roots, ends)):
            labels = trees.node_labels[nodes]
            if fusion.uses_probabilities:
                cases = Outputs(labels[:, None], unknown, trees.values[nodes, None])
                rows.append(np.arange(len(labels)) + nodes.start)
            else:  # Leaves with the same label add the same.
                cases = Outputs(np.arange(n_classes)[:, None], unknown)
                rows.append(labels.astype(np.intp) + index * n_classes)
            tables.append(fusion.member_support(cases, index, weights[index]))
        self._leaves = Leaves(
            np.concatenate(rows).astype(np.uint32),
            np.concatenate(tables),
            np.zeros(len(rows), np.int64),
        )

    def run(self, block: Features) -> CascadeResult:
        """Ask the trees in turn about the rows of a block that are still open."""
        X = self._trees.checked(block)
        start = np.zeros(len(self._exits.factors))
        stage_ends = np.arange(1, len(self._nodes.roots) + 1)
        return summed(X, self._nodes, self._leaves, start, stage_ends, self._exits)
