"""The built-in metrics, on coded labels. They agree with scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ensel.core.outputs import Outputs, shares
from ensel.core.samples import Samples
from ensel.core.types import Label

Score = TypeVar("Score", float, np.ndarray)

SMALLEST_PROBABILITY = float(np.finfo(float).eps)

Array = np.ndarray
Residuals = Callable[[Array, Array], Array]
"""Takes predictions and true values."""


@dataclass(frozen=True)
class Metric:
    """A metric, as ``function(truth, proba, y_pred)`` or as a function of per-class tallies.

    Attributes
    ----------
    of_tallies : takes each class's hits, predictions and samples, and the positive class
    balance : how far classes count alike. A row weighs its class's size to the power of minus this.
    is_tuned : whether the likeliest class may not be the best answer
    is_of_ranks : whether only the order of the rows' probabilities counts
    is_ordinal : whether a near class is a better answer than a far one
    positive : the label that a scorer names as positive
    residuals : for a metric of numbers, takes predictions and true values. Fits lower the mean of
        their sizes to that ``power``.
    slope : of the residuals at some predictions, if they are not linear in those
    least : the lowest number that it can score, to which lower predictions are raised
    is_of_residuals : False if such fits only stand in, so that a search must call the metric
    """

    name: str
    better: str
    function: Callable[[Samples, Array, Any], float] | None = None
    of_tallies: Callable[[Array, Array, Array, int | None], Array] | None = None
    needs_probabilities: bool = False
    balance: float = 0
    is_tuned: bool = False
    is_of_ranks: bool = False
    is_ordinal: bool = False
    positive: Label | None = None
    residuals: Residuals | None = None
    power: int = 2
    slope: Callable[[Array], Array] | None = None
    least: float | None = None
    is_of_residuals: bool = True

    @property
    def is_regression(self) -> bool:
        return self.residuals is not None

    @property
    def training_loss(self) -> str | None:
        """What regressors are to learn for, if that is not the squared error."""
        if self.slope:
            return "logarithmic"
        if self.residuals is _relative:
            return "relative"
        return "absolute" if self.is_regression and self.power == 1 else None

    def score(self, truth: Samples | Outputs, proba: Array, y_pred: Array | None = None) -> float:
        """Score (samples, classes) probabilities, and the labels that were predicted from them.

        ``truth.y`` may hold classes past the probabilities'.
        """
        if isinstance(truth, Outputs):
            truth = truth.samples
        if self.is_regression and self.function:
            return float(self.function(truth, proba, proba[:, 0]))
        y, weights = truth.y, truth.sample_weight
        if (missing := int(y.max()) + 1 - proba.shape[1]) > 0:
            proba = np.pad(proba, ((0, 0), (0, missing)))
        if y_pred is None and not self.needs_probabilities:
            y_pred = proba.argmax(axis=1)
        if self.function:
            return float(self.function(truth, proba, y_pred))
        assert self.of_tallies and y_pred is not None
        count = proba.shape[1]
        hit_weights = y_pred == y
        if weights is not None:
            hit_weights = hit_weights * weights
        hits = np.bincount(y, hit_weights, count)
        predicted, true = np.bincount(y_pred, weights, count), np.bincount(y, weights, count)
        return float(self.of_tallies(hits, predicted, true, truth.target.positive_or_last))

    def loss(self, score: Score) -> Score:
        """Return the score as a distance from perfection, if that is 0 or 1."""
        return score if self.better == "lower" else 1 - score

    def row_weights(self, outputs: Outputs) -> Array:
        """Return the rows' weights for a fit, with each class counting as it does in the metric."""
        base = outputs.row_weights
        if self.is_regression:
            return base
        sizes = np.bincount(outputs.y, base)[outputs.y]
        if (totals := self._class_totals(outputs)) is None:
            weights = base * sizes ** -float(self.balance)
        else:
            weights = base * totals[outputs.y] / sizes
        return weights / weights.mean() * base.mean()

    def _class_totals(self, outputs: Outputs) -> Array | None:
        """Find how much each class counts in a user's metric, if it is a sum over the rows.

        The metric is probed. From even guesses, the rows of one class at a time are given better
        odds for their true class, and the fall in the loss is that class's total.
        """
        if not self.needs_probabilities or METRICS.get(self.name) is self:
            return None
        truth = outputs.samples
        count = outputs.n_classes
        present = np.unique(outputs.y)

        def loss(favoured: Array, odds: float = 2) -> float:
            proba = np.ones((len(truth.y), count))
            rows = np.flatnonzero(np.isin(truth.y, favoured))
            proba[rows, truth.y[rows]] = odds
            return self.loss(self.score(truth, shares(proba)))

        totals = np.zeros(count)
        of_none, of_all = loss(present[:0]), loss(present)
        totals[present] = [of_none - loss(label) for label in present]
        adds_up = np.isclose(totals.sum(), of_none - of_all, rtol=1e-6, atol=0)
        is_smooth = loss(present, 3) < of_all < of_none  # A metric of ranks is moved only by ties.
        return totals if adds_up and is_smooth and totals.min() >= 0 else None


