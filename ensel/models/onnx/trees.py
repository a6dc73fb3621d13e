"""Write the forests and boosters of any library in ONNX."""

from typing import TYPE_CHECKING, Any

import numpy as np
from onnx import numpy_helper
from sklearn.base import BaseEstimator

from ensel.fusion.cascade import Exits
from ensel.models.onnx.cascade import add_cascade
from ensel.models.onnx.categories import look_up
from ensel.models.onnx.graph import FLOAT, INT64, Graph
from ensel.trees import catboost_model
from ensel.trees.early_exit import StagedTrees, Stages
from ensel.trees.features import zero_limits
from ensel.trees.nodes import Link, Nodes, TreeModel, nodes_of, without_sets
from ensel.trees.reading import library_of, read_trees
from ensel.trees.walking import Leaves

if TYPE_CHECKING:
    from ensel.models.onnx.inputs import Input


def tree_scores(graph: Graph, estimator: BaseEstimator, inputs: "Input") -> tuple[str, Link] | None:
    """Add a model of trees, and return its summed scores and its link, or None for any other."""
    if isinstance(estimator, StagedTrees):
        return _staged(graph, estimator, inputs), estimator.model_.link
    if not (library := library_of(estimator)):
        return None
    if library == "catboost" and set(estimator.feature_names_) <= set(inputs.values):
        inputs = inputs.take(graph, estimator.feature_names_)  # It finds its columns by name.
    categories = inputs.categories(only_typed=library != "catboost")
    model = read_trees(estimator, categories, inputs.is_sparse)
    trees = list(map(without_sets, model.trees))
    nodes = nodes_of(trees, np.float32 if model.is_single else np.float64)
    nodes, X = _for_input(nodes, inputs), _features(graph, model, inputs)
    values = np.concatenate([tree.values for tree in trees])[nodes.is_leaf]
    return summed_leaves(graph, X, nodes, values, model.columns, model.start), model.link


def _staged(graph: Graph, trees: StagedTrees, inputs: "Input") -> str:
    """Add trees in stages, and return the scores that they give each row where it stops."""
    nodes, leaves = _for_input(Nodes(*trees.nodes_), inputs), Leaves(*trees.leaves_)
    stages, start = Stages(*trees.stages_), trees.model_.start
    X = _features(graph, trees.model_, inputs)
    if nodes.thresholds.dtype == np.float32:
        X = graph.Cast(X, to=FLOAT)
    X = graph.for_branches(X)
    ends = np.append(0, stages.rounds * trees.trees_per_round_)
    firsts = np.append(nodes.roots, len(nodes.features))

    def added(stage: int, rows: str | None) -> str:
        its_trees = slice(ends[stage], ends[stage + 1])
        its_nodes = slice(firsts[its_trees.start], firsts[its_trees.stop])
        roots = nodes.roots[its_trees] - its_nodes.start
        part = Nodes(roots, *(array[its_nodes] for array in nodes[1:]))
        values = leaves.values[leaves.rows[its_nodes][part.is_leaf]]
        open_rows = X if rows is None else graph.Gather(X, rows)
        columns = leaves.columns[its_trees]
        return summed_leaves(graph, open_rows, part, values, columns, start * (stage == 0))

    def finished(stage: int, sums: str) -> str:
        return graph.Div(graph.Add(sums, stages.shifts[stage]), stages.divisors[stage])

    return add_cascade(
        graph, added, finished, Exits(stages.margins, np.ones(len(start)), stages.shifts)
    )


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
) -> str:
    """Write trees as one ``TreeEnsembleRegressor``, and return ``start`` plus the leaves' sums.

    ``values`` is (leaves, width).
    """
    positions = np.arange(len(nodes.features))
    table = {
        "treeids": np.searchsorted(nodes.roots, positions, side="right") - 1,
        "nodeids": positions,
        "featureids": nodes.features,
        "modes": np.where(nodes.is_leaf, "LEAF", "BRANCH_LEQ"),
        "values": nodes.thresholds,
        "truenodeids": np.where(nodes.is_leaf, 0, positions + nodes.steps[:, 0]),
        "falsenodeids": np.where(nodes.is_leaf, 0, positions + nodes.steps[:, 1]),
        "missing_value_tracks_true": nodes.missing_left.astype(int),
    }
    # Only the leaves' values that are not 0 are listed.
    is_listed = values != 0
    is_listed[0, 0] = True  # The lists must not be empty.
    leaf, offset = np.nonzero(is_listed)
    leaves = positions[nodes.is_leaf][leaf]
    trees = table["treeids"][leaves]
    table = _without_shared_false_branches(table)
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
    return graph.Add(graph.double(sums), start) if start.any() else graph.double(sums)


