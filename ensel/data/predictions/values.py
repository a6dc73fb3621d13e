"""Telling what a member gives (labels, probabilities, logits or ranks), and converting it."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS
from ensel.core.target import Target
from ensel.data.predictions.schema import Kind
from ensel.data.targets import as_numbers

ROUNDING = 1e-6  # How far outside 0 to 1 a float32 probability may stray: a few steps of 1.2e-7.
_FEW = 20  # Values that tell nothing of their kind.
_MOST_FAULTY = 0.05  # With this share outside 0 to 1, values are not meant as probabilities.
SUM_TOLERANCE = 0.05  # Probabilities of ten classes that were saved with two decimals still pass.


def typed(
    name: str, values: np.ndarray, target: Target, kind: Kind | None
) -> tuple[np.ndarray, Kind]:
    """Return a member's values and their kind, which is found out unless it is given.

    Labels come back in any type but float, and all other kinds as floats.
    """
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if target.is_regression:
        return as_numbers(values, f"member {name}", flat=True), "numbers"
    if kind not in (None, "labels"):
        return as_floats(name, values), kind
    values = unboxed(values)
    if values.dtype.kind not in "iuf":
        return values.astype(object) if values.dtype.kind == "U" else values, "labels"
    if kind is None and (values.ndim > 1 or are_scores(values, target.classes)):
        scores = as_floats(name, values)
        return scores, kind_of_scores(scores)
    if values.ndim > 1:
        raise ValueError(f"member {name} was chosen on labels, but gave {values.shape}")
    return _as_labels(values) if values.dtype.kind == "f" else values, "labels"


def as_floats(name: str, values: np.ndarray) -> np.ndarray:
    try:
        return values if values.dtype.kind == "f" else values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"member {name} was chosen on numbers, but now gives others: {error}"
        ) from None


def unboxed(values: np.ndarray) -> np.ndarray:
    """Convert fractions that came as Python objects, as those of nullable columns do, to floats."""
    if values.dtype == object and any(
        isinstance(v, float) and v % 1 > 0 for v in values[:1000].flat
    ):
        import pandas as pd

        with suppress(ValueError, TypeError):
            return np.where(pd.isna(values), np.nan, values).astype(float)
    return values


def outside_0_to_1(values: np.ndarray) -> np.ndarray:
    """Tell whether each value lies too far out to be a probability. NaN does not."""
    return (values < -ROUNDING) | (values > 1 + ROUNDING)


def all_within_0_to_1(values: np.ndarray) -> bool:
    """Tell whether every value could be a probability. NaN could not."""
    return values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING


def sum_tolerance(proba: np.ndarray) -> float:
    """Return how far from 1 the sum along the last axis may be, given how it was rounded."""
    head = proba[:100]
    for decimals in (2, 3, 4):
        # Each class can be off by half of the last decimal.
        tolerance = min(0.51 * proba.shape[-1] / 10**decimals, 0.5)
        if tolerance > SUM_TOLERANCE and np.allclose(head, head.round(decimals), equal_nan=True):
            return tolerance
    return SUM_TOLERANCE


def are_scores(values: np.ndarray, classes: np.ndarray) -> bool:
    """Tell whether a column of numbers holds anything but labels."""
    labels = [label for label in classes.tolist() if not isinstance(label, str)]
    head = values[:100]  # Probabilities show at once.
    if (head[~np.isin(head, labels)] % 1 > 0).any():
        return True
    values = values[~np.isnan(values)]
    others = values[~np.isin(values, labels)]
    if not len(others):
        return False
    if len(classes) == 2 and (np.isin(values, [0, 1]).all() or kind_of_scores(values) == "ranks"):
        return True
    return bool((others % 1).any())


def kind_of_scores(values: np.ndarray) -> Kind:
    """Tell logits and ranks from probabilities, of which a few may be faulty."""
    if np.isnan(values.min(initial=0)):
        values = values[~np.isnan(values)]
    if not values.size or outside_0_to_1(values).mean() < _MOST_FAULTY or np.isinf(values.max()):
        return "probabilities"
    if values.min() < 0:
        return "logits"
    return "ranks" if _are_ranks(values) else "probabilities"


def stack(
    members: Mapping[str, np.ndarray], kinds: Mapping[str, Kind], target: Target, as_proba: bool
) -> np.ndarray:
    """Put the members side by side: as they are or, with ``as_proba``, as probabilities."""
    if len({len(values) for values in members.values()}) != 1:
        counts = ", ".join(f"{name!r} {len(values)}" for name, values in members.items())
        raise ValueError(f"the members must predict the same rows, but have these counts: {counts}")
    if not as_proba:
        return np.stack(list(members.values())).T
    return np.stack([as_probabilities(n, members[n], kinds[n], target) for n in members], axis=1)


def as_probabilities(name: str, values: np.ndarray, kind: Kind, target: Target) -> np.ndarray:
    """Convert one member's values to (samples, classes). Labels count as certain."""
    classes = target.classes
    if kind == "labels":
        return _one_hot(name, values, classes)
    if kind == "logits":
        values = _from_logits(name, values)
    elif kind == "ranks":
        values = _from_ranks(name, values)
    if values.ndim == 1 and len(classes) == 2:  # A lone column is the positive class's.
        columns = [values, 1 - values] if target.positive == 0 else [1 - values, values]
        return np.column_stack(columns)
    if values.shape[1:] != classes.shape:
        raise ValueError(
            f"{name!r} has {values[0].size} column(s) of fractions, but there are "
            f"{len(classes)} classes, {listing(classes)}: give one for each, named like "
            f"'{name}_{classes[0]}'. {FOR_NUMBERS}"
        )
    return values


