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
from ensel.data.predictions.in_memory import assemble, column_names
from ensel.fusion.rule import Fusion, restored_state

FORMAT = 1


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
    label_members : the members whose files gave labels, where others gave probabilities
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

    @property
    def fusion(self) -> str:
        return self.fitted.rule

    def predict(self, predictions: Any) -> np.ndarray:
        """The ensemble's labels, from all the original columns.

        Where a member gives a label that selection never met, the plain vote decides the row.
        """
        outputs, classes = self._encode(predictions)
        if len(classes) == len(self.classes):
            return classes[self.fuse(outputs).argmax(axis=1)]
        is_known = np.isin(classes.astype(object), self.classes.astype(object))
        usual = is_known[outputs.labels].all(axis=1)
        labels = classes[outputs.votes(self.weights).argmax(axis=1)]
        codes = (np.cumsum(is_known) - 1)[outputs.labels[usual]]
        fused = self.fuse(Outputs(codes, np.empty(0), len(self.classes)))
        labels[usual] = self.classes[fused.argmax(axis=1)]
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
            "search": self.search,
            "objective": self.objective,
            "fusion": self.fusion,
            "fusion_uses_probabilities": self.fitted.uses_probabilities,
            "fusion_state": self.fitted.saved_state(),
            "versions": {name: version(name) for name in ("ensel", "scikit-learn")},
        }

    @classmethod
    def from_record(cls, record: Any) -> "Choice":
        _check_format(record)
        try:
            state = restored_state(record["fusion_state"])
            return cls(
                np.array(record["positions"], dtype=np.int64),
                np.array(record["weights"]),
                np.array(record["classes"]),
                Fusion(record["fusion"], state, record["fusion_uses_probabilities"]),
                record["pool_size"],
                record["input"] == "probabilities",
                record["metric"],
                record["search"],
                record["objective"],
                record["members"] if isinstance(record["members"][0], str) else None,
                label_members=record["label_members"],
            )
        except (LookupError, AttributeError, TypeError) as error:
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

    def _encode(self, predictions: Any) -> tuple[Outputs, np.ndarray]:
        columns, wanted = column_names(predictions), self.names
        if columns and not wanted and set(columns) == set(map(str, range(self.pool_size))):
            wanted = [str(position) for position in self.members]
        elif columns == [str(position) for position in range(self.pool_size)]:
            wanted = wanted if set(wanted or ()) <= set(columns) else None  # Only an array, framed.
        if columns and wanted:
            soft = set(wanted) - set(self.label_members) if self.from_probabilities else set()
            table = as_table(assemble(predictions, self.classes, wanted, soft)[0])
            if self.from_probabilities and not soft and table.ndim == 2:
                table = (table[:, :, None] == self.classes).astype(float)
        else:
            table = as_table(assemble(predictions, self.classes)[0])
            if table.shape[1] != self.pool_size:
                raise ValueError(
                    f"predictions have {table.shape[1]} members, but the pool had "
                    f"{self.pool_size}: pass all the original columns"
                )
            table = table[:, self.members]
        if table.ndim == 2 and set(self.label_members) & set(self.names or ()):
            raise ValueError(
                "this choice mixes members that give labels with ones that give probabilities: "
                "pass a data frame, or samples by members by classes"
            )
        return encode_new(table, self.classes, self.from_probabilities)


def _check_format(record: Any) -> None:
    """Refuse what is not a record, or is one from a later release."""
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it was not saved by ensel")
    if record["format"] > FORMAT:
        raise ValueError(f"it has format {record['format']}, which needs a later ensel")
