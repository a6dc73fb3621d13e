"""The problem that a search is given, and the result that it hands back."""

import copy
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.diversity.populations import Population
from ensel.diversity.scorers import Scorer
from ensel.fusion.rule import Fusion
from ensel.parts import registry
from ensel.selection.objectives.preparing import find_objective, prepare

SLACK = 1 + 1e-9  # Rounding does not break a budget.
INFEASIBLE = 1e12
"""Losses from here up mark an ensemble that is over the budget."""


@dataclass
class Found:
    """A search's result, for one that has more to tell than the members' positions.

    Attributes
    ----------
    members : array
        Positions in the pool. One that stands twice counts twice.
    history : list of dict
        A record for each generation or step.
    front : list of dict
        A record for each trade-off, with its ``members`` and ``size``.
    archive : optional
        An evolution's hall of fame.

    Examples
    --------
    >>> Found([0, 2], history=[{"step": 1, "optimization": 0.3}]).members
    [0, 2]
    """

    members: Any
    history: list[dict[str, Any]] = field(default_factory=list)
    front: list[dict[str, Any]] = field(default_factory=list)
    archive: Any = None
    objective: str = ""  # Filled in by ``Method``.
    fusion: Fusion | None = None  # Likewise, for a cascade, which is found with its fusion.


class Outline(NamedTuple):
    """What is known of a problem before there are any outputs."""

    n_members: int
    min_size: int
    max_size: int
    has_costs: bool