def _accuracy(hits: Array, predicted: Array, true: Array, positive: int | None) -> Array:
    return hits.sum(axis=-1) / true.sum()


def _balanced_accuracy(hits: Array, predicted: Array, true: Array, positive: int | None) -> Array:
    return (hits[..., true > 0] / true[true > 0]).mean(axis=-1)


def _f1_by_class(hits: Array, predicted: Array, true: Array) -> Array:
    # F1 is 2 TP / (2 TP + FP + FN), and 0 for a class that is neither true nor predicted.
    return 2 * hits / np.where(predicted + true > 0, predicted + true, 1)


def _f1_macro(hits: Array, predicted: Array, true: Array, positive: int | None) -> Array:
    return _f1_by_class(hits, predicted, true).sum(axis=-1) / (predicted + true > 0).sum(axis=-1)


def _f1(hits: Array, predicted: Array, true: Array, positive: int | None) -> Array:
    if positive is None:
        raise ValueError("f1 is of one class: name it with `positive`, or use f1_macro")
    return _f1_by_class(hits, predicted, true)[..., positive]


def _mcc(hits: Array, predicted: Array, true: Array, positive: int | None) -> Array:
    # Gorodkin's form: the covariance of the one-hot predictions and truths, over their spreads.
    hits, predicted, true = (tally / true.sum() for tally in (hits, predicted, true))
    spread = (1 - np.square(predicted).sum(axis=-1)) * (1 - true @ true)
    is_defined = spread > 1e-14
    covariance = hits.sum(axis=-1) - predicted @ true
    return is_defined * covariance / np.sqrt(np.where(is_defined, spread, 1))


def _quadratic_kappa(truth: Samples, proba: Array, y_pred: Array) -> float:
    """Return Cohen's kappa, where the classes that occur stand one step apart."""
    count = proba.shape[1]
    confusions = np.bincount(truth.y * count + y_pred, truth.sample_weight, count * count)
    confusions = confusions.reshape(count, count)
    if (order := truth.target.widened(count).order) is not None:
        confusions = confusions[order][:, order]
    true, predicted = confusions.sum(axis=1), confusions.sum(axis=0)
    steps = np.cumsum(true + predicted > 0)
    penalties = np.square(steps[:, None] - steps)
    by_chance = true @ penalties @ predicted / true.sum()
    return 1 - (confusions * penalties).sum() / by_chance if by_chance else np.nan


def ranked_classes(y: Array, n_classes: int) -> Array:
    """Return the classes whose AUC against the rest is averaged: one of two, or all that occur."""
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return present[:0]
    return present[1:] if n_classes == 2 else present


def _counts_above(truth: Samples, proba: Array, label: int) -> tuple[Array, Array]:
    """Sum the weights of a class, and of the rest, down to each distinct score from the top."""
    order = np.argsort(-proba[:, label])
    ends = np.append(np.flatnonzero(np.diff(proba[order, label])), -1)
    weights = 1.0 if truth.sample_weight is None else truth.sample_weight[order]
    is_positive = truth.y[order] == label
    return np.cumsum(is_positive * weights)[ends], np.cumsum(~is_positive * weights)[ends]


def _roc_auc(truth: Samples, proba: Array, y_pred: None) -> float:
    """Return the area under the ROC curve, averaged over the classes, each against the rest."""
    areas = []
    for label in ranked_classes(truth.y, proba.shape[1]):
        positives, negatives = _counts_above(truth, proba, label)
        area = np.trapezoid(np.append(0, positives), np.append(0, negatives))
        areas.append(area / positives[-1] / negatives[-1])
    return float(np.mean(areas)) if areas else np.nan


def precision_classes(truth: Samples) -> Array:
    """Return the classes whose average precision counts: the positive one, or all that occur."""
    present = np.unique(truth.y)
    positive = truth.target.positive_or_last
    return present if positive is None else present[present == positive]


