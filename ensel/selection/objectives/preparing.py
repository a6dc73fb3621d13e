"""Find an objective by name, and prepare it for a pool."""

from dataclasses import replace
from functools import partial

import numpy as np

from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.diversity.scorers import Scorer
from ensel.parts import registry
from ensel.parts.registry import Part
from ensel.selection.objectives.blends import blend_scorer, weighted_error_scorer
from ensel.selection.objectives.metrics import objective_of


def find_objective(name: str, metric: Metric | None = None) -> Part:
    """Return the objective called ``name``.

    A scikit-learn scorer is an objective too. The blends follow the metric.
    """
    if scorer := {"blend": blend_scorer, "weighted_error": weighted_error_scorer}.get(name):
        return replace(registry.get("objective", name), function=partial(scorer, metric=metric))
    if metric and metric.name == name and metric is not METRICS.get(name):
        return objective_of(metric)
    return registry.get("objective", name)


def prepare(objective: str | Part, outputs: Outputs) -> Scorer:
    """Return a scorer of an objective for ensembles of this pool."""
    part = registry.get("objective", objective) if isinstance(objective, str) else objective
    if part.traits["probabilities"] is True and outputs.probabilities is None:
        raise ValueError(f"{part} needs probabilities, but the members give only labels")
    if not part.traits["probabilities"]:
        outputs = outputs.without_probabilities()
    if not part.traits["sample_weight"]:
        outputs = outputs.repeated()
    if not part.traits["prepared"]:
        return _OneByOne(part, outputs)
    scorer = part(outputs)
    if not isinstance(scorer, Scorer):
        raise ValueError(f"{part} is declared as prepared, so it must return a Scorer")
    return scorer if part.built_in or "measure" in part.traits else _Checked(part, scorer)


def value_of_all(name: str, outputs: Outputs) -> float:
    """Return the objective's value for the ensemble of every member."""
    smallest = registry.get("objective", name).traits["min_size"]
    if outputs.n_members < smallest:
        raise ValueError(f"{name} needs at least {smallest} members, not {outputs.n_members}")
    return float(prepare(name, outputs)(np.ones((1, outputs.n_members), bool))[0])


class _OneByOne(Scorer):
    """Call an objective that is not prepared on each ensemble, and remember its values."""

    def __init__(self, part: Part, outputs: Outputs) -> None:
        self._part, self._outputs = part, outputs
        self._known: dict[bytes, object] = {}

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        keys = [key.tobytes() for key in np.packbits(masks, axis=1)]
        for key, mask in zip(keys, masks, strict=True):
            if key not in self._known:
                self._known[key] = self._part(self._outputs.members(np.flatnonzero(mask)))
        return _check(self._part, [self._known[key] for key in keys], len(masks))


class _Checked(Scorer):
    """Check the values that a plugin's scorer gives."""

    def __init__(self, part: Part, scorer: Scorer) -> None:
        self._part = part
        self._scorer = scorer
        self.repeats = scorer.repeats

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return _check(self._part, self._scorer(masks), len(masks))

    def additions(self, counts: np.ndarray) -> np.ndarray:
        return _check(self._part, self._scorer.additions(counts), len(counts))


def _check(part: Part, values: object, count: int) -> np.ndarray:
    """Return the values as floats, or refuse them unless they are ``count`` finite numbers."""
    array = np.asarray(values)
    if array.shape != (count,) or array.dtype.kind not in "fiub":
        raise ValueError(f"{part} must give one number for each ensemble")
    if not np.isfinite(array).all():
        raise ValueError(f"{part} gave NaN or an infinite value")
    return array.astype(float)
