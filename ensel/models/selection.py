"""Some members of a pool with their fitted fusion, apart from how predictions are read."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.core.target import Target
from ensel.core.types import Label
from ensel.fusion.log_odds import mean_weights
from ensel.fusion.rule import Fusion

if TYPE_CHECKING:
    from deap.tools import HallOfFame


@dataclass(eq=False)
class Selection:
    """What a method finds on coded outputs. ``Choice`` describes the attributes."""

    members: np.ndarray
    weights: np.ndarray
    target: Target
    fitted: Fusion
    pool_size: int
    metric: str
    metric_needs_proba: bool
    search: str
    objective: str
    costs: np.ndarray | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    front: list[dict[str, Any]] = field(default_factory=list)
    archive: "HallOfFame | None" = None

    @property
    def classes(self) -> np.ndarray:
        return self.target.classes

    @property
    def fusion(self) -> str:
        """The name of the fusion rule. For ``auto``, it is the rule that was picked."""
        return self.fitted.rule

    @property
    def logbook(self) -> list[dict[str, Any]] | None:
        """For ``ga`` and ``nsga2``, DEAP's ``Logbook``."""
        return None if self.archive is None else self.history

    @property
    def positive(self) -> Label | None:
        """The positive class, or None if there are more than two and none was named."""
        code = self.target.positive_or_last
        return None if code is None else self.classes.tolist()[code]

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is the answer, if one was tuned."""
        return self.fitted.decision.get("threshold")

    @property
    def order(self) -> np.ndarray:
        """The members as they are asked. A cascade asks each only about the rows still open."""
        return self.members[self.fitted.cascade.order] if self.fitted.cascade else self.members

    @property
    def reached(self) -> np.ndarray | None:
        """For each of ``members``, the share of the selection's rows that it was asked about.

        It is None for a cascade that was saved by ensel 0.2.
        """
        if not (cascade := self.fitted.cascade):
            return np.ones(len(self.members))
        return np.array(cascade.reached)[np.argsort(cascade.order)] if cascade.reached else None

    @property
    def mean_cost(self) -> float | None:
        """The expected cost of a row. Without ``costs``, each member that is asked costs 1."""
        if (reached := self.reached) is None:
            return None
        return float(reached.sum() if self.costs is None else reached @ self.costs)

    @property
    def guarantee(self) -> dict[str, Any] | None:
        """For an imitation: whom it ``imitates``, and its certified ``disagreement_bound``."""
        return self.fitted.guarantee

    def spending(self) -> dict[str, object]:
        """Return what a row costs, as plain data.

        :meta private:
        """
        if (reached := self.reached) is None:
            return {}
        costs = {} if self.costs is None else {"costs": self.costs.tolist()}
        return costs | {"mean_cost": self.mean_cost, "reached": reached.tolist()}

    @property
    def shares(self) -> np.ndarray:
        """Each member's share of the weight in the fusion."""
        weights = np.asarray(self.fitted.state.get("weights", ()))
        if self.fusion == "log_odds":
            weights = mean_weights(self.fitted.state)
        if weights.shape != self.weights.shape or not weights.any():  # The rule learned none.
            weights = self.weights
        return weights / np.abs(weights).sum()

    def fuse(self, outputs: Outputs) -> np.ndarray:
        """Fuse the chosen members' outputs into probabilities, or into a column of numbers.

        :meta private:
        """
        outputs.weights = self.weights.astype(float)
        return self.fitted.probabilities(outputs)

    def decode(self, fused: np.ndarray) -> np.ndarray:
        """Turn what ``fuse`` gives into the user's labels or numbers.

        :meta private:
        """
        return self.target.decode(self.fitted.decide(fused))


def make_selection(
    pool: Outputs,
    members: ArrayLike,
    fusion: Fusion,
    metric: Metric,
    search: str,
    objective: str,
    costs: ArrayLike | None = None,
) -> Selection:
    """Describe some members of a pool. One that is listed twice counts twice."""
    distinct, weights = np.unique(members, return_counts=True)
    return Selection(
        members=distinct,
        weights=weights,
        target=pool.target,
        fitted=fusion,
        pool_size=pool.n_members,
        metric=metric.name,
        metric_needs_proba=metric.needs_probabilities,
        search=search,
        objective=objective,
        costs=None if costs is None else np.asarray(costs, float)[distinct],
    )
