"""Score ensembles by how well their members blend."""

from collections.abc import Callable

import numpy as np

from ensel import register
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.fusion.blend import best_weights, solve
from ensel.fusion.least_error import least_error

_MOST_MEMBERS = 1000  # Of a larger pool, only the most accurate are given any weight.
_Loss = Callable[[np.ndarray], np.ndarray]  # From gains to an objective's values.


@register.objective("blend", better="lower", probabilities=True, prepared=True, sample_weight=True)
def blend(outputs: Outputs) -> Scorer:
    """The penalized log loss of the members' blend, to second order around the whole pool's."""
    return blend_scorer(outputs)


@register.objective(
    "weighted_error", better="lower", prepared=True, sample_weight=True, numbers="only"
)
def weighted_error(outputs: Outputs) -> Scorer:
    """The penalized error of the regressors' best weighted mean."""
    return weighted_error_scorer(outputs, None)


def blend_scorer(outputs: Outputs, metric: Metric | None = None) -> Scorer:
    """Fit the whole pool's blend, and return a scorer of the loss around it."""
    count = outputs.n_members
    if count <= _MOST_MEMBERS:
        fit = solve(outputs, metric)
        neg_gradient, hessian = fit.neg_gradient, fit.hessian
    else:
        used = np.argsort(outputs.errors, kind="stable")[:_MOST_MEMBERS]
        fit = solve(outputs.members(used), metric)
        # The others get a loss that only rises with their weight, which so stays 0.
        neg_gradient = np.full(count, -1.0)
        hessian = np.eye(count)
        neg_gradient[used] = fit.neg_gradient
        hessian[np.ix_(used, used)] = fit.hessian
    at_zero, total_weight = fit.loss_at_zero, fit.total_weight
    return Quadratic(neg_gradient, hessian, lambda gains: (at_zero - gains) / total_weight)


def weighted_error_scorer(outputs: Outputs, metric: Metric | None) -> Scorer:
    """Return a scorer of the error of each ensemble's best weighted mean.

    Weights that need not sum to 1 gain half the inverse of the error of those that do.
    """
    fit = least_error(outputs, metric or METRICS["rmse"], most_rows=20_000, rounds=3)
    return Quadratic(np.ones(outputs.n_members), fit.table, lambda gains: fit.scale / (2 * gains))


class Quadratic(Scorer):
    """Score ensembles by their best weights, under a quadratic that was fitted to the pool.

    Weights w from 0 up gain ``neg_gradient @ w - w @ hessian @ w / 2``. ``loss`` takes such gains.
    """

    def __init__(self, neg_gradient: np.ndarray, hessian: np.ndarray, loss: _Loss) -> None:
        self._neg_gradient, self._hessian, self._loss = neg_gradient, hessian, loss

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self._loss(np.array([self._best(np.flatnonzero(mask))[2] for mask in masks]))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        """Value the ensemble with each member added, by one step along that member's weight.

        The new weight grows, as the others adjust, until it is best or another's is 0.
        """
        active, weights, gain = self._best(np.flatnonzero(counts))
        rows = self._hessian[active]
        # (active, members): how far each active weight falls for a unit of a new member's.
        displaced = np.linalg.solve(rows[:, active], rows)
        # Minus the slope along that direction, and the second derivative.
        neg_gradient = np.maximum(self._neg_gradient - weights @ rows, 0)
        hessian = np.maximum(self._hessian.diagonal() - (rows * displaced).sum(axis=0), 1e-9)
        # The first active weight reaches 0 at a step of 1 / steepest.
        steepest = (displaced / weights[:, None]).max(axis=0, initial=1e-300)
        step = np.minimum(neg_gradient / hessian, 1 / steepest)
        return self._loss(gain + step * (neg_gradient - step * hessian / 2))

    def _best(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the members that get any weight, their weights, and the loss that they save."""
        neg_gradient = self._neg_gradient[members]
        hessian = self._hessian[members][:, members]
        if not len(members):
            return members, np.zeros(0), 0.0
        weights, _ = best_weights(hessian, neg_gradient, np.ones(len(members), bool))
        return members[weights > 0], weights[weights > 0], neg_gradient @ weights / 2
