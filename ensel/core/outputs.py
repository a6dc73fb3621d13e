"""What a pool's members say about some samples. The whole numerical core works on this."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensel.core.kernels import kernel


def label_type(n_classes: int) -> type[np.unsignedinteger]:
    """The narrowest type that holds the class codes."""
    return np.uint8 if n_classes <= 256 else np.uint16


@dataclass(eq=False)
class Outputs:
    """Members' outputs, with classes coded 0, 1, ... in sorted order.

    Attributes
    ----------
    labels : (samples, members) class codes
    y : (samples,) true class codes; empty when new samples are being predicted
    n_classes : int
    probabilities : (samples, members, classes), or None
    weights : (members,) how often each member counts, or None for once each
    pair_counts : (members, members) counts of samples that are known already, by name
    pair_tables : (members, members) pairwise measures that are known already, by name
    """

    labels: np.ndarray
    y: np.ndarray
    n_classes: int
    probabilities: np.ndarray | None = None
    weights: np.ndarray | None = None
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
        """(samples, members): whether the member is right."""
        return self.labels == self.y.astype(label_type(self.n_classes))[:, None]

    @property
    def soft(self) -> np.ndarray:
        """``probabilities``, for a part that has declared that it needs them."""
        if self.probabilities is None:
            raise ValueError("the members give only labels; declare probabilities=True")
        return self.probabilities

    @cached_property
    def errors(self) -> np.ndarray:
        """(members,): the share of samples that each member gets wrong."""
        if "common_errors" in self.pair_counts:
            return np.diagonal(self.pair_counts["common_errors"]) / self.n_samples
        return _count_errors(self.labels, self.y) / self.n_samples

    @property
    def counts(self) -> np.ndarray:
        """(members,): ``weights``, or ones."""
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

    def members(self, positions: Any, weights: np.ndarray | None = None) -> "Outputs":
        """The outputs of some members."""
        soft = None if self.probabilities is None else self.probabilities.take(positions, axis=1)
        return Outputs(self.labels.take(positions, axis=1), self.y, self.n_classes, soft, weights)

    def ensemble(self, members: Any) -> "Outputs":
        """The outputs of a search's result, weighted by how often it holds each member."""
        distinct, counts = np.unique(members, return_counts=True)
        return self.members(distinct, counts.astype(float) if counts.max() > 1 else None)

    def rows(self, rows: Any) -> "Outputs":
        """The outputs on some samples."""
        soft = None if self.probabilities is None else self.probabilities[rows]
        return Outputs(self.labels[rows], self.y[rows], self.n_classes, soft, self.weights)

    def widened(self) -> "Outputs":
        """With room for true classes that the members never met, as a test set may hold."""
        missing = int(self.y.max()) + 1 - self.n_classes
        if missing <= 0:
            return self
        soft = self.probabilities
        soft = None if soft is None else np.pad(soft, ((0, 0), (0, 0), (0, missing)))
        return Outputs(self.labels, self.y, self.n_classes + missing, soft, self.weights)

    def without_probabilities(self) -> "Outputs":
        return replace(self, probabilities=None)


@kernel
def _count_errors(labels: np.ndarray, y: np.ndarray) -> np.ndarray:
    wrong = np.zeros(labels.shape[1], np.int64)
    for row in range(len(labels)):
        said, truth = labels[row], y[row]
        for member in range(len(wrong)):
            wrong[member] += said[member] != truth
    return wrong


@kernel
def _add_votes(
    labels: np.ndarray, members: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for row in range(len(labels)):
        for member in members:
            total[row, labels[row, member]] += weights[member]


@kernel
def _add_probabilities(
    soft: np.ndarray, members: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for row in range(len(soft)):
        for member in members:
            for label in range(soft.shape[2]):
                total[row, label] += weights[member] * soft[row, member, label]