def _as_labels(numbers: np.ndarray) -> np.ndarray:
    """Convert labels that came as floats to any other type, with None where one is missing."""
    absent = np.isnan(numbers)
    filled = np.where(absent, 0, numbers)
    narrow = np.int16 if np.abs(filled).max(initial=0) < 2**15 else np.int64
    labels = filled.astype(object if (filled % 1).any() else narrow)
    if absent.any():
        labels = labels.astype(object)
        labels[absent] = None
    return labels


def _are_ranks(values: np.ndarray) -> bool:
    """Tell ranks from ages and counts: they are whole or halves, and spread evenly from 1."""
    if (2 * values % 1).any():
        return False
    starts_low = values.min() < values.max() / 10
    is_even = values.max() < 2.5 * values.mean()  # Of ranks, the largest is twice the mean.
    is_row_number = values.ndim == 1 and (np.diff(values) > 0).all()
    return starts_low and is_even and len(np.unique(values)) > _FEW and not is_row_number


def _one_hot(name: str, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return 1 for each label's class, and NaN where the member abstains."""
    import pandas as pd

    absent = pd.isna(labels)
    proba = np.full((len(labels), len(classes)), np.nan)
    proba[~absent] = labels[~absent, None].astype(object) == classes
    is_unknown = ~proba.any(axis=1)
    if is_unknown.any():
        raise ValueError(
            f"{name!r} gives labels other than {listing(classes)}: "
            f"{listing(pd.unique(labels[is_unknown]))}. If it is not a model's, drop it"
        )
    return proba


def _from_logits(name: str, values: np.ndarray) -> np.ndarray:
    from scipy import special

    if len(values) > _FEW and np.ptp(values) > 0 and values.min() >= 0 and values.max() <= 1:
        raise ValueError(f"{name!r} gave logits when it was chosen, but now gives probabilities")
    return special.expit(values) if values.ndim == 1 else special.softmax(values, axis=1)


def _from_ranks(name: str, values: np.ndarray) -> np.ndarray:
    """Turn ranks into shares. They say only how rows compare, so the rows at hand are ranked."""
    from scipy.stats import rankdata

    if len(values) <= _FEW:
        raise ValueError(f"{name!r} gives ranks, which say little of so few rows: give a whole set")
    shares = rankdata(values, axis=0, nan_policy="omit") / ((~np.isnan(values)).sum(axis=0) + 1)
    return shares if values.ndim == 1 else shares / shares.sum(axis=1, keepdims=True)
