"""Give sample weights to any estimator: as an argument of ``fit``, or else as repeated rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from ensel.core.outputs import repeated_rows


@contextmanager
def weighted(
    estimator: BaseEstimator, y: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray | None, dict[str, np.ndarray]]]:
    """Yield the rows to fit on within this block, or None for all, and the options of ``fit``."""
    if _routes_weights(estimator, weights):
        yield None, {"sample_weight": weights}
        return
    with config_context(enable_metadata_routing=False):
        if key := _weight_parameter(estimator):
            yield None, {key: weights}
            return
        rows = rows_for_training(weights)
        splitters = {model: model.cv for model in _cross_validating(estimator)}
        try:
            for model in splitters:
                model.cv = _keeping_copies_together(model, y, rows)
            yield rows, {}
        finally:
            for model, cv in splitters.items():
                model.cv = cv


def rows_for_training(weights: np.ndarray) -> np.ndarray:
    """Repeat the rows' positions by their weights, up to eight times as many in all."""
    return repeated_rows(weights, 8 * len(weights))


def _routes_weights(estimator: BaseEstimator, weights: np.ndarray) -> bool:
    """Tell whether the user has said, by metadata routing, which steps take the weights."""
    if not get_config()["enable_metadata_routing"]:
        return False
    try:
        process_routing(estimator, "fit", sample_weight=weights)
    except (UnsetMetadataPassedError, TypeError, AttributeError, NotImplementedError):
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _weight_parameter(estimator: Any) -> str | None:
    """Return the argument of ``fit`` that takes the sample weights, if there is one."""
    if isinstance(estimator, Pipeline):  # A sampler within it would not resample the weights.
        name, last = estimator.steps[-1]
        keeps_rows = not any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        inner = _weight_parameter(last) if keeps_rows else None
        return f"{name}__{inner}" if inner else None
    if isinstance(estimator, TransformedTargetRegressor):  # It passes them on.
        return _weight_parameter(estimator.regressor)
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # So does a search.
        return _weight_parameter(estimator.estimator)
    if isinstance(getattr(estimator, "estimators", None), list):  # And a stack or a vote.
        models = [model for _, model in estimator.estimators]
        models.append(getattr(estimator, "final_estimator", None))
        keys = {_weight_parameter(model) for model in models if model not in (None, "drop")}
        return "sample_weight" if keys == {"sample_weight"} else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _cross_validating(estimator: Any) -> list[Any]:
    """Return the parts of an estimator that split the rows into folds, which ensel can set.

    Refuse one with any other way to hold out rows, where a row would be judged by its own copy.
    """
    parts = [estimator, *estimator.get_params().values()]
    holding_out = [part for part in parts if _holds_out_rows(part)]
    outermost = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    resamples = any(hasattr(step, "fit_resample") for step in outermost)
    for part in holding_out:
        takes_folds = hasattr(part, "cv") and not hasattr(part, "shuffle")  # As TargetEncoder has.
        if resamples or not (takes_folds and any(part is step for step in outermost)):
            raise ValueError(
                f"{type(estimator).__name__} takes no sample weights, and repeated rows would leak "
                f"into those that its {type(part).__name__} holds out. End it in a learner that "
                "takes weights, or fit it yourself and pass it as a fitted member"
            )
    return holding_out


def _holds_out_rows(part: object) -> bool:
    if not isinstance(part, BaseEstimator):
        return False
    return getattr(part, "cv", "prefit") != "prefit" or getattr(part, "early_stopping", 0) is True


def _keeping_copies_together(
    model: Any, y: np.ndarray, rows: np.ndarray
) -> list[tuple[np.ndarray, ...]]:
    """Split the distinct rows by a model's own ``cv``, and put each copy where its row goes."""
    splitter = check_cv(model.cv, y, classifier=is_classifier(model))
    return [
        tuple(np.flatnonzero(np.isin(rows, part)) for part in split)
        for split in splitter.split(np.zeros((len(y), 1)), y)
    ]
