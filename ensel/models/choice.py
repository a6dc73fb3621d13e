"""A selected ensemble: its members, its fusion, and its JSON record."""

import json
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ensel.core.files import write_text
from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.data.encoding import as_table, encode_new
from ensel.data.mistakes import mention_abstaining
from ensel.data.predictions.in_memory import as_frame, assemble, member_names
from ensel.data.predictions.values import Assembled, Known
from ensel.fusion.rule import Fusion, restored_state

FORMAT = 2
_FORMAT_1_OF_PROBABILITIES = ("roc_auc", "log_loss", "brier")


@dataclass(eq=False)
class Choice:
    """The result of ``ensel.select``.

    Attributes
    ----------
    members : the chosen columns' positions, in rising order
    weights : how often each member counts; all ones unless the search picks with replacement
    classes : the sorted classes, which are the columns of ``predict_proba``
    fusion : the name of the fusion rule; never ``auto``, but the rule that it picked
    names : the chosen columns' names, if the columns had any
    history : a record for each step or generation of the search
    front : for ``nsga2``, a record for each trade-off
    label_members : the members that gave labels, where others gave probabilities
    forms : ``logits`` or ``ranks``, by name or position, for members that gave those
    layout : the columns that the predictions were read from, where the user named them
    positive : the positive class, or None if there are more than two and none was named
    threshold : the probability of that class from which it is the answer, if one was tuned
    shares : each member's share of the weight in the fusion
    """

    members: np.ndarray
    weights: np.ndarray
    classes: np.ndarray
    fitted: Fusion = field(repr=False)
    pool_size: int
    from_probabilities: bool = field(repr=False)
    metric: str
    search: str
    objective: str
    names: list[str] | None = None
    history: list[dict[str, Any]] = field(default_factory=list, repr=False)
    front: list[dict[str, Any]] = field(default_factory=list, repr=False)
    label_members: list[str] = field(default_factory=list, repr=False)
    forms: dict[str, str] = field(default_factory=dict, repr=False)
    layout: dict[str, str] = field(default_factory=dict, repr=False)
    positive_code: int | None = field(default=None, repr=False)
    judged_on_probabilities: bool = field(default=False, repr=False)

    @property
    def fusion(self) -> str:
        return self.fitted.rule

    @property
    def positive(self) -> Any:
        code = 1 if self.positive_code is None and len(self.classes) == 2 else self.positive_code
        return None if code is None else self.classes.tolist()[code]

    @property
    def threshold(self) -> float | None:
        return self.fitted.decision.get("threshold")

    @property
    def shares(self) -> np.ndarray:
        learned = np.asarray(self.fitted.state.get("weights", ()))
        weights = learned if learned.shape == self.weights.shape and learned.any() else self.weights
        return weights / np.abs(weights).sum()

    def predict(self, predictions: Any) -> np.ndarray:
        """The ensemble's labels, from all the original columns.

        Where a member gives a label that selection never met, the plain vote decides the row.
        """
        outputs, classes = self._encode(predictions)
        if len(classes) == len(self.classes):
            return classes[self.fitted.decide(self.fuse(outputs))]
        is_known = np.append(np.isin(classes.astype(object), self.classes.astype(object)), True)
        usual = is_known[outputs.labels].all(axis=1)
        labels = classes[outputs.votes(self.weights).argmax(axis=1)]
        codes = (np.cumsum(is_known) - 1)[outputs.labels[usual]]
        fused = self.fuse(Outputs(codes, np.empty(0), len(self.classes)))
        labels[usual] = self.classes[self.fitted.decide(fused)]
        return labels

    def predict_proba(self, predictions: Any) -> np.ndarray:
        """(samples, classes), from all the original columns."""
        outputs, classes = self._encode(predictions)
        if new := set(classes.tolist()) - set(self.classes.tolist()):
            raise ValueError(
                f"the members predict {listing(new)}, which selection never met: "
                "select again, naming all the classes with classes="
            )
        return self.fuse(outputs)

    def fuse(self, outputs: Outputs) -> np.ndarray:
        """(samples, classes), from the chosen members' coded outputs."""
        outputs.weights = self.weights.astype(float)
        return self.fitted.probabilities(outputs)

    def record(self) -> dict[str, Any]:
        """The choice as plain data."""
        return {
            "format": FORMAT,
            "members": self.names or self.members.tolist(),
            "positions": self.members.tolist(),
            "weights": self.weights.tolist(),
            "pool_size": self.pool_size,
            "classes": self.classes.tolist(),
            "input": "probabilities" if self.from_probabilities else "labels",
            "label_members": [name for name in self.names or () if name in self.label_members],
            "metric": self.metric,
            "metric_of_probabilities": self.judged_on_probabilities,
            "search": self.search,
            "objective": self.objective,
            "fusion": self.fusion,
            "fusion_uses_probabilities": self.fitted.uses_probabilities,
            "fusion_state": self.fitted.saved_state(),
            "positive": self.positive,
            "threshold": self.threshold,
            "decision": self.fitted.decision,
            "commonest": self.fitted.commonest,
            "forms": {name: self.forms[name] for name in self._keys if name in self.forms},
            "layout": self.layout,
            "versions": {name: version(name) for name in ("ensel", "scikit-learn")},
        }

    @classmethod
    def from_record(cls, record: Any) -> "Choice":
        _check_format(record)
        try:
            positive = record.get("positive")
            state = restored_state(record["fusion_state"])
            return cls(
                np.array(record["positions"], dtype=np.int64),
                np.array(record["weights"]),
                np.array(record["classes"]),
                Fusion(
                    record["fusion"],
                    state,
                    record["fusion_uses_probabilities"],
                    record.get("decision", {}),
                    record.get("commonest"),
                ),
                record["pool_size"],
                record["input"] == "probabilities",
                record["metric"],
                record["search"],
                record["objective"],
                record["members"] if isinstance(record["members"][0], str) else None,
                label_members=record["label_members"],
                judged_on_probabilities=record.get(
                    "metric_of_probabilities", record["metric"] in _FORMAT_1_OF_PROBABILITIES
                ),
                forms=record.get("forms", {}),
                layout=record.get("layout", {}),
                positive_code=None if positive is None else record["classes"].index(positive),
            )
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"the record is damaged ({type(error).__name__}: {error})") from None

    def save(self, path: str | Path) -> None:
        """Write the record as JSON, for ``Choice.load`` or ``ensel predict``."""
        write_text(path, json.dumps(self.record(), indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> "Choice":
        try:
            return cls.from_record(json.loads(Path(path).read_bytes()))
        except ValueError as error:
            raise ValueError(f"{path} is not a usable choice: {error}") from None

    @property
    def known(self) -> Known:
        """How the chosen members are read."""
        soft = [name for name in self._keys if name not in self.label_members]
        return Known(
            self._keys, soft if self.from_probabilities else [], self.forms, self.positive_code
        )

    @property
    def _keys(self) -> list[str]:
        return self.names or [str(position) for position in self.members]

    def _encode(self, predictions: Any) -> tuple[Outputs, np.ndarray]:
        if not isinstance(predictions, Assembled):
            predictions = self._chosen_among(as_frame(predictions))
        table = as_table(predictions.values)
        if self.from_probabilities and not self.known.soft and table.ndim == 2:
            table = (table[:, :, None] == self.classes).astype(float)
        outputs, classes = encode_new(table, self.classes, self.from_probabilities)
        mention_abstaining(outputs, self._keys)
        return outputs, classes

    def _chosen_among(self, predictions: Any) -> Assembled:
        """By name if both sides have names, and otherwise by position."""
        known, names = self.known, member_names(predictions)
        numbered = [str(position) for position in range(self.pool_size)]
        is_bare = names is None or (names == numbered and not set(known.names) <= set(names))
        if not is_bare and (self.names or set(names or ()) == set(numbered)):
            return assemble(predictions, self.classes, known=known)
        if not is_bare:
            whole = assemble(predictions, self.classes, self.positive_code).values
            return Assembled(self.among_all(whole))
        return assemble(self.among_all(predictions), self.classes, known=known)

    def among_all(self, predictions: Any) -> np.ndarray:
        """The chosen members' part of the whole pool's array."""
        table = as_table(predictions)
        if table.shape[1] != self.pool_size:
            raise ValueError(
                f"predictions have {table.shape[1]} members, but the pool had "
                f"{self.pool_size}: pass all the original columns"
            )
        return table[:, self.members]


def _check_format(record: Any) -> None:
    """Refuse what is not a record, or is one from a later release."""
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it was not saved by ensel")
    if record["format"] > FORMAT:
        raise ValueError(f"it has format {record['format']}, which needs a later ensel")
