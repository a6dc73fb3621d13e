"""Encode a table's columns in ONNX, step by step as ``Encoder`` does, so as to round alike."""

from dataclasses import dataclass

import numpy as np

from ensel.models.onnx.categories import look_up, table_codes
from ensel.models.onnx.graph import DOUBLE, INT64, STRING, Graph
from ensel.pools import calendar
from ensel.pools.encoder import Recipe
from ensel.pools.words import ACCENTS, word_codes

_PADDING = "0ensel0"  # A word that is added to every text, so that none is empty.


def encoded(graph: Graph, name: str, recipe: Recipe) -> str:
    """Declare a column as an input, and return its encoded columns."""
    if "fill" in recipe:
        return _numbers(graph, graph.input(name, DOUBLE, 1), recipe)
    column = graph.Reshape(graph.input(name, STRING, 1), [-1])
    if "words" in recipe:
        return _words(graph, column, recipe)
    count = len(recipe["categories"])
    codes = table_codes(graph, column, recipe["categories"])
    if "values" not in recipe:
        return graph.Gather(np.eye(count + 1, count), codes)
    values = graph.double(graph.Gather(np.asarray(recipe["values"]), codes))
    if not (n_marked := recipe.get("indicators")):
        return values
    marks = graph.Equal(graph.Unsqueeze(codes, [1]), np.arange(n_marked))
    return graph.Concat(values, graph.double(marks), axis=1)


def _numbers(graph: Graph, column: str, recipe: Recipe) -> str:
    is_missing = graph.IsNaN(column)
    filled = graph.Where(is_missing, recipe["fill"], column)
    values = graph.Div(graph.Sub(filled, recipe["centre"]), recipe["spread"])
    if recipe.get("tamed"):
        grown = graph.Add(graph.Div(graph.Mul(values, values), 2.0), 1.0)
        values = graph.Div(values, graph.Sqrt(graph.Sqrt(grown)))
    parts = [values, graph.double(is_missing)] if recipe.get("flagged") else [values]
    if tables := recipe.get("calendar"):
        days = graph.Clip(filled, -float(calendar.MOST_DAYS), float(calendar.MOST_DAYS))
        minutes = graph.Mul(
            graph.Add(days, float(calendar.DAYS_BEFORE_1970)), 1.0 * calendar.MINUTES
        )
        whole = graph.Cast(graph.Add(graph.Reshape(minutes, [-1]), calendar.ROUNDING), to=INT64)
        found = calendar.positions(_Whole(graph, whole))
        parts += [graph.double(graph.Gather(tables[part], found[part].name)) for part in tables]
    return graph.Concat(*parts, axis=1)


def _words(graph: Graph, column: str, recipe: Recipe) -> str:
    padded = graph.StringConcat(column, np.array([f" {_PADDING}"], object))
    options = {"mark": 0, "mincharnum": 1, "pad_value": _PADDING}
    words = graph.Tokenizer(padded, tokenexp=rf"[\pL\pN][\pL\pN{ACCENTS}]*", **options)
    n_words, n_marked = len(recipe["idf"]) - 1, recipe["indicators"]
    codes = look_up(graph, words, word_codes(recipe) | {_PADDING: -1}, default=n_words)

    idf = graph.Gather(recipe["idf"], codes)  # The code -1 counts as any other word.
    norms = graph.Sqrt(graph.Add(graph.ReduceSumSquare(idf, [1]), 1.0))
    values = graph.double(graph.Gather(recipe["values"], codes))
    scores = graph.ReduceSum(graph.Mul(values, graph.Unsqueeze(idf, [2])), [1], keepdims=0)

    is_word = graph.GreaterOrEqual(codes, 0)
    centre, spread = recipe["length"]
    length = graph.Log(graph.Add(graph.total(graph.double(is_word)), 1.0))
    unmarked = graph.Expand(0.0, graph.Concat(graph.Shape(column), [n_marked + 1], axis=0))
    places = graph.Where(is_word, graph.Min(codes, n_marked), n_marked)
    marks = graph.ScatterElements(unmarked, places, graph.Expand(1.0, graph.Shape(places)), axis=1)
    length = graph.Div(graph.Sub(length, centre), spread)
    return graph.Concat(
        graph.Div(scores, norms), length, graph.Slice(marks, [0], [-1], [1]), axis=1
    )


@dataclass
class _Whole:
    """Whole numbers from 0 up in a graph, on which Python's arithmetic adds operators."""

    graph: Graph
    name: str

    def _apply(self, operator: str, other: "_Whole | int") -> "_Whole":
        value = other.name if isinstance(other, _Whole) else other
        return _Whole(self.graph, getattr(self.graph, operator)(self.name, value))

    def __add__(self, other: "_Whole | int") -> "_Whole":
        return self._apply("Add", other)

    def __sub__(self, other: "_Whole | int") -> "_Whole":
        return self._apply("Sub", other)

    def __mul__(self, other: int) -> "_Whole":
        return self._apply("Mul", other)

    def __floordiv__(self, other: int) -> "_Whole":
        return self._apply("Div", other)

    def __mod__(self, other: int) -> "_Whole":
        return self._apply("Mod", other)
