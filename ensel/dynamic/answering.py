"""Fit a method of dynamic selection to the selection rows, and predict with it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.outputs import shares
from ensel.dynamic.regions import Regions
from ensel.parts import registry


class Answers(NamedTuple):
    """The (samples, classes) shares of the vote, and how many members voted on each sample."""

    probabilities: np.ndarray
    sizes: np.ndarray


@dataclass
class DynamicMethod:
    """A registered method of dynamic selection, with the state that its ``fit`` gave."""

    name: str
    state: dict[str, object]

    @classmethod
    def fit(cls, name: str, regions: Regions) -> "DynamicMethod":
        """Fit a method to the selection rows' regions, which only a trained one looks at."""
        part = registry.get("dynamic", name)
        if not part.traits["fit"]:
            return cls(name, {})
        fit = replace(part, function=part.traits["fit"])  # So that its faults name the part.
        return cls(name, fit(regions))

    def predict(self, regions: Regions) -> Answers:
        """Vote on each row with the method's weights. Where all are 0, the whole pool votes."""
        part = registry.get("dynamic", self.name)
        selection = regions.selection
        weights = np.asarray(part(regions, **self.state))
        if weights.shape != regions.labels.shape or weights.dtype.kind not in "biuf":
            raise ValueError(f"{part} must return numbers, rows by members, not {weights.shape}")
        if weights.min(initial=0) < 0 or not np.isfinite(weights.max(initial=0)):
            raise ValueError(f"{part} gave NaN, infinite or negative weights")
        votes, sizes = _vote(regions.labels, weights.astype(np.float32), selection.n_classes)
        return Answers(shares(votes, selection.class_shares), sizes)


@kernel
def _vote(labels: np.ndarray, weights: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (rows, classes) weighted votes, and each row's number of voters."""
    votes = np.zeros((len(labels), n_classes + 1))  # The last column takes abstentions.
    sizes = np.zeros(len(labels), np.int64)
    for row in range(len(labels)):
        for member in range(labels.shape[1]):
            votes[row, labels[row, member]] += weights[row, member]
            sizes[row] += weights[row, member] > 0
        if not sizes[row]:
            sizes[row] = labels.shape[1]
            for member in range(labels.shape[1]):
                votes[row, labels[row, member]] += 1
    return votes[:, :n_classes], sizes
