"""Checking the sizes and the budget that an ensemble must keep to."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from ensel.core.messages import unknown
from ensel.parts.registry import Part
from ensel.selection.problem import SLACK, Outline, Problem


def size_bounds(
    n_members: int,
    objective: Part,
    search: Part,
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
    needed = objective.traits["min_size"]
    most = min(size or max_size or n_members, n_members)
    fewest = size or min_size or max(needed, min(most, search.traits["min_size"]))
    if size is not None and not (min_size or 1) <= size <= (max_size or size):
        raise ValueError(f"size {size} is outside min_size {min_size} and max_size {max_size}")
    if min(fewest, most) < needed:
        raise ValueError(
            f"{objective.name} needs a size of at least {needed}, not {min(fewest, most)}"
        )
    if fewest > most:
        raise ValueError(f"min_size {fewest} is above max_size {most}")
    return int(fewest), int(most)


def costs_in_order(costs: Any, names: Sequence[str] | None) -> Any:
    """Costs that are keyed by the members' names, as a list. Others stay as they are."""
    if not (names and hasattr(costs, "items")):
        return costs
    by_name = {str(key): cost for key, cost in costs.items()}
    missing = [name for name in names if name not in by_name]
    if missing and list(by_name) == [str(position) for position in range(len(names))]:
        return list(by_name.values())
    if missing:
        raise ValueError(f"costs has none for the member {missing[0]!r}")
    return [by_name[name] for name in names]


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


def kept_positions(keep: Any, names: Sequence[str] | None) -> list[int]:
    """Members by name or by position, as positions."""
    if keep is None:
        return []
    positions = []
    for member in [keep] if isinstance(keep, str | Integral) else keep:
        if names and str(member) in names:
            positions.append(names.index(str(member)))
        elif isinstance(member, Integral) and not isinstance(member, bool):
            positions.append(int(member))
        else:
            raise ValueError(f"keep: {unknown('member', member, names or ())}")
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
    """A search's result in rising order, if it keeps to the problem's sizes and budget."""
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
