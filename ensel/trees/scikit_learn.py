"""Read scikit-learn's trees, forests and histogram boosters."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from ensel.trees.nodes import Link, Tree, TreeModel


def read_scikit_learn(fitted: BaseEstimator) -> TreeModel:
    """Read a histogram booster, a forest or a single tree."""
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
