"""Every metric as an objective, taken on the mean of probabilities or else on the vote shares."""

from functools import cached_property, reduce

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import METRICS, SMALLEST_PROBABILITY, Metric, brier_scale, ranked_classes
from ensel.core.outputs import Outputs
from ensel.diversity.bits import disagreements
from ensel.diversity.populations import Population
from ensel.diversity.scorers import Scorer, TableScorer
from ensel.parts import registry
from ensel.parts.metrics import of_plugin
from ensel.parts.registry import Part
from ensel.selection.objectives.rankings import AreaScorer, PrecisionScorer
from ensel.selection.objectives.regression import scorer_for
from ensel.selection.objectives.sums import MetricScorer, TallyScorer

_BLOCK = 2**19  # Numbers handled together.


def objective_of(metric: Metric, module: str = __name__) -> Part:
    """Wrap a metric as an objective, with the fastest scorer that suits it."""

    def prepare(outputs: Outputs) -> Scorer:
        if metric.name == "roc_auc" and not len(ranked_classes(outputs.y, outputs.n_classes)):
            raise ValueError("roc_auc needs samples of two classes")
        if metric.is_regression:
            return scorer_for(outputs, metric)
        if metric.of_tallies:
            return TallyScorer(outputs, metric)
        if metric is METRICS["brier"] and not outputs.abstains:
            return _squared_error(outputs, _residual_products(outputs))
        is_plain = metric in METRICS.values() and outputs.sample_weight is None
        if is_plain and not outputs.abstains and metric.name in _FAST:
            return _FAST[metric.name](outputs, metric)
        return MetricScorer(outputs, metric)

    traits = {
        "better": metric.better,
        "probabilities": "optional",
        "prepared": True,
        "min_size": 1,
        "sample_weight": True,
        "metric": metric.name,
        "numbers": "only" if metric.is_regression else False,
        "summary": "The metric, of the mean of probabilities or numbers, or else of the votes.",
    }
    return Part("objective", metric.name, prepare, module, traits)


for _metric in METRICS.values():
    registry.add(objective_of(_metric))
registry.when_added("metric", lambda part: registry.add(objective_of(of_plugin(part), part.module)))


@register.objective("vote_brier", better="lower", prepared=True, sample_weight=True)
def vote_brier(outputs: Outputs) -> Scorer:
    """The Brier score of the vote shares. Who abstains votes for every class alike."""
    return _squared_error(outputs, _residual_products(outputs))


@register.objective("balanced_vote_brier", better="lower", prepared=True, sample_weight=True)
def balanced_vote_brier(outputs: Outputs) -> Scorer:
    """The Brier score of the vote shares, with every class weighing the same."""
    classes = [outputs.rows(outputs.y == label) for label in np.unique(outputs.y)]
    products = reduce(np.add, (_residual_products(rows) / _total_weight(rows) for rows in classes))
    return _squared_error(outputs, products * _total_weight(outputs) / len(classes))


def _squared_error(outputs: Outputs, products: np.ndarray) -> Scorer:
    """Return a scorer of the Brier score, from the inner products of the members' errors.

    The squared error of a mean of members is the mean of those products over all their pairs.
    """
    scale = brier_scale(outputs.n_classes) / _total_weight(outputs)
    return TableScorer(products, lambda size, _, block: block * scale / size**2)


def _total_weight(outputs: Outputs) -> float:
    return outputs.n_samples if outputs.sample_weight is None else outputs.sample_weight.sum()


def _residual_products(outputs: Outputs) -> np.ndarray:
    """Return the (members, members) inner products of errors, over samples and classes."""
    proba = outputs.probabilities
    weights = outputs.sample_weight
    count = outputs.n_classes
    if proba is None and weights is None and not outputs.abstains:
        # For one-hot votes a product is 2 if both give the same wrong class, 1 if they give
        # different wrong ones, and 0 otherwise.
        wrong = np.rint(outputs.errors * outputs.n_samples).astype(np.int64)
        return wrong[:, None] + wrong - disagreements(outputs)
    # The last row is for a member that abstains.
    one_hot = np.vstack([np.eye(count), np.full(count, 1 / count)])
    products = np.zeros((outputs.n_members, outputs.n_members))
    step = max(1, _BLOCK // (outputs.n_members * count), 512 // count)
    for rows in (slice(start, start + step) for start in range(0, outputs.n_samples, step)):
        y = outputs.y[rows]
        support = one_hot[outputs.labels[rows]] if proba is None else proba[rows]
        residuals = np.array(support.transpose(0, 2, 1), dtype=float, order="C")
        residuals[np.arange(len(y)), y] -= 1
        flat = residuals.reshape(-1, outputs.n_members)
        weighted = flat if weights is None else flat * weights[rows].repeat(count)[:, None]
        products += flat.T @ weighted
    return products


class _LogLoss(MetricScorer):
    """Scores the log loss from the true class's probabilities alone."""

    @cached_property
    def _true_proba(self) -> np.ndarray:
        """The (samples, members) support for the true class."""
        proba, y = self.outputs.probabilities, self.outputs.y
        true_proba = self.outputs.oracle if proba is None else proba[np.arange(len(y)), :, y]
        return np.ascontiguousarray(true_proba)

    def of_population(self, population: Population) -> np.ndarray:
        masks = population.masks
        shares = (masks / masks.sum(axis=1, keepdims=True)).T
        step = max(16, _BLOCK // len(masks))
        starts = range(0, len(self._true_proba), step)
        means = (self._true_proba[start : start + step] @ shares for start in starts)
        losses = [_losses(mean, np.zeros(len(mean)), 1.0) for mean in means]
        return np.sum(losses, axis=0) / len(self._true_proba)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        so_far = _weighted_sum(self._true_proba, np.flatnonzero(counts), counts)
        return _losses(self._true_proba, so_far, 1 / (counts.sum() + 1)) / len(so_far)


@kernel
def _weighted_sum(true_proba: np.ndarray, members: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sum some members' probabilities of the true class, each times its count."""
    total = np.zeros(len(true_proba))
    for row in range(len(true_proba)):
        for member in members:
            total[row] += counts[member] * true_proba[row, member]
    return total


@kernel
def _losses(true_proba: np.ndarray, so_far: np.ndarray, scale: float) -> np.ndarray:
    """Sum each column's log loss, once it is added to ``so_far`` and scaled.

    Sixteen probabilities share one logarithm, as their product cannot underflow.
    """
    losses = np.zeros(true_proba.shape[1])
    product = np.empty(true_proba.shape[1])
    for start in range(0, len(true_proba), 16):
        product[:] = 1
        for row in range(start, min(start + 16, len(true_proba))):
            offset = so_far[row]
            for column in range(len(product)):
                value = (offset + true_proba[row, column]) * scale
                product[column] *= value if value > SMALLEST_PROBABILITY else SMALLEST_PROBABILITY
        for column in range(len(product)):
            losses[column] -= np.log(product[column])
    return losses


_FAST = {"log_loss": _LogLoss, "roc_auc": AreaScorer, "average_precision": PrecisionScorer}
