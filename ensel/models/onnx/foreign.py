"""Convert other libraries' estimators to ONNX by skl2onnx, and test each before it is used."""

import copy
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import pandas as pd
from onnx import ModelProto
from scipy.sparse import issparse
from sklearn import linear_model
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.svm import LinearSVC

from ensel.core.types import Features
from ensel.models.examples import parts_of
from ensel.models.onnx.graph import DOUBLE, FLOAT, OPSETS, Graph, run
from ensel.models.onnx.rows import fills_text

_REMOVED = ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")
_TOLERANCE, _AGREEING = 1e-3, 0.95  # In float32, a few rows may fall across a threshold.


def convert(
    graph: Graph, estimator: BaseEstimator, inputs: dict[str, str], sample: Features, method: str
) -> str:
    """Add an estimator's ``method`` to the graph, and return the name of its result.

    That is ``transform``, ``predict_proba``, ``decision_function``, or ``predict``, which gives
    classes as positions.

    ``sample`` is a matrix for the one input, or a data frame with a column for each. Numbers come
    as doubles, and stay so if the converter allows.
    """
    _check_thresholds(estimator, method)
    with warnings.catch_warnings(action="ignore"):
        expected = getattr(estimator, method)(sample)
    last_error: Exception | None = None
    for precision in (DOUBLE, FLOAT):
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                model = _converted(estimator, sample, precision, method)
            _check(model, sample, precision, method, expected)
        except Exception as error:  # Converters and the runtime raise all kinds.
            last_error = error
            continue
        fed = {}
        for port, (name, value) in zip(model.graph.input, inputs.items(), strict=True):
            is_text = isinstance(sample, pd.DataFrame) and sample[name].dtype == object
            fed[port.name] = value if is_text else graph.Cast(value, to=precision)
        result = _result(graph.include(model, fed), method)
        if method == "predict" and not is_regressor(estimator):
            return _positions(graph, result, estimator)
        if method == "decision_function" and expected.ndim == 1:  # It gives both classes' scores.
            result = graph.Gather(result, [-1], axis=1)
        return graph.double(graph.Reshape(result, [-1, 1]) if method == "predict" else result)
    first_sentence = str(last_error).strip().split("\n")[0].split(". ")[0]
    raise ValueError(f"{type(estimator).__name__}: {first_sentence[:300].rstrip('.')}")


def _check_thresholds(estimator: BaseEstimator, method: str) -> None:
    """Refuse trees that split off the gaps alone, on which skl2onnx would never end."""
    selects = method == "transform" and hasattr(estimator, "get_support")  # It asks no tree.
    trees = [part.tree_ for part in parts_of(estimator) if hasattr(part, "tree_") and not selects]
    if not all(np.isfinite(tree.threshold).all() for tree in trees):
        raise ValueError(f"{type(estimator).__name__} holds trees that were fitted on gaps")


def _result(outputs: Sequence[Any], method: str) -> Any:
    """Pick a method's result from a converted model's outputs.

    A converted classifier gives its labels, and then its probabilities.
    """
    return outputs[0] if method in ("predict", "transform") else outputs[1]


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if issparse(matrix) else np.asarray(matrix, float)


def _converted(
    estimator: BaseEstimator, sample: Features, precision: int, method: str
) -> ModelProto:
    """Return skl2onnx's model of an estimator, with inputs like ``sample`` in this precision."""
    with _removed_classes_stood_in_for():
        from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType

    number = DoubleTensorType if precision == DOUBLE else FloatTensorType
    types = [("X", number([None, sample.shape[1]]))]
    if isinstance(sample, pd.DataFrame):
        estimator = _of_named_columns(estimator, sample)
        kinds = {
            name: StringTensorType if sample[name].dtype == object else number for name in sample
        }
        types = [(name, kind([None, 1])) for name, kind in kinds.items()]
    options = {"raw_scores": True} if method == "decision_function" else {}
    if not isinstance(estimator, LinearSVC | RidgeClassifier | RidgeClassifierCV):
        options["zipmap"] = False  # Those three give a matrix anyway, and lack the option.
    by_id = {id(estimator): options} if is_classifier(estimator) else None
    return convert_sklearn(estimator, "member", types, target_opset=OPSETS, options=by_id)


@contextmanager
def _removed_classes_stood_in_for() -> Iterator[None]:
    """Let skl2onnx be imported, though it names classes that scikit-learn 1.10 has removed."""
    removed = [name for name in _REMOVED if not hasattr(linear_model, name)]
    for name in removed:
        setattr(linear_model, name, type(name, (BaseEstimator,), {}))
    try:
        yield
    finally:
        for name in removed:
            delattr(linear_model, name)


def _of_named_columns(step: BaseEstimator, sample: pd.DataFrame) -> ColumnTransformer:
    """Wrap a fitted transformer of text, since skl2onnx reads named inputs only in that way.

    Its imputers then look for their marker as text.
    """
    step = copy.deepcopy(step)
    for part in parts_of(step):
        if isinstance(part, SimpleImputer) and fills_text(part):
            part.missing_values = str(part.missing_values)
    parts = [("text", step, list(sample))]
    columns = ColumnTransformer(parts)
    columns.transformers_ = parts
    return columns


def _check(model: ModelProto, sample: Features, precision: int, method: str, expected: Any) -> None:
    """Run a converted model on ``sample``, and refuse it unless nearly all rows are as expected."""
    parts = [sample]
    if isinstance(sample, pd.DataFrame):
        parts = [sample[[name]].to_numpy() for name in sample]
    number = np.float64 if precision == DOUBLE else np.float32
    feed = {}
    for port, part in zip(model.graph.input, parts, strict=True):
        is_text = part.dtype == object
        feed[port.name] = part.astype(str).astype(object) if is_text else part.astype(number)
    result = _result(run(model, [feed])[0], method)
    if method == "decision_function" and expected.ndim == 1:
        result, expected = result[:, -1:], expected[:, None]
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
