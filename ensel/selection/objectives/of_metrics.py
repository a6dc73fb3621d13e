"""Every metric as an objective, taken on the mean of probabilities or else on the vote shares."""

from functools import cached_property
from typing import Any

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.metrics import METRICS, SMALLEST_PROBABILITY, brier_scale, ranked_classes
from ensel.core.outputs import Outputs
from ensel.diversity.bits import disagreements
from ensel.diversity.scorers import Scorer, TableScorer
from ensel.selection.objectives.sums import MetricScorer
from ensel.selection.objectives.tallies import TallyScorer

_BLOCK = 2**19  # Numbers handled together.


@register.objective("accuracy", better="higher", probabilities="optional", prepared=True)
def accuracy(outputs: Outputs) -> Scorer:
    """Accuracy."""
    return TallyScorer(outputs, METRICS["accuracy"])


@register.objective("balanced_accuracy", better="higher", probabilities="optional", prepared=True)
def balanced_accuracy(outputs: Outputs) -> Scorer:
    """The mean of the classes' recalls."""
    return TallyScorer(outputs, METRICS["balanced_accuracy"])


@register.objective("f1_macro", better="higher", probabilities="optional", prepared=True)
def f1_macro(outputs: Outputs) -> Scorer:
    """The mean of the classes' F1 scores."""
    return TallyScorer(outputs, METRICS["f1_macro"])


@register.objective("roc_auc", better="higher", probabilities="optional", prepared=True)
def roc_auc(outputs: Outputs) -> Scorer:
    """The area under the ROC curve, averaged over one-against-rest problems."""
    if not len(ranked_classes(outputs.y, outputs.n_classes)):
        raise ValueError("roc_auc needs samples of two classes")
    return _Area(outputs, METRICS["roc_auc"])


@register.objective("log_loss", better="lower", probabilities="optional", prepared=True)
def log_loss(outputs: Outputs) -> Scorer:
    """Log loss."""
    return _LogLoss(outputs, METRICS["log_loss"])


@register.objective("vote_brier", better="lower", prepared=True)
def vote_brier(outputs: Outputs) -> Scorer:
    """The Brier score of the vote shares."""
    return _squared_error(outputs, _vote_products(outputs))


@register.objective("balanced_vote_brier", better="lower", prepared=True)
def balanced_vote_brier(outputs: Outputs) -> Scorer:
    """The Brier score of the vote shares, with every class weighing the same."""
    classes = (outputs.rows(outputs.y == label) for label in np.unique(outputs.y))
    products: Any = sum(_vote_products(rows) / rows.n_samples for rows in classes)
    return _squared_error(outputs, products * outputs.n_samples / len(np.unique(outputs.y)))


def _vote_products(outputs: Outputs) -> Any:
    wrong = np.rint(outputs.errors * outputs.n_samples).astype(np.int64)
    return wrong[:, None] + wrong - disagreements(outputs)


@register.objective("brier", better="lower", probabilities="optional", prepared=True)
def brier(outputs: Outputs) -> Scorer:
    """The Brier score."""
    if outputs.probabilities is None:
        return vote_brier(outputs)
    products = np.zeros((outputs.n_members, outputs.n_members))
    step = max(1, _BLOCK // outputs.probabilities[0].size, 512 // outputs.n_classes)
    for start in range(0, outputs.n_samples, step):
        y, soft = outputs.y[start : start + step], outputs.probabilities[start : start + step]
        residuals = np.array(soft.transpose(0, 2, 1), dtype=float, order="C")
        residuals[np.arange(len(y)), y] -= 1
        flat = residuals.reshape(-1, outputs.n_members)
        products += flat.T @ flat
    return _squared_error(outputs, products)


def _squared_error(outputs: Outputs, products: np.ndarray) -> Scorer:
    """``products`` holds the inner products of the members' residuals."""
    scale = brier_scale(outputs.n_classes) / outputs.n_samples
    return TableScorer(products, lambda size, _, block: block * scale / size**2)


class _LogLoss(MetricScorer):
    @cached_property
    def _own(self) -> np.ndarray:
        """(samples, members): the support for the true class."""
        soft, y = self.outputs.probabilities, self.outputs.y
        own = self.outputs.oracle if soft is None else soft[np.arange(len(y)), :, y]
        return np.ascontiguousarray(own)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        shares, step = (masks / masks.sum(axis=1, keepdims=True)).T, max(16, _BLOCK // len(masks))
        blocks = (self._own[start : start + step] for start in range(0, len(self._own), step))
        means = (block @ shares for block in blocks)
        losses = [_losses(mean, np.zeros(len(mean)), 1.0) for mean in means]
        return np.sum(losses, axis=0) / len(self._own)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        so_far = _weighted_sum(self._own, np.flatnonzero(counts), counts)
        return _losses(self._own, so_far, 1 / (counts.sum() + 1)) / len(so_far)


@kernel
def _weighted_sum(own: np.ndarray, members: np.ndarray, counts: np.ndarray) -> np.ndarray:
    total = np.zeros(len(own))
    for row in range(len(own)):
        for member in members:
            total[row] += counts[member] * own[row, member]
    return total


@kernel
def _losses(own: np.ndarray, so_far: np.ndarray, scale: float) -> np.ndarray:
    """Each column's summed loss. Sixteen probabilities share one logarithm without underflow."""
    losses, product = np.zeros(own.shape[1]), np.empty(own.shape[1])
    for start in range(0, len(own), 16):
        product[:] = 1
        for row in range(start, min(start + 16, len(own))):
            offset = so_far[row]
            for column in range(len(product)):
                value = (offset + own[row, column]) * scale
                product[column] *= value if value > SMALLEST_PROBABILITY else SMALLEST_PROBABILITY
        for column in range(len(product)):
            losses[column] -= np.log(product[column])
    return losses


class _Area(MetricScorer):
    @cached_property
    def _sides(self) -> list[list[np.ndarray]]:
        """For each ranked class, the members' support for it on its samples and on the rest."""
        outputs, soft, sides = self.outputs, self.outputs.probabilities, []
        for label in ranked_classes(outputs.y, outputs.n_classes):
            support = outputs.labels == label if soft is None else soft[:, :, label]
            inside = outputs.y == label
            sides.append([np.ascontiguousarray(support[rows].T) for rows in (inside, ~inside)])
        return sides

    def additions(self, counts: np.ndarray) -> np.ndarray:
        held, areas = np.flatnonzero(counts), np.zeros(len(counts))
        step = max(1, _BLOCK // 8 // self.outputs.n_samples)
        for sides in self._sides:
            sums = [(counts[held, None] * side[held]).sum(axis=0, dtype=float) for side in sides]
            for start in range(0, len(counts), step):
                inside, outside = (
                    s[start : start + step] + t for s, t in zip(sides, sums, strict=True)
                )
                inside.sort(axis=1)
                outside.sort(axis=1)
                areas[start : start + step] += _areas(inside, outside)
        return areas / len(self._sides)


@kernel
def _areas(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Each row's AUC, from its sorted scores inside the class and outside it."""
    areas, others = np.empty(len(inside)), outside.shape[1]
    for row in range(len(inside)):
        below = through = pairs = 0
        for score in inside[row]:
            while below < others and outside[row, below] < score:
                below += 1
            through = max(through, below)
            while through < others and outside[row, through] == score:
                through += 1
            pairs += below + through
        areas[row] = pairs / (2 * inside.shape[1] * others)
    return areas
