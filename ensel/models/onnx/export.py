"""Putting a model's inputs, members, fusion and decision together."""

import json
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import helper
from sklearn.base import is_regressor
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
    """Every member that has no form is named."""
    if model.choice.fitted.cascade:
        raise ValueError(
            "a cascade has no ONNX form, since a graph would ask every member: use .skops"
        )
    graph = Graph()
    given = declare_inputs(graph, model)
    try:
        given = _through(graph, model.pool.steps, given)
    except ValueError as error:
        raise ValueError(f"the pool's preprocessing cannot be exported to ONNX: {error}") from None
    said, faults = [], []
    for member in model.pool.members:
        try:
            said.append(graph.Unsqueeze(_member(graph, model, member, given), [1]))
        except ValueError as error:
            faults.append(f"member {member.name} cannot be exported to ONNX: {error}")
    if faults:
        raise ValueError("; ".join(faults[:5]) + ". Select without it, or keep the .skops form")
    proba = fuse(graph, graph.Concat(*said, axis=1), model.choice)
    built = graph.model(**_outputs(graph, proba, model.choice))
    built.producer_version = version("ensel")
    about = {"classes": model.pool.classes.tolist(), "readings": model.record_.get("readings", {})}
    helper.set_model_props(built, {key: json.dumps(value) for key, value in about.items()})
    return built.SerializeToString()


def _outputs(graph: Graph, proba: str, choice: Choice) -> dict[str, Any]:
    count = len(choice.classes)
    if not count:
        least = choice.fitted.decision.get("least", -np.inf)
        return {"prediction": (graph.Reshape(graph.Max(proba, least), [-1]), DOUBLE, [None])}
    labels = np.array(choice.classes.tolist())
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    said = graph.Gather(labels, decide(graph, proba, choice.fitted.decision, count))
    return {
        "label": (said, helper.np_dtype_to_tensor_dtype(labels.dtype), [None]),
        "probabilities": (graph.Cast(proba, to=FLOAT), FLOAT, [None, count]),
    }


def _member(graph: Graph, model: BaseEnsemble, member: Member, given: Input) -> str:
    """(samples, the pool's classes): its probabilities, or its vote."""
    if member.columns is not None:
        given = given.matrix(graph)
        own = model.pool.columns_of(member)
        given = Input({"X": graph.Gather(given.values["X"], own, axis=1)}, given.sample[:, own])
    if model.pool.target.is_regression:
        return _said(graph, member.estimator, given, with_proba=True)
    with_proba = model.choice.fitted.uses_probabilities
    said = _said(graph, member.estimator, given, with_proba)
    spread = np.eye(len(model.pool.classes))[member.codes]
    return graph.MatMul(said, spread) if with_proba else graph.Gather(spread, said)


def _said(graph: Graph, estimator: Any, given: Input, with_proba: bool) -> str:
    """Its probabilities or numbers, or else the positions of its labels among its classes."""
    if isinstance(estimator, FrozenEstimator):
        return _said(graph, estimator.estimator, given, with_proba)
    if isinstance(estimator, CodedLabels):
        return _said(graph, estimator.estimator_, given, with_proba)
    if isinstance(estimator, Pipeline):
        given = _through(graph, transformers(estimator), given)
        return _said(graph, final_step(estimator), given, with_proba)
    if isinstance(estimator, TransformedTargetRegressor):
        return _untransformed(graph, estimator, given)
    given = given.matrix(graph)
    if proba := convert_native(estimator, graph, given.values["X"]):
        return proba if with_proba else graph.ArgMax(proba, axis=1, keepdims=0)
    if is_regressor(estimator):
        numbers = foreign.convert(graph, estimator, given.values, given.sample, "predict")
        return graph.Reshape(numbers, [-1, 1])
    if with_proba and not hasattr(estimator, "predict_proba"):
        raise ValueError("it has no predict_proba")
    method = "predict_proba" if with_proba else "predict"
    return foreign.convert(graph, estimator, given.values, given.sample, method)


def _untransformed(graph: Graph, estimator: TransformedTargetRegressor, given: Input) -> str:
    inner = _said(graph, estimator.regressor_, given, with_proba=True)
    if estimator.inverse_func is np.expm1:
        return graph.Sub(graph.Exp(inner), 1.0)
    if not isinstance(estimator.transformer_, StandardScaler):
        raise ValueError("its target is transformed by other than log1p or a StandardScaler")
    zero, one = estimator.transformer_.inverse_transform([[0.0], [1.0]])
    return graph.Add(graph.Mul(inner, one - zero), zero)


def _through(graph: Graph, steps: Any, given: Input) -> Input:
    for step in steps:
        if not isinstance(step, ColumnTransformer):
            given = given.matrix(graph)
        result = foreign.convert(graph, step, given.values, given.sample, "transform")
        with warnings.catch_warnings(action="ignore"):
            sample = step.transform(given.sample)
        given = Input({"X": result}, foreign.dense(sample))
    return given
