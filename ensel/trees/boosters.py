"""Read the models of LightGBM and XGBoost, from the JSON that they write."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator

from ensel.trees.nodes import Link, Split, TreeModel, flatten

Categories = Mapping[int, list[Any]]
"""The categories of a data frame's ``category`` columns, by position."""


def read_lightgbm(fitted: BaseEstimator, categories: Categories) -> TreeModel:
    """Read LightGBM's classifier or regressor, up to its best round."""
    dump = fitted.booster_.dump_model()
    objective, *settings = dump.get("objective", "custom").split()
    n_scores = dump["num_tree_per_iteration"]
    scale = float(dict(one.partition(":")[::2] for one in settings).get("sigmoid", 1))
    if dump["average_output"]:
        scale *= n_scores / len(dump["tree_info"])
    zero_features = set()

    def read(node: dict[str, Any]) -> Split | list[float]:
        if "leaf_value" in node:
            if "leaf_coeff" in node:
                raise ValueError("its leaves are linear models")
            return [node["leaf_value"] * scale]
        feature, children = node["split_feature"], (node["left_child"], node["right_child"])
        if node["decision_type"] == "==":
            codes = list(map(int, str(node["threshold"]).split("||")))
            return Split(feature, 0, *children, missing_left=False, codes=codes)
        if node["missing_type"] == "Zero":
            zero_features.add(feature)
        # A feature that had no gaps in training reads one as 0.
        has_gaps = node["missing_type"] != "None"
        missing_left = node["default_left"] if has_gaps else node["threshold"] >= 0
        return Split(feature, node["threshold"], *children, missing_left)

    trees = [flatten(tree["tree_structure"], read) for tree in dump["tree_info"]]
    links: dict[str, Link] = {"multiclass": "softmax", "multiclassova": "sigmoid"}
    links |= {"cross_entropy": "sigmoid", "poisson": "exp", "gamma": "exp", "tweedie": "exp"}
    model = TreeModel(
        trees,
        columns=np.arange(len(trees)) % n_scores,
        start=np.zeros(n_scores),
        link=links.get(objective, "identity"),
        is_single=False,
        categories=dict(zip(categories, fitted.booster_.pandas_categorical or (), strict=False)),
        zero_features=sorted(zero_features),
    )
    return model.with_first_class() if hasattr(fitted, "classes_") and n_scores == 1 else model


def read_xgboost(fitted: BaseEstimator, categories: Categories, is_sparse: bool) -> TreeModel:
    """Read XGBoost's classifier or regressor, up to its best round.

    It takes the zeros that a sparse matrix leaves out as missing values.
    """
    booster = fitted.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    boosting = learner["gradient_booster"]
    if (
        boosting["name"] == "gblinear"
        or fitted.get_params()["multi_strategy"] == "multi_output_tree"
    ):
        raise ValueError("it has no trees with one value in each leaf")
    content = boosting.get("gbtree", boosting)["model"]
    n_trees = content["iteration_indptr"][getattr(fitted, "best_iteration", -2) + 1]
    scales = (boosting | content).get("weight_drop") or [1] * n_trees  # DART weighs its trees.
    trees = [
        flatten(0, partial(_read_xgboost_node, tree, scale))
        for tree, scale in zip(content["trees"][:n_trees], scales, strict=False)
    ]
    if hasattr(booster, "get_categories"):  # From version 3.1, it keeps those of its training.
        stored = booster.get_categories(export_to_arrow=True)
        columns = enumerate([] if stored.empty() else stored.to_arrow())
        categories = {k: values.to_pylist() for k, (_, values) in columns if values} or categories

    settings = learner["learner_model_param"]
    start = np.resize(json.loads(settings["base_score"]), max(int(settings["num_class"]), 1))
    objective = learner["objective"]["name"].partition(":")[2]
    link: Link = "softmax" if objective.startswith("soft") else "identity"
    if objective == "logistic":
        start, link = logit(start), "sigmoid"
    elif objective in ("poisson", "gamma", "tweedie"):
        start, link = np.log(start), "exp"
    lacks_zeros = is_sparse or fitted.missing == 0
    model = TreeModel(
        trees,
        columns=np.array(content["tree_info"][:n_trees]),
        start=start.astype(float),
        link=link,
        is_single=True,
        categories=dict(categories),
        zero_features=range(fitted.n_features_in_) if lacks_zeros else (),
        gap=fitted.missing,
        omits_gaps=True,
    )
    return model.with_first_class() if hasattr(fitted, "classes_") and len(start) == 1 else model


def _read_xgboost_node(tree: dict[str, Any], scale: float, node: int) -> Split | Sequence[float]:
    left, right = tree["left_children"][node], tree["right_children"][node]
    value = np.float32(tree["split_conditions"][node])
    if left < 0:
        return [float(value) * scale]
    feature, missing_left = tree["split_indices"][node], bool(tree["default_left"][node])
    if tree["split_type"][node]:  # The listed categories go right, so the sides change places.
        place = tree["categories_nodes"].index(node)
        first = tree["categories_segments"][place]
        codes = tree["categories"][first : first + tree["categories_sizes"][place]]
        return Split(feature, 0, right, left, not missing_left, codes)
    # A row goes left if it is below the value, and so if it is at most the number before that.
    return Split(feature, np.nextafter(value, np.float32(-np.inf)), left, right, missing_left)
