"""Read free text as its words.

A recipe has the ``words`` that several texts share, commonest first, with their ``idf`` and their
``values`` in a linear model. Both have a last row for any other word. A text becomes that model's
scores, the logarithm of its length, and a mark for each of the first ``indicators`` words.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy import sparse

ACCENTS = "\u0300-\u036f\u3099\u309a"  # Some programs save them apart from their letters.
_WORD = re.compile(rf"[^\W_]+(?:[{ACCENTS}]+[^\W_]*)*")
_FEWEST_TEXTS = 3  # That share a word. Rarer words teach nothing, and may be private.
_MOST_WORDS = 10_000
_INDICATORS = 50


@lru_cache(maxsize=2**14)  # Each fold reads the same texts again.
def _split(text: str) -> list[str]:
    return _WORD.findall(text)


def learn_words(texts: np.ndarray) -> dict[str, Any]:
    """Return a recipe that lacks only the ``values``."""
    distinct = {text for text in texts.tolist() if isinstance(text, str)}
    counts = Counter(chain.from_iterable(set(map(str.lower, _split(text))) for text in distinct))
    shared = sorted((-count, word) for word, count in counts.items() if count >= _FEWEST_TEXTS)
    shared = shared[:_MOST_WORDS]
    idf = [1 + np.log(len(distinct) / -count) for count, _ in shared]
    lengths = np.log1p([len(_split(text)) for text in sorted(distinct)] or [0])
    return {
        "words": " ".join(word for _, word in shared),
        "idf": np.array([*idf, 0]),
        "indicators": min(_INDICATORS, len(shared)),
        "length": [float(lengths.mean()), max(float(lengths.std()), 0.1)],
    }


def word_codes(recipe: dict[str, Any]) -> dict[str, int]:
    """Map each known word to its code: in lower case, capitalized, and in capitals."""
    words = list(enumerate(recipe["words"].split()))
    codes = {change(word): code for change in (str.upper, str.title, str) for code, word in words}
    return {unicodedata.normalize("NFD", word): code for word, code in codes.items()} | codes


def count_words(texts: np.ndarray, codes: dict[str, int], n_words: int) -> sparse.csr_matrix:
    """Return (texts, words + 1), with an entry of 1 for each time that a word stands."""
    split = [_split(text) if isinstance(text, str) else [] for text in texts.tolist()]
    ends = np.cumsum([0, *map(len, split)])
    found = np.fromiter(map(codes.get, chain.from_iterable(split), repeat(n_words)), np.int32)
    return sparse.csr_matrix((np.ones(len(found)), found, ends), (len(texts), n_words + 1))


def tf_idf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """Weigh each word by its rarity, and scale each text to about the same length."""
    lengths = np.sqrt(counts @ np.square(idf) + 1)
    values = idf[counts.indices] / lengths.repeat(np.diff(counts.indptr))
    return sparse.csr_matrix((values, counts.indices.copy(), counts.indptr.copy()), counts.shape)


def encode_words(texts: np.ndarray, recipe: dict[str, Any], codes: dict[str, int]) -> np.ndarray:
    """Return the scores, the length and the indicators of some texts."""
    counts = count_words(texts, codes, len(recipe["idf"]) - 1)
    lengths, n_marked = np.diff(counts.indptr), recipe["indicators"]
    marks = np.zeros((len(texts), n_marked + 1))
    marks[np.arange(len(texts)).repeat(lengths), np.minimum(counts.indices, n_marked)] = 1
    centre, spread = recipe["length"]
    scores = tf_idf(counts, recipe["idf"]) @ recipe["values"]
    return np.column_stack([scores, (np.log1p(lengths) - centre) / spread, marks[:, :-1]])
