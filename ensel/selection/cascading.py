"""Find a cascade: which members to ask, and in which order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.selection.cascade_plans import Plan, Planner
from ensel.selection.problem import Found, Problem
from ensel.selection.searches.greedy import grow
from ensel.selection.stopping import Goal

Search = Callable[[Problem], Found]
# The longest order is taken whose objective is within this share of the best. It comes from the
# tuning half of benchmarks/cascades.py, as does the next.
_RESERVES = 0.003
# The share by which stopping may raise the loss, if there is no budget. A plain rule's loss also
# counts changes of answer that do no harm.
_TOLERANCES = {"log_odds": 0.005, "majority": 0.04, "mean": 0.04}
_WITHIN_BUDGET = 0.002  # Likewise, so that no budget is spent on next to nothing.
_FEWEST_ROWS = 40
_SHORTLIST = 3  # Of the most useful members, and of the best for their price.
_LONGEST_FRONT = 4
_BEAM = 2


def find_cascade(
    problem: Problem, search: Search, rule: str, kept: Sequence[int], rng: np.random.Generator
) -> Found:
    """Find the cheapest cascade as good as its whole ensemble, or the best within the budget."""
    assert problem.metric
    free = problem.resized(problem.min_size, problem.max_size, keep_budget=False)
    found = search(free)
    order = _with_reserves(free, _in_order(free, found.members), rng)
    costs = np.ones(problem.n_members) if problem.costs is None else problem.costs
    front = shortlist(problem.outputs, costs, order, np.arange(problem.n_members))
    whole = [*order, *(member for member in front if member not in order)]
    planner = Planner(problem.outputs, rule, problem.metric, costs, whole, rng)
    goal = Goal(planner.whole_loss * (1 + _TOLERANCES[rule]))
    if problem.budget:
        goal = Goal(planner.whole_loss * (1 + _WITHIN_BUDGET), problem.budget)

    def completed(start: list[int]) -> list[int]:
        """Add the members to keep, and as many more as the sizes call for."""
        others = [member for member in start if member not in kept]
        too_many = others[problem.max_size - len(kept) :]
        members = [member for member in dict.fromkeys([*start, *kept]) if member not in too_many]
        rest = [member for member in dict.fromkeys(order) if member not in members]
        return members + rest[: max(problem.min_size - len(members), 0)]

    plans = [planner.plan(order, goal)]
    if front:
        start = best_front(planner, front, goal, completed).order
        longer = [*start, *(member for member in order if member not in start)]
        plans += [planner.plan(start, goal), planner.plan(completed(longer), goal)]
    best = min(plans, key=lambda plan: goal.rank(plan.setting))
    asked = list(dict.fromkeys(best.order))
    needed = max([problem.min_size, *(asked.index(member) + 1 for member in kept)])
    stops_at_once = problem.min_size > 1 and np.count_nonzero(best.setting.reached) == 1
    if (problem.budget and stops_at_once) or not problem.within_budget(best.setting.cost):
        raise ValueError(f"no cascade of these sizes keeps to the budget {problem.budget}")
    members, fusion = planner.finish(best, needed)
    return replace(found, members=members, fusion=fusion, front=[])


def shortlist(
    outputs: Outputs, costs: np.ndarray, order: list[int], among: np.ndarray
) -> list[int]:
    """Return the members that may be asked first. If all cost the same, the order will do."""
    if not np.ptp(costs):
        return []
    if len(among) <= 2 * _SHORTLIST:
        return among.tolist()
    by_price = among[np.lexsort([outputs.errors[among], costs[among]])]
    lowest = np.minimum.accumulate(outputs.errors[by_price])
    bargains = by_price[np.diff(lowest, prepend=np.inf) < 0]  # Better than any that cost less.
    spread = np.linspace(0, len(bargains) - 1, _SHORTLIST + 1).round().astype(int)
    return list(dict.fromkeys([*order[:_SHORTLIST], *bargains[spread].tolist()]))


def best_front(
    planner: Planner, members: list[int], goal: Goal, completed: Callable[[list[int]], list[int]]
) -> Plan:
    """Search for a short order, by putting one more member anywhere in the best few so far."""
    plans: dict[tuple[int, ...], Plan] = {}

    def rank(start: list[int]) -> tuple[float, ...]:
        if (key := tuple(completed(start))) not in plans:
            plans[key] = planner.plan(list(key), goal)
        return goal.rank(plans[key].setting)

    beam: list[list[int]] = [[]]
    for _ in range(_LONGEST_FRONT):
        longer = {tuple(new) for start in beam for new in _insertions(start, members)}
        beam = sorted(map(list, sorted(longer)), key=rank)[:_BEAM]
    return min(plans.values(), key=lambda plan: goal.rank(plan.setting))


def _insertions(order: list[int], members: list[int]) -> Iterator[list[int]]:
    for member in set(members) - set(order):
        for index in range(len(order) + 1):
            yield [*order[:index], member, *order[index:]]


def _in_order(problem: Problem, members: np.ndarray) -> list[int]:
    """Sort members in the order in which forward selection takes them. Repeats stay."""
    distinct, counts = np.unique(members, return_counts=True)
    costs = None if problem.costs is None else problem.costs[distinct]
    outputs = problem.outputs.members(distinct)
    resized = problem.resized(len(distinct), len(distinct))
    subproblem = replace(resized, outputs=outputs, costs=costs, _scorers={})
    order = grow(subproblem)[0]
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
