"""Find a cascade: which members to ask, in which order, and whether a fixed ensemble is better."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.selection.cascade_plans import Plan, Planner
from ensel.selection.problem import SLACK, Found, Problem
from ensel.selection.searches.greedy import grow

Search = Callable[[Problem], Found]
# The longest order is taken whose objective is within this share of the best. It comes from the
# tuning half of benchmarks/cascades.py.
_RESERVES = 0.003
_FEWEST_ROWS = 40
_LENGTHS = (2, 3, 5, 8, 13, 21, 34, 55)  # Of shorter cascades, which a budget may favour.
_MOST_IN_FRONT = 6


def find_cascade(
    problem: Problem, search: Search, rule: str, kept: Sequence[int], rng: np.random.Generator
) -> Found:
    """Find the cheapest cascade as good as its whole ensemble, or the best within the budget.

    A fixed ensemble takes its place if it is better for the same cost.
    """
    planner = Planner(problem, rule, rng)
    found, cascade, fixed = _contenders(problem, search, planner, kept)
    if cascade is None and fixed is None:
        raise ValueError(f"no cascade of these sizes keeps to the budget {problem.budget}")
    takes_fixed = cascade is None or (fixed is not None and fixed.loss <= cascade.loss)
    if takes_fixed and cascade and not problem.validation:
        # A few members that were picked on these very rows look better here than they are.
        losses = np.zeros(2)
        for train, test in _halves(problem.outputs, rng):
            half = replace(problem, outputs=train, _scorers={})
            plans = _contenders(half, search, Planner(half, rule, rng), kept)[1:]
            losses += [planner.loss_on(test, plan) if plan else np.inf for plan in plans]
        takes_fixed = losses[1] <= losses[0]
    best = fixed if takes_fixed else cascade
    assert best
    return replace(found, members=best.members, fusion=best.fusion, front=[])


def _contenders(
    problem: Problem, search: Search, planner: Planner, kept: Sequence[int]
) -> tuple[Found, Plan | None, Plan | None]:
    """Return the search's result, the best cascade, and the fixed ensemble for the same cost."""
    free = problem.resized(problem.min_size, problem.max_size, keep_budget=False)
    found = search(free)
    order = _with_reserves(free, _in_order(free, found.members), planner.rng)
    plans = [planner.cheapest_cascade(order)]
    if np.ptp(planner.costs) or not problem.within_budget(plans[0].safe_cost):
        allowed = (o for o in _other_orders(free, order, planner.costs) if set(kept) <= set(o))
        plans += [planner.cheapest_cascade(other) for other in allowed]
    plans = [planner.within_budget(plan) for plan in plans]
    plans = [plan for plan in plans if problem.within_budget(plan.safe_cost)]
    if problem.budget:
        plans = [plan for plan in plans if not planner.stops_at_once(plan)]
    fixed = _fixed(problem, search, planner.costs, problem.budget or planner.best(plans).cost)
    cascade = planner.best(plans) if plans else None
    if fixed is None:
        return found, cascade, None
    return found, cascade, planner.fixed_ensemble(fixed)


def _in_order(problem: Problem, members: np.ndarray, per_cost: bool = False) -> list[int]:
    """Sort members in the order in which forward selection takes them. Repeats stay."""
    distinct, counts = np.unique(members, return_counts=True)
    costs = None if problem.costs is None else problem.costs[distinct]
    outputs = problem.outputs.members(distinct)
    resized = problem.resized(len(distinct), len(distinct))
    subproblem = replace(resized, outputs=outputs, costs=costs, _scorers={})
    order = grow(subproblem, per_cost)[0]
    return np.repeat(distinct[order], counts[order]).tolist()


def _with_reserves(problem: Problem, order: list[int], rng: np.random.Generator) -> list[int]:
    """Continue the order as far as more members help. Only hard rows will pay for them.

    On its own rows a search stops too soon, so an order from each half of the rows is scored on the
    other half.
    """
    count = len(set(order))
    if count == problem.max_size or count < len(order):
        return order
    longest = problem.resized(problem.max_size, problem.max_size)
    lengths = np.unique(np.geomspace(count, problem.max_size, 16).round().astype(int))
    losses = np.zeros(len(lengths))
    scorers: dict[Outputs, Scorer] = {}
    for train, test in _halves(problem.outputs, rng):
        half = replace(longest, outputs=train, validation=test, _scorers=scorers)
        half_order = grow(half)[0]
        losses += half.validation_loss(half.masks([half_order[:length] for length in lengths]))
    is_near = losses <= losses.min() + _RESERVES * abs(losses.min())
    return grow(longest, start=order)[0][: lengths[is_near].max(initial=count)]


def _halves(rows: Outputs, rng: np.random.Generator) -> list[tuple[Outputs, Outputs]]:
    """Split the rows in two, and return both (train, test) pairs, or none if rows are few."""
    if rows.n_samples < _FEWEST_ROWS:
        return []
    is_first = rows.samples.blocks(2, rng) == 0
    first, second = rows.rows(is_first), rows.rows(~is_first)
    return [(first, second), (second, first)]


def _other_orders(problem: Problem, order: list[int], costs: np.ndarray) -> Iterator[list[int]]:
    """Yield shorter orders and, where costs differ, orders with cheap members in front."""
    others = [order[:length] for length in _LENGTHS if length < len(order)]
    if np.ptp(costs):
        others.append(sorted(order, key=lambda member: costs[member]))
        cheap = np.flatnonzero(costs < costs[order].max())
        front = _in_order(problem, cheap, per_cost=True) if len(cheap) else []
        for length in range(1, min(len(front), _MOST_IN_FRONT) + 1):
            rest = [member for member in order if member not in front[:length]]
            # Those who are asked last may also outweigh those before them.
            for weight in (1, 2 * length + 1):
                others.append([*front[:length], *np.repeat(rest, weight).tolist()])
    return (other for other in others if problem.min_size <= len(set(other)) <= problem.max_size)


def _fixed(problem: Problem, search: Search, costs: np.ndarray, limit: float) -> np.ndarray | None:
    """Search for a fixed ensemble that costs at most ``limit``. Return None if there is none."""
    if np.sort(costs)[: problem.min_size].sum() > limit:
        return None
    try:
        members = search(replace(problem, costs=costs, budget=limit)).members
    except ValueError:  # Not every search finds its way within a budget.
        return None
    return members if costs[np.unique(members)].sum() <= limit * SLACK else None
