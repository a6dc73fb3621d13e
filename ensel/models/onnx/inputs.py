"""Declare a model's inputs in ONNX, and encode them for the members."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensel.data.tables.table import MISSING
from ensel.models.ensemble import BaseEnsemble
from ensel.models.onnx.foreign import column_steps, fills_text
from ensel.models.onnx.graph import DOUBLE, FLOAT, STRING, Graph
from ensel.pools.preprocessing import Recipe, total_width

_SAMPLE_ROWS = 200


@dataclass
class Input:
    """Values of the graph, and made-up rows like theirs on which to try a converter.

    ``values`` is one matrix of doubles, under the name X, or else a data frame's columns.
    """

    values: dict[str, str]
    sample: np.ndarray | pd.DataFrame

    def matrix(self, graph: Graph) -> "Input":
        """Join a data frame's columns into one matrix, and refuse any of text."""
        if not isinstance(self.sample, pd.DataFrame):
            return self
        if text := [name for name in self.sample if self.sample[name].dtype == object]:
            raise ValueError(f"it reads the text of {text[0]!r}, but not by a ColumnTransformer")
        joined = graph.Concat(*self.values.values(), axis=1)
        return Input({"X": joined}, self.sample.to_numpy(float))


def declare_inputs(graph: Graph, model: BaseEnsemble) -> Input:
    """Declare the graph's inputs, and return what the members are given."""
    rng = np.random.default_rng(0)
    recipes = model.pool.recipes
    names = list(recipes or model.record_["readings"])
    outputs = {"prediction"} if model.pool.target.is_regression else {"label", "probabilities"}
    if taken := outputs & set(names):
        raise ValueError(f"the column {taken.pop()!r} has the name of an ONNX output: rename it")
    if recipes:
        columns = [_encoded(graph, name, recipe) for name, recipe in recipes.items()]
        sample = rng.normal(size=(_SAMPLE_ROWS, total_width(recipes)))
        return Input({"X": graph.Concat(*columns, axis=1)}, sample)
    if not hasattr(model, "n_features_in_"):
        raise ValueError("ONNX takes arrays and tables, and this model was fitted on neither")
    sample = rng.normal(size=(_SAMPLE_ROWS, model.n_features_in_)).astype(np.float32).astype(float)
    if not names:
        return Input({"X": graph.double(graph.input("X", FLOAT, sample.shape[1]))}, sample)
    return _frame_inputs(graph, model, pd.DataFrame(sample, columns=names), rng)


def _frame_inputs(
    graph: Graph, model: BaseEnsemble, sample: pd.DataFrame, rng: np.random.Generator
) -> Input:
    """Declare an input for each column. In ``sample``, categories replace random numbers."""
    values = {}
    for name in sample:
        known = _categories(model, name)
        if model.record_["readings"][name]["kind"] != "text":
            values[name] = graph.input(name, DOUBLE, 1)
            if known:
                sample[name] = rng.choice(np.array(known, float), _SAMPLE_ROWS)
            continue
        cells = [value for value in known if not pd.isna(value)]
        if not all(isinstance(value, str) for value in cells):
            raise ValueError(f"the column {name!r} holds other objects than text: make it text")
        gaps = [value for value in known if pd.isna(value)]
        gap = gaps[0] if gaps else np.nan
        if gaps:  # A fifth of the sample, so that the check tries them.
            cells += [gap] * (1 + len(cells) // 4)
        sampled = rng.choice(np.array(cells or [""], object), _SAMPLE_ROWS)
        sample[name] = pd.Series(sampled, dtype=object)
        values[name] = _with_gaps_named(graph, graph.input(name, STRING, 1), str(gap))
    return Input(values, sample)


def _encoded(graph: Graph, name: str, recipe: Recipe) -> str:
    """Encode a column as ``preprocessing.transform`` does, step by step, so as to round alike."""
    if "categories" in recipe:
        codes = {text: code for code, text in enumerate(recipe["categories"])}
        codes |= dict.fromkeys(MISSING, codes.get("", -1))
        column = graph.Reshape(graph.input(name, STRING, 1), [-1])
        encoded = graph.LabelEncoder(
            column, keys_strings=list(codes), values_int64s=list(codes.values()), default_int64=-1
        )
        count = len(recipe["categories"])
        table = np.array(recipe["values"]) if "values" in recipe else np.eye(count + 1, count)
        return graph.Gather(table, encoded)
    column = graph.input(name, DOUBLE, 1)
    is_missing = graph.IsNaN(column)
    filled = graph.Where(is_missing, recipe["fill"], column)
    values = graph.Div(graph.Sub(filled, recipe["centre"]), recipe["spread"])
    if recipe.get("tamed"):
        grown = graph.Add(graph.Div(graph.Mul(values, values), 2.0), 1.0)
        values = graph.Div(values, graph.Sqrt(graph.Sqrt(grown)))
    if recipe.get("flagged"):
        return graph.Concat(values, graph.double(is_missing), axis=1)
    return values


def _with_gaps_named(graph: Graph, column: str, word: str) -> str:
    """Replace empty text by ``word``, as skl2onnx knows a gap by the text of NaN or None."""
    is_empty = graph.LabelEncoder(column, keys_strings=[""], values_int64s=[1], default_int64=0)
    return graph.Where(graph.Equal(is_empty, 1), np.array([word], object), column)


def _categories(model: BaseEnsemble, name: str) -> list[object]:
    """Return a column's values from any encoder fitted on it, and any gap that is filled."""
    known = []
    waiting = [*model.pool.steps, *model.estimators_]
    while waiting:
        estimator = waiting.pop()
        waiting += [step for _, step in getattr(estimator, "steps", ())]
        for step, names in column_steps(estimator):
            if name in names and hasattr(step, "categories_"):
                known += step.categories_[names.index(name)].tolist()
            elif name in names and fills_text(step):
                known.append(step.missing_values)
    return known
