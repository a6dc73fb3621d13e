"""Finding the chosen members among a pool's new predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs, RegressionOutputs
from ensel.data.checks import mention_abstaining
from ensel.data.predictions.coding import checked_array, encode_new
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
        reader = MemberReader(self.classes, self.known)
        if isinstance(predictions, Assembled):  # These are in a plain form already.
            reader = reader.for_assembled()
        columns = [as_array(column) for column in self._columns(as_frame(predictions))]
        counts = {len(column) for column in columns}
        if len(counts) > 1:
            raise ValueError(f"the members must predict the same rows, not {listing(counts)} rows")

        def read(place: int, rows: np.ndarray) -> Outputs:
            return reader.read(place, columns[place][rows], len(rows))

        return read, counts.pop()

    def _columns(self, predictions: Any) -> list[Any]:
        """Each chosen member's values, as they stand."""
        if isinstance(predictions, Assembled):
            return list(predictions.values.swapaxes(0, 1))
        if self._goes_by_name(predictions):
            return list(by_name(predictions, self.classes, self.known).values())
        if isinstance(predictions, Mapping):
            return self._chosen_of(list(predictions.values()))
        said = as_array(predictions)
        return self._chosen_of(list(said.swapaxes(0, 1)) if said.ndim > 1 else [])

    def read(self, predictions: Any) -> tuple[Outputs, np.ndarray]:
        """The members' outputs, and the classes with any that only they hold."""
        if not len(self.classes):
            predictions = as_frame(predictions)
            if not (isinstance(predictions, Assembled) or self._goes_by_name(predictions)):
                predictions = self.among_all(predictions)
            values = assemble_numbers(predictions, self.known.names).values
            return RegressionOutputs(values), self.classes
        if not isinstance(predictions, Assembled):
            predictions = self._chosen_among(as_frame(predictions))
        said = checked_array(predictions.values)
        if self.from_probabilities and not self.known.soft and said.ndim == 2:
            said = (said[:, :, None] == self.classes).astype(float)
        outputs, classes = encode_new(said, self.classes, self.from_probabilities)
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
        said = checked_array(predictions)
        return said[:, self._chosen_of(range(said.shape[1]))]

    def _chosen_of(self, everyone: Sequence[Any]) -> list[Any]:
        if len(everyone) != self.pool_size:
            raise ValueError(
                f"predictions have {len(everyone)} members, but the pool had "
                f"{self.pool_size}: pass all the original columns"
            )
        return [everyone[member] for member in self.members]
