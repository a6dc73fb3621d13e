"""Read scikit-learn's trees, forests and boosters."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.utils import check_array

from ensel.trees.nodes import Link, Tree, TreeModel

_CHECKED_TREES, _FEWEST_LEAVES = 20, 100


def read_scikit_learn(fitted: BaseEstimator) -> TreeModel:
    """Read a booster, a forest or a single tree."""
    if isinstance(fitted, GradientBoostingClassifier):
        return _read_gradient_boosting(fitted)
    if hasattr(fitted, "n_trees_per_iteration_"):
        return _read_booster(fitted)
    if has_categories(fitted):
        raise ValueError(f"the categorical_features of {type(fitted).__name__} cannot be read")
    trees = [read_tree(tree) for tree in getattr(fitted, "estimators_", [fitted])]
    start = np.zeros(trees[0].values.shape[1])
    if is_regressor(fitted):  # Single precision is then spent on what varies.
        start[:] = trees[0].values[0]
        trees = [tree._replace(values=(tree.values - start) / len(trees)) for tree in trees]
    link: Link = "identity" if is_regressor(fitted) else "shares"
    return TreeModel(trees, np.zeros(len(trees), np.int64), start, link, is_single=True)


def has_categories(fitted: BaseEstimator) -> bool:
    """Tell whether a model of trees was told of categorical features."""
    return getattr(fitted, "is_categorical_", None) is not None


def read_tree(fitted: BaseEstimator) -> Tree:
    """Read a decision tree that splits on numbers only."""
    tree = fitted.tree_
    children = tree.children_left, tree.children_right
    return Tree(tree.feature, tree.threshold, *children, tree.missing_go_to_left, tree.value[:, 0])


def check_rows_are_new(fitted: BaseEstimator, X: Any) -> None:
    """Refuse a forest's own training rows, on which its trees agree far more than on others.

    Only those rows reach every leaf that was grown from a single row.
    """
    if not hasattr(fitted, "bootstrap"):
        return
    trees = [tree.tree_ for tree in fitted.estimators_[:_CHECKED_TREES]]
    if X.shape[0] > 2 * trees[0].n_node_samples[0]:  # So many new rows may reach them all.
        return
    X = check_array(X, accept_sparse="csr", dtype=np.float32, ensure_all_finite=False)
    is_reached = np.concatenate(
        [np.isin(np.flatnonzero(tree.n_node_samples == 1), tree.apply(X)) for tree in trees]
    )
    if len(is_reached) >= _FEWEST_LEAVES and is_reached.all():
        raise ValueError(
            "X holds the rows that the forest was trained on, and those certify nothing of new "
            "rows. Give other rows; they need no labels"
        )


def _read_gradient_boosting(fitted: BaseEstimator) -> TreeModel:
    if fitted.init not in (None, "zero"):
        raise ValueError("it starts from the predictions of its `init`")
    factor = 2 if fitted.loss == "exponential" else 1  # That loss's score is half the log odds.
    trees = [read_tree(tree) for tree in fitted.estimators_.ravel()]
    trees = [tree._replace(values=factor * fitted.learning_rate * tree.values) for tree in trees]
    n_rounds, n_scores = fitted.estimators_.shape
    start = factor * fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_)))[0]
    columns = np.tile(np.arange(n_scores), n_rounds)
    model = TreeModel(trees, columns, start, "softmax", is_single=True, takes_gaps=False)
    if n_scores == 1:
        model.with_first_class().start[0] = -1e-300  # At a score of 0 it answers the second class.
    return model


def _read_booster(fitted: BaseEstimator) -> TreeModel:
    order = np.arange(fitted.n_features_in_)
    categories = {}
    if has_categories(fitted):  # It encodes those features, and moves them to the front.
        order = np.argsort(~fitted.is_categorical_, kind="stable")
        encoder = fitted._preprocessor.named_transformers_["encoder"]
        for feature, values in zip(order.tolist(), encoder.categories_, strict=False):
            categories[feature] = values[pd.notna(values)].tolist()
    n_scores = fitted.n_trees_per_iteration_
    model = TreeModel(
        trees=[_read_predictor(one, order) for step in fitted._predictors for one in step],
        columns=np.tile(np.arange(n_scores), fitted.n_iter_),
        start=fitted._baseline_prediction.ravel().astype(float),
        link="softmax",
        is_single=False,
        categories=categories,
    )
    if is_regressor(fitted):
        model.link = "exp" if fitted.loss in ("poisson", "gamma") else "identity"
        return model
    return model.with_first_class() if n_scores == 1 else model


def _read_predictor(predictor: Any, order: np.ndarray) -> Tree:
    """Read one tree of a histogram booster. ``order`` gives the user's number of each feature."""
    nodes = predictor.nodes
    sets = {}
    for node in np.flatnonzero(nodes["is_categorical"]).tolist():
        bits = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]].view(np.uint8)
        sets[node] = np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist()
    return Tree(
        order[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["left"].astype(np.int64),
        nodes["right"].astype(np.int64),
        nodes["missing_go_to_left"],
        nodes["value"][:, None],
        sets,
    )
