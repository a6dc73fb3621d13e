"""A cascade asks its members in order, and stops on a row once the answer is settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples

Ask = Callable[[int, np.ndarray], Outputs]
"""Gives one of the ensemble's members' outputs on some rows."""


class CascadeResult(NamedTuple):
    """(samples, classes) summed support, and (samples,) how many members were asked."""

    support: np.ndarray
    steps: np.ndarray


@dataclass
class Cascade:
    """The order in which members are asked, and when a row stops, as plain data.

    Attributes
    ----------
    order : the ensemble's members, by their index in it, as they are asked
    margins : after each, the lead over the second class that settles a row
    factors : (classes,) scale the support before the lead is taken, to follow a tuned decision
    """

    order: list[int]
    margins: list[float]
    factors: list[float]

    def run(self, ask: Ask, n_rows: int, weights: np.ndarray) -> CascadeResult:
        """Ask each member in turn about the rows that are still open.

        ``weights`` are the members', by their index in the ensemble.
        """
        factors = np.array(self.factors)
        rows = np.arange(n_rows)
        support = np.zeros((n_rows, len(factors)))
        steps = np.zeros(n_rows, np.int64)
        for member, margin in zip(self.order, self.margins, strict=True):
            if len(rows):
                member_support = ask(member, rows).support(weights[[member]])
                rows = _still_open(rows, member_support, margin, factors, support, steps)
        return CascadeResult(support, steps)

    def run_on(self, outputs: Outputs) -> CascadeResult:
        """Run the cascade on the outputs of all the ensemble's members."""
        unknown = Samples.unknown(outputs.target)

        def ask(member: int, rows: np.ndarray) -> Outputs:
            proba = outputs.probabilities
            if proba is not None:
                proba = proba[rows, member][:, None]
            return Outputs(outputs.labels[rows, member][:, None], unknown, proba)

        return self.run(ask, outputs.n_samples, outputs.counts)

    def spent(self, steps: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return each row's cost, given the members' costs by their index in the ensemble."""
        return np.cumsum(costs[self.order])[steps - 1]


@inlined
def is_settled(support: np.ndarray, row: int, factors: np.ndarray, margin: float) -> bool:
    """Tell whether a row's leading class is ahead of its second by the margin."""
    first = second = 0.0
    for label in range(len(factors)):
        value = support[row, label] * factors[label]
        second = max(second, min(first, value))
        first = max(first, value)
    return first - second >= margin


@kernel
def _still_open(
    rows: np.ndarray,
    member_support: np.ndarray,
    margin: float,
    factors: np.ndarray,
    support: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Add one member's support to the open rows, and return those that stay open."""
    remaining = np.empty_like(rows)
    count = 0
    for slot, row in enumerate(rows):
        for label in range(len(factors)):
            support[row, label] += member_support[slot, label]
        steps[row] += 1
        remaining[count] = row
        count += not is_settled(support, row, factors, margin)
    return remaining[:count]
