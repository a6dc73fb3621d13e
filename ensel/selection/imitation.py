"""Find the cheapest cascade that is certified to answer as one member, or the whole pool, does."""

from dataclasses import replace

import numpy as np

from ensel.core.guarantee import count_to_certify, last_certified
from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs, end_to_end
from ensel.fusion.rule import Fusion
from ensel.selection.cascade_plans import Plan, Planner
from ensel.selection.cascading import best_front, shortlist
from ensel.selection.problem import Found, Problem
from ensel.selection.searches.greedy import grow
from ensel.selection.stopping import Goal

_AIM = 0.6  # Orders are compared at this share of the limit, which is about what can be certified.
_MOST_HELPERS = 12  # Cheaper members that may be asked before the imitated one.


def imitate(
    problem: Problem, imitated: int | None, limit: float, rule: str, rng: np.random.Generator
) -> Found:
    """Imitate a member or, for None, the plain rule of all. True labels play no part."""
    outputs = end_to_end([problem.outputs, *filter(None, [problem.validation])])
    if outputs.sample_weight is not None:
        raise ValueError("imitate takes no sample weights, since its guarantee counts rows")
    costs = np.ones(outputs.n_members) if problem.costs is None else problem.costs
    if imitated is not None and not 0 <= imitated < outputs.n_members:
        raise ValueError(f"imitate: positions run from 0 to {outputs.n_members - 1}")
    if imitated is not None and costs[imitated] == costs.min():
        raise ValueError("no member costs less than the one to imitate: give each one's costs")
    members = np.arange(outputs.n_members) if imitated is None else np.array([imitated])
    original = outputs.members(members)
    exact = Fusion(outputs.plain_rule, uses_probabilities=outputs.probabilities is not None)
    answers = exact.decide(exact.probabilities(original))
    outputs = outputs.with_samples(replace(outputs.samples, y=answers))
    is_silent = original.absent.all(axis=1)  # Such a row has nothing to imitate.
    outputs = outputs.rows(np.flatnonzero(~is_silent))

    found = Found(members, fusion=exact, objective="imitation")
    guarantee = {"max_disagreement": limit, "disagreement_bound": 0.0, "certifying_rows": 0}
    if limit > 0:
        planning, certifying = _split(outputs, limit, rng)
        guarantee["certifying_rows"] = certifying.n_samples
        planner, plan = _best_plan(planning, costs, imitated, rule, Goal(_AIM * limit), rng)
        # On new rows, a class that has not been met is lost. So these rows must not vouch for one.
        is_met = np.isin(certifying.y, planning.y) | outputs.target.is_open
        is_met |= outputs.probabilities is not None

        def differs(cascade: tuple[np.ndarray, Fusion]) -> np.ndarray:
            members, fusion = cascade
            y_pred = fusion.decide(fusion.probabilities(certifying.ensemble(members)))
            return (y_pred != certifying.y) | ~is_met

        settings = plan.stopping.from_cautious_to_bold()
        cheaper = (one for one in settings if one.cost < costs[members].sum())
        cascades = (planner.finish(plan._replace(setting=setting)) for setting in cheaper)
        if certified := last_certified(cascades, differs, limit):
            (found.members, found.fusion), guarantee["disagreement_bound"] = certified
    assert found.fusion
    found.fusion.guarantee = {"imitates": "all" if imitated is None else imitated} | guarantee
    return found


def _split(outputs: Outputs, limit: float, rng: np.random.Generator) -> tuple[Outputs, Outputs]:
    """Return the rows to plan on, and those to certify on: one of each of the other groups."""
    groups, unit = outputs.samples.groups, "groups"
    if groups is None:
        groups, unit = np.arange(outputs.n_samples), "rows"
    shuffled = rng.permutation(outputs.n_samples)
    one_of_each = rng.permutation(shuffled[np.unique(groups[shuffled], return_index=True)[1]])
    certifying = one_of_each[: count_to_certify(len(one_of_each), limit, unit)]
    return outputs.rows(~np.isin(groups, groups[certifying])), outputs.rows(certifying)


def _best_plan(
    outputs: Outputs,
    costs: np.ndarray,
    imitated: int | None,
    rule: str,
    goal: Goal,
    rng: np.random.Generator,
) -> tuple[Planner, Plan]:
    """Find the order that agrees well enough at the lowest cost."""
    if imitated is None:
        helpers = np.arange(outputs.n_members)
    else:
        helpers = np.flatnonzero(costs < costs[imitated])
    order = _most_useful_first(
        outputs, helpers, len(helpers) if imitated is None else _MOST_HELPERS
    )
    front = shortlist(outputs, costs, order, helpers)

    def best_under(rule: str) -> tuple[Planner, Plan]:
        def completed(start: list[int]) -> list[int]:
            """End in what is imitated, so that the most cautious setting always agrees."""
            if imitated is None:
                return [*start, *(member for member in order if member not in start)]
            return [*start, *[imitated] * (1 if rule == "log_odds" else len(start) + 1)]

        whole = completed(order)
        planner = Planner(outputs, rule, METRICS["accuracy"], costs, whole, rng, exact=True)
        plans = [planner.plan(whole, goal)]
        if front:
            plans.append(best_front(planner, front, goal, completed))
        return planner, min(plans, key=lambda plan: goal.rank(plan.setting))

    # The pool's own rule ends in its very answer, but a learned one may get near it sooner.
    rules = dict.fromkeys([outputs.plain_rule, rule] if imitated is None else [rule])
    return min(map(best_under, rules), key=lambda pair: goal.rank(pair[1].setting))


def _most_useful_first(outputs: Outputs, members: np.ndarray, count: int) -> list[int]:
    count = min(count, len(members))
    problem = Problem(outputs.members(members).without_probabilities(), "vote_brier", count, count)
    return members[grow(problem)[0]].tolist()
