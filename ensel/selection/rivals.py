"""Simpler or surer ensembles, which take the place of the default search's where they do better."""

import numpy as np

from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs, shares
from ensel.fusion.auto import fit_fusion
from ensel.fusion.log_odds import OddsFitter
from ensel.fusion.rule import Fusion
from ensel.selection.problem import Problem, best_member
from ensel.selection.searches.greedy import grow

_TOLERANCE = 0.01  # As that of the default search.


def loss_of(fusion: Fusion, outputs: Outputs, metric: Metric) -> float:
    """Return the metric's loss for an ensemble's outputs under a fitted fusion."""
    proba = fusion.probabilities(outputs)
    return metric.loss(metric.score(outputs, proba, fusion.decide(proba)))


def plain_loss(ensemble: Outputs, metric: Metric) -> float:
    """Return the metric's loss under a simple fusion.

    For numbers that is the weighted mean, and for classes the better of the mean and the vote.
    """
    if metric.is_regression:
        fused = Fusion.fit("weighted_mean", ensemble, metric).probabilities(ensemble)
        return metric.loss(metric.score(ensemble, fused))
    supports = [ensemble.support()]
    if not metric.needs_probabilities:
        supports.append(ensemble.votes())
    return min(metric.loss(metric.score(ensemble, shares(support))) for support in supports)


def fit_plain_rule(outputs: Outputs, metric: Metric) -> Fusion:
    """Fit the mean or the vote, with a tuned decision if the metric calls for one."""
    return fit_fusion(outputs.plain_rule, outputs, metric, np.random.default_rng(0))


def strongest_member(outputs: Outputs, metric: Metric, allowed: np.ndarray | None = None) -> int:
    """Find the best member alone, among those that are ``allowed``.

    With tuned thresholds, one that ranks the rows well may win.
    """
    if allowed is not None and len(allowed) < outputs.n_members:
        return int(allowed[strongest_member(outputs.members(allowed), metric)])
    best = best_member(outputs, metric)
    if not metric.is_tuned or outputs.probabilities is None or not np.ptp(outputs.y):
        return best
    rival = best_member(outputs, METRICS["roc_auc" if outputs.n_classes == 2 else "log_loss"])
    alone = {member: outputs.members([member]) for member in (best, rival)}
    return min(alone, key=lambda m: loss_of(fit_plain_rule(alone[m], metric), alone[m], metric))


def with_confidence(problem: Problem, members: np.ndarray) -> np.ndarray:
    """Return the members, or others that do better once their confidences count.

    The objectives see only votes, and so miss a weak member that knows when it is right.
    """
    assert problem.metric
    fitter = OddsFitter(problem.outputs, problem.metric)
    orders = [grow(problem, per_cost)[0] for per_cost in {False, problem.budget is not None}]
    orders.append(sorted(set(members.tolist()), key=problem.outputs.errors.__getitem__))
    losses = {
        tuple(order[:size]): step.loss
        for order in orders
        for size, step in enumerate(fitter.steps(order), start=1)
        if size >= problem.min_size
    }
    near = [key for key, loss in losses.items() if loss <= (1 + _TOLERANCE) * min(losses.values())]
    return np.sort(min(near, key=lambda key: (len(key), losses[key])))