def _without_shared_false_branches(table: dict[str, Any]) -> dict[str, Any]:
    """Let a node that several lead to be reached by true branches only, as ONNX Runtime demands.

    Each such false branch gets a node that is always true, with an unused leaf for its false side.
    """
    children = np.concatenate([table["truenodeids"], table["falsenodeids"]])
    is_shared = (np.bincount(children)[table["falsenodeids"]] > 1) & (table["modes"] != "LEAF")
    if not (count := np.count_nonzero(is_shared)):
        return table
    extra = {name: column[is_shared].repeat(2) for name, column in table.items()}
    extra["nodeids"] = len(is_shared) + np.arange(2 * count)
    extra["truenodeids"], extra["falsenodeids"] = extra["falsenodeids"], extra["nodeids"] + 1
    extra["values"][:], extra["missing_value_tracks_true"][:] = np.inf, 1
    extra["modes"][1::2], extra["truenodeids"][1::2], extra["falsenodeids"][1::2] = "LEAF", 0, 0
    table["falsenodeids"][is_shared] = extra["nodeids"][::2]
    by_tree = np.argsort(np.append(table["treeids"], extra["treeids"]), kind="stable")
    return {name: np.append(table[name], extra[name])[by_tree] for name in table}


def _for_input(nodes: Nodes, inputs: "Input") -> Nodes:
    """Round the thresholds if the input was rounded, so that a value that equals one still does."""
    if not inputs.is_rounded or nodes.thresholds.dtype == np.float32:
        return nodes
    with np.errstate(over="ignore"):
        return nodes._replace(thresholds=nodes.thresholds.astype(np.float32))


def _features(graph: Graph, model: TreeModel, inputs: "Input") -> str:
    """Return the matrix that the trees read: with categories as codes, and every gap as NaN."""
    if model.derived:
        return _catboost_features(graph, model.derived, inputs)
    if model.categories:
        columns = inputs.columns(graph, as_text=model.categories)
        for feature, values in model.categories.items():
            codes = look_up(graph, columns[feature], {v: code for code, v in enumerate(values)})
            columns[feature] = graph.Where(graph.Less(codes, 0), np.nan, graph.double(codes))
        X = graph.Concat(*columns, axis=1)
    else:
        X = inputs.matrix(graph).values["X"]
    if len(model.zero_features):
        limits = zero_limits(model, inputs.sample.shape[1])
        X = graph.Where(graph.LessOrEqual(graph.Abs(X), limits), np.nan, X)
    if model.gap and not np.isnan(model.gap):
        is_gap = graph.Equal(graph.Cast(X, to=FLOAT), np.float32(model.gap))
        X = graph.Where(is_gap, np.nan, X)
    return X


def _catboost_features(
    graph: Graph, model: catboost_model.CatBoostFeatures, inputs: "Input"
) -> str:
    """Add the inputs that CatBoost makes of its categories."""
    columns = inputs.columns(graph, as_text=model.hashes)
    for feature, hashes in model.hashes.items():
        columns[feature] = look_up(graph, columns[feature], hashes, catboost_model.NO_HASH)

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
        if (same := (parts, keys.tobytes())) not in rows:
            key: Any = 0
            for part in parts:  # These products overflow, as CatBoost's do.
                summed = graph.Add(key, graph.Mul(answer(part), catboost_model.MULTIPLIER))
                key = graph.Mul(summed, catboost_model.MULTIPLIER)
            places = list(range(len(keys)))
            rows[same] = graph.LabelEncoder(key, keys_int64s=keys.tolist(), values_int64s=places)
        features.append(graph.double(graph.Gather(values, rows[same])))  # The default row is -1.
    return graph.Concat(*features, axis=1)
