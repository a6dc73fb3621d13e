"""Choosing members by how well they blend."""

from collections.abc import Callable

import numpy as np

from ensel import register
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.fusion.blend import best_weights, solve
from ensel.fusion.least_error import least_error

_MOST_MEMBERS = 1000  # Of a larger pool, only the most accurate are given any weight.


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
    count = outputs.n_members
    if count <= _MOST_MEMBERS:
        fit = solve(outputs, metric)
        pull, curvature = fit.pull, fit.curvature
    else:
        used = np.argsort(outputs.errors, kind="stable")[:_MOST_MEMBERS]
        fit = solve(outputs.members(used), metric)
        pull = np.full(count, -1.0)
        curvature = np.eye(count)
        pull[used] = fit.pull
        curvature[np.ix_(used, used)] = fit.curvature
    return Quadratic(pull, curvature, lambda gains: (fit.floor - gains) / fit.total_weight)


def weighted_error_scorer(outputs: Outputs, metric: Metric | None) -> Scorer:
    """Weights that need not sum to 1 gain half the inverse of the error of those that do."""
    fit = least_error(outputs, metric or METRICS["rmse"], most_rows=20_000, rounds=3)
    return Quadratic(np.ones(outputs.n_members), fit.table, lambda gains: fit.scale / (2 * gains))


class Quadratic(Scorer):
    """The whole pool is fitted once. Any ensemble's best weights then follow from one table.

    Weights w from 0 up gain ``pull @ w - w @ curvature @ w / 2``, and ``loss`` takes such gains.
    """

    def __init__(
        self, pull: np.ndarray, curvature: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._pull, self._curvature, self._loss = pull, curvature, loss

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return self._loss(np.array([self._best(np.flatnonzero(mask))[2] for mask in masks]))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        """A newcomer's weight grows, as the others' adjust, until it is best or another's is 0."""
        held, weights, gain = self._best(np.flatnonzero(counts))
        rows = self._curvature[held]
        yielded = np.linalg.solve(rows[:, held], rows)
        pull = np.maximum(self._pull - weights @ rows, 0)
        curvature = np.maximum(self._curvature.diagonal() - (rows * yielded).sum(axis=0), 1e-9)
        steepest = (yielded / weights[:, None]).max(axis=0, initial=1e-300)
        own = np.minimum(pull / curvature, 1 / steepest)
        return self._loss(gain + own * (pull - own * curvature / 2))

    def _best(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The members that get any weight, their weights, and the loss that they save."""
        pull = self._pull[members]
        curvature = self._curvature[members][:, members]
        if not len(members):
            return members, np.zeros(0), 0.0
        weights, _ = best_weights(curvature, pull, np.ones(len(members), bool))
        return members[weights > 0], weights[weights > 0], pull @ weights / 2
