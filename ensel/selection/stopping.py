"""Decide when a cascade's rows stop, by weighing what the next members mend against their price.

This is optimal stopping, worked backward from the last member. At each stage the rows whose lead is
below a margin go on, and the best margin is the one that saves most loss, net of the cost.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensel.selection.problem import SLACK

# The quantiles of the lead at which a margin may stand. Late stages matter only to the lowest.
_LEVELS = np.linspace(0, 1, 65)[1:-1] ** 2
_UNREACHED = 0.01  # The weight of a row that has stopped before. It settles margins that none meet.
_RATES = (
    1e-6,
    1e3,
)  # The loss that asking every member is taken to be worth, at least and at most.
_HALVINGS, _BLENDS = 9, 5


class Setting(NamedTuple):
    """Margins for each stage, with what they give on the rows that set them.

    Attributes
    ----------
    cuts : how many of each stage's bins of leads go on
    cost : the mean, with two standard errors added, so that new rows keep to a budget too
    reached : the share of the rows that each member is asked about
    """

    cuts: np.ndarray
    loss: float
    cost: float
    reached: np.ndarray


class Goal(NamedTuple):
    """The lowest loss within the ``budget``; or, once it is down to ``enough``, the lowest cost."""

    enough: float
    budget: float = np.inf

    def rank(self, setting: Setting) -> tuple[float, float, float]:
        """Return a key by which the better setting sorts first."""
        excess = max(setting.cost - self.budget * SLACK, 0)
        return excess, max(setting.loss, self.enough), setting.cost

    def is_overshot_by(self, setting: Setting) -> bool:
        return setting.cost > self.budget * SLACK or setting.loss <= self.enough


class Stage(NamedTuple):
    """How the rows stand after one member.

    Attributes
    ----------
    edges : the margins to try
    bins : (samples,) how many of those each row's lead passes
    losses : (samples,) each row's loss, if it stops here
    """

    edges: np.ndarray
    bins: np.ndarray
    losses: np.ndarray


def make_stage(leads: np.ndarray, losses: np.ndarray) -> Stage:
    """Put margins between the rows' leads, clear of any rounding."""
    ordered = np.sort(leads)
    ordered = np.append(ordered, 1.01 * ordered[-1] + 1e-30)
    below = ordered[np.append(_LEVELS * len(leads), [0, len(leads) - 1]).astype(int)]
    above = np.searchsorted(ordered, below + 1e-6 * ordered[-2], side="right")
    edges = np.unique((ordered[above - 1] + ordered[above]) / 2)
    return Stage(edges, np.searchsorted(edges, leads).astype(np.uint8), losses)


class Stopping:
    """The settings of one order of members, given each one's cost and each row's weight."""

    def __init__(self, stages: list[Stage], costs: np.ndarray, weights: np.ndarray) -> None:
        self._edges = [stage.edges for stage in stages]
        self._bins = np.array([stage.bins for stage in stages])
        self._losses = np.array([stage.losses for stage in stages])
        self._costs = costs
        self._weights = weights / weights.sum()

    def margins(self, setting: Setting) -> np.ndarray:
        """Return the lead that settles a row after each stage."""
        pairs = zip(self._edges, setting.cuts, strict=True)
        return np.array([edges[cut - 1] if cut else 0.0 for edges, cut in pairs])

    def at_rate(self, rate: float) -> Setting:
        """Return the best setting if asking every member is worth that much loss."""
        prices = rate * self._costs / (self._costs.sum() or 1)
        last = np.full(len(self._weights), len(prices))
        for _ in range(2):  # The second pass knows which rows get as far as each stage.
            cuts = self._best_cuts(prices, last)
            last = self._last_stages(cuts)
        return self._setting(cuts, last)

    def best(self, goal: Goal) -> Setting:
        """Return the setting that comes nearest to the goal."""
        low, high = np.log(_RATES)
        ends = self.at_rate(_RATES[0]), self._with_cuts(np.zeros(len(self._costs), int))
        if not goal.is_overshot_by(ends[0]):
            return ends[0]
        dear, cheap = _bisect(
            lambda share: self.at_rate(np.exp(low + share * (high - low))), ends, goal, _HALVINGS
        )
        # Rates skip the settings between two such, and one of those may use the budget better.
        between = _bisect(
            lambda share: self._with_cuts(np.rint(dear.cuts + share * (cheap.cuts - dear.cuts))),
            (dear, cheap),
            goal,
            _BLENDS,
        )
        return min([*between, dear, cheap], key=goal.rank)

    def from_cautious_to_bold(self) -> list[Setting]:
        """Return settings that cost less and less."""
        settings = [self.at_rate(_RATES[0])]
        for rate in np.geomspace(1e-3, 10, 50):
            if (setting := self.at_rate(rate)).cost < settings[-1].cost:
                settings.append(setting)
        return settings

    def _best_cuts(self, prices: np.ndarray, last: np.ndarray) -> np.ndarray:
        cuts = np.zeros(len(prices), int)
        ahead = self._losses[-1]  # Each row's loss and price from here on, if it goes on.
        for stage in reversed(range(len(prices) - 1)):
            bins, losses = self._bins[stage], self._losses[stage]
            ahead = ahead + prices[stage + 1]
            weights = self._weights * np.where(last >= stage, 1, _UNREACHED)
            savings = np.bincount(bins, weights * (losses - ahead)).cumsum()
            cuts[stage] = savings.argmax() + 1 if savings.max() > 0 else 0
            ahead = np.where(bins < cuts[stage], ahead, losses)
        return cuts

    def _last_stages(self, cuts: np.ndarray) -> np.ndarray:
        last = np.zeros(len(self._weights), np.int16)
        is_open = np.ones(len(last), bool)
        for bins, cut in zip(self._bins, cuts.tolist(), strict=True):
            is_open &= bins < cut
            last += is_open
        return last

    def _with_cuts(self, cuts: np.ndarray) -> Setting:
        cuts = cuts.astype(int)
        return self._setting(cuts, self._last_stages(cuts))

    def _setting(self, cuts: np.ndarray, last: np.ndarray) -> Setting:
        loss = self._weights @ self._losses[last, np.arange(len(last))]
        stopped = np.bincount(last, self._weights, len(cuts))
        spent = np.cumsum(self._costs)
        mean = stopped @ spent
        error = np.sqrt(stopped @ np.square(spent - mean) * (self._weights @ self._weights))
        return Setting(cuts, loss, mean + 2 * error, stopped[::-1].cumsum()[::-1])


def _bisect(
    at: Callable[[float], Setting], ends: tuple[Setting, Setting], goal: Goal, halvings: int
) -> tuple[Setting, Setting]:
    """Close in on the goal, from a dear setting at 0 and a cheap one at 1."""
    dear, cheap = ends
    low, high = 0.0, 1.0
    for _ in range(halvings):
        middle = (low + high) / 2
        if goal.is_overshot_by(setting := at(middle)):
            low, dear = middle, setting
        else:
            high, cheap = middle, setting
    return dear, cheap
