"""Turn scikit-learn's forests, bagging ensembles and lists of estimators into pools."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn import ensemble as kinds
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.core.target import Target
from ensel.core.types import Features
from ensel.pools.fitting import (
    CHECKED_ROWS,
    CodedLabels,
    check_taken_over,
    count_rows,
    in_fitted_order,
    take_rows,
    will_have,
)
from ensel.pools.pool import Member, Pool
from ensel.trees.scikit_learn import has_categories

FORESTS = (
    kinds.RandomForestClassifier,
    kinds.ExtraTreesClassifier,
    kinds.RandomForestRegressor,
    kinds.ExtraTreesRegressor,
)
BAGGINGS = (kinds.BaggingClassifier, kinds.BaggingRegressor)

NamedEstimators = Sequence[tuple[str, BaseEstimator]]


def final_step(pool: BaseEstimator) -> BaseEstimator:
    """Return a pipeline's last estimator, or else the estimator itself."""
    return final_step(pool[-1]) if isinstance(pool, Pipeline) else pool


def transformers(pool: BaseEstimator) -> list[BaseEstimator]:
    """Return the steps before a pipeline's last estimator, without its samplers."""
    if not isinstance(pool, Pipeline):
        return []
    steps = [step for _, step in pool.steps[:-1] if hasattr(step, "transform")]
    return steps + transformers(pool[-1])


def named_members(pool: object) -> NamedEstimators | None:
    """Name the members of a list or dict. Return None for a scikit-learn ensemble."""
    if isinstance(final_step(pool), (*FORESTS, *BAGGINGS)):
        return None
    if not isinstance(pool, list | tuple | dict):
        raise TypeError(
            "pool must be a list of models, a random forest, extra trees, a bagging "
            f"ensemble, or a pipeline that ends in one, not {type(pool).__name__}"
        )
    entries = pool.items() if isinstance(pool, dict) else pool
    members = []
    for position, entry in enumerate(entries):
        if not isinstance(entry, tuple):
            entry = (f"{position} ({type(entry).__name__})", entry)
        name, estimator = entry
        if not will_have(estimator, "predict"):
            raise TypeError(f"member {name} is not a model: it has no predict")
        members.append((name, estimator))
    return members


def from_list(estimators: NamedEstimators, target: Target) -> Pool:
    """Make a pool of fitted estimators, each of which may know only some of the classes."""
    members = [
        Member(name, estimator, None, target.encode(_classes(estimator)))
        for name, estimator in estimators
    ]
    return Pool(members, target)


def from_ensemble(ensemble: BaseEstimator, target: Target, X: Features) -> Pool:
    """Make a pool of the members of a fitted forest or bagging ensemble, and check it on X."""
    codes = target.encode(_classes(ensemble))
    ensemble = without_coding(ensemble)
    steps = transformers(ensemble)
    final = final_step(ensemble)
    features = getattr(final, "estimators_features_", [None] * len(final.estimators_))
    members = []
    for position, estimator in enumerate(final.estimators_):
        name = f"{position} ({type(estimator).__name__})"
        known = _classes(estimator).astype(int)  # These are positions in the ensemble's classes.
        members.append(Member(name, estimator, features[position], codes[known]))
    pool = Pool(members, target, forest=isinstance(final, FORESTS))
    if has_categories(final):
        pool.steps = [ForestCategories(final._preprocessor)]
    rows = in_fitted_order(take_rows(X, np.arange(min(count_rows(X), CHECKED_ROWS))), ensemble)
    for step in steps:
        rows = step.transform(rows)
    _check_first_members(pool, final, codes, rows)
    return replace(pool, steps=[*steps, *pool.steps])


def _check_first_members(
    pool: Pool, ensemble: BaseEstimator, codes: np.ndarray, X: Features
) -> None:
    """Refuse a pool unless its first two members predict as an ensemble of only those does."""
    small = copy.copy(ensemble)
    small.estimators_ = ensemble.estimators_[:2]
    small.n_estimators, small.n_jobs, small.verbose = len(small.estimators_), None, 0
    pool = pool.keep(range(small.n_estimators))
    is_regression = pool.target.is_regression
    expected = small.predict(X) if is_regression else small.predict_proba(X)
    if pool.forest and not pool.steps:
        X = check_array(X, "csr", dtype=np.float32, ensure_all_finite="allow-nan")
    with_proba = not is_regression and hasattr(small.estimators_[0], "predict_proba")
    found = pool.outputs(X, probabilities=with_proba).support()
    found = found if is_regression else found[:, codes]
    check_taken_over(ensemble, found / small.n_estimators, expected)


