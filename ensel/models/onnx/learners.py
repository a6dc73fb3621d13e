"""Write ensel's own learners in ONNX.

Each goes from doubles to probabilities, or to a column of numbers.
"""

from functools import singledispatch

import numpy as np
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensel.models.onnx.graph import Graph
from ensel.models.onnx.trees import linked, summed_leaves
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.kernel_model import Landmarks
from ensel.pools.neighbours import NearestNeighbours
from ensel.pools.networks import LOWEST_SCORE, Network
from ensel.pools.trees import SummedLeaves
from ensel.trees.nodes import Nodes

_SPARE_NEIGHBOURS = 30  # Measured exactly, besides those that a matrix product finds nearest.


@singledispatch
def convert_native(estimator: object, graph: Graph, X: str) -> str | None:
    """Add a learner to the graph and return its output, or None if it is left to skl2onnx."""
    return None


@convert_native.register
def _flat_trees(model: SummedLeaves, graph: Graph, X: str) -> str:
    nodes = Nodes(*model.nodes_)
    values = model.values_[model.leaves_[nodes.is_leaf]]
    scores = summed_leaves(graph, X, nodes, values, model.columns_, model.start_)
    if is_regressor(model):
        return linked(graph, scores, "exp" if model.are_logs_ else "identity")
    return linked(graph, scores, "softmax" if model.are_logs_ else "shares")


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
