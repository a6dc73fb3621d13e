"""Convert other libraries' estimators to ONNX by skl2onnx, and test each before it is used."""

import copy
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from onnx import ModelProto
from scipy.sparse import issparse
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common import data_types, shape_calculator
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.impute import SimpleImputer

from ensel.core.types import Features
from ensel.models.onnx.graph import DOUBLE, FLOAT, OPSETS, Graph
from ensel.pools.adapters import final_step

_TYPES: dict[int, type] = {DOUBLE: data_types.DoubleTensorType, FLOAT: data_types.FloatTensorType}
_TOLERANCE, _AGREEING = 1e-3, 0.95  # In float32, a few rows may fall across a threshold.


def convert(
    graph: Graph, estimator: BaseEstimator, inputs: dict[str, str], sample: Features, method: str
) -> str:
    """Add an estimator's ``method`` to the graph, and return the name of its result.

    That is ``transform``, ``predict_proba``, or ``predict``, which gives classes as positions.

    ``sample`` is a matrix for the one input, or a data frame with a column for each. Numbers come
    as doubles, and stay so if the converter allows.
    """
    with warnings.catch_warnings(action="ignore"):
        expected = getattr(estimator, method)(sample)
    last_error: Exception | None = None
    for precision in (DOUBLE, FLOAT):
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                model = _converted(estimator, sample, precision)
            _check(model, sample, precision, method, expected)
        except Exception as error:  # Converters and the runtime raise all kinds.
            last_error = error
            continue
        fed = {}
        for port, (name, value) in zip(model.graph.input, inputs.items(), strict=True):
            is_text = isinstance(sample, pd.DataFrame) and sample[name].dtype == object
            fed[port.name] = value if is_text else graph.Cast(value, to=precision)
        result = _result(graph.include(model, fed), method)
        are_labels = method == "predict" and not is_regressor(estimator)
        return _positions(graph, result, estimator) if are_labels else graph.double(result)
    first_sentence = str(last_error).strip().split("\n")[0].split(". ")[0]
    raise ValueError(f"{type(estimator).__name__}: {first_sentence[:300].rstrip('.')}")


def _result(outputs: Sequence[Any], method: str) -> Any:
    """Pick a method's result from a converted model's outputs.

    A converted classifier gives its labels, and then its probabilities.
    """
    return outputs[1] if method == "predict_proba" else outputs[0]


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if issparse(matrix) else np.asarray(matrix, float)


def _converted(estimator: BaseEstimator, sample: Features, precision: int) -> ModelProto:
    """Return skl2onnx's model of an estimator, with inputs like ``sample`` in this precision."""
    number = _TYPES[precision]
    if isinstance(sample, pd.DataFrame):
        estimator = _with_missing_as_text(estimator)
        types = []
        for name, column in sample.items():
            tensor = data_types.StringTensorType if column.dtype == object else number
            types.append((name, tensor([None, 1])))
    else:
        types = [("X", number([None, sample.shape[1]]))]
    final = final_step(estimator)
    _register_booster(type(final))
    options = {id(final): {"zipmap": False}} if is_classifier(final) else None
    return convert_sklearn(estimator, "member", types, target_opset=OPSETS, options=options)


def column_steps(transformer: BaseEstimator) -> Iterator[tuple[BaseEstimator, list[str | int]]]:
    """Yield each step within a ColumnTransformer, with its columns. Anything else has none."""
    for _, inner, columns in getattr(transformer, "transformers_", ()):
        for _, step in getattr(inner, "steps", [("", inner)]):
            yield step, np.atleast_1d(columns).tolist()


def fills_text(step: BaseEstimator) -> bool:
    """Tell whether a step is an imputer of text."""
    return isinstance(step, SimpleImputer) and isinstance(step.statistics_[0], str)


def _with_missing_as_text(columns: BaseEstimator) -> BaseEstimator:
    """Copy a ColumnTransformer, so that its imputers of text look for their marker as text."""
    columns = copy.deepcopy(columns)
    for step, _ in column_steps(columns):
        if fills_text(step):
            step.missing_values = str(step.missing_values)
    return columns


def _register_booster(kind: type) -> None:
    """Tell skl2onnx of LightGBM's or XGBoost's converter, which are in onnxmltools."""
    if kind.__name__ in ("LGBMClassifier", "LGBMRegressor"):
        from onnxmltools.convert.lightgbm.operator_converters import LightGbm

        converter = LightGbm.convert_lightgbm
    elif kind.__name__ in ("XGBClassifier", "XGBRegressor"):
        from onnxmltools.convert.xgboost.operator_converters import XGBoost

        converter = XGBoost.convert_xgboost
    else:
        return
    shapes = shape_calculator.calculate_linear_classifier_output_shapes
    options: dict[str, list[bool] | None] = {"nocl": [True, False], "zipmap": [True, False]}
    if kind.__name__.endswith("Regressor"):
        options = {"split": None}
        shapes = shape_calculator.calculate_linear_regressor_output_shapes
    update_registered_converter(kind, kind.__name__, shapes, converter, options=options)


def _check(model: ModelProto, sample: Features, precision: int, method: str, expected: Any) -> None:
    """Run a converted model on ``sample``, and refuse it unless nearly all rows are as expected."""
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4  # Only what is fatal.
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    parts = [sample]
    if isinstance(sample, pd.DataFrame):
        parts = [sample[[name]].to_numpy() for name in sample]
    number = np.float64 if precision == DOUBLE else np.float32
    feed = {}
    for port, part in zip(model.graph.input, parts, strict=True):
        is_text = part.dtype == object
        feed[port.name] = part.astype(str).astype(object) if is_text else part.astype(number)
    result = _result(session.run(None, feed), method)
    if method == "predict" and np.asarray(expected).dtype.kind == "f":
        tolerance = _TOLERANCE * np.std(expected)
        agrees = np.isclose(np.ravel(result), np.ravel(expected), rtol=1e-6, atol=tolerance)
    elif method == "predict":
        agrees = np.ravel(result) == np.ravel(expected)
    else:
        expected = dense(expected)
        close = np.isclose(result, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
        agrees = close.all(axis=1)
    if agrees.mean() < _AGREEING:
        raise ValueError("its converter gives other results than it does")


def _positions(graph: Graph, labels: str, estimator: BaseEstimator) -> str:
    """Add nodes that turn predicted labels into their positions in ``classes_``."""
    classes = np.asarray(estimator.classes_)
    indices = list(range(len(classes)))
    labels = graph.Reshape(labels, [-1])
    if classes.dtype.kind in "OU":
        return graph.LabelEncoder(labels, keys_strings=classes.tolist(), values_int64s=indices)
    keys = classes.astype(int).tolist()
    return graph.LabelEncoder(labels, keys_int64s=keys, values_int64s=indices)
