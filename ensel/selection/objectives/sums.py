"""Objectives that score the sum of the members' votes or probabilities."""

from functools import cached_property

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.diversity.populations import Population
from ensel.diversity.scorers import BitScorer
from ensel.diversity.voting import LostVotes


class RunningSum:
    """An ensemble's summed support, updated by the members that came and went since last asked."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._counts = np.zeros(outputs.n_members, np.int64)
        self._total = np.zeros((outputs.n_samples, outputs.n_classes))

    def of(self, counts: np.ndarray) -> np.ndarray:
        """Return the (samples, classes) support. The array is reused by the next call."""
        change = counts - self._counts
        # Subtracting probabilities would leave rounding errors that break ties.
        is_inexact = change.min() < 0 and self._outputs.plain_rule == "mean"
        if is_inexact or np.count_nonzero(change) > np.count_nonzero(counts):
            self._total[:] = 0
            change = counts
        self._outputs.support(change, into=self._total)
        self._counts = counts.astype(np.int64)
        return self._total


class MetricScorer(BitScorer):
    """Scores any metric of the mean of probabilities, or of the vote shares if there are none."""

    repeats = True

    def __init__(self, outputs: Outputs, metric: Metric) -> None:
        self.outputs = outputs
        self.metric = metric
        self.sum = RunningSum(outputs)

    def of_population(self, population: Population) -> np.ndarray:
        distinct, inverse = population.distinct()
        counts = distinct.masks.astype(np.int64)
        return np.array([self._score(self.sum.of(c), c.sum()) for c in counts])[inverse]

    def additions(self, counts: np.ndarray) -> np.ndarray:
        total = self.sum.of(counts)
        sums = (self.outputs.support(added, into=total.copy()) for added in np.eye(len(counts)))
        return np.array([self._score(support, counts.sum() + 1) for support in sums])

    def _score(self, total: np.ndarray, size: int) -> float:
        outputs = self.outputs
        proba = shares(total, outputs.class_shares) if outputs.abstains else total / size
        return self.metric.score(outputs, proba)


class TallyScorer(MetricScorer):
    """Tries each candidate only on the samples whose winner one more member could change."""

    @cached_property
    def _lost(self) -> LostVotes:
        return LostVotes(self.outputs)

    def of_population(self, population: Population) -> np.ndarray:
        outputs = self.outputs
        by_vote = outputs.probabilities is None and self.metric.name == "accuracy"
        is_plain = outputs.sample_weight is None and not outputs.abstains
        if by_vote and is_plain and len(population.bits) > 1:
            return (outputs.n_samples - self._lost(population)) / outputs.n_samples
        return super().of_population(population)

    def additions(self, counts: np.ndarray) -> np.ndarray:
        if self.outputs.abstains:
            return super().additions(counts)
        outputs = self.outputs
        weights = outputs.sample_weight
        if weights is None:
            weights = np.ones(outputs.n_samples, np.int32)
        # The last column is for the samples that turn out alike whoever is added.
        tallies = np.zeros((2, outputs.n_classes, outputs.n_members + 1), weights.dtype)
        _tally(
            outputs.labels,
            outputs.probabilities if counts.any() else None,
            outputs.y,
            weights,
            self.sum.of(counts),
            self.metric.name == "accuracy",
            np.empty((3, max(outputs.n_classes + 1, outputs.n_members)), np.int32),
            np.empty(outputs.n_members),
            *tallies,
        )
        hits, predicted = tallies[:, :, :-1] + tallies[:, :, -1:]
        true = np.bincount(outputs.y, outputs.sample_weight, outputs.n_classes)
        assert self.metric.of_tallies
        return self.metric.of_tallies(hits.T, predicted.T, true, outputs.target.positive_or_last)


@kernel
def _tally(
    labels: np.ndarray,
    proba: np.ndarray | None,
    y: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    hits_only: bool,
    scratch: np.ndarray,
    highest: np.ndarray,
    hits: np.ndarray,
    predicted: np.ndarray,
) -> None:
    """Count each class's ``hits`` and ``predicted`` rows, with each member added in turn."""
    members, n_classes = labels.shape[1], total.shape[1]
    contenders = scratch[0]  # The classes that one more vote would make the winner.
    wins = scratch[1]  # The winner after a vote for each class.
    winner = scratch[2]  # The winner with each member.
    for row in range(len(y)):
        truth, weight = y[row], weights[row]
        leader = 0
        lead = total[row, 0]
        for label in range(1, n_classes):
            leader = label if total[row, label] > lead else leader
            lead = total[row, label] if total[row, label] > lead else lead
        count = 0
        for label in range(n_classes):
            contenders[count] = label
            raised = total[row, label] + 1
            takes_over = (raised > lead) | ((raised == lead) & (label < leader))
            wins[label] = label if takes_over else leader
            count += takes_over
        if count == 1 or (hits_only and wins[truth] != truth):
            hits[truth, members] += weight if leader == truth else 0
            predicted[leader, members] += weight
            continue
        if proba is None:
            for member in range(members):
                winner[member] = wins[labels[row, member]]
        else:
            for member in range(members):
                highest[member] = -1
            for slot in range(count):
                label = contenders[slot]
                so_far = total[row, label]
                for member in range(members):
                    value = so_far + proba[row, member, label]
                    winner[member] = label if value > highest[member] else winner[member]
                    highest[member] = value if value > highest[member] else highest[member]
        for member in range(members):
            hits[truth, member] += weight if winner[member] == truth else 0
        if not hits_only:
            for member in range(members):
                predicted[winner[member], member] += weight
