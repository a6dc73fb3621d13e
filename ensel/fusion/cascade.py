"""A cascade asks its members in order, and stops on a row once the answer is settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensel.core.kernels import inlined, kernel
from ensel.core.outputs import Outputs

Ask = Callable[[int, np.ndarray], Outputs]
"""Gives one of the ensemble's members' outputs on some rows."""


class CascadeResult(NamedTuple):
    """(samples, classes) summed support, and (samples,) how many members were asked."""

    support: np.ndarray
    steps: np.ndarray


@dataclass
class Cascade:
    """Plain data, as a record holds it.

    Attributes
    ----------
    order : the ensemble's members, by their place in it, as they are asked
    margins : after each, the lead over the second class that settles a row
    factors : (classes,) scale the support before the lead is taken, to follow a tuned decision
    """

    order: list[int]
    margins: list[float]
    factors: list[float]

    def run(self, ask: Ask, n_rows: int, weights: np.ndarray) -> CascadeResult:
        """``weights`` are the members', by their place in the ensemble."""
        factors = np.array(self.factors)
        rows = np.arange(n_rows)
        support = np.zeros((n_rows, len(factors)))
        steps = np.zeros(n_rows, np.int64)
        for member, margin in zip(self.order, self.margins, strict=True):
            if len(rows):
                said = ask(member, rows).support(weights[[member]])
                rows = _still_open(rows, said, margin, factors, support, steps)
        return CascadeResult(support, steps)

    def run_on(self, outputs: Outputs) -> CascadeResult:
        """On the ensemble's outputs, where all are known."""

        def ask(member: int, rows: np.ndarray) -> Outputs:
            soft = outputs.probabilities
            soft = None if soft is None else soft[rows, member][:, None]
            return Outputs(
                outputs.labels[rows, member][:, None], np.empty(0), outputs.n_classes, soft
            )

        return self.run(ask, outputs.n_samples, outputs.counts)

    def spent(self, steps: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """(samples,): each row's cost, from the members' by their place in the ensemble."""
        return np.cumsum(costs[self.order])[steps - 1]


@inlined
def is_settled(support: np.ndarray, row: int, factors: np.ndarray, margin: float) -> bool:
    first = second = 0.0
    for label in range(len(factors)):
        value = support[row, label] * factors[label]
        second = max(second, min(first, value))
        first = max(first, value)
    return first - second >= margin


@kernel
def _still_open(
    rows: np.ndarray,
    said: np.ndarray,
    margin: float,
    factors: np.ndarray,
    support: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    remaining = np.empty_like(rows)
    count = 0
    for slot, row in enumerate(rows):
        for label in range(len(factors)):
            support[row, label] += said[slot, label]
        steps[row] += 1
        remaining[count] = row
        count += not is_settled(support, row, factors, margin)
    return remaining[:count]
