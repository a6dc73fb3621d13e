"""Write scikit-learn's scalers and imputers in ONNX, in the same steps as it takes.

skl2onnx rounds their constants to float32. A tree's threshold is often one of the training values,
so that would send whole groups of rows the other way.
"""

from functools import singledispatch

import numpy as np
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from ensel.models.onnx.graph import Graph


@singledispatch
def convert_transformer(step: object, graph: Graph, X: str) -> str | None:
    """Add a transformer of numbers and return its output, or None if it is left to skl2onnx."""
    return None


@convert_transformer.register
def _standard_scaler(model: StandardScaler, graph: Graph, X: str) -> str:
    return _scaled(graph, X, model.mean_ if model.with_mean else None, model.scale_)


@convert_transformer.register
def _robust_scaler(model: RobustScaler, graph: Graph, X: str) -> str:
    return _scaled(graph, X, model.center_, model.scale_)


def _scaled(graph: Graph, X: str, centre: np.ndarray | None, scale: np.ndarray | None) -> str:
    X = X if centre is None else graph.Sub(X, centre.astype(float))
    return X if scale is None else graph.Div(X, scale.astype(float))


@convert_transformer.register
def _min_max_scaler(model: MinMaxScaler, graph: Graph, X: str) -> str | None:
    if model.clip:
        return None
    return graph.Add(graph.Mul(X, model.scale_.astype(float)), model.min_.astype(float))


@convert_transformer.register
def _simple_imputer(model: SimpleImputer, graph: Graph, X: str) -> str | None:
    fills = model.statistics_.astype(float)
    if not (isinstance(model.missing_values, float) and np.isnan(model.missing_values)):
        return None
    filled = graph.Where(graph.IsNaN(X), fills, X)
    kept = graph.Gather(filled, np.flatnonzero(~np.isnan(fills)), axis=1)
    return _with_indicators(model, graph, X, kept)


def _with_indicators(model: SimpleImputer | KNNImputer, graph: Graph, X: str, filled: str) -> str:
    """Append an imputer's columns that mark the gaps, if it has any."""
    if not (model.add_indicator and len(model.indicator_.features_)):
        return filled
    marks = graph.Gather(graph.double(graph.IsNaN(X)), model.indicator_.features_, axis=1)
    return graph.Concat(filled, marks, axis=1)


@convert_transformer.register
def _neighbours_imputer(model: KNNImputer, graph: Graph, X: str) -> str:
    """Fill each gap with the mean of the nearest training rows that have that feature."""
    if not (model.metric == "nan_euclidean" and model.weights in ("uniform", "distance")):
        raise ValueError("KNNImputer has a metric or weights of its own")
    is_known = ~np.isnan(model._fit_X)
    rows = np.nan_to_num(model._fit_X).astype(float)
    is_gap = graph.IsNaN(X)
    present, filled = graph.double(graph.Not(is_gap)), graph.Where(is_gap, 0.0, X)
    # The mean squared difference, over the features that both rows have.
    known = graph.double(graph.constant(is_known.T))
    squares = graph.Sum(
        graph.MatMul(graph.Mul(filled, filled), known),
        graph.MatMul(filled, -2 * rows.T),
        graph.MatMul(present, np.square(rows.T)),
    )
    shared = graph.MatMul(present, known)
    distances = graph.Where(graph.Equal(shared, 0.0), np.inf, graph.Div(squares, shared))
    columns = []
    for feature in range(rows.shape[1]):
        if not len(donors := np.flatnonzero(is_known[:, feature])):
            columns += [
                graph.Mul(graph.Gather(filled, [feature], axis=1), 0.0)
            ] * model.keep_empty_features
            continue
        count = min(model.n_neighbors, len(donors))
        near, who = graph.TopK(
            graph.Gather(distances, donors, axis=1), [count], largest=0, outputs=2
        )
        weights = graph.double(graph.Less(near, np.inf))
        if model.weights == "distance":
            weights = graph.Reciprocal(graph.Sqrt(graph.Max(near, 1e-30)))
        # A row that shares no feature with any donor gets the donors' mean.
        values = rows[donors, feature]
        summed = graph.Add(
            graph.total(graph.Mul(weights, graph.Gather(values, who))), 1e-30 * values.mean()
        )
        mean = graph.Div(summed, graph.Add(graph.total(weights), 1e-30))
        own = graph.Gather(X, [feature], axis=1)
        columns.append(graph.Where(graph.IsNaN(own), mean, own))
    return _with_indicators(model, graph, X, graph.Concat(*columns, axis=1))
