"""Metrics of the winning label as objectives: those that follow from each class's tallies."""

from functools import cached_property
from typing import Any

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.metrics import positive_of
from ensel.diversity.populations import Population
from ensel.diversity.voting import LostVotes
from ensel.selection.objectives.sums import MetricScorer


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
        outputs, total = self.outputs, self.sum.of(counts)
        weights = outputs.sample_weight
        weights = np.ones(outputs.n_samples, np.int32) if weights is None else weights
        soft = outputs.probabilities if counts.any() else None
        hits_only = self.metric.name == "accuracy"
        hits, said = _tally(outputs.labels, soft, outputs.y, weights, total, hits_only)
        assert self.metric.of_tallies
        true = np.bincount(outputs.y, outputs.sample_weight, outputs.n_classes)
        return self.metric.of_tallies(hits.T, said.T, true, positive_of(outputs))


@kernel
def _tally(
    labels: np.ndarray,
    soft: Any,
    y: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    hits_only: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """(classes, members) twice: with each member added, each class's hits and its predictions."""
    members, n_classes = labels.shape[1], total.shape[1]
    hits, said = (
        np.zeros((n_classes, members), weights.dtype),
        np.zeros((n_classes, members), weights.dtype),
    )
    sure_hits, sure_said = (
        np.zeros((n_classes, 1), weights.dtype),
        np.zeros((n_classes, 1), weights.dtype),
    )
    contenders, wins = np.empty(n_classes + 1, np.int64), np.empty(n_classes, np.int32)
    winner, highest = np.empty(members, np.int32), np.empty(members)
    for row in range(len(y)):
        leader, lead, truth, weight = 0, total[row, 0], y[row], weights[row]
        for label in range(1, n_classes):
            leader = label if total[row, label] > lead else leader
            lead = max(lead, total[row, label])
        count = 0
        for label in range(n_classes):
            contenders[count] = label
            raised = total[row, label] + 1
            takes_over = (raised > lead) | ((raised == lead) & (label < leader))
            wins[label] = label if takes_over else leader
            count += takes_over
        if count == 1 or (hits_only and wins[truth] != truth):
            sure_hits[truth, 0] += weight * (leader == truth)
            sure_said[leader, 0] += weight
            continue
        if soft is None:
            for member in range(members):
                winner[member] = wins[labels[row, member]]
        else:
            highest[:] = -1
            for label in contenders[:count]:
                so_far = total[row, label]
                for member in range(members):
                    value = so_far + soft[row, member, label]
                    winner[member] = label if value > highest[member] else winner[member]
                    highest[member] = value if value > highest[member] else highest[member]
        for member in range(members):
            hits[truth, member] += weight if winner[member] == truth else 0
        if not hits_only:
            for member in range(members):
                said[winner[member], member] += weight
    return hits + sure_hits, said + sure_said
