"""Setting up and running one search. Every door to ensel comes through here."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.parts import registry
from ensel.selection.problem import SLACK, Found, Outline, Problem

DEFAULT_SEARCH = "swap"


def default_objective(metric: Metric, search: str, has_probabilities: bool) -> str:
    """A smooth stand-in for the metric, since counting errors overfits the rows that it counts."""
    if search == "caruana":
        return metric.name
    if metric.balance == 1:
        return "balanced_vote_brier"
    if not has_probabilities:
        return "vote_brier"
    return "log_loss" if metric.name in ("log_loss", "roc_auc") else "brier"


def size_bounds(
    n_members: int,
    objective: str,
    search: str,
    size: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
) -> tuple[int, int]:
    """The fewest and the most members that a search may return."""
    if n_members < 2:
        raise ValueError("the pool has one member: there is nothing to select from")
    for name, value in [("size", size), ("min_size", min_size), ("max_size", max_size)]:
        if value is not None and (isinstance(value, bool) or not isinstance(value, Integral)):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        if value is not None and (value < 1 or (value > n_members and name != "max_size")):
            raise ValueError(
                f"{name} must be from 1 to the pool's {n_members} members, not {value}"
            )
    needed = registry.get("objective", objective).traits["min_size"]
    most = min(size or max_size or n_members, n_members)
    fewest = size or min_size or max(needed, min(most, 3 if search == "ga" else 1))
    if size is not None and not (min_size or 1) <= size <= (max_size or size):
        raise ValueError(f"size {size} is outside min_size {min_size} and max_size {max_size}")
    if min(fewest, most) < needed:
        raise ValueError(f"{objective} needs a size of at least {needed}, not {min(fewest, most)}")
    if fewest > most:
        raise ValueError(f"min_size {fewest} is above max_size {most}")
    return int(fewest), int(most)


def costs_in_order(costs: Any, names: Sequence[str] | None) -> Any:
    """Costs that are keyed by the members' names, as a list. Others stay as they are."""
    if not (names and hasattr(costs, "keys") and all(isinstance(key, str) for key in costs.keys())):  # noqa: SIM118
        return costs
    if missing := [name for name in names if name not in costs]:
        raise ValueError(f"costs has none for the member {missing[0]!r}")
    return [costs[name] for name in names]


def make_problem(
    outputs: Outputs,
    objective: str,
    search: str,
    *,
    validation: Outputs | None = None,
    costs: Any = None,
    budget: float | None = None,
    **sizes: int | None,
) -> Problem:
    """A checked problem."""
    fewest, most = size_bounds(outputs.n_members, objective, search, **sizes)
    costs = checked_costs(costs, budget, outputs.n_members, fewest)
    return Problem(outputs, objective, fewest, most, validation, costs, budget)


def checked_costs(costs: Any, budget: float | None, n_members: int, fewest: int) -> Any:
    """The costs as an array, if the budget can buy the ``fewest`` members allowed."""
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


def run_search(
    problem: Problem, search: str, rng: np.random.Generator, options: Mapping[str, Any]
) -> Found:
    """The search's result, checked, with its members in order."""
    part = registry.get("search", search)
    if check := part.traits["check"]:
        has_costs = problem.costs is not None
        check(Outline(problem.n_members, problem.min_size, problem.max_size, has_costs), options)
    found = part(problem, rng, **options)
    found = found if isinstance(found, Found) else Found(found)
    members = np.asarray(found.members)
    is_list = members.ndim == 1 and len(members) and members.dtype.kind in "iu"
    if not is_list or members.min() < 0 or members.max() >= problem.n_members:
        raise ValueError(f"{part} must return member positions from 0 to {problem.n_members - 1}")
    distinct = np.unique(members)
    with_replacement = search == "caruana" or len(distinct) < len(members)
    if not (1 if with_replacement else problem.min_size) <= len(distinct) <= problem.max_size:
        wanted = f"{problem.min_size} to {problem.max_size}"
        raise ValueError(f"{part} returned {len(distinct)} members, not {wanted}")
    if problem.costs is not None and not problem.within_budget(problem.costs[distinct].sum()):
        raise ValueError(f"{part} found no ensemble within the budget; the default search will")
    found.members = np.sort(members)
    return found


def ensemble_outputs(outputs: Outputs, members: Any) -> Outputs:
    """The outputs of a search's result, weighted by how often it holds each member."""
    distinct, counts = np.unique(members, return_counts=True)
    return outputs.members(distinct, counts.astype(float) if counts.max() > 1 else None)


def best_member(outputs: Outputs, metric: Metric) -> int:
    """The member that is best alone by the metric."""
    alone = outputs if metric.needs_probabilities else outputs.without_probabilities()
    return int(Problem(alone, metric.name, 1, 1).additions(np.zeros(alone.n_members, int)).argmin())
