"""Finding the chosen members among a pool's new predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Numbers, Outputs
from ensel.data.mistakes import mention_abstaining
from ensel.data.predictions.coding import as_table, encode_new
from ensel.data.predictions.in_memory import as_array, as_frame, assemble, by_name, member_names
from ensel.data.predictions.numbers import assemble_numbers
from ensel.data.predictions.one_by_one import MemberReader
from ensel.data.predictions.values import Assembled, Known


@dataclass
class ChosenReader:
    """The attributes are the choice's. ``is_named`` says whether its members had names."""

    members: np.ndarray
    pool_size: int
    classes: np.ndarray
    known: Known
    is_named: bool
    from_probabilities: bool

    def one_by_one(self, predictions: Any) -> tuple[Callable[[int, np.ndarray], Outputs], int]:
        """A way to read one member on some rows, and the number of rows.

        A cell is read only when it is asked for, so the others may hold anything.
        """
        reader, predictions = MemberReader(self.classes, self.known), as_frame(predictions)
        if isinstance(predictions, Assembled):  # These are in a plain form already.
            reader, columns = reader.for_assembled(), list(predictions.values.swapaxes(0, 1))
        elif self._goes_by_name(predictions):
            columns = list(by_name(predictions, self.classes, self.known).values())
        elif isinstance(predictions, Mapping):
            columns = self._chosen_of(list(predictions.values()))
        else:
            table = as_array(predictions)
            columns = self._chosen_of(list(table.swapaxes(0, 1)) if table.ndim > 1 else [])
        columns = [as_array(column) for column in columns]
        if len(counts := {len(column) for column in columns}) > 1:
            raise ValueError(f"the members must predict the same rows, not {listing(counts)} rows")
        return lambda place, rows: reader.read(place, columns[place][rows], len(rows)), counts.pop()

    def read(self, predictions: Any) -> tuple[Outputs, np.ndarray]:
        """The members' outputs, and the classes with any that only they hold."""
        if not len(self.classes):
            predictions = as_frame(predictions)
            if not (isinstance(predictions, Assembled) or self._goes_by_name(predictions)):
                predictions = self.among_all(predictions)
            values = assemble_numbers(predictions, self.known.names).values
            return Numbers(values, np.empty(0), 1), self.classes
        if not isinstance(predictions, Assembled):
            predictions = self._chosen_among(as_frame(predictions))
        table = as_table(predictions.values)
        if self.from_probabilities and not self.known.soft and table.ndim == 2:
            table = (table[:, :, None] == self.classes).astype(float)
        outputs, classes = encode_new(table, self.classes, self.from_probabilities)
        mention_abstaining(outputs, self.known.names)
        return outputs, classes

    def _goes_by_name(self, predictions: Any) -> bool:
        """Members are found by name if both sides have names, and otherwise by position."""
        names = member_names(predictions)
        numbered = [str(position) for position in range(self.pool_size)]
        if names is None or (names == numbered and not set(self.known.names) <= set(names)):
            return False
        return self.is_named or set(names) == set(numbered)

    def _chosen_among(self, predictions: Any) -> Assembled:
        if self._goes_by_name(predictions):
            return assemble(predictions, self.classes, known=self.known)
        if member_names(predictions) and not self.is_named:
            whole = assemble(predictions, self.classes, self.known.positive).values
            return Assembled(self.among_all(whole))
        return assemble(self.among_all(predictions), self.classes, known=self.known)

    def among_all(self, predictions: Any) -> np.ndarray:
        """The chosen members' part of the whole pool's array."""
        table = as_table(predictions)
        return table[:, self._chosen_of(range(table.shape[1]))]

    def _chosen_of(self, everyone: Sequence[Any]) -> list[Any]:
        if len(everyone) != self.pool_size:
            raise ValueError(
                f"predictions have {len(everyone)} members, but the pool had "
                f"{self.pool_size}: pass all the original columns"
            )
        return [everyone[member] for member in self.members]