def _average_precision(truth: Samples, proba: Array, y_pred: None) -> float:
    """Return the precision at each threshold, weighted by the recall gained there."""
    precisions = []
    for label in precision_classes(truth):
        positives, negatives = _counts_above(truth, proba, label)
        precision = positives / (positives + negatives)
        precisions.append(np.diff(positives, prepend=0) @ precision / positives[-1])
    return float(np.mean(precisions)) if precisions else np.nan


def _log_loss(truth: Samples, proba: Array, y_pred: None) -> float:
    true_proba = proba[np.arange(len(truth.y)), truth.y]
    losses = -np.log(np.clip(true_proba, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    return np.average(losses, weights=truth.sample_weight)


def brier_scale(n_classes: int) -> float:
    """Return the factor of the summed squares, since of two classes the Brier score counts one."""
    return 0.5 if n_classes == 2 else 1.0


def _brier(truth: Samples, proba: Array, y_pred: None) -> float:
    true_proba = proba[np.arange(len(truth.y)), truth.y]
    # This is the squared distance from the one-hot truth, multiplied out.
    squares = np.square(proba).sum(axis=1) - 2 * true_proba + 1
    return np.average(squares, weights=truth.sample_weight) * brier_scale(proba.shape[1])


def _relative(y_pred: Array, y: Array) -> Array:
    """Return the errors as shares of the true values."""
    if zeros := np.count_nonzero(y == 0):
        raise ValueError(f"mape divides by the true values, but {zeros} of them are 0: use mae")
    return (y_pred - y) / np.abs(y)


def _logarithmic(y_pred: Array, y: Array) -> Array:
    """Return the errors of the logarithms. A prediction below 0 counts as 0."""
    if y.min(initial=0) <= -1:
        raise ValueError("rmsle needs true values above -1")
    return np.log1p(np.maximum(y_pred, 0)) - np.log1p(y)


def _logarithmic_slope(y_pred: Array) -> Array:
    """Return the derivative of ``log1p`` at the predictions, which count as at least 0."""
    return 1 / (1 + np.maximum(y_pred, 0))


def _mean_error(residuals: Residuals, power: int, truth: Samples, _: Array, y_pred: Array) -> float:
    """Return the mean absolute residual for a power of 1, or the root mean square for 2."""
    sizes = np.abs(residuals(y_pred, truth.y)) ** power
    return np.average(sizes, weights=truth.sample_weight) ** (1 / power)


def _of_residuals(
    name: str, residuals: Residuals, power: int, slope: Callable[[Array], Array] | None = None
) -> Metric:
    """Make a regression metric from its residuals and their power."""
    function = partial(_mean_error, residuals, power)
    metric = Metric(name, "lower", function, residuals=residuals, power=power, slope=slope)
    return replace(metric, least=0.0) if slope else metric  # A logarithm takes nothing below 0.


def variance_of(truth: Samples) -> float:
    """Return the variance of the true values."""
    return np.average(np.square(truth.y - truth.mean), weights=truth.sample_weight)


def _r2(truth: Samples, _: Array, y_pred: Array) -> float:
    error = np.average(np.square(y_pred - truth.y), weights=truth.sample_weight)
    variance = variance_of(truth)
    return 1 - error / variance if variance else float(error == 0)


METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", "higher", of_tallies=_accuracy),
        Metric(
            "balanced_accuracy", "higher", of_tallies=_balanced_accuracy, balance=1, is_tuned=True
        ),
        Metric("f1_macro", "higher", of_tallies=_f1_macro, balance=0.5, is_tuned=True),
        Metric("f1", "higher", of_tallies=_f1, is_tuned=True),
        Metric("mcc", "higher", of_tallies=_mcc, is_tuned=True),
        Metric("quadratic_kappa", "higher", _quadratic_kappa, is_tuned=True, is_ordinal=True),
        Metric("roc_auc", "higher", _roc_auc, needs_probabilities=True, is_of_ranks=True),
        Metric(
            "average_precision",
            "higher",
            _average_precision,
            needs_probabilities=True,
            is_of_ranks=True,
        ),
        Metric("log_loss", "lower", _log_loss, needs_probabilities=True),
        Metric("brier", "lower", _brier, needs_probabilities=True),
        _of_residuals("rmse", np.subtract, 2),
        _of_residuals("mae", np.subtract, 1),
        _of_residuals("rmsle", _logarithmic, 2, _logarithmic_slope),
        _of_residuals("mape", _relative, 1),
        Metric("r2", "higher", _r2, residuals=np.subtract),
    ]
}
FOR_NUMBERS = "To predict numbers, set the metric to rmse, mae, rmsle, r2 or mape"
