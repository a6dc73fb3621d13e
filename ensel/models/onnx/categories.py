"""Look up categories in ONNX, in the spellings that Python accepts."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ensel.data.dataset import as_category
from ensel.data.tables.table import MISSING
from ensel.models.onnx.graph import FLOAT, INT64, STRING, Graph
from ensel.pools.encoder import TRUTH_VALUES, CategoryCodes

_WHOLE = r" *-?0*\d{1,18}([.,]0{1,2})? *"
_FILLER = "\x1f"  # A word that pads every text to the same number of words.
_MOST_PADDING = 40


def look_up(graph: Graph, column: str, table: Mapping[Any, int], default: int = -1) -> str:
    """Turn a column of text, or of doubles, into the table's whole numbers."""
    keys: dict[str, list[Any]]
    if all(isinstance(key, str) for key in table):
        keys = {"keys_strings": list(table)}
    elif all(float(key).is_integer() for key in table):
        keys = {"keys_int64s": list(map(int, table))}
        is_whole = graph.Equal(graph.Floor(column), column)
        column = graph.Cast(graph.Where(is_whole, column, -(2.0**62)), to=INT64)
    else:
        keys = {"keys_floats": list(map(float, table))}
        column = graph.Cast(column, to=FLOAT)
    values = list(table.values())
    return graph.LabelEncoder(column, **keys, values_int64s=values, default_int64=default)


def table_codes(graph: Graph, column: str, categories: list[str]) -> str:
    """Give each cell of a table's raw text the code of its category, or -1."""
    spellings = list(dict.fromkeys(other_spellings([*categories, *MISSING, *TRUTH_VALUES])))
    read = as_category(spellings)
    codes = CategoryCodes(categories)(read.where(~read.isin(MISSING), None).to_numpy()).tolist()
    exact = {category: code for code, category in enumerate(categories)}
    n_words = max(len(_words(text)) for text in spellings) + 1
    loose: dict[str, int] = {}
    for text, code in zip(spellings, codes, strict=True):
        key = " ".join([*_words(text), *[_FILLER] * n_words][:n_words])
        if code >= 0 and loose.setdefault(key, code) != code:  # Only spaces tell the two apart.
            for lead in ("", " "):
                exact |= {lead + text + " " * count: code for count in range(_MOST_PADDING)}

    # 017 and 17.0 become 17.
    is_whole = graph.RegexFullMatch(column, pattern=_WHOLE)
    number = graph.Cast(graph.Where(is_whole, column, _text("0")), to=INT64)
    plain = graph.Where(is_whole, graph.Cast(number, to=STRING), column)
    # ONNX cannot trim text, so it is cut into words, and those are joined again.
    padded = graph.StringConcat(plain, _text(f" {_FILLER}" * n_words))
    words = graph.StringSplit(padded, maxsplit=n_words, outputs=2)[0]
    joined = graph.Gather(words, 0, axis=1)
    for position in range(1, n_words):
        spaced = graph.StringConcat(joined, _text(" "))
        joined = graph.StringConcat(spaced, graph.Gather(words, position, axis=1))
    found = look_up(graph, column, exact)
    return graph.Where(graph.Less(found, 0), look_up(graph, joined, loose), found)


def other_spellings(texts: Iterable[str]) -> Iterable[str]:
    """Yield each text, and the ways in which files usually spell it otherwise."""
    for text in texts:
        yield from (text, text.lower(), text.upper(), text.title(), text.capitalize())
        yield from (unicodedata.normalize("NFD", text), text.replace(" ", "\u00a0"))
        yield TRUTH_VALUES.get(text, text)
        if len(text) == len("2024-01-15") and text[4::3] == "--":
            yield from (f"{text} 00:00:00", f"{text}T00:00:00")


def _words(text: str) -> list[str]:
    return list(filter(None, text.split(" ")))


def _text(value: str) -> np.ndarray:
    return np.array([value], object)
