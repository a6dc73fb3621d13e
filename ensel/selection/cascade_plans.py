"""Fit a cascade to a given order of members, and find when its rows should stop."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.fusion.cascade import Cascade, fill_leads
from ensel.fusion.decision import Decision, tune
from ensel.fusion.log_odds import OddsFitter
from ensel.fusion.rule import Fusion
from ensel.selection.stopping import Goal, Setting, Stage, Stopping, make_stage

_MOST_ROWS = 30_000
# How far the true labels judge an answer, and the power that turns a vote's shares into
# probabilities. Both come from the tuning halves of the benchmarks.
_TRUTH, _SHARPNESS = 0.2, 6


class Plan(NamedTuple):
    """An order of members, in which one that counts twice stands twice, and its best setting."""

    order: list[int]
    stopping: Stopping
    setting: Setting


class Planner:
    """Tries out orders of a pool's members under one fusion rule.

    Few rows change their answer at any one stage, so true labels alone would set margins by luck.
    An answer is therefore also judged by the probabilities of the ``whole`` order, which has every
    member that may be asked. With ``exact``, it is judged by the labels alone.

    Attributes
    ----------
    whole_loss : the loss if no row stops early
    """

    def __init__(
        self,
        outputs: Outputs,
        rule: str,
        metric: Metric,
        costs: np.ndarray,
        whole: list[int],
        rng: np.random.Generator,
        exact: bool = False,
    ) -> None:
        if rule == "majority":
            outputs = outputs.without_probabilities()
        self._fitter = OddsFitter(outputs, metric) if rule == "log_odds" else None
        if outputs.n_samples > _MOST_ROWS:
            outputs = outputs.rows(np.sort(rng.choice(outputs.n_samples, _MOST_ROWS, False)))
        self._outputs, self._metric, self._costs = outputs, metric, costs
        self._known: dict[tuple[tuple[int, int], ...], Stage] = {}
        self._base = Fusion(rule, {}, outputs.probabilities is not None, {}, outputs.class_shares)
        fixed = replace(self._fusion(whole), cascade=None)
        proba = fixed.probabilities(outputs.ensemble(whole))
        if metric.is_tuned and rule != "majority":
            self._base.decision = tune(outputs.samples, proba, metric)
        truth = 1 if exact else _TRUTH
        # A vote's shares are no probabilities: even a small majority is mostly right.
        is_calibrated = self._fitter or metric.needs_probabilities or self._base.decision
        self._aims = (1 - truth) * (proba if is_calibrated else shares(proba**_SHARPNESS))
        self._aims[np.arange(outputs.n_samples), outputs.y] += truth
        # Each class counts as in the metric: by its rows' weights, or by the decision's factor.
        factors = _factors(self._base.decision, outputs.n_classes)
        self._aims *= factors or 1
        self._weights = outputs.row_weights if factors else metric.row_weights(outputs)
        losses = self._losses(proba, fixed.decide(proba))
        self.whole_loss = float(np.average(losses, weights=self._weights))

    def plan(self, order: list[int], goal: Goal) -> Plan:
        """Return the order with the setting that comes nearest to the goal."""
        stopping = Stopping(list(self._stages(order)), self._costs[_distinct(order)], self._weights)
        return Plan(order, stopping, stopping.best(goal))

    def finish(self, plan: Plan, needed: int = 1) -> tuple[np.ndarray, Fusion]:
        """Return a plan's members and their fusion.

        Members that no row reaches are left out, but for the first ``needed``.
        """
        length = max(int(np.count_nonzero(plan.setting.reached)), needed)
        asked = _distinct(plan.order)[:length]
        order = [member for member in plan.order if member in asked]
        fusion = self._fusion(order)
        assert fusion.cascade
        margins = plan.stopping.margins(plan.setting)[:length]
        margins[-1] = 0
        rows = self._outputs.ensemble(order)
        fusion.cascade = fusion.cascade.with_margins(margins)
        stopped = np.bincount(fusion.steps(rows) - 1, rows.row_weights, length)
        fusion.cascade.reached = (stopped[::-1].cumsum()[::-1] / stopped.sum()).tolist()
        if stopped[-1] == stopped.sum():  # Every row asks every member.
            fusion.cascade = None
        return np.sort(order), fusion

    def _fusion(self, order: list[int]) -> Fusion:
        """Return a cascade in that order, as yet without margins."""
        members = _distinct(order)
        indices = np.argsort(np.argsort(members)).tolist()
        factors = _factors(self._base.decision, self._outputs.n_classes)
        if not self._fitter:
            return replace(self._base, cascade=Cascade(indices, [], factors))
        state, scales = self._fitter.state(members)
        cascade = Cascade(indices, [], factors, scales.tolist())
        return replace(self._base, state=state, cascade=cascade)

    def _stages(self, order: list[int]) -> Iterator[Stage]:
        """Yield how the rows stand after each member. Orders that begin alike share that."""
        fusion, outputs = self._fusion(order), self._outputs
        assert fusion.cascade
        exits = fusion.cascade.exits(outputs.n_classes)
        support = np.zeros((outputs.n_samples, outputs.n_classes))
        asked: tuple[tuple[int, int], ...] = ()
        for stage, (member, count) in enumerate(Counter(order).items()):
            asked += ((member, count),)
            index = fusion.cascade.order[stage]
            support += fusion.member_support(outputs.members([member]), index, count)
            if asked not in self._known:
                leads, y_pred = np.empty(len(support)), np.empty(len(support), np.int64)
                fill_leads(support, exits, stage, leads, y_pred)
                proba = None
                if self._metric.needs_probabilities:
                    proba = fusion.cascade_probabilities(support, np.array([stage + 1]))
                self._known[asked] = make_stage(leads, self._losses(proba, y_pred))
            yield self._known[asked]

    def _losses(self, proba: np.ndarray | None, y_pred: np.ndarray) -> np.ndarray:
        """Return each row's expected error or, for a metric of probabilities, its log loss."""
        if self._metric.needs_probabilities and proba is not None:
            return -np.einsum("rc,rc->r", self._aims, np.log(proba + 1e-4))
        return (
            self._aims @ np.ones(self._aims.shape[1]) - self._aims[np.arange(len(y_pred)), y_pred]
        )


def _distinct(order: list[int]) -> list[int]:
    return list(dict.fromkeys(order))


def _factors(decision: Decision, n_classes: int) -> list[float]:
    """Return a factor for each class, such that the leading class is the decision's answer."""
    if "threshold" in decision:
        threshold = np.clip(decision["threshold"], 1e-6, 1 - 1e-6)
        factors = np.where(np.arange(2) == decision["positive"], 1 - threshold, threshold)
    elif "factors" in decision:
        factors = np.array(decision["factors"])
    else:
        return []
    return (factors / factors.mean()).tolist()
