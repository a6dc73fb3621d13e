"""Choosing members by how well they blend."""

import numpy as np

from ensel import register
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.fusion.blend import best_weights, solve

_MOST_MEMBERS = 1000  # Of a larger pool, only the most accurate are given any weight.


@register.objective("blend", better="lower", probabilities=True, prepared=True, sample_weight=True)
def blend(outputs: Outputs) -> Scorer:
    """The penalized log loss of the members' blend, to second order around the whole pool's."""
    return Quadratic(outputs)


class Quadratic(Scorer):
    """The whole pool is fitted once. Any ensemble's best weights then follow from one table."""

    def __init__(self, outputs: Outputs, metric: Metric | None = None) -> None:
        count = outputs.n_members
        if count <= _MOST_MEMBERS:
            self._fit = solve(outputs, metric)
            self._pull, self._curvature = self._fit.pull, self._fit.curvature
            return
        used = np.argsort(outputs.errors, kind="stable")[:_MOST_MEMBERS]
        self._fit = solve(outputs.members(used), metric)
        self._pull, self._curvature = np.full(count, -1.0), np.eye(count)
        self._pull[used], self._curvature[np.ix_(used, used)] = self._fit.pull, self._fit.curvature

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
        pull, curvature = self._pull[members], self._curvature[members][:, members]
        weights = (
            best_weights(curvature, pull, np.ones(len(members), bool))[0] if len(pull) else pull
        )
        return members[weights > 0], weights[weights > 0], pull @ weights / 2

    def _loss(self, gains: np.ndarray) -> np.ndarray:
        return (self._fit.floor - gains) / self._fit.total_weight