@dataclass
class Problem:
    """Find ``min_size`` to ``max_size`` members with a low loss, within the budget.

    Ensembles are rows of booleans, one for each member. A loss is the objective's value, negated
    where higher is better. The objective may be named after the ``metric``.

    Attributes
    ----------
    outputs : Outputs
        The pool on the optimization rows.
    objective : str
    min_size, max_size : int
    validation : Outputs or None
        The pool on the validation rows.
    costs : ndarray or None
        (members,)
    budget : float or None
        The most that an ensemble may cost. One that costs more has the worst loss.

    Examples
    --------
    >>> outputs = Outputs(np.array([[0, 0, 1], [1, 0, 1]]), y=np.array([0, 1]), n_classes=2)
    >>> problem = Problem(outputs, "me", min_size=1, max_size=2)
    >>> problem.loss(problem.masks([[0, 1], [1, 2]]))
    array([0.25, 0.5 ])
    """

    outputs: Outputs
    objective: str
    min_size: int
    max_size: int
    validation: Outputs | None = None
    costs: np.ndarray | None = None
    budget: float | None = None
    metric: Metric | None = None
    _scorers: dict[Outputs, Scorer] = field(default_factory=dict, repr=False)

    @property
    def n_members(self) -> int:
        return self.outputs.n_members

    @property
    def fixed_size(self) -> bool:
        return self.min_size == self.max_size

    @cached_property
    def sign(self) -> int:
        """1 if a lower objective is better, and -1 if a higher one is."""
        return 1 if self._part.traits["better"] == "lower" else -1

    @cached_property
    def smallest_scored(self) -> int:
        """The fewest members for which the objective is defined."""
        return self._part.traits["min_size"]

    @property
    def scorer(self) -> Scorer:
        return self._prepared(self.outputs)

    def resized(self, min_size: int, max_size: int, keep_budget: bool = True) -> "Problem":
        """Return the same problem at other sizes, sharing whatever has been prepared."""
        other = copy.copy(self)
        other.min_size, other.max_size = min_size, max_size
        other.budget = self.budget if keep_budget else None
        return other

    def judged_by(self, objective: str) -> "Problem":
        """Return the same problem with another objective."""
        return replace(self, objective=objective, _scorers={})

    def repeated(self) -> "Problem":
        """Return the same problem, with rows repeated in place of their weights."""
        if self.outputs.sample_weight is None:
            return self
        validation = self.validation.repeated() if self.validation else None
        return replace(self, outputs=self.outputs.repeated(), validation=validation, _scorers={})

    def loss(self, masks: np.ndarray | Population) -> np.ndarray:
        """Return each ensemble's loss on the optimization rows."""
        return self._losses(self.scorer, masks)

    def validation_loss(self, masks: np.ndarray | Population) -> np.ndarray:
        """Return each ensemble's loss on the validation rows, or else the optimization rows."""
        return self._losses(self._prepared(self.validation or self.outputs), masks)

    def additions(self, counts: np.ndarray, repeats: bool = False) -> np.ndarray:
        """Return the loss after adding each member to ``counts``; infinite if not allowed.

        While the ensemble is too small for the objective, the members' errors stand in.
        """
        if counts.sum() + 1 < self.smallest_scored:
            losses = self.outputs.errors
        else:
            losses = self.sign * self.scorer.additions(counts)
        allowed = self.affordable(counts > 0)
        if not (repeats and self.scorer.repeats):
            allowed &= counts == 0
        return np.where(allowed, losses, np.inf)

    def affordable(self, chosen: np.ndarray) -> np.ndarray:
        """Tell for each member whether adding it leaves enough budget to reach ``min_size``."""
        if self.costs is None or self.budget is None:
            return np.ones(self.n_members, bool)
        # The members that are still needed are taken to be the cheapest. A candidate replaces the
        # dearest of those, unless it is one of them.
        needed = max(self.min_size - int(chosen.sum()), 1)
        cheapest = np.sort(self.costs[~chosen])[:needed]
        spent = self.costs[chosen].sum() + cheapest[:-1].sum()
        return chosen | self.within_budget(spent + np.maximum(self.costs, cheapest.max(initial=0)))

    def within_budget(self, spent: float | np.ndarray) -> bool | np.ndarray:
        """Tell whether a cost, or each of several, keeps to the budget."""
        return self.budget is None or spent <= self.budget * SLACK

    def masks(self, ensembles: Collection[Iterable[int]]) -> np.ndarray:
        """Turn lists of positions into (ensembles, members) booleans."""
        masks = np.zeros((len(ensembles), self.n_members), bool)
        for mask, members in zip(masks, ensembles, strict=True):
            mask[list(members)] = True
        return masks

    @cached_property
    def _part(self) -> registry.Part:
        return find_objective(self.objective, self.metric)

    def _prepared(self, outputs: Outputs) -> Scorer:
        if outputs not in self._scorers:
            self._scorers[outputs] = prepare(self._part, outputs)
        return self._scorers[outputs]

    def _losses(self, scorer: Scorer, masks: np.ndarray | Population) -> np.ndarray:
        if not isinstance(masks, Population):
            masks = np.asarray(masks, dtype=bool)
            if masks.shape[1:] != (self.n_members,):
                raise ValueError(f"masks must be ensembles by {self.n_members} members")
            masks = Population.of(masks)
        values = scorer.of_population(masks)
        losses = values if self.sign > 0 else -values
        if self.budget is None:
            return losses
        spent = masks.masks @ self.costs
        # Over the budget, the loss rises with the cost, which leads a search back within it.
        return np.where(self.within_budget(spent), losses, INFEASIBLE * spent / self.budget)


def random_masks(sizes: np.ndarray, n_members: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a random ensemble of each size, as (ensembles, members) booleans."""
    return rng.permuted(np.arange(n_members) < sizes[:, None], axis=1)


def best_member(outputs: Outputs, metric: Metric) -> int:
    """Return the member that is best alone by the metric."""
    if metric.name == "accuracy" and not outputs.abstains:
        return int(outputs.errors.argmin())
    alone = outputs if metric.needs_probabilities else outputs.without_probabilities()
    problem = Problem(alone, metric.name, min_size=1, max_size=1, metric=metric)
    losses = problem.additions(np.zeros(alone.n_members, int))
    return int(np.nan_to_num(losses, nan=np.inf).argmin())
