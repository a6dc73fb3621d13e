"""A table as read from a file, and reading its columns as numbers, text or classes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensel.core.messages import listing, unknown
from ensel.data.dataset import as_text
from ensel.data.tables.dialect import decimal_mark, key, number_pattern, plain_number

_MISSING = ["", "?"]
# Among numbers, these too mark a missing value. Among words, they are words.
_MISSING_NUMBER = [*_MISSING, "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "\u2013"]
_UNITS = "$€£¥% \u00a0\u202f"


@dataclass
class Table:
    """Columns by name, as Arrow arrays of trimmed text or of numbers.

    ``rows`` holds each row's number in the file, for messages. With ``expect_comma``, 1.234 is
    not taken to have a decimal point unless other cells show one.
    """

    path: Path
    columns: dict[str, Any]
    rows: np.ndarray
    declared_text: set[str] = field(default_factory=set)
    expect_comma: bool = False
    stated_decimal: str | None = None

    def find(self, name: str, role: str = "column") -> str:
        """The column called ``name``, in whatever letter case."""
        if name in self.columns:
            return name
        matches = self._by_key.get(key(name), [])
        if len(matches) > 1:
            raise ValueError(f"{self.path}: {role} {name!r} could be any of {listing(matches)}")
        if not matches:
            raise ValueError(f"{self.path}: {unknown(role, name, self.columns)}")
        return matches[0]

    def has(self, name: str) -> bool:
        return key(name) in self._by_key

    @cached_property
    def index_column(self) -> str | None:
        """An unnamed first column that numbers or names the rows, as pandas and R write it."""
        name = "Unnamed: 0"
        return name if name in self.columns and self.is_unique(name) else None

    def is_unique(self, name: str) -> bool:
        return len(pc.unique(self.columns[name])) == len(self.rows)

    def text(self, name: str) -> np.ndarray:
        """A column as text, with None where it is missing."""
        codes, words = self._words(name)
        return np.where(np.isin(words, _MISSING), None, words)[codes]  # type: ignore[call-overload]

    def keys(self, name: str) -> np.ndarray:
        """A column of ids or groups, where none may be missing."""
        values = self.text(name)
        self.refuse(pd.isna(values), name, "is empty. Fill it in, or remove the row")
        return values

    def numbers(
        self, name: str, strict: bool = True, cure: str = "Correct it"
    ) -> np.ndarray | None:
        """A column as floats, with NaN where it is missing. None for text, unless ``strict``."""
        column = self.columns[name]
        if pa.types.is_string(column.type):
            if name in self.declared_text and not strict:
                return None
            if (column := self._parse(name, strict, cure)) is None:
                return None
        values = np.asarray(column.to_numpy(zero_copy_only=False), dtype=float)
        self.refuse(np.isinf(values), name, "is infinite. Give a number, or leave the cell empty")
        return values

    def classes(self, name: str) -> np.ndarray:
        """A column of class labels: integers if all are whole numbers, and text otherwise."""
        codes, words = self._words(name)
        numeric = np.array(
            [bool(re.fullmatch(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?", w, re.I)) for w in words]
        )
        missing = np.isin(words, _MISSING)
        blank = np.array([word.casefold() in _MISSING_NUMBER and word != "None" for word in words])
        if numeric.any() and (numeric | blank).all():
            missing = blank
        self.refuse(missing[codes], name, "has no class. Fill it in, or remove the row")
        if numeric.all() and len(words) > min(100, max(20, len(codes) // 2)):
            whole = typed_labels(words).dtype.kind == "i"
            if not whole or len(words) > len(codes) // 2:
                raise ValueError(
                    f"{self.path}: column {name!r} is continuous, with {len(words)} different "
                    "numbers. ensel classifies: name a column of classes, or bin this one"
                )
        elif numeric.all() and len(words) == len(codes) > 5:
            raise ValueError(f"{self.path}: column {name!r} is continuous: no value occurs twice")
        spellings = {key(word): word for word in words if len(word) > 1}
        other = np.array([spellings.get(key(word), word) != word for word in words])
        self.refuse(other[codes], name, "is also written in another letter case. Use one spelling")
        return typed_labels(words)[codes]

    def features(
        self, names: Collection[str], kinds: Mapping[str, bool] | None = None
    ) -> pd.DataFrame:
        """Columns of floats or text. ``kinds`` says, for those it names, whether each is text."""
        columns = {}
        for name in names:
            found, is_text = self.find(name), (kinds or {}).get(name)
            cure = "Correct it" + ", or name the column in `categorical` or `drop`" * (
                is_text is None
            )
            values = None if is_text else self.numbers(found, is_text is False, cure)
            columns[name] = pd.Series(self.text(found), dtype=object) if values is None else values
        return pd.DataFrame(columns)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(key(name), []).append(name)
        return names

    def _words(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, and the text that the codes stand for."""
        column = self.columns[name]
        distinct = pc.unique(column)
        words = as_text(distinct.to_pylist()).fillna("").to_numpy(object)
        if {word.casefold() for word in words} <= {"true", "false", *_MISSING}:
            words = np.array([word.capitalize() for word in words], dtype=object)
        return np.asarray(pc.index_in(column, distinct)), words

    def _parse(self, name: str, strict: bool, cure: str) -> Any:
        column = self.columns[name]
        if self.stated_decimal != "," and not _fits(column[:100], ",", needs_mark=True):
            try:
                return pc.cast(column, pa.float64())
            except pa.ArrowInvalid:
                pass
        lower = pc.utf8_lower(column)
        missing = pc.is_in(lower, pa.array(_MISSING_NUMBER))
        bare = pc.replace_substring(pc.utf8_trim(column, _UNITS), "\u2212", "-")
        bare = pc.if_else(missing, None, pc.replace_substring_regex(bare, "^-[$€£¥]", "-"))
        marks = [mark for mark in self.stated_decimal or ".," if _fits(bare, mark)]
        if not marks:
            if strict and pc.all(pc.is_in(lower, pa.array(["true", "false"]))).as_py():
                return pc.cast(pc.equal(lower, "true"), pa.float64())
            self._explain(name, bare, strict, cure)
            return None
        if len(marks) == 2 and _fits(bare, ",", needs_mark=True):
            marks = [self._settle(name, bare)]
        for pattern, replacement in plain_number(marks[0]):
            bare = pc.replace_substring_regex(bare, pattern, replacement)
        scale = pc.if_else(pc.ends_with(column, "%"), 100.0, 1.0)
        return pc.divide(pc.cast(bare, pa.float64()), scale)

    def _settle(self, name: str, bare: Any) -> str:
        """The decimal mark of a column such as 1.234, going by the rest of the file."""
        if self.decimal:
            return self.decimal
        if not self.expect_comma and not pc.any(pc.match_substring(bare, ",")).as_py():
            return "."
        marked = pc.fill_null(pc.match_substring_regex(bare, "[.,]"), False)
        cure = 'could have a decimal mark or grouped thousands. Set `decimal` to "." or ","'
        self.refuse(np.asarray(marked), name, cure)
        return "."

    @cached_property
    def decimal(self) -> str | None:
        """The file's decimal mark, if it was stated or its cells settle it."""
        if self.stated_decimal:
            return self.stated_decimal
        texts = [column for column in self.columns.values() if pa.types.is_string(column.type)]
        return decimal_mark({cell for column in texts for cell in column[:200].to_pylist()})

    def _explain(self, name: str, bare: Any, strict: bool, cure: str) -> None:
        """Stop at a column that is meant as numbers, but holds something else too."""
        matches = [
            pc.match_substring_regex(bare, number_pattern(mark))
            for mark in self.stated_decimal or ".,"
        ]
        fits = max(matches, key=lambda match: pc.sum(match).as_py())
        share, distinct = pc.mean(fits).as_py(), len(pc.unique(bare.filter(fits)))
        if strict or share >= 0.9 or (share > 0.5 and distinct > 10):
            self.refuse(~np.asarray(pc.fill_null(fits, True)), name, f"is not a number. {cure}")

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        """If any row is ``bad``, stop with a message that points at the first."""
        if bad.any():
            first = int(bad.argmax())
            value = self.columns[name][first].as_py()
            shown = "" if value in ("", None) else f" ({str(value)[:40]!r})"
            more = f" ({bad.sum()} rows are like this)" if bad.sum() > 1 else ""
            raise ValueError(
                f"{self.path}: row {self.rows[first]}, column {name!r}{shown} {problem}{more}"
            )


def _fits(cells: Any, mark: str, needs_mark: bool = False) -> bool:
    """Whether every cell is a number with that decimal mark, and if asked, some has a , or a ."""
    if needs_mark and not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
        return False
    return pc.all(pc.match_substring_regex(cells, number_pattern(mark))).as_py() is not False


def typed_labels(words: np.ndarray) -> np.ndarray:
    """Labels such as 1, +1 and 1.0 as integers, unless some label is not like that.

    True and False become booleans.
    """
    if set(words) <= {"True", "False"}:
        return words == "True"
    matches = [re.fullmatch(r"([+-]?(0|[1-9]\d{0,17}))([.,]0+)?", word) for word in words]
    if all(matches):
        return np.array([int(match[1]) for match in matches if match])
    scientific = [re.fullmatch(r"-?\d\.\d+e\+0\d", word) for word in words]  # From numpy.savetxt.
    if all(scientific) and all(float(word).is_integer() for word in words):
        return np.array([int(float(word)) for word in words])
    return words
