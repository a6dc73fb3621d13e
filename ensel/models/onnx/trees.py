"""Write the forests and boosters of any library in ONNX."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from onnx import numpy_helper
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.tree import BaseDecisionTree

from ensel.models.onnx.categories import look_up
from ensel.models.onnx.graph import FLOAT, INT64, Graph
from ensel.pools.adapters import FORESTS
from ensel.trees import boosters, catboost_model
from ensel.trees.nodes import Link, Nodes, TreeModel, nodes_of
from ensel.trees.scikit_learn import read_scikit_learn

if TYPE_CHECKING:
    from ensel.models.onnx.inputs import Input

_OF_SCIKIT_LEARN = (
    *FORESTS,
    BaseDecisionTree,
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)
_ZERO = 1e-35  # LightGBM takes any smaller number for 0.
_NO_HASH = 2**31 - 1


def tree_scores(graph: Graph, estimator: BaseEstimator, inputs: "Input") -> tuple[str, Link] | None:
    """Add a model of trees, and return its summed scores and its link, or None for any other."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    if "catboost" in libraries:
        return _catboost(graph, estimator, inputs)
    if "lightgbm" in libraries:
        model = boosters.read_lightgbm(estimator, inputs.categories(only_typed=True))
    elif "xgboost" in libraries:
        categories = inputs.categories(only_typed=True)
        model = boosters.read_xgboost(estimator, categories, inputs.is_sparse)
    elif isinstance(estimator, _OF_SCIKIT_LEARN):
        model = read_scikit_learn(estimator)
    else:
        return None
    return _scores(graph, _features(graph, model, inputs), model, inputs.is_rounded), model.link


def linked(graph: Graph, scores: str, link: Link) -> str:
    """Turn summed scores into probabilities or numbers."""
    if link == "shares":
        return graph.Div(scores, graph.total(scores))
    if link == "sigmoid":
        return graph.sigmoid(scores)
    return getattr(graph, link.capitalize())(scores)


def summed_leaves(
    graph: Graph,
    X: str,
    nodes: Nodes,
    values: np.ndarray,
    columns: np.ndarray,
    start: np.ndarray,
    sets: Mapping[int, Sequence[int]] = {},
) -> str:
    """Write trees as one ``TreeEnsembleRegressor``, and return ``start`` plus the leaves' sums.

    ``values`` is (leaves, width). ``sets`` has the codes that go left, by a node's position.
    """
    positions = np.arange(len(nodes.features))
    table = pd.DataFrame(
        {
            "treeids": np.searchsorted(nodes.roots, positions, side="right") - 1,
            "nodeids": positions,
            "featureids": nodes.features,
            "modes": np.where(nodes.is_leaf, "LEAF", "BRANCH_LEQ"),
            "values": nodes.thresholds,
            "truenodeids": np.where(nodes.is_leaf, 0, positions + nodes.steps[:, 0]),
            "falsenodeids": np.where(nodes.is_leaf, 0, positions + nodes.steps[:, 1]),
            "missing_value_tracks_true": nodes.missing_left.astype(int),
        }
    )
    # Only the leaves' values that are not 0 are listed.
    is_listed = values != 0
    is_listed[0, 0] = True  # The lists must not be empty.
    leaf, offset = np.nonzero(is_listed)
    leaves = positions[nodes.is_leaf][leaf]
    trees = table["treeids"].to_numpy()[leaves]
    table = _with_chains(table, sets) if sets else table
    attributes: dict[str, Any] = {f"nodes_{name}": table[name].tolist() for name in table}
    if nodes.thresholds.dtype == np.float32:
        X = graph.Cast(X, to=FLOAT)
    else:
        exact = np.array(attributes.pop("nodes_values"))
        attributes["nodes_values_as_tensor"] = numpy_helper.from_array(exact)
    sums = graph.TreeEnsembleRegressor(
        X,
        n_targets=len(start),
        target_treeids=trees.tolist(),
        target_nodeids=leaves.tolist(),
        target_ids=(columns[trees] + offset).tolist(),
        target_weights=values[leaf, offset].tolist(),
        **attributes,
    )
    return graph.Add(graph.double(sums), start)