class ForestCategories(TransformerMixin, BaseEstimator):
    """Encodes a forest's categories for its trees, by the forest's fitted ColumnTransformer."""

    def __init__(self, encoder: BaseEstimator) -> None:
        self.encoder = encoder

    def transform(self, X: Features) -> np.ndarray:
        masks = [columns for _, _, columns in self.encoder.transformers_[:2]]
        order = np.concatenate([np.flatnonzero(mask) for mask in masks])  # Categories come first.
        return self.encoder.transform(X)[:, np.argsort(order)]


def without_coding(estimator: BaseEstimator) -> BaseEstimator:
    """Unwrap an estimator that had to be trained on codes, as for classes such as 0.5."""
    return estimator.estimator_ if isinstance(estimator, CodedLabels) else estimator


def _classes(estimator: BaseEstimator) -> np.ndarray:
    classes = getattr(estimator, "classes_", None)
    return np.empty(0, int) if classes is None else np.asarray(classes)


def check_fitted(name: str, estimator: BaseEstimator, is_regression: bool) -> None:
    """Refuse a member that ``prefit=True`` cannot use. A regressor needs only ``predict``."""
    if hasattr(estimator, "classes_") or (is_regression and not hasattr(estimator, "fit")):
        return
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        raise NotFittedError(f"{name} is not fitted: fit it, or pass prefit=False") from None
    if not is_regression:
        raise TypeError(f"{name} has no classes_: is it a classifier?")


def all_classes(members: NamedEstimators, y: np.ndarray) -> np.ndarray:
    """Return the classes of ``y`` and of fitted members, which must all use the same labels."""
    known = {name: set(_classes(member).tolist()) for name, member in members}
    # The trees of a forest, and XGBoost, know the classes only by their positions.
    by_position = {name for name, classes in known.items() if classes == set(range(len(classes)))}
    true_labels = set(y.tolist())
    labels = true_labels.union(*(known[name] for name in known.keys() - by_position))
    for name, classes in known.items():
        is_coded = name in by_position and not classes <= labels and len(classes) <= len(labels)
        if is_coded or isinstance(min(classes), str) != isinstance(y[0], str):
            raise ValueError(
                f"{name} has the classes {listing(sorted(classes))}, but y has "
                f"{listing(np.unique(y))}. Train it on those labels, or give a forest whole"
            )
    if all(classes.isdisjoint(true_labels) for classes in known.values()):
        raise ValueError(
            f"the members' classes are {listing(labels - true_labels)}, but y has none of them"
        )
    if y.dtype == bool and labels <= {0, 1}:  # scikit-learn turns pandas' booleans into floats.
        return np.array(sorted(labels), bool)
    return np.unique(np.concatenate([y, *(_classes(member) for _, member in members)]))


def has_bags(ensemble: BaseEstimator) -> bool:
    """Tell whether each member's training rows are known. A subclass or a pipeline may resample."""
    return type(ensemble) in (*FORESTS, *BAGGINGS) and ensemble.bootstrap


def out_of_bag(outputs: Outputs, ensemble: BaseEstimator, rng: np.random.Generator) -> Outputs:
    """Replace each member's predictions on its training rows by those of an out-of-bag member.

    That member is drawn at random, so that every ensemble keeps its size on every row. Rows that
    all members were trained on are left out.
    """
    is_out_of_bag = np.ones(outputs.labels.shape, bool)
    for member, rows in enumerate(without_coding(ensemble).estimators_samples_):
        is_out_of_bag[rows, member] = False
    usable = np.flatnonzero(is_out_of_bag.any(axis=1))
    outputs = outputs.rows(usable)
    is_out_of_bag = is_out_of_bag[usable]
    step = max(1, 2**20 // outputs.n_members)  # Rows at a time, which bounds the memory.
    for start in range(0, len(is_out_of_bag), step):
        block = is_out_of_bag[start : start + step]
        rows, members = np.nonzero(~block)
        candidates = np.nonzero(block)[1]  # Each row's, end to end.
        counts = block.sum(axis=1)
        firsts = np.cumsum(counts) - counts
        stand_ins = candidates[firsts[rows] + rng.integers(counts[rows])]
        rows = rows + start
        outputs.labels[rows, members] = outputs.labels[rows, stand_ins]
        if outputs.probabilities is not None:
            outputs.probabilities[rows, members] = outputs.probabilities[rows, stand_ins]
    return outputs
