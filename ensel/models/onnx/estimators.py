"""Write any estimator in ONNX: by ensel's own converter if it has one, or else by skl2onnx."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from ensel.models.onnx import foreign, wrappers
from ensel.models.onnx.graph import Graph
from ensel.models.onnx.inputs import Input
from ensel.models.onnx.learners import convert_native
from ensel.models.onnx.transformers import convert_transformer
from ensel.models.onnx.trees import linked, tree_scores
from ensel.pools.adapters import final_step, transformers
from ensel.pools.bounded import BoundedRegressor
from ensel.pools.fitting import CodedLabels


def add_estimator(graph: Graph, estimator: BaseEstimator, inputs: Input, method: str) -> str:
    """Add an estimator's ``predict``, ``predict_proba`` or ``decision_function``.

    A classifier's ``predict`` gives the positions of its classes, and all else gives columns.
    """
    inputs = inputs.in_order_of(graph, estimator)
    if isinstance(estimator, FrozenEstimator):
        return add_estimator(graph, estimator.estimator, inputs, method)
    if isinstance(estimator, CodedLabels):
        return add_estimator(graph, estimator.estimator_, inputs, method)
    if hasattr(estimator, "best_estimator_"):
        return add_estimator(graph, estimator.best_estimator_, inputs, method)
    if isinstance(estimator, Pipeline):
        inputs = add_transformers(graph, transformers(estimator), inputs)
        return add_estimator(graph, final_step(estimator), inputs, method)
    if isinstance(estimator, StackingClassifier | StackingRegressor):
        inputs = wrappers.stacked_input(add_estimator, graph, estimator, inputs)
        return add_estimator(graph, estimator.final_estimator_, inputs, method)
    if isinstance(estimator, TransformedTargetRegressor):
        return _untransformed(graph, estimator, inputs)
    if isinstance(estimator, BoundedRegressor):
        return _bounded(
            graph, add_estimator(graph, estimator.estimator_, inputs, method), estimator
        )
    if not hasattr(estimator, method):
        raise ValueError(f"it has no {method}")

    result = None
    if found := tree_scores(graph, estimator, inputs):
        if method == "decision_function":
            is_binary = len(estimator.classes_) == 2
            return graph.Gather(found[0], [1], axis=1) if is_binary else found[0]
        result = linked(graph, *found)
    elif method != "decision_function":
        result = wrappers.combined(add_estimator, graph, estimator, inputs)
        result = result or convert_native(estimator, graph, inputs.matrix(graph).values["X"])
    if result is None:
        inputs = inputs.matrix(graph)
        return foreign.convert(graph, estimator, inputs.values, inputs.sample, method)
    return (
        graph.likeliest(result) if method == "predict" and not is_regressor(estimator) else result
    )


def add_transformers(graph: Graph, steps: Iterable[BaseEstimator], inputs: Input) -> Input:
    """Add fitted transformers in turn, and return what comes out of the last."""
    for step in steps:
        inputs = inputs.in_order_of(graph, step)
        if isinstance(step, Pipeline):
            inputs = add_transformers(graph, [one for _, one in step.steps], inputs)
        elif isinstance(step, ColumnTransformer):
            inputs = inputs.transformed(_by_columns(graph, step, inputs), step)
        elif not _passes_through(step):
            inputs = inputs.transformed(_transformed(graph, step, inputs), step)
    return inputs


def _passes_through(step: object) -> bool:
    return step in (None, "passthrough") or (
        isinstance(step, FunctionTransformer) and not step.func
    )


def _transformed(graph: Graph, step: BaseEstimator, inputs: Input) -> str:
    matrix = inputs.matrix(graph)
    if result := convert_transformer(step, graph, matrix.values["X"]):
        return result
    return foreign.convert(graph, step, matrix.values, matrix.sample, "transform")


def _by_columns(graph: Graph, transformer: ColumnTransformer, inputs: Input) -> str:
    """Add each part of a ColumnTransformer, and join their results."""
    results = []
    for name, step, _ in transformer.transformers_:
        if (made := transformer.output_indices_[name]).start == made.stop:
            continue
        positions = transformer._transformer_to_input_indices[name]
        if hasattr(transformer, "feature_names_in_"):
            positions = transformer.feature_names_in_[positions]
        part = inputs.take(graph, positions)
        if part.text_columns() and not _passes_through(step):
            result = foreign.convert(graph, step, part.values, part.sample, "transform")
        else:
            result = add_transformers(graph, [step], part).matrix(graph).values["X"]
        results.append(
            graph.Mul(result, float((transformer.transformer_weights or {}).get(name, 1)))
        )
    return graph.Concat(*results, axis=1)


def _bounded(graph: Graph, scaled: str, estimator: BoundedRegressor) -> str:
    """Bring a regressor's predictions back to the target's scale, and within its bounds."""
    scale = estimator.scale_
    if scale.kind != "plain":
        scaled = graph.Exp(scaled)
    if scale.kind == "asinh":
        scaled = graph.Div(graph.Sub(scaled, graph.Reciprocal(scaled)), 2.0)
    numbers = graph.Add(graph.Mul(scaled, scale.spread), scale.centre)
    return graph.Clip(numbers, *map(float, estimator.bounds_))


def _untransformed(graph: Graph, estimator: TransformedTargetRegressor, inputs: Input) -> str:
    """Add a regressor, and the inverse of its target's transformation."""
    inner = add_estimator(graph, estimator.regressor_, inputs, "predict")
    if estimator.inverse_func in (np.exp, np.expm1):
        return graph.Sub(graph.Exp(inner), float(estimator.inverse_func is np.expm1))
    if not isinstance(estimator.transformer_, StandardScaler):
        raise ValueError("its target is transformed by other than log, log1p or a StandardScaler")
    zero, one = estimator.transformer_.inverse_transform([[0.0], [1.0]])
    return graph.Add(graph.Mul(inner, one - zero), zero)
