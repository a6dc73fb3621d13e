"""Finding a cascade: whom to ask in which order, and the lead at which a row is settled.

After members of weight t out of T, a row stops at a lead of ``caution * sqrt(t (1 - t / T))``. That
is the spread of what the rest may add, if they are like a draw without replacement.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.data.splits import folds
from ensel.fusion.auto import fit_fusion
from ensel.fusion.cascade import Cascade
from ensel.fusion.decision import Decision
from ensel.fusion.rule import Fusion
from ensel.selection.problem import SLACK, Found, Problem
from ensel.selection.searches.greedy import grow

Search = Callable[[Problem], Found]
# The first two constants come from the tuning half of benchmarks/cascades.py.
_TOLERANCE = 0.07  # Answers that stopping may change, as a share of the errors.
_RESERVES = 0.003  # The longest order is taken whose objective is within this share of the best.
_CAUTION = (0.01, 100.0)  # From stopping at any lead, to only where the rest cannot overturn it.
_HALVINGS = 10
_SLACK = 0.03  # Within this share of the loss, two plans count as equally good.
_FEWEST_ROWS = 40
_MOST_ROWS = 30_000
_LENGTHS = (2, 3, 5, 8, 13, 21, 34, 55)  # Of shorter cascades, which a budget may favour.
_MOST_IN_FRONT = 6


@dataclass
class Plan:
    """Members in rising order with their repeats, their fusion, and how that did."""

    members: np.ndarray
    fusion: Fusion
    loss: float
    cost: float
    safe_cost: float  # With two standard errors added, so that new rows keep to a budget too.


def find_cascade(
    problem: Problem, search: Search, rule: str, kept: Sequence[int], rng: np.random.Generator
) -> Found:
    """The cheapest cascade that is as good as its whole ensemble, or the best within the budget.

    A fixed ensemble takes its place if it is better for the same cost.
    """
    judge = _Judge(problem, rule, rng)
    found, cascade, fixed = _contenders(problem, search, judge, kept)
    if cascade is None and fixed is None:
        raise ValueError(f"no cascade of these sizes keeps to the budget {problem.budget}")
    takes_fixed = cascade is None or (fixed is not None and fixed.loss <= cascade.loss)
    if takes_fixed and cascade and not problem.validation:
        # A few members that were picked on these very rows look better here than they are.
        losses = np.zeros(2)
        for seen, unseen in _halves(problem.outputs, rng):
            half = replace(problem, outputs=seen, _scorers={})
            plans = _contenders(half, search, _Judge(half, rule, rng), kept)[1:]
            losses += [judge.loss_on(unseen, plan) if plan else np.inf for plan in plans]
        takes_fixed = losses[1] <= losses[0]
    best = fixed if takes_fixed else cascade
    assert best
    return replace(found, members=best.members, fusion=best.fusion, front=[])


def _contenders(
    problem: Problem, search: Search, judge: "_Judge", kept: Sequence[int]
) -> tuple[Found, Plan | None, Plan | None]:
    """The search's result, the best cascade, and the fixed ensemble for the same cost."""
    free = problem.resized(problem.min_size, problem.max_size, keep_budget=False)
    found = search(free)
    order = _with_reserves(free, _in_order(free, found.members), judge.rng)
    plans = [judge.careful(order)]
    if np.ptp(judge.costs) or not problem.within_budget(plans[0].safe_cost):
        allowed = (o for o in _other_orders(free, order, judge.costs) if set(kept) <= set(o))
        plans += [judge.careful(other) for other in allowed]
    plans = [judge.within_budget(plan) for plan in plans]
    plans = [plan for plan in plans if problem.within_budget(plan.safe_cost)]
    if problem.budget:
        plans = [plan for plan in plans if not judge.stops_at_once(plan)]
    fixed = _fixed(problem, search, judge.costs, problem.budget or judge.best(plans).cost)
    return (
        found,
        judge.best(plans) if plans else None,
        None if fixed is None else judge.plain(fixed),
    )


def margins_for(weights: np.ndarray, caution: float, factors: np.ndarray) -> list[float]:
    """``weights`` are in the order of asking. No row waits for members that cannot change it."""
    asked = np.cumsum(weights)
    total = weights.sum()
    unbeatable = (total - asked) * factors.max() + 1e-9
    return np.minimum(caution * np.sqrt(asked * (1 - asked / total)) + 1e-9, unbeatable).tolist()


