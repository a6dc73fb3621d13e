"""Check the sizes, the budget and the members to keep, and search within them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.messages import unknown
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.parts.registry import Part
from ensel.selection.problem import SLACK, Found, Outline, Problem


def size_bounds(
    n_members: int,
    objective: Part,
    search: Part,
    size: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
) -> tuple[int, int]:
    """Return the fewest and the most members that a search may choose."""
    if n_members < 2:
        raise ValueError("the pool has one member: there is nothing to select from")
    for name, value in [("size", size), ("min_size", min_size), ("max_size", max_size)]:
        if value is not None and (isinstance(value, bool) or not isinstance(value, Integral)):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        if value is not None and (value < 1 or (value > n_members and name != "max_size")):
            raise ValueError(
                f"{name} must be from 1 to the pool's {n_members} members, not {value}"
            )
    needed = objective.traits["min_size"]
    most = min(size or max_size or n_members, n_members)
    fewest = size or min_size or max(needed, min(most, search.traits["min_size"]))
    if size is not None and not (min_size or 1) <= size <= (max_size or size):
        raise ValueError(f"size {size} is outside min_size {min_size} and max_size {max_size}")
    if (smallest := min(fewest, most)) < needed:
        raise ValueError(f"{objective.name} needs a size of at least {needed}, not {smallest}")
    if fewest > most:
        raise ValueError(f"min_size {fewest} is above max_size {most}")
    return int(fewest), int(most)


def costs_in_order(costs: Any, names: Sequence[str] | None) -> Any:
    """Turn costs that are keyed by the members' names into a list. Others stay as they are."""
    if not (names and hasattr(costs, "items")):
        return costs
    by_name = {str(key): cost for key, cost in costs.items()}
    folded = {key.casefold(): cost for key, cost in by_name.items()}
    if len(folded) == len(by_name):  # The letter case tells no members apart.
        by_name |= {name: folded[name.casefold()] for name in names if name.casefold() in folded}
    missing = [name for name in names if name not in by_name]
    if missing and list(by_name) == [str(position) for position in range(len(names))]:
        return list(by_name.values())
    if missing:
        raise ValueError(f"costs has none for the member {missing[0]!r}")
    return [by_name[name] for name in names]


def checked_costs(
    costs: ArrayLike | None, budget: float | None, n_members: int, fewest: int
) -> np.ndarray | None:
    """Return the costs as an array, and refuse a budget too low for the ``fewest`` members."""
    if costs is None:
        if budget is not None:
            raise ValueError("a budget needs costs, one for each member")
        return None
    costs = np.asarray(costs, dtype=float)
    if costs.shape != (n_members,) or not (np.isfinite(costs) & (costs >= 0)).all():
        raise ValueError(f"costs must be {n_members} numbers from 0, one for each member")
    if budget is not None:
        if not isinstance(budget, Real) or not budget > 0:
            raise ValueError(f"budget must be a number above 0, not {budget!r}")
        if (cheapest := np.sort(costs)[:fewest].sum()) > budget * SLACK:
            raise ValueError(f"budget {budget} is too low: the cheapest {fewest} cost {cheapest:g}")
    return costs


def member_positions(members: Any, names: Sequence[str] | None, option: str) -> list[int]:
    """Return the sorted positions of members that are given by name or by position."""
    if members is None:
        return []
    if isinstance(members, str | Integral):
        members = [members]
    positions = []
    for member in members:
        if names and str(member) in names:
            positions.append(names.index(str(member)))
        elif isinstance(member, Integral) and not isinstance(member, bool):
            positions.append(int(member))
        else:
            raise ValueError(f"{option}: {unknown('member', member, names or ())}")
    return sorted(set(positions))


def check_kept(kept: list[int], outline: Outline, costs: Any, budget: float | None) -> None:
    """Refuse members to keep that the sizes or the budget leave no room for."""
    if min(kept) < 0 or max(kept) >= outline.n_members:
        raise ValueError(f"keep: positions run from 0 to {outline.n_members - 1}")
    if len(kept) > outline.max_size:
        raise ValueError(f"keep names {len(kept)} members, but the size is {outline.max_size}")
    if budget is not None:
        others = np.sort(np.delete(costs, kept))[: max(outline.min_size - len(kept), 0)]
        if (least := costs[kept].sum() + others.sum()) > budget * SLACK:
            raise ValueError(f"budget {budget} is too low: with those to keep, it takes {least:g}")


def checked_members(search: Part, problem: Problem, members: np.ndarray) -> np.ndarray:
    """Return a search's members in rising order. Refuse any that break the sizes or budget."""
    is_list = members.ndim == 1 and len(members) and members.dtype.kind in "iu"
    if not is_list or members.min() < 0 or members.max() >= problem.n_members:
        raise ValueError(f"{search} must return member positions from 0 to {problem.n_members - 1}")
    distinct = np.unique(members)
    may_stop_short = search.traits["with_replacement"] or len(distinct) < len(members)
    fewest = 1 if may_stop_short else problem.min_size
    if not fewest <= len(distinct) <= problem.max_size:
        wanted = f"{problem.min_size} to {problem.max_size}"
        raise ValueError(f"{search} returned {len(distinct)} members, not {wanted}")
    if problem.costs is not None and not problem.within_budget(problem.costs[distinct].sum()):
        raise ValueError(f"{search} found no ensemble within the budget: use the default search")
    return np.sort(members)


def search_around(kept: np.ndarray, problem: Problem, search: Callable[[Problem], Found]) -> Found:
    """Run a search for the members to add to ``kept``, and return all of them."""
    free = np.setdiff1d(np.arange(problem.n_members), kept)
    costs, budget = problem.costs, problem.budget
    if costs is not None and budget is not None:
        budget = max(budget - costs[kept].sum(), 1e-300)
    can_add = budget is None or costs is None or costs[free].min(initial=np.inf) <= budget * SLACK
    if len(kept) == problem.max_size or not can_add:
        return Found(kept, objective=problem.objective)
    rest = _RemainingProblem(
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

    def with_kept(members: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.sort(np.concatenate([kept, free[members]]))

    # The search numbered only the free members, so translate all that it returned.
    found.members = with_kept(found.members)
    for point in found.front:
        members = with_kept(point["members"]).tolist()
        point |= {"members": members, "size": len(members)}
    for individual in found.archive or ():
        individual[:] = problem.masks([with_kept(np.flatnonzero(individual))])[0].tolist()
    if len(kept) >= problem.min_size:  # Nobody need be added.
        alone, together = problem.validation_loss(problem.masks([kept, found.members]))
        found.members = kept if alone <= together else found.members
    return found


@dataclass(kw_only=True)
class _RemainingProblem(Problem):
    """The problem of choosing among the ``free`` members, those that are not kept anyway."""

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
            self._scorers[outputs] = _ScorerWithKept(scorer, self.free, whole.n_members)
        return self._scorers[outputs]


class _ScorerWithKept(Scorer):
    """Score ensembles of the free members together with the kept ones."""

    def __init__(self, scorer: Scorer, free: np.ndarray, n_members: int) -> None:
        self._scorer = scorer
        self._free = free
        self._n_members = n_members
        self.repeats = scorer.repeats

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self._scorer(self._with_kept(masks))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return self._scorer.additions(self._with_kept(counts))[self._free]

    def _with_kept(self, values: np.ndarray) -> np.ndarray:
        """Widen masks or counts to the whole pool, with 1 for each kept member."""
        whole = np.ones((*values.shape[:-1], self._n_members), values.dtype)
        whole[..., self._free] = values
        return whole
