"""Declare a model's inputs in ONNX, and encode them for the members."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator

from ensel.data.tables.readings import Reading
from ensel.models.ensemble import BaseEnsemble
from ensel.models.onnx.categories import look_up
from ensel.models.onnx.encoding import encoded
from ensel.models.onnx.foreign import dense
from ensel.models.onnx.graph import DOUBLE, FLOAT, STRING, Graph
from ensel.models.onnx.rows import Plain, known_values, text_columns
from ensel.pools.encoder import transform
from ensel.pools.fitting import in_fitted_order


@dataclass
class Input:
    """Values of the graph, and rows like theirs on which to try a converter.

    Attributes
    ----------
    values : one matrix of doubles, under the name X, or else a data frame's columns
    readings : the type and any categories of each of those columns
    is_sparse : whether Python's estimators get a sparse matrix
    is_rounded : whether the values are doubles that had to come in as float32
    """

    values: dict[str, str]
    sample: Plain
    readings: Mapping[str, Reading] = field(default_factory=dict)
    is_sparse: bool = False
    is_rounded: bool = False

    def text_columns(self) -> list[str]:
        return [name for name in self.readings if self.sample[name].dtype == object]

    def categories(self, only_typed: bool = False) -> dict[int, list[Any]]:
        """Return the known categories by position; with ``only_typed``, of ``category`` columns."""
        return {
            position: reading.get("categories", [])
            for position, reading in enumerate(self.readings.values())
            if reading["dtype"] == "category" or not only_typed
        }

    def columns(self, graph: Graph, as_text: Collection[int] = ()) -> list[str]:
        """Return each column's value, and refuse text at any position that is not ``as_text``."""
        if not self.readings:
            width = self.sample.shape[1]
            return [graph.Gather(self.values["X"], [k], axis=1) for k in range(width)]
        names = list(self.readings)
        if text := [name for name in self.text_columns() if names.index(name) not in as_text]:
            raise ValueError(f"it reads the text of {text[0]!r}, but not by a ColumnTransformer")
        return list(self.values.values())

    def matrix(self, graph: Graph) -> "Input":
        """Join a data frame's columns into one matrix."""
        if not self.readings:
            return self
        return Input({"X": graph.Concat(*self.columns(graph), axis=1)}, dense(self.sample))

    def take(self, graph: Graph, columns: Sequence[Any] | np.ndarray) -> "Input":
        """Return some columns, by their names or positions."""
        columns = np.asarray(columns).tolist()
        if not self.readings:
            gathered = graph.Gather(self.values["X"], columns, axis=1)
            return replace(self, values={"X": gathered}, sample=self.sample[:, columns])
        names = [name if isinstance(name, str) else list(self.readings)[name] for name in columns]
        values = {name: self.values[name] for name in names}
        readings = {name: self.readings[name] for name in names}
        return Input(values, self.sample[names], readings)

    def of_rows(self, graph: Graph, rows: str | None) -> "Input":
        """Return the rows at some positions, or for None all of them."""
        if rows is None:
            return self
        return replace(self, values={k: graph.Gather(v, rows) for k, v in self.values.items()})

    def in_order_of(self, graph: Graph, estimator: BaseEstimator) -> "Input":
        """Return a data frame's columns as an estimator was fitted on them."""
        if not self.readings:
            return self
        return self.take(graph, list(in_fitted_order(self.sample, estimator)))

    def transformed(self, result: str, step: BaseEstimator) -> "Input":
        """Return the input that follows a transformer, given the graph's value for its result."""
        rows: Any = csr_matrix(self.sample) if self.is_sparse else self.sample
        if typed := {
            k: "category" for k, one in self.readings.items() if one["dtype"] == "category"
        }:
            rows = rows.astype(typed)
        if not self.readings and hasattr(
            step, "feature_names_in_"
        ):  # An earlier step gave a frame.
            rows = pd.DataFrame(self.sample, columns=step.feature_names_in_)
        with warnings.catch_warnings(action="ignore"):
            sample = step.transform(rows)
        return Input({"X": result}, dense(sample), is_sparse=issparse(sample))


def declare_inputs(graph: Graph, model: BaseEnsemble, sample: Plain) -> Input:
    """Declare the graph's inputs, and return what the members are given."""
    is_text = text_columns(model)
    outputs = {"prediction"} if model.pool.target.is_regression else {"label", "probabilities"}
    if taken := outputs & set(is_text):
        raise ValueError(f"the column {taken.pop()!r} has the name of an ONNX output: rename it")
    if recipes := model.pool.recipes:
        columns = [encoded(graph, name, recipe) for name, recipe in recipes.items()]
        return Input({"X": graph.Concat(*columns, axis=1)}, transform(recipes, sample))
    if not is_text:
        return Input(
            {"X": graph.double(graph.input("X", FLOAT, model.n_features_in_))},
            sample,
            is_sparse=model.record_.get("is_sparse", False),
            is_rounded=not model.record_.get("summary", {}).get("is_single", True),
        )
    known = known_values(model)
    values = {}
    for name in is_text:
        values[name] = graph.input(name, STRING if is_text[name] else DOUBLE, 1)
        if is_text[name]:
            values[name] = _with_gaps_named(graph, values[name], name, known.get(name, []))
    return Input(values, sample, model.record_["readings"])


def _with_gaps_named(graph: Graph, column: str, name: str, known: list[Any]) -> str:
    """Replace empty text by "nan" or "None", which is how skl2onnx knows a gap."""
    if not all(isinstance(value, str) or pd.isna(value) for value in known):
        raise ValueError(f"the column {name!r} holds other objects than text: make it text")
    if "" in known:
        return column
    word = next((str(value) for value in known if pd.isna(value)), "nan")
    is_empty = graph.Equal(look_up(graph, column, {"": 1}), 1)
    return graph.Where(is_empty, np.array([word], object), column)
