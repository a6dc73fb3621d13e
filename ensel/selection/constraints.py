"""Members that must stay. A search is given the others, and scores them beside those kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.selection.problem import SLACK, Found, Problem


def search_around(kept: np.ndarray, problem: Problem, search: Callable[[Problem], Found]) -> Found:
    """Run a search for the members to add to ``kept``, and return all of them."""
    free = np.setdiff1d(np.arange(problem.n_members), kept)
    costs, budget = problem.costs, problem.budget
    if costs is not None and budget is not None:
        budget = max(budget - costs[kept].sum(), 1e-300)
    can_add = budget is None or costs is None or costs[free].min(initial=np.inf) <= budget * SLACK
    if len(kept) == problem.max_size or not can_add:
        return Found(kept, objective=problem.objective)
    rest = _Rest(
        outputs=problem.outputs.members(free),
        objective=problem.objective,
        min_size=max(problem.min_size - len(kept), 1),
        max_size=problem.max_size - len(kept),
        validation=problem.validation.members(free) if problem.validation else None,
        costs=None if costs is None else costs[free],
        budget=budget,
        metric=problem.metric,
        whole=problem,
        free=free,
    )
    found = search(rest)

    def with_kept(members: Any) -> np.ndarray:
        return np.sort(np.concatenate([kept, free[members]]))

    found.members = with_kept(found.members)
    for point in found.front:
        members = with_kept(point["members"]).tolist()
        point |= {"members": members, "size": len(members)}
    for one in found.archive or ():
        one[:] = problem.masks([with_kept(np.flatnonzero(one))])[0].tolist()
    if len(kept) >= problem.min_size:  # Nobody need be added.
        alone, together = problem.validation_loss(problem.masks([kept, found.members]))
        found.members = kept if alone <= together else found.members
    return found


@dataclass(kw_only=True)
class _Rest(Problem):
    whole: Problem
    free: np.ndarray

    @cached_property
    def smallest_scored(self) -> int:
        return max(self._part.traits["min_size"] - (self.whole.n_members - len(self.free)), 1)

    def _prepared(self, outputs: Outputs) -> Scorer:
        if outputs not in self._scorers:
            whole = self.whole
            if whole.objective != self.objective:
                whole = whole.judged_by(self.objective)
            rows = whole.outputs if outputs is self.outputs else whole.validation
            scorer = whole._prepared(rows or whole.outputs)
            self._scorers[outputs] = _Beside(scorer, self.free, whole.n_members)
        return self._scorers[outputs]


class _Beside(Scorer):
    def __init__(self, scorer: Scorer, free: np.ndarray, n_members: int) -> None:
        self._scorer = scorer
        self._free = free
        self._n_members = n_members
        self.repeats = scorer.repeats

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self._scorer(self._with_kept(masks))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return self._scorer.additions(self._with_kept(counts))[self._free]

    def _with_kept(self, given: np.ndarray) -> np.ndarray:
        whole = np.ones((*given.shape[:-1], self._n_members), given.dtype)
        whole[..., self._free] = given
        return whole
