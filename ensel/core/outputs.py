"""What a pool's members say about some samples. The whole numerical core works on this."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ensel.core.kernels import kernel

_MOST_REPEATED = 200_000_000  # Labels or probabilities, once rows are repeated by their weights.
_STEPS = 16  # A weight that is not whole is rounded to this many parts of the mean weight.
NO_CLASSES = np.empty(0)
"""Stands for the classes throughout a regression."""


def label_type(n_classes: int) -> type[np.unsignedinteger]:
    """The narrowest type that holds the class codes, and one more for abstaining."""
    return np.uint8 if n_classes < 256 else np.uint16


@dataclass(eq=False)
class Outputs:
    """Members' outputs, with classes coded 0, 1, ... in sorted order.

    Plugins are given this for a pool or for one ensemble.

    Attributes
    ----------
    labels : ndarray
        (samples, members) class codes; ``n_classes`` where a member abstains.
    y : ndarray
        (samples,) true class codes; empty when new samples are being predicted.
    n_classes : int
    probabilities : ndarray or None
        (samples, members, classes); all 0 where a member abstains.
    weights : ndarray or None
        (members,): how often each member counts. None is once each.
    sample_weight : ndarray or None
        (samples,): how often each sample counts. None is once each.
    classes : ndarray or None
        The user's label for each code, if known.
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

    are_numbers: ClassVar[bool] = False

    labels: np.ndarray
    y: np.ndarray
    n_classes: int
    probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    classes: np.ndarray | None = None
    positive: int | None = None
    times: np.ndarray | None = None
    pair_counts: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    pair_tables: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.labels = np.ascontiguousarray(self.labels, dtype=label_type(self.n_classes))
        self.y = np.ascontiguousarray(self.y, dtype=np.int64)

    @property
    def n_samples(self) -> int:
        return self.labels.shape[0]

    @property
    def n_members(self) -> int:
        return self.labels.shape[1]

    @property
    def oracle(self) -> np.ndarray:
        """Whether the member is right, as (samples, members)."""
        return self.labels == self.y.astype(label_type(self.n_classes))[:, None]

    @property
    def soft(self) -> np.ndarray:
        """``probabilities``, for a part that has declared that it needs them."""
        if self.probabilities is None:
            raise ValueError("the members give only labels; declare probabilities=True")
        return self.probabilities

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
    def row_weights(self) -> np.ndarray:
        """Each sample's weight in a fit."""
        given = self.sample_weight
        return np.ones(self.n_samples) if given is None else for_fitting(given)

    @property
    def commonest(self) -> int:
        """The code of the commonest class."""
        return int(np.bincount(self.y, self.sample_weight).argmax())

    @property
    def counts(self) -> np.ndarray:
        """``weights``, or a one for each member."""
        return np.ones(self.n_members) if self.weights is None else self.weights

    def votes(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(samples, classes): the summed weights of the members that vote for each class."""
        return self.without_probabilities().support(weights)

    def support(
        self, weights: np.ndarray | None = None, into: np.ndarray | None = None
    ) -> np.ndarray:
        """(samples, classes): the weighted sum of probabilities, or of votes if there are none.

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
        """(samples, classes) in proportion to the weighted mean; of numbers, that mean itself."""
        return self.support(weights)

    def members(self, positions: Any, weights: np.ndarray | None = None) -> "Outputs":
        """The outputs of some members."""
        soft = None if self.probabilities is None else self.probabilities.take(positions, axis=1)
        return self._with(
            labels=self.labels.take(positions, axis=1), probabilities=soft, weights=weights
        )

    def ensemble(self, members: Any) -> "Outputs":
        """The outputs of a search's result, weighted by how often it holds each member."""
        distinct, counts = np.unique(members, return_counts=True)
        return self.members(distinct, counts.astype(float) if counts.max() > 1 else None)

    def rows(self, rows: Any) -> "Outputs":
        """The outputs on some samples."""
        return self._with(
            labels=self.labels[rows],
            y=self.y[rows],
            probabilities=None if self.probabilities is None else self.probabilities[rows],
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            times=None if self.times is None else self.times[rows],
        )

    def truth(self) -> "Outputs":
        """Without any member: all that a metric needs."""
        return self._with(labels=self.labels[:, :0], probabilities=None, weights=None)

    def repeated(self) -> "Outputs":
        """With each sample repeated by its weight, for a part that takes no weights."""
        if (weights := self.sample_weight) is None:
            return self
        width = self.n_members * (1 if self.probabilities is None else self.n_classes)
        most = max(_MOST_REPEATED // max(width, 1), self.n_samples)
        return self._with(sample_weight=None).rows(repeated_rows(weights, most))

    def widened(self) -> "Outputs":
        """With room for true classes that the members never met, as a test set may hold."""
        missing = int(self.y.max()) + 1 - self.n_classes
        if missing <= 0:
            return self
        soft = self.probabilities
        soft = None if soft is None else np.pad(soft, ((0, 0), (0, 0), (0, missing)))
        return self._with(n_classes=self.n_classes + missing, probabilities=soft)

    def without_probabilities(self) -> "Outputs":
        return replace(self, probabilities=None)

    def _with(self, **changes: Any) -> "Outputs":
        return replace(self, pair_counts={}, pair_tables={}, **changes)


class RegressionOutputs(Outputs):
    """Regressors' outputs: ``labels`` and ``y`` are numbers, and support has one column."""

    are_numbers = True

    def __post_init__(self) -> None:
        self.labels = np.ascontiguousarray(self.labels, float)
        self.y = np.ascontiguousarray(self.y, float)
        self.n_classes = 1
        self.classes = NO_CLASSES

    @property
    def oracle(self) -> np.ndarray:
        raise ValueError("numbers are neither right nor wrong, so this needs classes")

    @cached_property
    def errors(self) -> np.ndarray:
        """(members,) mean squared errors."""
        return np.average(np.square(self.labels - self.y[:, None]), 0, self.sample_weight)

    @cached_property
    def abstains(self) -> bool:
        return False

    @property
    def commonest(self) -> int:
        return 0

    def support(
        self, weights: np.ndarray | None = None, into: np.ndarray | None = None
    ) -> np.ndarray:
        weights = np.asarray(self.counts if weights is None else weights, dtype=np.float64)
        held = slice(None) if weights.all() else np.flatnonzero(weights)
        total = (self.labels[:, held] @ weights[held])[:, None]
        return total if into is None else np.add(into, total, out=into)

    def pooled(self, weights: np.ndarray | None = None) -> np.ndarray:
        weights = self.counts if weights is None else weights
        return self.support(weights / weights.sum())

    def widened(self) -> Outputs:
        return self


def outputs_of(labels: Any, y: Any, classes: np.ndarray, soft: Any = None, **more: Any) -> Outputs:
    """Without any classes, the outputs are numbers."""
    kind = Outputs if len(classes) else RegressionOutputs
    return kind(labels, y, len(classes), soft, classes=classes, **more)


def side_by_side(parts: list[Outputs]) -> Outputs:
    """Several members' outputs on the same samples, as one."""
    soft = None if parts[0].probabilities is None else np.hstack([part.soft for part in parts])
    return parts[0]._with(labels=np.hstack([part.labels for part in parts]), probabilities=soft)


def repeated_rows(weights: np.ndarray, most: int) -> np.ndarray:
    """Each row's position as often as its weight, if need be scaled down to ``most`` rows."""
    if (weights % 1).any() or weights.sum() > most:
        weights = weights * min(_STEPS * len(weights), most) / weights.sum()
    counts = np.diff(np.rint(np.cumsum(weights)), prepend=0).astype(np.int64)
    return np.repeat(np.arange(len(weights)), counts)


def for_fitting(weights: np.ndarray) -> np.ndarray:
    """Whole weights as they are, and others scaled to a mean of 1, since a penalty has a scale."""
    return weights / weights.mean() if (weights % 1).any() else weights


def shares(support: np.ndarray, commonest: int | None = None) -> np.ndarray:
    """(samples, classes) scaled to sum to 1. With no support, a sample gets the commonest class."""
    total = (support @ np.ones(support.shape[1]))[:, None]
    if total.all():
        return support / total
    count = support.shape[1]
    unsupported = 1 / count if commonest is None else np.arange(count) == commonest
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
    soft: np.ndarray, members: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for row in range(len(soft)):
        for member in members:
            for label in range(soft.shape[2]):
                total[row, label] += weights[member] * soft[row, member, label]