def _with_chains(table: pd.DataFrame, sets: Mapping[int, Sequence[int]]) -> pd.DataFrame:
    """Replace each split on categories by a chain of nodes, which each ask for one code."""
    sets = {node: codes or [-1] for node, codes in sets.items()}  # No category has that code.
    counts = np.ones(len(table), int)
    counts[list(sets)] = list(map(len, sets.values()))
    table = table.loc[table.index.repeat(counts)].reset_index(drop=True)
    in_chain = table["nodeids"].isin(list(sets))
    table.loc[in_chain, "modes"] = "BRANCH_EQ"
    table.loc[in_chain, "values"] = np.concatenate(
        [sets[k] for k in sorted(sets)], dtype=np.float32
    )
    is_later = table["nodeids"].duplicated()
    table.loc[is_later, "nodeids"] = len(counts) + np.arange(is_later.sum())
    goes_on = is_later.shift(-1, fill_value=False)
    table.loc[goes_on, "falsenodeids"] = table.loc[is_later, "nodeids"].to_numpy()
    return table


def _scores(graph: Graph, X: str, model: TreeModel, is_rounded: bool) -> str:
    """Add a model's trees. With ``is_rounded``, X was rounded to float32 on its way in."""
    nodes = nodes_of(model.trees, np.float32 if model.is_single else np.float64)
    if is_rounded:  # A value that equals a threshold must still do so.
        with np.errstate(over="ignore"):
            nodes = nodes._replace(thresholds=nodes.thresholds.astype(np.float32))
    trees = zip(nodes.roots.tolist(), model.trees, strict=True)
    sets = {root + node: codes for root, tree in trees for node, codes in tree.sets.items()}
    values = model.values[nodes.is_leaf]
    return summed_leaves(graph, X, nodes, values, model.columns, model.start, sets)


def _features(graph: Graph, model: TreeModel, inputs: "Input") -> str:
    """Return the matrix that the trees read: with categories as codes, and every gap as NaN."""
    if model.categories:
        columns = inputs.columns(graph, as_text=model.categories)
        for feature, values in model.categories.items():
            codes = look_up(graph, columns[feature], {v: code for code, v in enumerate(values)})
            columns[feature] = graph.Where(graph.Less(codes, 0), np.nan, graph.double(codes))
        X = graph.Concat(*columns, axis=1)
    else:
        X = inputs.matrix(graph).values["X"]
    if len(model.zero_features):
        limits = np.full(inputs.sample.shape[1], -1.0)
        limits[model.zero_features] = _ZERO
        limits[list(model.categories)] = -1
        X = graph.Where(graph.LessOrEqual(graph.Abs(X), limits), np.nan, X)
    if model.gap and not np.isnan(model.gap):
        is_gap = graph.Equal(graph.Cast(X, to=FLOAT), np.float32(model.gap))
        X = graph.Where(is_gap, np.nan, X)
    return X


def _catboost(graph: Graph, estimator: BaseEstimator, inputs: "Input") -> tuple[str, Link]:
    """Add CatBoost's trees, and before them the inputs that it makes of its categories."""
    if set(estimator.feature_names_) <= set(inputs.values):  # It finds its columns by name.
        inputs = inputs.take(graph, estimator.feature_names_)
    model = catboost_model.read_catboost(estimator, inputs.categories())
    columns = inputs.columns(graph, as_text=model.hashes)
    for feature, hashes in model.hashes.items():
        columns[feature] = look_up(graph, columns[feature], hashes, _NO_HASH)

    def answer(test: catboost_model.Test) -> str:
        column = columns[test.feature]
        if test.hash is not None:
            column = graph.Equal(column, test.hash)
        elif test.border is not None:
            single, border = graph.Cast(column, to=FLOAT), np.float32(test.border)
            column = graph.Greater(single, border)
            if model.numbers[test.feature]:  # A gap is above every border.
                column = graph.Or(column, graph.IsNaN(single))
        return graph.Cast(column, to=INT64)

    features = [columns[feature] for feature in model.numbers]
    features += [graph.double(answer(test)) for test in model.tests]
    rows = {}  # In a table of statistics. Several tables have the same keys.
    for parts, keys, values in model.statistics:
        if (same := (parts, *keys)) not in rows:
            key: Any = 0
            for part in parts:  # These products overflow, as CatBoost's do.
                summed = graph.Add(key, graph.Mul(answer(part), catboost_model.MULTIPLIER))
                key = graph.Mul(summed, catboost_model.MULTIPLIER)
            places = list(range(len(keys)))
            rows[same] = graph.LabelEncoder(key, keys_int64s=keys, values_int64s=places)
        features.append(graph.double(graph.Gather(values, rows[same])))  # The default row is -1.
    X = graph.Concat(*features, axis=1)
    return _scores(graph, X, model.trees, is_rounded=False), model.trees.link