def with_caution(fusion: Fusion, weights: np.ndarray, caution: float) -> Fusion:
    assert fusion.cascade
    order = fusion.cascade.order
    factors = np.array(fusion.cascade.factors)
    margins = margins_for(weights[order], caution, factors)
    return replace(fusion, cascade=replace(fusion.cascade, margins=margins))


class _Judge:
    """Fits decisions on the optimization rows, and tries cascades on the validation rows."""

    def __init__(self, problem: Problem, rule: str, rng: np.random.Generator) -> None:
        assert problem.metric
        self._problem = problem
        self._rule = rule
        self.rng = rng
        self._metric = problem.metric
        rows = problem.validation or problem.outputs
        if rows.n_samples > _MOST_ROWS:
            rows = rows.rows(np.sort(rng.choice(rows.n_samples, _MOST_ROWS, replace=False)))
        self._rows = rows if rule == "mean" else rows.without_probabilities()
        self.costs = np.ones(problem.n_members) if problem.costs is None else problem.costs

    def plain(self, members: np.ndarray) -> Plan:
        outputs = self._problem.outputs.ensemble(members)
        fusion = fit_fusion(self._rule, outputs, self._metric, self.rng)
        loss = self._loss(fusion, fusion.probabilities(self._rows.ensemble(members)))
        cost = float(self.costs[np.unique(members)].sum())
        return Plan(np.sort(members), fusion, loss, cost, cost)

    def careful(self, order: list[int]) -> Plan:
        """The least caution at which stopping changes next to nothing."""
        whole = self.plain(np.array(order))
        distinct = np.unique(order)
        outputs = self._rows.ensemble(order)
        if len(distinct) == 1:
            return whole
        said = whole.fusion.decide(whole.fusion.probabilities(outputs))
        places = np.searchsorted(distinct, list(dict.fromkeys(order))).tolist()
        factors = _factors(whole.fusion.decision, outputs.n_classes).tolist()
        start = replace(whole, fusion=replace(whole.fusion, cascade=Cascade(places, [], factors)))
        weights = self._metric.row_weights(outputs)
        allowed = _TOLERANCE * weights @ (said != outputs.y)

        def is_enough(caution: float) -> bool:
            plan, soft = self._tried(start, outputs, caution)
            if self._metric.needs_probabilities:
                return plan.loss <= whole.loss + _slack(self._metric, whole.loss)
            return bool(weights @ (plan.fusion.decide(soft) != said) <= allowed)

        plan = self._tried(start, outputs, _bisect(is_enough)[1])[0]
        is_worse = plan.loss > whole.loss + _slack(self._metric, whole.loss)
        return whole if is_worse and self._metric.needs_probabilities else plan

    def within_budget(self, plan: Plan) -> Plan:
        """The same, with as much caution as the budget buys."""
        if self._problem.within_budget(plan.safe_cost) or not plan.fusion.cascade:
            return plan
        outputs = self._rows.ensemble(plan.members)

        def is_too_dear(caution: float) -> bool:
            return not self._problem.within_budget(self._tried(plan, outputs, caution)[0].safe_cost)

        return self._tried(plan, outputs, _bisect(is_too_dear)[0])[0]

    def stops_at_once(self, plan: Plan) -> bool:
        """Whether it is a cascade in name only, as no row gets past the first member."""
        if not plan.fusion.cascade:
            return False
        return bool(plan.fusion.steps(self._rows.ensemble(plan.members)).max() == 1)

    def best(self, plans: list[Plan]) -> Plan:
        """The cheapest of those that are about as good as any. A budget is there to be spent."""
        lowest = min(plan.loss for plan in plans)
        reach = lowest + (0 if self._problem.budget else _slack(self._metric, lowest))
        return min((p for p in plans if not p.loss > reach), key=lambda plan: plan.cost)

    def loss_on(self, rows: Outputs, plan: Plan) -> float:
        soft = plan.fusion.probabilities(rows.ensemble(plan.members))
        return self._metric.loss(self._metric.score(rows, soft, plan.fusion.decide(soft)))

    def _tried(self, plan: Plan, outputs: Outputs, caution: float) -> tuple[Plan, np.ndarray]:
        fusion = with_caution(plan.fusion, outputs.counts, caution)
        assert fusion.cascade
        run = fusion.cascade.run_on(outputs)
        spent = fusion.cascade.spent(run.steps, self.costs[np.unique(plan.members)])
        soft = shares(run.support, fusion.commonest)
        cost = np.average(spent, weights=outputs.row_weights)
        safe_cost = cost + 2 * spent.std() / np.sqrt(len(spent))
        return Plan(plan.members, fusion, self._loss(fusion, soft), cost, safe_cost), soft

    def _loss(self, fusion: Fusion, soft: np.ndarray) -> float:
        return self._metric.loss(self._metric.score(self._rows, soft, fusion.decide(soft)))


