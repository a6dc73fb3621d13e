"""Open answers: any text or number may be one, and all that counts is which of them agree."""

import re
import unicodedata
from decimal import Decimal

import numpy as np

from ensel.core.target import Target

OPEN = Target(np.array([""]), is_open=True)
"""Stands in for a target until the members' answers have been read."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,\s])\d{3}(\1\d{3})*(\.\d+)?")
_Key = tuple[bool, str | Decimal]


class AnswerCodes:
    """Gives each different answer a code, as it turns up.

    Numbers agree by their value, so 1800, 1800.0 and "1,800" are one answer. Other text must be the
    same, but for spaces at its ends.

    Attributes
    ----------
    answers : each code's answer, as it was first given
    """

    def __init__(self) -> None:
        self.answers: list[object] = []
        self._codes: dict[_Key, int] = {}

    def encode(self, answers: np.ndarray) -> np.ndarray:
        """Return the codes of some answers, with -1 for a gap."""
        import pandas as pd

        try:
            inverse, distinct = pd.factorize(answers.ravel())
        except TypeError as error:
            raise ValueError(f"an answer must be a text or a number: {error}") from None
        return np.array([*map(self._code, distinct.tolist()), -1])[inverse]

    def ranks(self) -> np.ndarray:
        """Return each code's place once the answers are sorted, numbers first; and -1 for a gap."""
        keys = list(self._codes)
        return np.append(np.argsort(sorted(range(len(keys)), key=keys.__getitem__)), -1)

    def _code(self, answer: object) -> int:
        if not (text := unicodedata.normalize("NFC", str(answer).strip())):
            return -1
        if grouped := _THOUSANDS.fullmatch(text):
            text = text.replace(grouped[1], "")
        key: _Key = (False, Decimal(text)) if _NUMBER.fullmatch(text) else (True, text)
        if key not in self._codes:
            self._codes[key] = len(self.answers)
            self.answers.append(answer)
        return self._codes[key]
