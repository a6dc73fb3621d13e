"""The probabilities of ensel's own learners and of trees, in ONNX. X and the result are doubles."""

from functools import singledispatch
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ensel.models.onnx.graph import FLOAT, Graph
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.kernel_model import KernelModel
from ensel.pools.neighbours import NearestNeighbours
from ensel.pools.networks import Network
from ensel.pools.trees import FlatTrees, Nodes

_SPARE_NEIGHBOURS = 30  # Measured exactly, besides those that a matrix product finds nearest.


@singledispatch
def own_probabilities(estimator: Any, graph: Graph, X: str) -> str | None:
    """None for a learner that is left to skl2onnx."""
    return None


@own_probabilities.register
def _flat_trees(model: FlatTrees, graph: Graph, X: str) -> str:
    nodes = Nodes(*model.nodes_)
    every = np.arange(len(nodes.features))
    tree = np.searchsorted(nodes.roots, every, side="right") - 1
    own = every - nodes.roots[tree]
    children = (own[:, None] + nodes.steps) * ~nodes.is_leaf[:, None]
    values = model.values_[model.leaves_[nodes.is_leaf]]
    is_listed = values != 0
    is_listed[0, 0] = True  # The lists must not be empty.
    leaf, offset = np.nonzero(is_listed)
    holder = every[nodes.is_leaf][leaf]
    sums = graph.TreeEnsembleRegressor(
        graph.Cast(X, to=FLOAT),
        n_targets=len(model.classes_),
        nodes_treeids=tree.tolist(),
        nodes_nodeids=own.tolist(),
        nodes_featureids=nodes.features.tolist(),
        nodes_modes=np.where(nodes.is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_values=nodes.thresholds.tolist(),
        nodes_truenodeids=children[:, 0].tolist(),
        nodes_falsenodeids=children[:, 1].tolist(),
        nodes_missing_value_tracks_true=nodes.missing_left.astype(int).tolist(),
        target_treeids=tree[holder].tolist(),
        target_nodeids=own[holder].tolist(),
        target_ids=(model.columns_[tree[holder]] + offset).tolist(),
        target_weights=values[leaf, offset].tolist(),
    )
    scores = graph.Add(graph.double(sums), model.start_)
    return graph.Softmax(scores) if model.is_boosted_ else graph.Div(scores, graph.total(scores))


@own_probabilities.register(DecisionTreeClassifier)
@own_probabilities.register(ExtraTreesClassifier)
@own_probabilities.register(RandomForestClassifier)
def _trees(model: Any, graph: Graph, X: str) -> str:
    return _flat_trees(FlatTrees(None).flatten(model), graph, X)


@own_probabilities.register
def _discriminant(model: QuadraticDiscriminant, graph: Graph, X: str) -> str:
    scores = []
    for mean, whitener, offset in zip(model.means_, model.whiteners_, model.offsets_, strict=True):
        white = graph.MatMul(graph.Sub(X, mean.astype(float)), whitener.astype(float))
        scores.append(graph.Sub(offset, graph.Div(graph.ReduceSumSquare(white, [1]), 2.0)))
    return graph.Softmax(graph.Concat(*scores, axis=1))


@own_probabilities.register
def _network(model: Network, graph: Graph, X: str) -> str:
    lower, upper = (layer[0].T for layer in model.weights_[str(model.epochs)])
    hidden = graph.Tanh(graph.linear(X, lower[:-1], lower[-1]))
    scores = graph.linear(hidden, upper[:-1], upper[-1])
    return graph.Softmax(graph.Max(graph.Sub(scores, graph.ReduceMax(scores, [1])), -40.0))


@own_probabilities.register
def _kernel(model: KernelModel, graph: Graph, X: str) -> str:
    squares = graph.Add(_distances(graph, X, model.landmarks_), graph.ReduceSumSquare(X, [1]))
    near = graph.Exp(graph.Mul(squares, -model.gamma_))
    return graph.Softmax(graph.linear(near, model.weights_, model.bias_))


@own_probabilities.register
def _neighbours(model: NearestNeighbours, graph: Graph, X: str) -> str:
    """Candidates are put in order and summed column by column, so that ties fall as in Python."""
    k, rows = min(model.n_neighbors, len(model.rows_)), graph.double(graph.constant(model.rows_))
    count = min(k + _SPARE_NEIGHBOURS, len(model.rows_))
    near = graph.TopK(_distances(graph, X, model.rows_), [count], largest=0, outputs=2)[1]
    near = graph.TopK(near, [count], largest=0, outputs=2)[0]
    gaps = graph.Sub(graph.Unsqueeze(X, [1]), graph.Gather(rows, near))
    exact = graph.Gather(graph.CumSum(graph.Mul(gaps, gaps), 2), -1, axis=2)
    nearest = graph.GatherElements(near, graph.TopK(exact, [k], largest=0, outputs=2)[1], axis=1)
    votes = graph.Gather(np.eye(len(model.classes_)), graph.Gather(model.codes_, nearest))
    return graph.Div(graph.ReduceSum(votes, [1], keepdims=0), float(k))


@own_probabilities.register
def _dummy(model: DummyClassifier, graph: Graph, X: str) -> str | None:
    if model.strategy in ("uniform", "stratified"):
        return None
    rows = graph.Concat(graph.Shape(X, end=1), [1], axis=0)
    return graph.Tile(model.predict_proba(np.zeros((1, 1))).astype(float), rows)


def _distances(graph: Graph, X: str, rows: np.ndarray) -> str:
    """Squared distances to the rows, less each sample's own squared length."""
    weights = graph.Mul(graph.double(graph.constant(rows.T)), -2.0)
    return graph.Add(graph.MatMul(X, weights), np.square(rows.astype(float)).sum(axis=1))
