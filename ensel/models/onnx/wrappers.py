"""Write the estimators that combine others, so that those within get ensel's own converters."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import calibration, ensemble
from sklearn.base import BaseEstimator, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier

from ensel.models.onnx.graph import Graph
from ensel.models.onnx.inputs import Input
from ensel.pools.adapters import BAGGINGS

_EPSILON = float(np.finfo(float).eps)
Add = Callable[[Graph, BaseEstimator, Input, str], str]
"""Adds a method of an estimator to the graph, as ``estimators.add_estimator`` does."""


def combined(add: Add, graph: Graph, model: Any, inputs: Input) -> str | None:
    """Add a combination's probabilities, shares of votes or numbers, or else return None."""
    if isinstance(model, ensemble.VotingClassifier | ensemble.VotingRegressor):
        weights = np.ones(len(model.estimators)) if model.weights is None else model.weights
        kept = [w for (_, one), w in zip(model.estimators, weights, strict=True) if one != "drop"]
        is_hard = getattr(model, "voting", None) == "hard"
        outputs = [_output(add, graph, one, inputs, is_hard) for one in model.estimators_]
        return _mean(graph, outputs, kept)
    if isinstance(model, BAGGINGS):
        outputs = []
        for one, columns in zip(model.estimators_, model.estimators_features_, strict=True):
            output = _output(add, graph, one, inputs.matrix(graph).take(graph, columns))
            if not is_regressor(model):  # A member may lack some classes.
                output = graph.MatMul(output, np.eye(model.n_classes_)[one.classes_])
            outputs.append(output)
        return _mean(graph, outputs)
    if isinstance(model, CalibratedClassifierCV):
        return _mean(
            graph, [_calibrated(add, graph, one, inputs) for one in model.calibrated_classifiers_]
        )
    if isinstance(model, OneVsRestClassifier) and hasattr(model, "predict_proba"):
        outputs = [add(graph, one, inputs, "predict_proba") for one in model.estimators_]
        return _normalized(graph, [graph.Gather(output, [1], axis=1) for output in outputs])
    return None


def stacked_input(add: Add, graph: Graph, model: Any, inputs: Input) -> Input:
    """Add a stack's first layer, and return what its final estimator is given."""
    columns = []
    methods = [method for method in model.stack_method_ if method != "drop"]
    for one, method in zip(model.estimators_, methods, strict=True):
        output = add(graph, one, inputs, method)
        if method == "predict_proba" and len(model.classes_) == 2:
            output = graph.Gather(output, [1], axis=1)
        elif method == "predict":
            output = graph.double(graph.Reshape(output, [-1, 1]))
        columns.append(output)
    if model.passthrough:
        columns.append(inputs.matrix(graph).values["X"])
    return inputs.transformed(graph.Concat(*columns, axis=1), model)


def _output(add: Add, graph: Graph, model: Any, inputs: Input, as_vote: bool = False) -> str:
    """Add a regressor's numbers, or a classifier's probabilities or else its one-hot vote."""
    if is_regressor(model):
        return add(graph, model, inputs, "predict")
    if hasattr(model, "predict_proba") and not as_vote:
        return add(graph, model, inputs, "predict_proba")
    return graph.Gather(np.eye(len(model.classes_)), add(graph, model, inputs, "predict"))


def _mean(graph: Graph, outputs: list[str], weights: list[float] | None = None) -> str:
    weights = weights or [1] * len(outputs)
    total = graph.Sum(*(graph.Mul(x, float(w)) for x, w in zip(outputs, weights, strict=True)))
    return graph.Div(total, float(sum(weights)))


def _normalized(graph: Graph, columns: list[str]) -> str:
    """Join each class's probability against the rest. Of two classes, only the second has one."""
    if len(columns) == 1:
        return graph.Concat(graph.Sub(1.0, columns[0]), columns[0], axis=1)
    joined = graph.Add(graph.Concat(*columns, axis=1), 1e-30)  # Where all are 0, they share alike.
    return graph.Div(joined, graph.total(joined))


def _calibrated(add: Add, graph: Graph, fold: Any, inputs: Input) -> str:
    """Add one of the calibrated classifiers whose mean ``CalibratedClassifierCV`` takes."""
    methods = ["decision_function", "predict_proba"]
    takes_logits = hasattr(calibration, "_ensure_logits")  # From scikit-learn 1.10.
    method = next(m for m in methods[:: -1 if takes_logits else 1] if hasattr(fold.estimator, m))
    scores = add(graph, fold.estimator, inputs, method)
    is_binary = len(fold.classes) == 2
    if method == "predict_proba" and takes_logits and fold.method != "isotonic":
        clipped = graph.Min(graph.Max(scores, _EPSILON), 1 - _EPSILON)
        is_sigmoid = fold.method == "sigmoid"
        scores = graph.Log(graph.Div(clipped, graph.Sub(1.0, clipped)) if is_sigmoid else clipped)
    elif fold.method == "temperature" and is_binary:
        scores = graph.Mul(graph.Gather(scores, [-1], axis=1), [-1.0, 1.0])
    elif fold.method == "temperature" and method == "predict_proba":
        scores = graph.Log(graph.Add(scores, 1e-12))
    if fold.method == "temperature":
        return graph.Softmax(graph.Mul(scores, float(fold.calibrators[0].beta_)))
    columns = []
    for position, calibrator in enumerate(fold.calibrators):
        score = graph.Gather(scores, [-1 if is_binary else position], axis=1)
        if fold.method == "sigmoid":
            slope, bias = float(calibrator.a_), float(calibrator.b_)
            columns.append(graph.sigmoid(graph.Sub(graph.Mul(score, -slope), bias)))
        else:
            knots = calibrator.X_thresholds_.astype(float), calibrator.y_thresholds_.astype(float)
            columns.append(_interpolated(graph, score, *knots))
    return _normalized(graph, columns)


def _interpolated(graph: Graph, x: str, knots: np.ndarray, heights: np.ndarray) -> str:
    """Add a line through some points, as the sum of the parts of its rises that x has passed."""
    widths = np.append(np.diff(knots), 1)
    passed = graph.Min(graph.Max(graph.Div(graph.Sub(x, knots), widths), 0.0), 1.0)
    return graph.linear(passed, np.append(np.diff(heights), 0)[:, None], heights[0])
