"""The predictions of a pool's members on some rows. The whole numerical core works on these."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.kernels import kernel
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Rows

_MOST_REPEATED = 200_000_000  # Labels or probabilities, once rows are repeated by their weights.
_FEW_REPEATED = 100_000  # Rows, up to which whole weights are followed however large they are.
_STEPS = 16  # A weight that is not whole is rounded to this many parts of the mean weight.


def label_type(n_classes: int) -> type[np.unsignedinteger]:
    """Return the narrowest type that holds the class codes, and one more for abstaining."""
    return np.uint8 if n_classes < 256 else np.uint16


class Outputs:
    """Members' outputs, with classes coded 0, 1, ... in sorted order.

    Plugins are given this for a pool or for one ensemble.

    Attributes
    ----------
    labels : ndarray
        (samples, members) class codes; ``n_classes`` where a member abstains. In a regression,
        they are the members' numbers, and NaN where a member abstains.
    y : ndarray
        (samples,) true class codes; empty when new samples are being predicted.
    n_classes : int
    probabilities : ndarray or None
        (samples, members, classes); all 0 where a member abstains.
    confidence : ndarray or None
        (samples, members): how sure each says it is of its label, on a scale of its own; NaN where
        it does not say.
    weights : ndarray or None
        (members,): how often each member counts. None is once each.
    sample_weight : ndarray or None
        (samples,): how often each sample counts. None is once each.
    classes : ndarray
        The user's label for each code.
    positive : int or None
        The code of the positive class, if the user named one.
    times : ndarray or None
        (samples,) where samples come in time, so that folds must learn from the past alone.
    pair_counts, pair_tables : dict
        (members, members) counts of samples, and pairwise measures, that are known already.

    Examples
    --------
    >>> outputs = Outputs(np.array([[0, 0, 1], [1, 0, 1]]), y=np.array([0, 1]), n_classes=2)
    >>> outputs.errors
    array([0. , 0.5, 0.5])
    >>> outputs.members([1, 2]).votes()
    array([[1., 1.],
           [1., 1.]])
    """

    def __init__(
        self,
        labels: np.ndarray,
        samples: Samples | None = None,
        probabilities: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        confidence: np.ndarray | None = None,
        *,
        y: ArrayLike = (),
        n_classes: int = 0,
    ) -> None:
        self.samples = samples or Samples(np.asarray(y), Target(np.arange(n_classes)))
        self.target = self.samples.target
        self.n_classes = self.target.n_columns
        dtype = float if self.target.is_regression else label_type(self.n_classes)
        self.labels: np.ndarray = np.ascontiguousarray(labels, dtype)
        self.probabilities = probabilities
        self.weights = weights
        self.confidence = confidence
        self.pair_counts: dict[str, np.ndarray] = {}
        self.pair_tables: dict[str, np.ndarray] = {}

    @property
    def y(self) -> np.ndarray:
        return self.samples.y

    @property
    def sample_weight(self) -> np.ndarray | None:
        return self.samples.sample_weight

    @property
    def times(self) -> np.ndarray | None:
        return self.samples.times

    @property
    def classes(self) -> np.ndarray:
        return self.target.classes

    @property
    def positive(self) -> int | None:
        return self.target.positive

    @property
    def n_samples(self) -> int:
        return self.labels.shape[0]

    @property
    def n_members(self) -> int:
        return self.labels.shape[1]

    @property
    def oracle(self) -> np.ndarray:
        """Whether the member is right, as (samples, members)."""
        return self.labels == self.y.astype(self.labels.dtype)[:, None]

    @property
    def proba(self) -> np.ndarray:
        """``probabilities``, for a part that has declared that it needs them."""
        if self.probabilities is None:
            raise ValueError("the members give only labels; declare probabilities=True")
        return self.probabilities

    soft = proba

    @cached_property
    def errors(self) -> np.ndarray:
        """The share of samples that each member gets wrong."""
        if self.sample_weight is not None:
            return self.sample_weight @ ~self.oracle / self.sample_weight.sum()
        if "common_errors" in self.pair_counts:
            return np.diagonal(self.pair_counts["common_errors"]) / self.n_samples
        wrong = np.zeros(self.n_members, np.int64)
        _add_errors(self.labels, self.y, wrong)
        return wrong / self.n_samples

    @cached_property
    def abstains(self) -> bool:
        """Whether any member casts no vote on any sample."""
        return bool(self.labels.max(initial=0) == self.n_classes)

    @property
    def absent(self) -> np.ndarray:
        """Whether the member abstains, as (samples, members)."""
        return self.labels == self.n_classes

    @property
    def filled(self) -> np.ndarray:
        """``labels``, with a stand-in wherever a regressor abstains."""
        return self.labels

    @property
    def row_weights(self) -> np.ndarray:
        """Each sample's weight in a fit."""
        return self.samples.row_weights

    @property
    def class_shares(self) -> np.ndarray:
        """Each class's share of the samples, which answers one on which every member abstains."""
        if self.target.is_open:  # The first code stands for no answer.
            return np.eye(1, self.n_classes)[0]
        sizes = np.bincount(self.y, self.sample_weight, self.n_classes)[: self.n_classes]
        return sizes / sizes.sum()

    @property
    def counts(self) -> np.ndarray:
        """``weights``, or a one for each member."""
        return np.ones(self.n_members) if self.weights is None else self.weights

    @property
    def plain_rule(self) -> str:
        """The name of the simplest fusion rule that uses all that the members give."""
        has_only_votes = self.probabilities is None and not self.target.is_regression
        return "majority" if has_only_votes else "mean"

    def votes(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum the weights of the members that vote for each class, as (samples, classes)."""
        return self.without_probabilities().support(weights)

    def support(
        self, weights: np.ndarray | None = None, into: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum the weighted probabilities, or the votes if there are none, as (samples, classes).

        With ``into``, the sum is added to that array.
        """
        weights = np.asarray(self.counts if weights is None else weights, dtype=np.float64)
        if weights.shape != (self.n_members,):
            raise ValueError(f"there are {weights.size} weights for {self.n_members} members")
        total = np.zeros((self.n_samples, self.n_classes)) if into is None else into
        if self.probabilities is None:
            _add_votes(self.labels, np.flatnonzero(weights), weights, total)
        else:
            _add_probabilities(self.probabilities, np.flatnonzero(weights), weights, total)
        return total

    def pooled(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Return support in proportion to the weighted mean or, of numbers, that mean itself."""
        return self.support(weights)

    def members(self, positions: ArrayLike, weights: np.ndarray | None = None) -> "Outputs":
        """Return the outputs of some members."""
        positions = np.asarray(positions, np.intp)
        labels, proba, confidence = self._each(lambda array: array.take(positions, axis=1))
        return type(self)(labels, self.samples, proba, weights, confidence)

    def ensemble(self, members: ArrayLike) -> "Outputs":
        """Return the outputs of a search's result, weighted by how often it holds each member."""
        distinct, counts = np.unique(members, return_counts=True)
        return self.members(distinct, counts.astype(float) if counts.max() > 1 else None)

    def rows(self, rows: Rows) -> "Outputs":
        """Return the outputs on some samples."""
        labels, proba, confidence = self._each(lambda array: array[rows])
        return type(self)(labels, self.samples.take(rows), proba, self.weights, confidence)

    def cells(self, rows: np.ndarray, member: int) -> "Outputs":
        """Return one member's outputs on some samples, without their true values."""
        labels, proba, confidence = self._each(lambda array: array[rows, member][:, None])
        return type(self)(labels, Samples.unknown(self.target), proba, None, confidence)

    def _each(
        self, change: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Change the labels, and any probabilities and confidences, alike."""
        proba, confidence = (
            None if array is None else change(array)
            for array in (self.probabilities, self.confidence)
        )
        return change(self.labels), proba, confidence

    def narrowed(self) -> "Outputs":
        """Return the labels as open answers, so that no array need be as wide as the classes."""
        if self.target.is_open:
            return self
        labels = np.where(self.absent, -1, self.labels.astype(np.int32))
        outputs = open_outputs(labels, self.samples, min(self.n_members, self.n_classes))
        outputs.weights, outputs.confidence = self.weights, self.confidence
        return outputs

    def truth(self) -> "Outputs":
        """Return the outputs of no member, which are all that a metric needs."""
        return self.members([])

    def repeated(self) -> "Outputs":
        """Repeat each sample by its weight, for a part that takes no weights."""
        if self.sample_weight is None:
            return self
        width = self.n_members * (1 if self.probabilities is None else self.n_classes)
        most = max(_MOST_REPEATED // max(width, 1), self.n_samples)
        unweighted = self.with_samples(replace(self.samples, sample_weight=None))
        return unweighted.rows(repeated_rows(self.sample_weight, most))

    def widened(self) -> "Outputs":
        """Make room for true classes that the members never met, as a test set may hold."""
        n_missing = int(self.y.max()) + 1 - self.n_classes
        if n_missing <= 0 or self.target.is_regression:
            return self
        proba = self.probabilities
        if proba is not None:
            proba = np.pad(proba, ((0, 0), (0, 0), (0, n_missing)))
        samples = replace(self.samples, target=self.target.widened(self.n_classes + n_missing))
        return Outputs(self.labels, samples, proba, self.weights, self.confidence)

    def with_samples(self, samples: Samples) -> "Outputs":
        return type(self)(self.labels, samples, self.probabilities, self.weights, self.confidence)

    def without_probabilities(self) -> "Outputs":
        outputs = type(self)(self.labels, self.samples, None, self.weights, self.confidence)
        outputs.pair_counts, outputs.pair_tables = self.pair_counts, self.pair_tables
        return outputs

    def without_zero_weights(self) -> "Outputs":
        if self.sample_weight is None or self.sample_weight.all():
            return self
        return self.rows(self.sample_weight > 0)


class RegressionOutputs(Outputs):
    """Regressors' outputs, in which ``labels`` and ``y`` are numbers and support has one column."""

    @property
    def oracle(self) -> np.ndarray:
        raise ValueError("numbers are neither right nor wrong, so this needs classes")

    @cached_property
    def errors(self) -> np.ndarray:
        """Each member's mean squared error."""
        return np.average(np.square(self.filled - self.y[:, None]), 0, self.sample_weight)

    @cached_property
    def abstains(self) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):  # A sum of squares is the quickest look.
            return not np.isfinite(np.vdot(self.labels, self.labels))

    @property
    def absent(self) -> np.ndarray:
        return np.isnan(self.labels)

    @property
    def filled(self) -> np.ndarray:
        """``labels``, in whose gaps stands the median of the others, or else the mean of y."""
        if not self.abstains:
            return self.labels
        filled = self.labels.copy()
        filled[self.absent.all(axis=1)] = self.samples.mean if len(self.y) else 0
        rows, members = np.nonzero(np.isnan(filled))
        with_gaps, inverse = np.unique(rows, return_inverse=True)
        filled[rows, members] = np.nanmedian(filled[with_gaps], axis=1)[inverse]
        return filled

    def support(
        self, weights: np.ndarray | None = None, into: np.ndarray | None = None
    ) -> np.ndarray:
        weights = np.asarray(self.counts if weights is None else weights, dtype=np.float64)
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        total = (self.filled[:, used] @ weights[used])[:, None]
        return total if into is None else np.add(into, total, out=into)

    def pooled(self, weights: np.ndarray | None = None) -> np.ndarray:
        weights = self.counts if weights is None else weights
        if not self.abstains:
            return self.support(weights / weights.sum())
        # The members that are present carry the weight, even where theirs is 0.
        present = ~self.absent * (weights + 1e-12 * weights.sum())
        total = present.sum(axis=1, keepdims=True)
        return (self.filled * present).sum(axis=1, keepdims=True) / np.where(total, total, 1)


def make_outputs(
    labels: np.ndarray,
    samples: Samples,
    proba: np.ndarray | None = None,
    confidence: np.ndarray | None = None,
) -> Outputs:
    """Return outputs of the kind that suits the samples' target."""
    kind = RegressionOutputs if samples.target.is_regression else Outputs
    return kind(labels, samples, proba, None, confidence)


def open_outputs(answers: np.ndarray, samples: Samples, most: int) -> Outputs:
    """Number each row's different answers from 1, in their sorted order. There are ``most``.

    ``answers`` and ``samples.y`` hold codes of any size, and -1 where a member abstains. A true
    answer that nobody gives gets the last number. No answer has the number 0.
    """
    order = answers.argsort(axis=1)
    ordered = np.take_along_axis(answers, order, axis=1)
    numbers = (np.diff(ordered, axis=1, prepend=-1) > 0).cumsum(axis=1)
    n_classes = most + 2
    labels = np.empty_like(answers)
    np.put_along_axis(labels, order, numbers, axis=1)
    y = (labels * (answers == samples.y[:, None])).max(axis=1)
    target = Target(np.arange(n_classes), is_open=True)
    samples = replace(samples, y=np.where(y > 0, y, n_classes - 1), target=target)
    return Outputs(np.where(answers < 0, n_classes, labels), samples)


def side_by_side(parts: list[Outputs]) -> Outputs:
    """Join several members' outputs on the same samples."""
    return _joined(parts, parts[0].samples, axis=1)


def end_to_end(parts: list[Outputs]) -> Outputs:
    """Join the same members' outputs on several sets of samples."""
    return _joined(parts, Samples.concatenate([part.samples for part in parts]), axis=0)


def _joined(parts: list[Outputs], samples: Samples, axis: int) -> Outputs:
    if len(parts) == 1:
        return parts[0]
    proba = confidence = None
    if parts[0].probabilities is not None:
        proba = np.concatenate([part.proba for part in parts], axis)
    if any(part.confidence is not None for part in parts):
        given = [
            np.full(part.labels.shape, np.nan) if part.confidence is None else part.confidence
            for part in parts
        ]
        confidence = np.concatenate(given, axis)
    labels = np.concatenate([part.labels for part in parts], axis)
    return make_outputs(labels, samples, proba, confidence)


def repeated_rows(weights: np.ndarray, most: int) -> np.ndarray:
    """Repeat each row's position in proportion to its weight, in at most ``most`` rows."""
    ratios = weights / weights[weights > 0].min()  # Their scale makes no difference.
    weights = ratios * min(_STEPS * len(ratios), most) / ratios.sum()
    for multiple in range(1, _STEPS + 1):  # Weights in small whole ratios are followed exactly.
        if multiple * ratios.sum() > min(max(_STEPS * len(ratios), _FEW_REPEATED), most):
            break
        if np.allclose(multiple * ratios, np.rint(multiple * ratios), rtol=1e-9, atol=0):
            weights = multiple * ratios
            break
    # Rounding the running total, and not each weight, keeps the errors from adding up.
    # The offset settles a total of exactly a half, which rounding errors would tip either way.
    counts = np.diff(np.rint(np.cumsum(weights) + 1e-6), prepend=0).astype(np.int64)
    return np.repeat(np.arange(len(weights)), counts)


def shares(support: np.ndarray, fallback: np.ndarray | None = None) -> np.ndarray:
    """Scale each sample's support to sum to 1. One with none gets the fallback, or even shares."""
    total = (support @ np.ones(support.shape[1]))[:, None]
    if total.all():
        return support / total
    unsupported = 1 / support.shape[1] if fallback is None else fallback
    return np.where(total > 0, support / np.where(total > 0, total, 1), unsupported)


@kernel
def _add_errors(labels: np.ndarray, y: np.ndarray, wrong: np.ndarray) -> None:
    for row in range(len(labels)):
        truth = y[row]
        for member in range(len(wrong)):
            wrong[member] += labels[row, member] != truth


@kernel
def _add_votes(
    labels: np.ndarray, members: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for row in range(len(labels)):
        for member in members:
            if labels[row, member] < total.shape[1]:
                total[row, labels[row, member]] += weights[member]


@kernel
def _add_probabilities(
    proba: np.ndarray, members: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for row in range(len(proba)):
        for member in members:
            for label in range(proba.shape[2]):
                total[row, label] += weights[member] * proba[row, member, label]
