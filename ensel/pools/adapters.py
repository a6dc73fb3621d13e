"""scikit-learn's own forests, bagging ensembles and lists of classifiers as pools."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble as kinds
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from ensel.core.messages import listing
from ensel.core.outputs import NO_CLASSES, Outputs
from ensel.pools.pool import Member, Pool

FORESTS = (
    kinds.RandomForestClassifier,
    kinds.ExtraTreesClassifier,
    kinds.RandomForestRegressor,
    kinds.ExtraTreesRegressor,
)
BAGGINGS = (kinds.BaggingClassifier, kinds.BaggingRegressor)


def final_step(pool: Any) -> Any:
    """A pipeline's last estimator. Anything else is its own."""
    return final_step(pool[-1]) if isinstance(pool, Pipeline) else pool


def transformers(pool: Any) -> list[Any]:
    """What a pipeline applies before its last estimator. Its samplers have no part in that."""
    if not isinstance(pool, Pipeline):
        return []
    own = [step for _, step in pool.steps[:-1] if hasattr(step, "transform")]
    return own + transformers(pool[-1])


def named_members(pool: Any) -> list[tuple[str, Any]] | None:
    """A list or dict of classifiers with their names, or None for a scikit-learn ensemble."""
    if isinstance(final_step(pool), (*FORESTS, *BAGGINGS)):
        return None
    if not isinstance(pool, list | tuple | dict):
        raise TypeError(
            "pool must be a list of models, a random forest, extra trees, a bagging "
            f"ensemble, or a pipeline that ends in one, not {type(pool).__name__}"
        )
    members = [
        entry if isinstance(entry, tuple) else (f"{position} ({type(entry).__name__})", entry)
        for position, entry in enumerate(pool.items() if isinstance(pool, dict) else pool)
    ]
    for name, estimator in members:
        if not hasattr(estimator, "predict"):
            raise TypeError(f"member {name} is not a model: it has no predict")
    return members


def from_list(members: Sequence[tuple[str, Any]], classes: np.ndarray) -> Pool:
    """Fitted classifiers, each of which may know only some of the classes."""
    return Pool(
        [Member(name, one, None, np.searchsorted(classes, _classes(one))) for name, one in members],
        classes,
    )


def from_ensemble(ensemble: Any, classes: np.ndarray) -> Pool:
    """A fitted forest or bagging ensemble, whose members predict positions in its classes."""
    steps = transformers(ensemble)
    ensemble = final_step(ensemble)
    codes = np.searchsorted(classes, _classes(ensemble))
    columns = getattr(ensemble, "estimators_features_", [None] * len(ensemble.estimators_))
    members = [
        Member(f"{position} ({type(one).__name__})", one, own, codes[_classes(one).astype(int)])
        for position, (one, own) in enumerate(zip(ensemble.estimators_, columns, strict=True))
    ]
    return Pool(members, classes, forest=isinstance(ensemble, FORESTS), steps=steps)


def _classes(estimator: Any) -> np.ndarray:
    classes = getattr(estimator, "classes_", None)
    return NO_CLASSES if classes is None else np.asarray(classes)


def check_fitted(name: str, estimator: Any, numbers: bool) -> None:
    """Refuse a member that ``prefit=True`` cannot use. A regressor needs only ``predict``."""
    if hasattr(estimator, "classes_") or (numbers and not hasattr(estimator, "fit")):
        return
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        raise NotFittedError(f"{name} is not fitted: fit it, or pass prefit=False") from None
    if not numbers:
        raise TypeError(f"{name} has no classes_: is it a classifier?")


def all_classes(members: Sequence[tuple[str, Any]], y: np.ndarray) -> np.ndarray:
    """The classes of ``y`` and of fitted members, which must all be in the same labels."""
    known = {name: set(np.asarray(one.classes_).tolist()) for name, one in members}
    # The trees of a forest, and XGBoost, know the classes only by their positions.
    by_position = {name: own for name, own in known.items() if own == set(range(len(own)))}
    labels = set(y.tolist()).union(*(own for name, own in known.items() if name not in by_position))
    for name, own in known.items():
        is_coded = name in by_position and not own <= labels and len(own) <= len(labels)
        if is_coded or isinstance(min(own), str) != isinstance(y[0], str):
            raise ValueError(
                f"{name} has the classes {listing(sorted(own))}, but y has "
                f"{listing(np.unique(y))}. Train it on those labels, or give a forest whole"
            )
    if all(own.isdisjoint(y.tolist()) for own in known.values()):
        raise ValueError(
            f"the members' classes are {listing(labels - set(y.tolist()))}, but y has none of them"
        )
    return unique_labels(y, *(np.asarray(one.classes_) for _, one in members))


def has_bags(ensemble: Any) -> bool:
    """Whether each member's training rows are known. A subclass or a pipeline may resample."""
    return type(ensemble) in (*FORESTS, *BAGGINGS) and ensemble.bootstrap


def out_of_bag(
    outputs: Outputs, ensemble: Any, rng: np.random.Generator
) -> tuple[Outputs, np.ndarray]:
    """Outputs in which no member speaks about a row that it was trained on, and their rows.

    In its place speaks a random member that was not, so that every ensemble keeps its size on
    every row. Rows that all members saw are left out.
    """
    unseen = np.ones(outputs.labels.shape, bool)
    for member, rows in enumerate(ensemble.estimators_samples_):
        unseen[rows, member] = False
    usable = unseen.any(axis=1)
    outputs = outputs.rows(usable)
    unseen = unseen[usable]
    step = max(1, 2**20 // outputs.n_members)  # Rows at a time, which bounds the memory.
    for start in range(0, len(unseen), step):
        block = unseen[start : start + step]
        rows, members = np.nonzero(~block)
        candidates = np.nonzero(block)[1]  # Each row's, end to end.
        counts = block.sum(axis=1)
        firsts = np.cumsum(counts) - counts
        stand_ins = candidates[firsts[rows] + rng.integers(counts[rows])]
        rows = rows + start
        outputs.labels[rows, members] = outputs.labels[rows, stand_ins]
        if outputs.probabilities is not None:
            outputs.probabilities[rows, members] = outputs.probabilities[rows, stand_ins]
    return outputs, np.flatnonzero(usable)
