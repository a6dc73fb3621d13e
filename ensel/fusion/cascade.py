"""A cascade asks its members in order, and stops on a row once the answer is settled."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ensel.core.kernels import inlined, kernel


class CascadeResult(NamedTuple):
    """(samples, classes) summed support, and (samples,) how many members were asked."""

    support: np.ndarray
    steps: np.ndarray


class Exits(NamedTuple):
    """When rows stop, as kernels take it.

    After a stage, each class's sum is multiplied by its factor and moved by its shift. A row stops
    if the first class then leads the second by the margin.

    Attributes
    ----------
    margins : (stages,)
    factors : (classes,)
    shifts : (stages, classes)
    """

    margins: np.ndarray
    factors: np.ndarray
    shifts: np.ndarray


@dataclass
class Cascade:
    """The order in which members are asked, and when a row stops, as plain data.

    Attributes
    ----------
    order : the ensemble's members, by their index in it, as they are asked
    margins : after each, the lead over the second class that settles a row
    factors : (classes,) how a tuned decision scales the probabilities, if there is one
    scales : after each, what turns the sum into log odds; empty for a vote or a mean
    reached : for each, the share of the selection's rows that it was asked about
    """

    order: list[int]
    margins: list[float]
    factors: list[float] = field(default_factory=list)
    scales: list[float] = field(default_factory=list)
    reached: list[float] = field(default_factory=list)

    def exits(self, n_classes: int) -> Exits:
        """Return the rule for stopping. Factors on probabilities are shifts of log odds."""
        factors = np.array(self.factors or np.ones(n_classes), float)
        shifts = np.zeros((len(self.order), n_classes))
        if self.scales:
            factors, shifts = np.ones(n_classes), np.log(factors) / np.array(self.scales)[:, None]
        return Exits(np.array(self.margins, float), factors, shifts)

    def run(
        self, support_of: Callable[[int, np.ndarray], np.ndarray], n_rows: int, n_classes: int
    ) -> CascadeResult:
        """Add up each member's support, in turn, on the rows that are still open."""
        exits = self.exits(n_classes)
        rows = np.arange(n_rows)
        support = np.zeros((n_rows, n_classes))
        steps = np.zeros(n_rows, np.int64)
        for stage, member in enumerate(self.order):
            if len(rows):
                added = support_of(member, rows)
                rows = rows[: _keep_open(rows, added, exits, stage, support, steps)]
        return CascadeResult(support, steps)

    def spent(self, steps: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return each row's cost, given the members' costs by their index in the ensemble."""
        return np.cumsum(costs[self.order])[steps - 1]

    def with_margins(self, margins: np.ndarray) -> Self:
        return replace(self, margins=margins.tolist())


@inlined
def lead(support: np.ndarray, row: int, exits: Exits, stage: int) -> tuple[float, int]:
    """Return by how much a row's first class is ahead of its second, and which class that is."""
    first = second = -np.inf
    leader = 0
    for label in range(support.shape[1]):
        value = support[row, label] * exits.factors[label] + exits.shifts[stage, label]
        leader = label if value > first else leader
        second = max(second, min(first, value))
        first = max(first, value)
    return first - second, leader


@kernel
def fill_leads(
    support: np.ndarray, exits: Exits, stage: int, leads: np.ndarray, leaders: np.ndarray
) -> None:
    """Fill in every row's lead after a stage, and its leading class."""
    for row in range(len(support)):
        leads[row], leaders[row] = lead(support, row, exits, stage)


@kernel
def _keep_open(
    rows: np.ndarray,
    added: np.ndarray,
    exits: Exits,
    stage: int,
    support: np.ndarray,
    steps: np.ndarray,
) -> int:
    """Add a member's support, move the rows that stay open to the front, and count them."""
    count = 0
    for slot in range(len(rows)):
        row = rows[slot]
        for label in range(support.shape[1]):
            support[row, label] += added[slot, label]
        steps[row] += 1
        rows[count] = row
        count += lead(support, row, exits, stage)[0] < exits.margins[stage]
    return count
