"""Export a model to ONNX: its inputs, members, fusion and decision."""

import json
import warnings
from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
from onnx import helper
from sklearn.base import BaseEstimator, is_regressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ensel.models.choice import Choice
from ensel.models.ensemble import BaseEnsemble
from ensel.models.onnx import foreign
from ensel.models.onnx.fusion import decide, fuse
from ensel.models.onnx.graph import DOUBLE, FLOAT, Graph
from ensel.models.onnx.inputs import Input, declare_inputs
from ensel.models.onnx.learners import convert_native
from ensel.pools.adapters import final_step, transformers
from ensel.pools.fitting import CodedLabels
from ensel.pools.pool import Member


def to_onnx(model: BaseEnsemble) -> bytes:
    """Return the model as an ONNX file's content, or name the members that have no such form."""
    if model.choice.fitted.cascade:
        raise ValueError(
            "a cascade has no ONNX form, since a graph would ask every member: use .skops"
        )
    graph = Graph()
    inputs = declare_inputs(graph, model)
    try:
        inputs = _transform(graph, model.pool.steps, inputs)
    except ValueError as error:
        raise ValueError(f"the pool's preprocessing cannot be exported to ONNX: {error}") from None
    predictions, problems = [], []
    for member in model.pool.members:
        try:
            predictions.append(graph.Unsqueeze(_member(graph, model, member, inputs), [1]))
        except ValueError as error:
            problems.append(f"member {member.name} cannot be exported to ONNX: {error}")
    if problems:
        raise ValueError("; ".join(problems[:5]) + ". Select without it, or keep the .skops form")
    proba = fuse(graph, graph.Concat(*predictions, axis=1), model.choice)
    built = graph.model(**_outputs(graph, proba, model.choice))
    built.producer_version = version("ensel")
    about = {"classes": model.pool.classes.tolist(), "readings": model.record_.get("readings", {})}
    helper.set_model_props(built, {key: json.dumps(value) for key, value in about.items()})
    return built.SerializeToString()


def _outputs(
    graph: Graph, proba: str, choice: Choice
) -> dict[str, tuple[str, int, list[int | None]]]:
    """Add the decision, and return each output's value, type and shape by name."""
    count = len(choice.classes)
    if not count:  # A regression.
        least = choice.fitted.decision.get("least", -np.inf)
        return {"prediction": (graph.Reshape(graph.Max(proba, least), [-1]), DOUBLE, [None])}
    labels = np.array(choice.classes.tolist())
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    y_pred = graph.Gather(labels, decide(graph, proba, choice.fitted.decision, count))
    return {
        "label": (y_pred, helper.np_dtype_to_tensor_dtype(labels.dtype), [None]),
        "probabilities": (graph.Cast(proba, to=FLOAT), FLOAT, [None, count]),
    }


def _member(graph: Graph, model: BaseEnsemble, member: Member, inputs: Input) -> str:
    """Add a member, and return its probabilities or one-hot vote over the pool's classes.

    A regressor gives one column of numbers.
    """
    if member.columns is not None:
        inputs = inputs.matrix(graph)
        columns = model.pool.columns_of(member)
        gathered = graph.Gather(inputs.values["X"], columns, axis=1)
        inputs = Input({"X": gathered}, inputs.sample[:, columns])
    if model.pool.target.is_regression:
        return _predict(graph, member.estimator, inputs, with_proba=True)
    with_proba = model.choice.fitted.uses_probabilities
    prediction = _predict(graph, member.estimator, inputs, with_proba)
    to_pool_classes = np.eye(len(model.pool.classes))[member.codes]
    if with_proba:
        return graph.MatMul(prediction, to_pool_classes)
    return graph.Gather(to_pool_classes, prediction)


def _predict(graph: Graph, estimator: BaseEstimator, inputs: Input, with_proba: bool) -> str:
    """Add an estimator, and return its probabilities or numbers, or else its class indices."""
    if isinstance(estimator, FrozenEstimator):
        return _predict(graph, estimator.estimator, inputs, with_proba)
    if isinstance(estimator, CodedLabels):
        return _predict(graph, estimator.estimator_, inputs, with_proba)
    if isinstance(estimator, Pipeline):
        inputs = _transform(graph, transformers(estimator), inputs)
        return _predict(graph, final_step(estimator), inputs, with_proba)
    if isinstance(estimator, TransformedTargetRegressor):
        return _untransformed(graph, estimator, inputs)
    inputs = inputs.matrix(graph)
    if proba := convert_native(estimator, graph, inputs.values["X"]):
        return proba if with_proba else graph.ArgMax(proba, axis=1, keepdims=0)
    if is_regressor(estimator):
        numbers = foreign.convert(graph, estimator, inputs.values, inputs.sample, "predict")
        return graph.Reshape(numbers, [-1, 1])
    if with_proba and not hasattr(estimator, "predict_proba"):
        raise ValueError("it has no predict_proba")
    method = "predict_proba" if with_proba else "predict"
    return foreign.convert(graph, estimator, inputs.values, inputs.sample, method)


def _untransformed(graph: Graph, estimator: TransformedTargetRegressor, inputs: Input) -> str:
    """Add a regressor, and the inverse of its target's transformation."""
    inner = _predict(graph, estimator.regressor_, inputs, with_proba=True)
    if estimator.inverse_func is np.expm1:
        return graph.Sub(graph.Exp(inner), 1.0)
    if not isinstance(estimator.transformer_, StandardScaler):
        raise ValueError("its target is transformed by other than log1p or a StandardScaler")
    zero, one = estimator.transformer_.inverse_transform([[0.0], [1.0]])
    return graph.Add(graph.Mul(inner, one - zero), zero)


def _transform(graph: Graph, steps: Iterable[BaseEstimator], inputs: Input) -> Input:
    """Add fitted transformers in turn, and return what comes out of the last."""
    for step in steps:
        if not isinstance(step, ColumnTransformer):
            inputs = inputs.matrix(graph)
        result = foreign.convert(graph, step, inputs.values, inputs.sample, "transform")
        with warnings.catch_warnings(action="ignore"):
            sample = step.transform(inputs.sample)
        inputs = Input({"X": result}, foreign.dense(sample))
    return inputs