def _slack(metric: Metric, loss: float) -> float:
    return _SLACK * min(abs(loss), abs(metric.loss(loss)))


def _bisect(holds: Callable[[float], bool]) -> tuple[float, float]:
    """The cautions just below and above the one from which something holds."""
    low, high = _CAUTION
    for _ in range(_HALVINGS):
        middle = float(np.sqrt(low * high))
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def _factors(decision: Decision, n_classes: int) -> np.ndarray:
    """Such that the leading class is the decision's answer."""
    factors = np.array(decision.get("factors", np.ones(n_classes)))
    if "threshold" in decision:
        threshold = np.clip(decision["threshold"], 1e-6, 1 - 1e-6)
        factors = np.where(np.arange(2) == decision["positive"], 1 - threshold, threshold)
    return factors / factors.mean()


def _in_order(problem: Problem, members: np.ndarray, per_cost: bool = False) -> list[int]:
    """A search's members, as forward selection takes them. Repeats stay."""
    distinct, counts = np.unique(members, return_counts=True)
    costs = None if problem.costs is None else problem.costs[distinct]
    own = replace(
        problem,
        outputs=problem.outputs.members(distinct),
        min_size=len(distinct),
        max_size=len(distinct),
        costs=costs,
        _scorers={},
    )
    order = grow(own, per_cost)[0]
    return np.repeat(distinct[order], counts[order]).tolist()


def _with_reserves(problem: Problem, order: list[int], rng: np.random.Generator) -> list[int]:
    """The order, continued as far as more members help. Only hard rows will pay for them.

    On its own rows a search stops too soon, so each half of the rows judges the other's order.
    """
    count = len(set(order))
    rows = problem.outputs
    if count == problem.max_size or count < len(order):
        return order
    longest = problem.resized(problem.max_size, problem.max_size)
    lengths = np.unique(np.geomspace(count, problem.max_size, 16).round().astype(int))
    losses = np.zeros(len(lengths))
    scorers = dict[Outputs, Any]()
    for seen, unseen in _halves(rows, rng):
        half = replace(longest, outputs=seen, validation=unseen, _scorers=scorers)
        own = grow(half)[0]
        losses += half.validation_loss(half.masks([own[:length] for length in lengths]))
    is_near = losses <= losses.min() + _RESERVES * abs(losses.min())
    return grow(longest, start=order)[0][: lengths[is_near].max(initial=count)]


def _halves(rows: Outputs, rng: np.random.Generator) -> list[tuple[Outputs, Outputs]]:
    """Each half beside the other, or nothing if the rows are too few."""
    if rows.n_samples < _FEWEST_ROWS:
        return []
    is_first = folds(rows.y, 2, rng) == 0
    first, second = rows.rows(is_first), rows.rows(~is_first)
    return [(first, second), (second, first)]


def _other_orders(problem: Problem, order: list[int], costs: np.ndarray) -> Iterator[list[int]]:
    """Shorter cascades and, where costs differ, cheap members ahead of the ensemble."""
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
    return (own for own in others if problem.min_size <= len(set(own)) <= problem.max_size)


def _fixed(problem: Problem, search: Search, costs: np.ndarray, limit: float) -> np.ndarray | None:
    """The search's ensemble for the same cost, if its sizes allow one."""
    if np.sort(costs)[: problem.min_size].sum() > limit:
        return None
    try:
        members = search(replace(problem, costs=costs, budget=limit)).members
    except ValueError:  # Not every search finds its way within a budget.
        return None
    return members if costs[np.unique(members)].sum() <= limit * SLACK else None
