"""Getting outputs from a user's scikit-learn pool on rows that its members were not trained on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from ensel.core.outputs import Outputs, end_to_end
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Features, Rows
from ensel.pools import adapters
from ensel.pools.adapters import NamedEstimators
from ensel.pools.fitting import fit_member, seed_parameters, take_rows, unfitted_copy
from ensel.pools.pool import Member, Pool

CrossValidation: TypeAlias = (
    int | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]] | None
)
"""scikit-learn's ``cv``."""

_ALL = slice(None)
_FOLDS = 5
_FOLDS_IF_ONE_IS_HELD_OUT = 4


@dataclass
class HeldOut:
    """Members' outputs on rows that they did not see, and a way to get some members fitted.

    With ``has_stand_ins``, some outputs are those of other members, which were out of bag.
    """

    outputs: Outputs
    keep: Callable[[np.ndarray], Pool]
    has_stand_ins: bool = False


@dataclass
class CrossFitter:
    """Trains a pool on some of the rows given to ``fit``, and asks it about the others.

    ``ask(pool, X, samples)`` gives a fitted pool's outputs.
    """

    X: Features
    samples: Samples
    ask: Callable[[Pool, Features, Samples], Outputs]
    cv: CrossValidation
    n_jobs: int | None
    rng: np.random.Generator

    def prefit(self, pool: Pool) -> HeldOut:
        """Ask a pool that was fitted elsewhere about all the rows."""
        return HeldOut(self.ask(pool, self.X, self.samples), pool.keep)

    def ensemble(self, template: BaseEstimator) -> HeldOut:
        """Train a forest or a bagging ensemble, and ask it out of bag or on a held-out fold.

        It is trained only once, since tree k of one forest is not tree k of another.
        """
        template = self._seeded(template)
        if self.cv is None and self.samples.groups is None and adapters.has_bags(template):
            [fitted] = self._fit([template], self.X, _ALL)
            in_bag = self.prefit(adapters.from_ensemble(fitted, self.samples.target, self.X))
            outputs = adapters.out_of_bag(in_bag.outputs, fitted, self.rng)
            if outputs.n_samples >= len(self.samples.y) / 2:
                return HeldOut(outputs, in_bag.keep, has_stand_ins=True)
        pool, test = self.without_last_fold(template)
        return HeldOut(self.ask(pool, take_rows(self.X, test), self.samples.take(test)), pool.keep)

    def without_last_fold(
        self, template: BaseEstimator, learners: NamedEstimators | None = None
    ) -> tuple[Pool, np.ndarray]:
        """Train an ensemble, or else the learners, once. Return the pool and the rows left out."""
        train, test = self._splits(_FOLDS_IF_ONE_IS_HELD_OUT)[-1]
        X = take_rows(self.X, train)
        if learners is None:
            return self._train_ensemble(template, X, train), test
        templates = [(name, self._seeded(learner)) for name, learner in learners]
        return self._train(templates, X, train), test

    def on_all_rows(self, template: BaseEstimator) -> Pool:
        """Train an ensemble on all the rows."""
        return self._train_ensemble(template, self.X, _ALL)

    def learners(self, learners: NamedEstimators) -> HeldOut:
        """Ask each learner out of fold. Those that are kept are then trained on all the rows."""
        templates = [(name, self._seeded(learner)) for name, learner in learners]
        is_square = takes_distances(learner for _, learner in learners)
        splits = self._splits(_FOLDS)
        samples = self.samples
        tested = np.concatenate([test for _, test in splits])
        if samples.groups is None and len(np.unique(tested)) < len(tested):
            # A row that is tested twice must stay with itself in later folds.
            samples = replace(samples, groups=np.arange(len(samples.y)))
        parts = []
        for train, test in splits:
            X_train, X_test = take_rows(self.X, train), take_rows(self.X, test)
            if is_square:
                X_train = _safe_indexing(X_train, train, axis=1)
                X_test = _safe_indexing(X_test, train, axis=1)
            parts.append(
                self.ask(self._train(templates, X_train, train), X_test, samples.take(test))
            )

        trained: dict[int, Member] = {}

        def keep(members: np.ndarray) -> Pool:
            new = [member for member in members if member not in trained]
            pool = self._train([templates[member] for member in new], self.X, _ALL)
            trained.update(zip(new, pool.members, strict=True))
            return Pool([trained[member] for member in members], samples.target)

        return HeldOut(end_to_end(parts), keep)

    def _train_ensemble(self, template: BaseEstimator, X: Features, rows: Rows) -> Pool:
        [fitted] = self._fit([self._seeded(template)], X, rows)
        return adapters.from_ensemble(fitted, self.samples.target, X)

    def _train(self, templates: NamedEstimators, X: Features, rows: Rows) -> Pool:
        fitted = self._fit([template for _, template in templates], X, rows)
        names = [name for name, _ in templates]
        return adapters.from_list(list(zip(names, fitted, strict=True)), self.samples.target)

    def _fit(self, templates: list[BaseEstimator], X: Features, rows: Rows) -> list[BaseEstimator]:
        """Fit a copy of each template on X, which holds those ``rows``."""
        target, weights = self.samples.target, self.samples.fit_weights
        y = target.decode(self.samples.y[rows])
        weights = None if weights is None else weights[rows]

        n_jobs = self.n_jobs if len(templates) > 1 else 1
        return Parallel(n_jobs)(
            delayed(_fitted_copy)(template, X, y, target, weights) for template in templates
        )

    def _splits(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the training and test rows of the user's ``cv``, or else of ``count`` folds."""
        samples = self.samples
        rows = np.arange(len(samples.y))
        if self.cv is None or isinstance(self.cv, int):
            splits = samples.kfold(count if self.cv is None else max(self.cv, 1), self.rng)
            if not len(splits):
                raise ValueError(
                    "cross-validation needs two folds, and more than one sample or group"
                )
        else:
            extra = {} if samples.groups is None else {"groups": samples.groups}
            y = samples.target.decode(samples.y)
            if y.dtype.kind == "f":  # scikit-learn would not stratify classes such as 0.5.
                y = samples.y
            splitter = check_cv(self.cv, y, classifier=not samples.target.is_regression)
            splits = splitter.split(self.X, y, **extra)
        return [(rows[train], rows[test]) for train, test in splits]

    def _seeded(self, estimator: BaseEstimator) -> BaseEstimator:
        """Return an unfitted copy with every seed set, so that a member has one in all folds."""
        if isinstance(estimator, FrozenEstimator):
            return estimator
        estimator = unfitted_copy(estimator)
        unset = [key for key, value in seed_parameters(estimator).items() if value is None]
        return estimator.set_params(**{key: int(self.rng.integers(2**31)) for key in unset})


def _fitted_copy(
    template: BaseEstimator, X: Features, y: np.ndarray, target: Target, weights: np.ndarray | None
) -> BaseEstimator:
    if isinstance(template, FrozenEstimator):
        return template
    return fit_member(unfitted_copy(template), X, y, target, weights)


def takes_distances(members: Iterable[object]) -> bool:
    """Tell whether X holds each row's distances or kernel values to the training rows."""
    return any(get_tags(m).input_tags.pairwise for m in members if isinstance(m, BaseEstimator))
