"""Write ensel's own learners, and scikit-learn's trees, in ONNX.

Each goes from doubles to probabilities, or to a column of numbers.
"""

from functools import singledispatch
from typing import TypeAlias

import numpy as np
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensel.models.onnx.graph import FLOAT, Graph
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.kernel_model import Landmarks
from ensel.pools.neighbours import NearestNeighbours
from ensel.pools.networks import LOWEST_SCORE, Network
from ensel.pools.trees import FlatRegressionTrees, FlatTrees, Nodes, SummedLeaves

_SPARE_NEIGHBOURS = 30  # Measured exactly, besides those that a matrix product finds nearest.
_ClassTrees: TypeAlias = DecisionTreeClassifier | ExtraTreesClassifier | RandomForestClassifier
_RegressionTrees: TypeAlias = DecisionTreeRegressor | ExtraTreesRegressor | RandomForestRegressor


@singledispatch
def convert_native(estimator: object, graph: Graph, X: str) -> str | None:
    """Add a learner to the graph and return its output, or None if it is left to skl2onnx."""
    return None


@convert_native.register
def _flat_trees(model: SummedLeaves, graph: Graph, X: str) -> str:
    """Write all the trees as one ``TreeEnsembleRegressor``, which sums their leaves."""
    nodes = Nodes(*model.nodes_)
    all_nodes = np.arange(len(nodes.features))
    # ONNX names a node by its tree, and by its number within that tree.
    tree = np.searchsorted(nodes.roots, all_nodes, side="right") - 1
    node_ids = all_nodes - nodes.roots[tree]
    children = np.where(nodes.is_leaf[:, None], 0, node_ids[:, None] + nodes.steps)
    values = model.values_[model.leaves_[nodes.is_leaf]]
    # Only the leaves' values that are not 0 are listed.
    is_listed = values != 0
    is_listed[0, 0] = True  # The lists must not be empty.
    leaf, offset = np.nonzero(is_listed)
    leaf_nodes = all_nodes[nodes.is_leaf][leaf]
    sums = graph.TreeEnsembleRegressor(
        graph.Cast(X, to=FLOAT),
        n_targets=len(model.start_),
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_featureids=nodes.features.tolist(),
        nodes_modes=np.where(nodes.is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_values=nodes.thresholds.tolist(),
        nodes_truenodeids=children[:, 0].tolist(),
        nodes_falsenodeids=children[:, 1].tolist(),
        nodes_missing_value_tracks_true=nodes.missing_left.astype(int).tolist(),
        target_treeids=tree[leaf_nodes].tolist(),
        target_nodeids=node_ids[leaf_nodes].tolist(),
        target_ids=(model.columns_[tree[leaf_nodes]] + offset).tolist(),
        target_weights=values[leaf, offset].tolist(),
    )
    scores = graph.Add(graph.double(sums), model.start_)
    if is_regressor(model):
        return graph.Exp(scores) if model.are_logs_ else scores
    return graph.Softmax(scores) if model.are_logs_ else graph.Div(scores, graph.total(scores))


@convert_native.register
def _trees(model: _ClassTrees | _RegressionTrees, graph: Graph, X: str) -> str:
    kind = FlatRegressionTrees if is_regressor(model) else FlatTrees
    return _flat_trees(kind(None).flatten(model), graph, X)


@convert_native.register
def _discriminant(model: QuadraticDiscriminant, graph: Graph, X: str) -> str:
    scores = []
    for mean, whitener, offset in zip(model.means_, model.whiteners_, model.offsets_, strict=True):
        white = graph.MatMul(graph.Sub(X, mean.astype(float)), whitener.astype(float))
        scores.append(graph.Sub(offset, graph.Div(graph.ReduceSumSquare(white, [1]), 2.0)))
    return graph.Softmax(graph.Concat(*scores, axis=1))


@convert_native.register
def _network(model: Network, graph: Graph, X: str) -> str:
    lower, upper = (layer[0].T for layer in model.weights_[str(model.epochs)])
    hidden = graph.Tanh(graph.linear(X, lower[:-1], lower[-1]))
    scores = graph.linear(hidden, upper[:-1], upper[-1])
    return graph.Softmax(graph.Max(graph.Sub(scores, graph.ReduceMax(scores, [1])), LOWEST_SCORE))


@convert_native.register
def _kernel(model: Landmarks, graph: Graph, X: str) -> str:
    squares = graph.Add(_distances(graph, X, model.landmarks_), graph.ReduceSumSquare(X, [1]))
    similarities = graph.Exp(graph.Mul(squares, -model.gamma_))
    scores = graph.linear(similarities, model.weights_, model.bias_)
    return scores if is_regressor(model) else graph.Softmax(scores)


@convert_native.register
def _neighbours(model: NearestNeighbours, graph: Graph, X: str) -> str:
    """Write the vote of the nearest neighbours.

    Candidates are put in order and summed column by column, so that ties fall as in Python.
    """
    k = min(model.n_neighbors, len(model.rows_))
    rows = graph.double(graph.constant(model.rows_))
    count = min(k + _SPARE_NEIGHBOURS, len(model.rows_))
    # Screen by a matrix product, and sort the candidates by their index.
    close = graph.TopK(_distances(graph, X, model.rows_), [count], largest=0, outputs=2)[1]
    close = graph.TopK(close, [count], largest=0, outputs=2)[0]
    diffs = graph.Sub(graph.Unsqueeze(X, [1]), graph.Gather(rows, close))
    exact = graph.Gather(graph.CumSum(graph.Mul(diffs, diffs), 2), -1, axis=2)
    nearest = graph.GatherElements(close, graph.TopK(exact, [k], largest=0, outputs=2)[1], axis=1)
    votes = graph.Gather(np.eye(len(model.classes_)), graph.Gather(model.codes_, nearest))
    return graph.Div(graph.ReduceSum(votes, [1], keepdims=0), float(k))


@convert_native.register
def _dummy(model: DummyClassifier | DummyRegressor, graph: Graph, X: str) -> str | None:
    """Write a dummy's constant prediction. One that draws at random is left to skl2onnx."""
    if model.strategy in ("uniform", "stratified"):
        return None
    constant = model.constant_ if is_regressor(model) else model.predict_proba(np.zeros((1, 1)))
    return graph.Tile(constant.astype(float), graph.Concat(graph.Shape(X, end=1), [1], axis=0))


def _distances(graph: Graph, X: str, rows: np.ndarray) -> str:
    """Compute squared distances to the rows, less each sample's own squared length."""
    weights = graph.Mul(graph.double(graph.constant(rows.T)), -2.0)
    return graph.Add(graph.MatMul(X, weights), np.square(rows.astype(float)).sum(axis=1))
