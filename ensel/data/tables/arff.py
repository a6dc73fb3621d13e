"""Read Weka's ARFF files, dense or sparse."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensel.core import limits
from ensel.data.tables.frames import from_frame
from ensel.data.tables.table import Table, check_names

# A quoted value, a brace, a comment or a bare value. Commas, tabs and spaces all separate them.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|%.*|[^\s,{}%]+""")
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_PARTS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_DATE_PARTS |= {"SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"}


def read_arff(path: Path | str, text: str) -> Table:
    """Parse the ``text`` of an ARFF file into a table with its declared types."""
    names: list[str] = []
    kinds: list[list[str]] = []  # The tokens that declare each attribute's type.
    rows: dict[int, list[str | None]] = {}  # By their numbers in the file.
    weights = {}
    in_data = False
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if not tokens:
            continue
        if in_data:
            # A row may end with its weight in braces.
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                weights[number] = tokens[-2]
                tokens = tokens[:-3]
            if tokens[0] == "{":
                cells = (len(lines) - number + len(rows)) * len(names)
                limits.check("cells of a sparse data set (rows x columns)", cells)
            rows[number] = _row(tokens, kinds, f"{path}: row {number}")
        elif tokens[0].lower() == "@attribute" and len(tokens) > 2:
            names.append(_value(tokens[1]))
            kinds.append(tokens[2:])
        elif tokens[0].lower() == "@data":
            in_data = True
        elif tokens[0].lower() != "@relation":
            raise ValueError(f"{path}: row {number} is not @relation, @attribute or @data")
    if not (rows and names):
        raise ValueError(f"{path} has no attributes, or no rows below @data")
    check_names(path, names)
    as_text = from_frame(path, pd.DataFrame(rows.values(), columns=names, dtype=object))
    as_text.rows = np.array(list(rows))
    typed = {
        name: _typed(as_text, name, kind) for name, kind in zip(as_text.columns, kinds, strict=True)
    }
    table = from_frame(path, pd.DataFrame(typed))
    table.rows = as_text.rows
    if set(weights.values()) - {"1", "1.0"}:
        table.weights = _weights(path, pd.Series(weights).reindex(table.rows, fill_value="1"))
    return table


def _weights(path: Path | str, texts: pd.Series) -> np.ndarray:
    """Return the rows' instance weights, from their text by row number."""
    weights = pd.to_numeric(texts, errors="coerce").astype(float)
    if not (is_valid := weights.between(0, np.inf, inclusive="left")).all():
        raise ValueError(f"{path}: the weight of row {is_valid.idxmin()} is not a number from 0 up")
    return weights.to_numpy()


def _value(token: str) -> Any:
    """Return a token's text without quotes and escapes, or None for the missing value ``?``."""
    if token[0] not in "'\"" or len(token) < 2 or token[-1] != token[0]:
        return None if token == "?" else token
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), token[1:-1])


def _row(tokens: list[str], kinds: list[list[str]], where: str) -> list[str | None]:
    """Return one value for each attribute, from the tokens of a dense or a sparse row."""
    if tokens[0] != "{":
        if len(tokens) != len(kinds):
            raise ValueError(
                f"{where} has {len(tokens)} values, but there are {len(kinds)} attributes. Put "
                "quotes around any value that holds a space, a comma or %"
            )
        return [_value(token) for token in tokens]
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    row = [_value(kind[1]) if kind[0] == "{" else "0" for kind in kinds]
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    if len(indices) != len(values) or not all(p.isdigit() and int(p) < len(row) for p in indices):
        raise ValueError(f"{where} is not pairs of an attribute's position and its value")
    for index, token in zip(indices, values, strict=True):
        row[int(index)] = _value(token)
    return row


def _typed(as_text: Table, name: str, kind: list[str]) -> pd.Series:
    """Return a column in its declared type. Weka reads an ``integer`` as any other number."""
    texts = pd.Series(as_text.text(name), dtype=object)
    declared = kind[0].lower()
    if declared == "string":
        return texts
    if declared == "{":
        values = [(_value(token) or "").strip() for token in kind[1:-1]]
        # A table's text has its truth values capitalized.
        values += [value.capitalize() for value in values if value.lower() in ("true", "false")]
        known = texts.isin(values)
        column = texts.where(known).astype("category")
    elif declared in ("numeric", "real", "integer"):
        column = texts.where(pd.to_numeric(texts, errors="coerce").notna()).astype(float)
    elif declared == "date":
        pattern = " ".join(map(_value, kind[1:]))
        # Translate Java's date pattern, which is quoted text and runs of one character.
        parts = re.findall(r"('.*?'|(.)\2*)", pattern)
        format = "".join(_DATE_PARTS.get(part, part.strip("'")) for part, _ in parts)
        column = pd.to_datetime(texts, format=format or "ISO8601", errors="coerce", utc=True)
    else:
        raise ValueError(f"{as_text.path}: attribute {name!r} is {kind[0]}, which cannot be read")
    problem = "does not fit the attribute's declaration. Correct one of them"
    as_text.refuse((column.isna() & texts.notna()).to_numpy(), name, problem)
    return column
