"""Read the chosen members one at a time, each on only the rows that it was asked about."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.messages import listing
from ensel.core.outputs import Outputs, make_outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.predictions.answers import AnswerCodes
from ensel.data.predictions.coding import encode
from ensel.data.predictions.confidence import as_confidence
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import member_array
from ensel.data.predictions.values import as_probabilities, typed

Reply = ArrayLike | tuple[ArrayLike, ArrayLike | None]
"""A member's outputs on some rows, or its labels and its confidence in them."""


class LazyReader:
    """Codes members' replies. A label that selection never met counts as abstaining."""

    def __init__(self, target: Target, schema: MemberSchema, n_rows: int) -> None:
        self.n_rows = n_rows
        self.n_classes = target.n_columns
        self._target = target
        self._schema = schema
        self._names = schema.names
        self._codes = {label: code for code, label in enumerate(target.classes.tolist())}
        self._has_matched = False

    def read(self, index: int, reply: Reply, rows: np.ndarray) -> Outputs:
        """Code what the chosen member at ``index`` gave for some rows."""
        name, confidence = self._names[index], None
        gives_labels = self._schema.kinds[name] == "labels"
        if isinstance(reply, tuple) and len(reply) == 2:
            is_confident = name in self._schema.confident
            if np.ndim(reply[0]) and (gives_labels or is_confident or np.ndim(reply[0]) > 1):
                reply, confidence = reply
        values = member_array(reply, self._target)
        if values.shape[:1] != rows.shape:
            raise ValueError(
                f"member {name} was asked about {len(rows)} rows, but gave {values.shape}"
            )
        if gives_labels and values.size != len(values):
            raise ValueError(f"member {name} was chosen on labels, but gave {values.shape}")
        outputs = self._labels(index, values, rows) if gives_labels else self._scores(name, values)
        if name in self._schema.confident:
            if confidence is None:
                raise ValueError(
                    f"member {name} was chosen with its confidence: return (labels, confidence)"
                )
            outputs.confidence = as_confidence(name, confidence, len(rows))[:, None]
        return outputs

    def _scores(self, name: str, values: np.ndarray) -> Outputs:
        kind = self._schema.kinds[name]
        values = typed(name, values, self._target, kind)[0]
        if not self._target.is_regression:
            values = as_probabilities(name, values, kind, self._target)
        return encode(values[:, None], self._target, [name])

    def _labels(self, index: int, labels: np.ndarray, rows: np.ndarray) -> Outputs:
        codes = self._coded(self._names[index], labels)[:, None]
        proba = None
        if self._schema.pool_kind == "probabilities":
            # One-hot, with an extra row of zeros for a member that abstains.
            proba = np.eye(self.n_classes + 1, self.n_classes)[codes]
        return make_outputs(codes, Samples.unknown(self._target), proba)

    def _coded(self, name: str, labels: np.ndarray) -> np.ndarray:
        import pandas as pd

        inverse, distinct = pd.factorize(labels.ravel())
        distinct, classes = distinct.tolist(), self._target.classes
        self._has_matched |= any(label in self._codes for label in distinct)
        if new := [label for label in distinct if label not in self._codes and label != ""]:
            problem = f"member {name} gave {listing(new)}, not among {listing(classes)}"
            if isinstance(new[0], str) != isinstance(classes[0], str) and not self._has_matched:
                raise ValueError(f"{problem}: give both as text, or both as numbers")
            warnings.warn(f"{problem}, and counts as abstaining there", stacklevel=2)
        codes = [self._codes.get(label, len(classes)) for label in distinct]
        return np.array([*codes, len(classes)])[inverse]  # A missing label has the index -1.


class AnswerReader(LazyReader):
    """Reads open answers, or labels among many classes, without an array as wide as the classes.

    On each row, the different answers take the places 0, 1, ... as they come.
    """

    def __init__(self, target: Target, schema: MemberSchema, n_rows: int) -> None:
        super().__init__(target, schema, n_rows)
        self.n_classes = len(self._names) + 1  # A cascade's lead needs a second place.
        self._places = np.full((n_rows, self.n_classes), -1)  # The code of the answer in each.
        self._samples = Samples.unknown(Target(np.arange(self.n_classes), is_open=True))
        self._answers = AnswerCodes()

    def _labels(self, index: int, labels: np.ndarray, rows: np.ndarray) -> Outputs:
        if self._target.is_open:
            codes = self._answers.encode(labels)
        else:
            codes = self._coded(self._names[index], labels)
            codes[codes == self._target.n_columns] = -1
        taken = self._places[rows]
        places = ((taken == codes[:, None]) | (taken < 0)).argmax(axis=1)
        self._places[rows, places] = codes
        return Outputs(np.where(codes < 0, self.n_classes, places)[:, None], self._samples)

    def best_answers(self, proba: np.ndarray, commonest: int) -> np.ndarray:
        """Return the answer in each row's likeliest place. A tie goes to the first in order.

        A row that nobody answered gets None or, among classes, the ``commonest``.
        """
        ranks = self._answers.ranks()[self._places] if self._target.is_open else self._places
        is_best = (proba == proba.max(axis=1, keepdims=True)) & (self._places >= 0)
        best = np.where(is_best, ranks, np.inf).argmin(axis=1)
        codes = self._places[np.arange(self.n_rows), best]
        if self._target.is_open:
            return np.array([*self._answers.answers, None], object)[codes]
        return self._target.decode(np.where(codes < 0, commonest, codes))
