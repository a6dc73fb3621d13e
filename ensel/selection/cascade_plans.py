"""Try out a cascade in a given order: find the lead that settles a row, and the cost.

After members of weight t out of T, a row stops at a lead of ``caution * sqrt(t (1 - t / T))``. That
is the spread of what the rest may add, if they are like a draw without replacement.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.fusion.auto import fit_fusion
from ensel.fusion.cascade import Cascade
from ensel.fusion.decision import Decision
from ensel.fusion.rule import Fusion
from ensel.selection.problem import Problem

# Answers that stopping may change, as a share of the errors. It comes from the tuning half of
# benchmarks/cascades.py.
_TOLERANCE = 0.07
_CAUTION = (0.01, 100.0)  # From stopping at any lead, to only where the rest cannot overturn it.
_HALVINGS = 10
_SLACK = 0.03  # Within this share of the loss, two plans count as equally good.
_MOST_ROWS = 30_000


@dataclass
class Plan:
    """A candidate: its sorted members with their repeats, their fusion, and its loss and cost."""

    members: np.ndarray
    fusion: Fusion
    loss: float
    cost: float
    safe_cost: float  # With two standard errors added, so that new rows keep to a budget too.


def margins_for(weights: np.ndarray, caution: float, factors: np.ndarray) -> list[float]:
    """Return the lead that settles a row after each member.

    ``weights`` are in the order of asking. No row waits for members that cannot change it.
    """
    asked = np.cumsum(weights)
    total = weights.sum()
    unbeatable = (total - asked) * factors.max() + 1e-9
    return np.minimum(caution * np.sqrt(asked * (1 - asked / total)) + 1e-9, unbeatable).tolist()


def with_caution(fusion: Fusion, weights: np.ndarray, caution: float) -> Fusion:
    """Return the fusion with its cascade's margins set for that caution."""
    assert fusion.cascade
    order = fusion.cascade.order
    factors = np.array(fusion.cascade.factors)
    margins = margins_for(weights[order], caution, factors)
    return replace(fusion, cascade=replace(fusion.cascade, margins=margins))


class Planner:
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

    def fixed_ensemble(self, members: np.ndarray) -> Plan:
        """Fit and score an ensemble in which every member is asked about every row."""
        outputs = self._problem.outputs.ensemble(members)
        fusion = fit_fusion(self._rule, outputs, self._metric, self.rng)
        loss = self._loss(fusion, fusion.probabilities(self._rows.ensemble(members)))
        cost = float(self.costs[np.unique(members)].sum())
        return Plan(np.sort(members), fusion, loss, cost, cost)

    def cheapest_cascade(self, order: list[int]) -> Plan:
        """Plan a cascade with the least caution at which stopping changes next to nothing."""
        whole = self.fixed_ensemble(np.array(order))
        distinct = np.unique(order)
        outputs = self._rows.ensemble(order)
        if len(distinct) == 1:
            return whole
        y_pred = whole.fusion.decide(whole.fusion.probabilities(outputs))
        indices = np.searchsorted(distinct, list(dict.fromkeys(order))).tolist()
        factors = _factors(whole.fusion.decision, outputs.n_classes).tolist()
        start = replace(whole, fusion=replace(whole.fusion, cascade=Cascade(indices, [], factors)))
        weights = self._metric.row_weights(outputs)
        allowed = _TOLERANCE * weights @ (y_pred != outputs.y)

        def is_enough(caution: float) -> bool:
            plan, proba = self._try_caution(start, outputs, caution)
            if self._metric.needs_probabilities:
                return plan.loss <= whole.loss + _slack(self._metric, whole.loss)
            return bool(weights @ (plan.fusion.decide(proba) != y_pred) <= allowed)

        plan = self._try_caution(start, outputs, _bisect(is_enough)[1])[0]
        is_worse = plan.loss > whole.loss + _slack(self._metric, whole.loss)
        return whole if is_worse and self._metric.needs_probabilities else plan

    def within_budget(self, plan: Plan) -> Plan:
        """Lower a cascade's caution, if need be, to the most that the budget allows."""
        if self._problem.within_budget(plan.safe_cost) or not plan.fusion.cascade:
            return plan
        outputs = self._rows.ensemble(plan.members)

        def is_over_budget(caution: float) -> bool:
            trial = self._try_caution(plan, outputs, caution)[0]
            return not self._problem.within_budget(trial.safe_cost)

        return self._try_caution(plan, outputs, _bisect(is_over_budget)[0])[0]

    def stops_at_once(self, plan: Plan) -> bool:
        """Tell whether it is a cascade in name only, as no row gets past the first member."""
        if not plan.fusion.cascade:
            return False
        return bool(plan.fusion.steps(self._rows.ensemble(plan.members)).max() == 1)

    def best(self, plans: list[Plan]) -> Plan:
        """Return the cheapest plan that is nearly the best or, given a budget, the very best."""
        lowest = min(plan.loss for plan in plans)
        slack = 0 if self._problem.budget else _slack(self._metric, lowest)
        return min((p for p in plans if not p.loss > lowest + slack), key=lambda plan: plan.cost)

    def loss_on(self, rows: Outputs, plan: Plan) -> float:
        """Return a plan's loss on other rows."""
        proba = plan.fusion.probabilities(rows.ensemble(plan.members))
        return self._metric.loss(self._metric.score(rows, proba, plan.fusion.decide(proba)))

    def _try_caution(self, plan: Plan, outputs: Outputs, caution: float) -> tuple[Plan, np.ndarray]:
        """Run a cascade at one caution, and return its plan and its probabilities."""
        fusion = with_caution(plan.fusion, outputs.counts, caution)
        assert fusion.cascade
        run = fusion.cascade.run_on(outputs)
        spent = fusion.cascade.spent(run.steps, self.costs[np.unique(plan.members)])
        proba = shares(run.support, fusion.class_shares)
        cost = np.average(spent, weights=outputs.row_weights)
        safe_cost = cost + 2 * spent.std() / np.sqrt(len(spent))
        return Plan(plan.members, fusion, self._loss(fusion, proba), cost, safe_cost), proba

    def _loss(self, fusion: Fusion, proba: np.ndarray) -> float:
        return self._metric.loss(self._metric.score(self._rows, proba, fusion.decide(proba)))


def _slack(metric: Metric, loss: float) -> float:
    """Return the difference in loss within which two plans count as equally good."""
    return _SLACK * min(abs(loss), abs(metric.loss(loss)))


def _bisect(holds: Callable[[float], bool]) -> tuple[float, float]:
    """Return the cautions just below and above the one from which ``holds`` is true."""
    low, high = _CAUTION
    for _ in range(_HALVINGS):
        middle = float(np.sqrt(low * high))
        if holds(middle):
            high = middle
        else:
            low = middle
    return low, high


def _factors(decision: Decision, n_classes: int) -> np.ndarray:
    """Return a factor for each class, such that the leading class is the decision's answer."""
    factors = np.array(decision.get("factors", np.ones(n_classes)))
    if "threshold" in decision:
        threshold = np.clip(decision["threshold"], 1e-6, 1 - 1e-6)
        factors = np.where(np.arange(2) == decision["positive"], 1 - threshold, threshold)
    return factors / factors.mean()
