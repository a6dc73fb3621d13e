"""Score ensembles by how well their members blend."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ensel import register
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.fusion.blend import best_weights, solve, thinned
from ensel.fusion.least_error import least_error
from ensel.selection.objectives.active_set import ActiveSet

_MOST_MEMBERS = 1000  # Of a larger pool, only the most accurate are given any weight.
_WORST = 1e300
_MOST_SOLVED_ANEW = 32  # A larger ensemble's weights are updated from those of the last one.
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
    if outputs.n_members > _MOST_MEMBERS:
        return _OfTheBest(outputs, partial(blend_scorer, metric=metric))
    fit = solve(thinned(outputs), metric)
    at_zero, total_weight = fit.loss_at_zero, fit.total_weight
    return Quadratic(fit.linear_term, fit.hessian, lambda gains: (at_zero - gains) / total_weight)


def weighted_error_scorer(outputs: Outputs, metric: Metric | None) -> Scorer:
    """Return a scorer of the error of each ensemble's best weighted mean.

    Weights that need not sum to 1 gain half the inverse of the error of those that do.
    """
    if outputs.n_members > _MOST_MEMBERS:
        return _OfTheBest(outputs, partial(weighted_error_scorer, metric=metric))
    fit = least_error(outputs, metric or METRICS["rmse"], most_rows=20_000, rounds=3)
    return Quadratic(np.ones(outputs.n_members), fit.table, lambda gains: fit.scale / (2 * gains))


class _OfTheBest(Scorer):
    """Scores the ensembles of a large pool as if only its most accurate members had any weight."""

    def __init__(self, outputs: Outputs, scorer_of: Callable[[Outputs], Scorer]) -> None:
        self._used = np.argsort(outputs.errors, kind="stable")[:_MOST_MEMBERS]
        self._scorer = scorer_of(outputs.members(self._used))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):  # An ensemble with none of them may have no finite loss.
            return np.minimum(self._scorer(masks[:, self._used]), _WORST)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        losses = self._scorer.additions(counts[self._used])
        every_loss = np.full(len(counts), losses.max())  # The others gain nothing.
        every_loss[self._used] = losses
        return every_loss


class Quadratic(Scorer):
    """Score ensembles by their best weights, under a quadratic that was fitted to the pool.

    Weights w from 0 up gain ``linear_term @ w - w @ hessian @ w / 2``. ``loss`` takes such gains.
    """

    def __init__(self, linear_term: np.ndarray, hessian: np.ndarray, loss: _Loss) -> None:
        self._linear_term, self._hessian, self._loss = linear_term, hessian, loss
        self._active_set = ActiveSet(linear_term, hessian)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self._loss(np.array([self._best(np.flatnonzero(mask))[2] for mask in masks]))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        """Value the ensemble with each member added, by one step along that member's weight.

        The new weight grows, as the others adjust, until it is best or another's is 0.
        """
        active, weights, displaced = self._solved(np.flatnonzero(counts))
        rows = self._hessian[active]
        gain = self._linear_term[active] @ weights / 2
        # Minus the slope along each new member's direction, and the second derivative.
        descent = np.maximum(self._linear_term - weights @ rows, 0)
        explained = np.einsum("am,am->m", rows, displaced)
        curvature = np.maximum(self._hessian.diagonal() - explained, 1e-9)
        # The first active weight reaches 0 at a step of 1 / steepest.
        steepest = (displaced / weights[:, None]).max(axis=0, initial=1e-300)
        step = np.minimum(descent / curvature, 1 / steepest)
        return self._loss(gain + step * (descent - step * curvature / 2))

    def _solved(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the members that get any weight, their weights, and how those are displaced.

        The last is (active, members): how far each weight falls for a unit of another member's.
        """
        if len(members) > _MOST_SOLVED_ANEW:
            return self._active_set.moved_to(members)
        active, weights, _ = self._best(members)
        rows = self._hessian[active]
        return active, weights, np.linalg.solve(rows[:, active], rows)

    def _best(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the members that get any weight, their weights, and the loss that they save."""
        linear_term = self._linear_term[members]
        hessian = self._hessian[members][:, members]
        if not len(members):
            return members, np.zeros(0), 0.0
        weights, _ = best_weights(hessian, linear_term, np.ones(len(members), bool))
        return members[weights > 0], weights[weights > 0], linear_term @ weights / 2
