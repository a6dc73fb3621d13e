"""Getting outputs from a user's scikit-learn pool on rows that its members were not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from ensel.core.outputs import Outputs, for_fitting, outputs_of
from ensel.core.splits import folds
from ensel.pools import adapters
from ensel.pools.fitting import fit_member, seed_parameters, take_rows, unfitted_copy
from ensel.pools.pool import Member, Pool

Listed = Sequence[tuple[str, Any]]
_ALL = slice(None)
_FOLDS = 5
_FOLDS_IF_ONE_IS_HELD_OUT = 4


@dataclass
class Judged:
    """Members' outputs with the positions of their rows, and a way to get the fitted members.

    With ``has_stand_ins``, some outputs are other members'.
    """

    outputs: Outputs
    rows: np.ndarray
    keep: Callable[[np.ndarray], Pool]
    has_stand_ins: bool = False


@dataclass
class Judge:
    """The rows given to ``fit``. ``ask(pool, X, y)`` gives a fitted pool's outputs."""

    X: Any
    y: np.ndarray
    groups: Any
    weights: np.ndarray | None
    classes: np.ndarray
    ask: Callable[[Pool, Any, np.ndarray], Outputs]
    cv: Any
    n_jobs: int | None
    rng: np.random.Generator

    def fitted(self, pool: Pool) -> Judged:
        return Judged(self.ask(pool, self.X, self.y), np.arange(len(self.y)), pool.keep)

    def ensemble(self, template: Any) -> Judged:
        """Tree k of one forest is not tree k of another, so the members are trained only once."""
        template = self._seeded(template)
        if self.cv is None and self.groups is None and adapters.has_bags(template):
            fitted = _fit(template, self.X, *self._targets(_ALL))
            judged = self.fitted(adapters.from_ensemble(fitted, self.classes))
            outputs, rows = adapters.out_of_bag(judged.outputs, fitted, self.rng)
            if len(rows) >= len(self.y) / 2:
                return Judged(outputs, rows, judged.keep, has_stand_ins=True)
        pool, test = self.without_last_fold(template)
        outputs = self.ask(pool, take_rows(self.X, test), self.y[test])
        return Judged(outputs, test, pool.keep)

    def without_last_fold(self, template: Any, listed: Listed | None = None) -> tuple[Pool, Any]:
        """An ensemble or else listed learners, trained once, and the rows that they did not see."""
        train, test = self._splits(_FOLDS_IF_ONE_IS_HELD_OUT)[-1]
        X = take_rows(self.X, train)
        if listed is None:
            return self._train_ensemble(template, X, train), test
        templates = [(name, self._seeded(one)) for name, one in listed]
        return self._train(templates, X, train), test

    def whole(self, template: Any) -> Pool:
        """An ensemble trained on all rows."""
        return self._train_ensemble(template, self.X, _ALL)

    def learners(self, listed: Listed) -> Judged:
        """Each learner is judged out of fold, and those that are kept are trained on all rows."""
        templates = [(name, self._seeded(one)) for name, one in listed]
        is_square = takes_distances(one for _, one in listed)
        splits = self._splits(_FOLDS)
        parts = []
        for train, test in splits:
            seen = take_rows(self.X, train)
            unseen = take_rows(self.X, test)
            if is_square:
                seen = _safe_indexing(seen, train, axis=1)
                unseen = _safe_indexing(unseen, train, axis=1)
            parts.append(self.ask(self._train(templates, seen, train), unseen, self.y[test]))
        has_probabilities = parts[0].probabilities is not None
        outputs = outputs_of(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.y for part in parts]),
            self.classes,
            np.concatenate([part.soft for part in parts]) if has_probabilities else None,
        )

        trained: dict[int, Member] = {}

        def keep(members: np.ndarray) -> Pool:
            new = [member for member in members if member not in trained]
            pool = self._train([templates[member] for member in new], self.X, _ALL)
            trained.update(zip(new, pool.members, strict=True))
            return Pool([trained[member] for member in members], self.classes)

        return Judged(outputs, np.concatenate([test for _, test in splits]), keep)

    def _train_ensemble(self, template: Any, X: Any, rows: Any) -> Pool:
        fitted = _fit(self._seeded(template), X, *self._targets(rows))
        return adapters.from_ensemble(fitted, self.classes)

    def _train(self, templates: Listed, X: Any, rows: Any) -> Pool:
        fitted = Parallel(self.n_jobs)(
            delayed(_fit)(one, X, *self._targets(rows)) for _, one in templates
        )
        names = [name for name, _ in templates]
        return adapters.from_list(list(zip(names, fitted, strict=True)), self.classes)

    def _targets(self, rows: Any) -> tuple[Any, ...]:
        weights = None if self.weights is None else for_fitting(self.weights)[rows]
        return self.y[rows], self.classes, weights

    def _splits(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = np.arange(len(self.y))
        if self.cv is None or isinstance(self.cv, int):
            count = count if self.cv is None else max(self.cv, 1)
            fold = folds(coded(self.y, self.classes), count, self.rng, self.groups)
            if not fold.any():
                raise ValueError(
                    "cross-validation needs two folds, and more than one sample or group"
                )
            return [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]
        extra = {} if self.groups is None else {"groups": self.groups}
        splitter = check_cv(self.cv, self.y, classifier=len(self.classes) > 0)
        splits = splitter.split(self.X, self.y, **extra)
        return [(rows[train], rows[test]) for train, test in splits]

    def _seeded(self, estimator: Any) -> Any:
        """An unfitted copy with every seed set, so that each fold gives a member the same."""
        if isinstance(estimator, FrozenEstimator):
            return estimator
        estimator = unfitted_copy(estimator)
        unset = [key for key, value in seed_parameters(estimator).items() if value is None]
        return estimator.set_params(**{key: int(self.rng.integers(2**31)) for key in unset})


def coded(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Labels as their places among the classes. Numbers stay."""
    return np.searchsorted(classes, y) if len(classes) else y


def takes_distances(members: Any) -> bool:
    """Whether X holds each row's distances or kernel values to the training rows."""
    return any(get_tags(m).input_tags.pairwise for m in members if isinstance(m, BaseEstimator))


def _fit(template: Any, X: Any, y: np.ndarray, classes: np.ndarray, weights: Any) -> Any:
    if isinstance(template, FrozenEstimator):
        return template
    return fit_member(unfitted_copy(template), X, y, classes, weights)
