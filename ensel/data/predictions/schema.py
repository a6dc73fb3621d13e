"""How a pool's predictions were read, so that new ones are read in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from ensel.core.outputs import Outputs

Kind = Literal["labels", "probabilities", "logits", "ranks", "numbers"]
"""What a member gives."""


@dataclass
class MemberSchema:
    """Which members to look for among new predictions, and what each of them gives.

    A few new rows cannot tell logits from probabilities, so that is settled once, and stored.

    Attributes
    ----------
    kinds : what each member gives, by its name or, if it has none, by its position as text
    positions : the members' positions in the pool
    pool_kind : what the pool gives as a whole: labels, probabilities or numbers
    is_named : whether the members had names
    layout : the columns that the user named, by option, and the key by which files were joined
    confident : the members that give a confidence
    """

    kinds: dict[str, Kind]
    positions: Sequence[int]
    pool_size: int
    pool_kind: Kind
    is_named: bool
    layout: dict[str, str | list[str]] = field(default_factory=dict)
    confident: Sequence[str] = ()

    @classmethod
    def of(cls, outputs: Outputs, names: Sequence[str] | None = None) -> Self:
        """Describe a whole pool whose members all give what its outputs hold."""
        kind: Kind = "labels"
        if outputs.target.is_regression:
            kind = "numbers"
        elif outputs.probabilities is not None:
            kind = "probabilities"
        positions = range(outputs.n_members)
        kinds = dict.fromkeys(names or map(str, positions), kind)
        return cls(kinds, positions, outputs.n_members, kind, is_named=bool(names))

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    @property
    def label_members(self) -> list[str]:
        """The members that give labels, where others give probabilities."""
        if self.pool_kind == "labels":
            return []
        return [name for name, kind in self.kinds.items() if kind == "labels"]

    @property
    def forms(self) -> dict[str, str]:
        """The kind of each member that gives logits or ranks."""
        return {name: kind for name, kind in self.kinds.items() if kind in ("logits", "ranks")}

    def of_members(self, positions: Sequence[int]) -> Self:
        """Narrow the schema of a whole pool down to some members."""
        names = self.names
        kinds = {names[position]: self.kinds[names[position]] for position in positions}
        confident = [name for name in self.confident if name in kinds]
        return replace(self, kinds=kinds, positions=positions, confident=confident)

    def record(self) -> dict[str, Any]:
        """Return the schema as plain data, as a saved choice holds it."""
        return {
            "members": self.names if self.is_named else list(self.positions),
            "positions": list(self.positions),
            "pool_size": self.pool_size,
            "input": self.pool_kind,
            "label_members": self.label_members,
            "forms": self.forms,
            "layout": self.layout,
            "confident": list(self.confident),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild a schema from a record of any format. Format 1 has no forms and no layout."""
        unusual = dict.fromkeys(record["label_members"], "labels") | record.get("forms", {})
        kinds = {name: unusual.get(name, record["input"]) for name in map(str, record["members"])}
        is_named = isinstance(record["members"][0], str)
        positions, layout = record["positions"], record.get("layout", {})
        pool, confident = (record["pool_size"], record["input"]), record.get("confident", ())
        return cls(kinds, positions, *pool, is_named, layout, confident)
