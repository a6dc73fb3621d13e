"""scikit-learn's own forests, bagging ensembles and lists of classifiers as pools."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.pools.pool import Member, Pool

FORESTS = (RandomForestClassifier, ExtraTreesClassifier)


def named_members(pool: Any) -> list[tuple[str, Any]] | None:
    """A list or dict of classifiers with their names, or None for a scikit-learn ensemble."""
    if isinstance(pool, (*FORESTS, BaggingClassifier)):
        return None
    if not isinstance(pool, list | tuple | dict):
        raise TypeError(
            "pool must be a list of classifiers, a random forest, extra trees or a bagging "
            f"ensemble, not {type(pool).__name__}"
        )
    members = [
        entry if isinstance(entry, tuple) else (f"{position} ({type(entry).__name__})", entry)
        for position, entry in enumerate(pool.items() if isinstance(pool, dict) else pool)
    ]
    for name, estimator in members:
        if not hasattr(estimator, "predict"):
            raise TypeError(f"member {name} is not a classifier")
    return members


def from_list(members: Sequence[tuple[str, Any]], classes: np.ndarray) -> Pool:
    """Fitted classifiers, each of which may know only some of the classes."""
    return Pool(
        [Member(name, one, None, np.searchsorted(classes, one.classes_)) for name, one in members],
        classes,
    )


def from_ensemble(ensemble: Any, classes: np.ndarray) -> Pool:
    """A fitted forest or bagging ensemble, whose members predict positions in its classes."""
    codes = np.searchsorted(classes, ensemble.classes_)
    columns = getattr(ensemble, "estimators_features_", [None] * len(ensemble.estimators_))
    members = [
        Member(f"{position} ({type(one).__name__})", one, own, codes[one.classes_.astype(int)])
        for position, (one, own) in enumerate(zip(ensemble.estimators_, columns, strict=True))
    ]
    return Pool(members, classes, forest=isinstance(ensemble, FORESTS))


def check_fitted(name: str, estimator: Any) -> None:
    """Refuse a member that ``prefit=True`` cannot use."""
    if not hasattr(estimator, "classes_"):
        try:
            check_is_fitted(estimator)
        except (NotFittedError, TypeError):
            raise NotFittedError(f"{name} is not fitted: fit it, or pass prefit=False") from None
        raise TypeError(f"{name} has no classes_: is it a classifier?")


def out_of_bag(outputs: Outputs, ensemble: Any, rng: np.random.Generator) -> Outputs | None:
    """Outputs in which no member speaks about a row that it was trained on.

    In its place speaks a random member that was not, so that every ensemble keeps its size on
    every row. Rows that all members saw are left out. None if that is most of them.
    """
    unseen = np.ones(outputs.labels.shape, bool)
    for member, rows in enumerate(ensemble.estimators_samples_):
        unseen[rows, member] = False
    usable = unseen.any(axis=1)
    if usable.mean() < 0.5:
        return None
    outputs, unseen = outputs.rows(usable), unseen[usable]
    step = max(1, 2**20 // outputs.n_members)
    for start in range(0, len(unseen), step):
        block = unseen[start : start + step]
        rows, members = np.nonzero(~block)
        counts = block.sum(axis=1)
        picks = (np.cumsum(counts) - counts)[rows] + rng.integers(counts[rows])
        donors, rows = np.nonzero(block)[1][picks], rows + start
        outputs.labels[rows, members] = outputs.labels[rows, donors]
        if outputs.probabilities is not None:
            outputs.probabilities[rows, members] = outputs.probabilities[rows, donors]
    return outputs
