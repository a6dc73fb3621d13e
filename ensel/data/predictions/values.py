"""Members' labels, probabilities, logits or ranks, as one array of labels or of probabilities."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS

ROUNDING = 1e-6  # How far outside 0 to 1 a float32 probability may stray: a few steps of 1.2e-7.
_FEW = 20  # Values that tell nothing of their form.
_MOST_FAULTY = 0.05  # With this share outside 0 to 1, values are not meant as probabilities.


class Known(NamedTuple):
    """What selection found out, so that no new row changes how another is read.

    ``soft`` names the members that give more than labels, and ``positive`` is a class's code.
    """

    names: Sequence[str]
    soft: Collection[str]
    forms: Mapping[str, str]
    positive: int | None


class Assembled(NamedTuple):
    """``values`` is samples by members, or by members by classes. NaN or None abstains."""

    values: Any
    names: list[str] | None = None
    label_members: Sequence[str] = ()
    forms: Mapping[str, str] = {}


def outside_0_to_1(values: np.ndarray) -> np.ndarray:
    """Whether each value lies too far out to be a probability. NaN does not."""
    return (values < -ROUNDING) | (values > 1 + ROUNDING)


def all_within_0_to_1(values: np.ndarray) -> bool:
    """False if any is NaN."""
    return values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING


def are_scores(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a column of numbers is anything but labels."""
    labels = [label for label in classes.tolist() if not isinstance(label, str)]
    head = values[:100]  # Probabilities show at once.
    if (head[~np.isin(head, labels)] % 1 > 0).any():
        return True
    values = values[~np.isnan(values)]
    others = values[~np.isin(values, labels)]
    if not len(others):
        return False
    if len(classes) == 2 and (np.isin(values, [0, 1]).all() or form_of(values) == "ranks"):
        return True
    return bool((others % 1).any())


def as_labels(numbers: np.ndarray) -> np.ndarray:
    """Labels that came as floats, in any other type, with None where one is missing."""
    absent = np.isnan(numbers)
    filled = np.where(absent, 0, numbers)
    narrow = np.int16 if np.abs(filled).max(initial=0) < 2**15 else np.int64
    labels = filled.astype(object if (filled % 1).any() else narrow)
    return np.where(absent, None, labels) if absent.any() else labels  # type: ignore[call-overload]


def form_of(values: np.ndarray) -> str | None:
    """``logits`` or ``ranks``; or None for probabilities, perhaps with a few faulty ones."""
    if np.isnan(values.min(initial=0)):
        values = values[~np.isnan(values)]
    if not values.size or outside_0_to_1(values).mean() < _MOST_FAULTY or np.isinf(values.max()):
        return None
    if values.min() < 0:
        return "logits"
    return "ranks" if _are_ranks(values) else None


def _are_ranks(values: np.ndarray) -> bool:
    """Ranks are whole or halves. They start near 1 and spread evenly, as ages and counts do not."""
    if (2 * values % 1).any():
        return False
    starts_low = values.min() < values.max() / 10
    is_even = values.max() < 2.5 * values.mean()  # Of ranks, the largest is twice the mean.
    is_row_number = values.ndim == 1 and (np.diff(values) > 0).all()
    return starts_low and is_even and len(np.unique(values)) > _FEW and not is_row_number


def combine(
    members: Mapping[str, np.ndarray],
    classes: np.ndarray,
    positive: int | None,
    known: Known | None,
) -> Assembled:
    """One array from each member's own, of which only those of labels are not floats.

    Beside probabilities, a member that gives labels counts as certain of them.
    """
    with_labels = [name for name, values in members.items() if values.dtype.kind != "f"]
    if len({len(values) for values in members.values()}) != 1:
        counts = ", ".join(f"{name!r} {len(values)}" for name, values in members.items())
        raise ValueError(f"the members must predict the same rows, but have these counts: {counts}")
    if len(with_labels) == len(members):
        return Assembled(np.stack(list(members.values())).T, list(members))
    soft, forms = [], {}
    for name, values in members.items():
        if name in with_labels:
            soft.append(_certain(name, values, classes))
            continue
        form = known.forms.get(name) if known else form_of(values)
        if form:
            _check_form(name, values, form)
            forms[name] = form
            values = _as_probabilities(values, form)
        soft.append(_for_each_class(name, values, classes, positive))
    return Assembled(np.stack(soft, axis=1), list(members), with_labels, forms)


def _for_each_class(
    name: str, values: np.ndarray, classes: np.ndarray, positive: int | None
) -> np.ndarray:
    """(samples, classes). Of two classes, a lone column is the positive one's."""
    if values.ndim == 1 and len(classes) == 2:
        return np.column_stack([values, 1 - values] if positive == 0 else [1 - values, values])
    if values.shape[1:] != classes.shape:
        raise ValueError(
            f"{name!r} has {values[0].size} column(s) of fractions, but there are "
            f"{len(classes)} classes, {listing(classes)}: give one for each, named like "
            f"'{name}_{classes[0]}'. {FOR_NUMBERS}"
        )
    return values


def _certain(name: str, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(samples, classes): 1 for each label's class, and NaN where the member abstains."""
    import pandas as pd

    absent = pd.isna(labels)
    soft = np.full((len(labels), len(classes)), np.nan)
    soft[~absent] = labels[~absent, None].astype(object) == classes
    is_strange = ~soft.any(axis=1)
    if is_strange.any():
        raise ValueError(
            f"{name!r} gives labels other than {listing(classes)}: "
            f"{listing(pd.unique(labels[is_strange]))}. If it is not a model's, drop it"
        )
    return soft


def _check_form(name: str, values: np.ndarray, form: str) -> None:
    is_telling = form == "logits" and len(values) > _FEW and np.ptp(values) > 0
    if is_telling and values.min() >= 0 and values.max() <= 1:
        raise ValueError(f"{name!r} gave logits when it was chosen, but now gives probabilities")
    if form == "ranks" and len(values) <= _FEW:
        raise ValueError(f"{name!r} gives ranks, which say little of so few rows: give a whole set")


def _as_probabilities(values: np.ndarray, form: str) -> np.ndarray:
    """Ranks say only how rows compare, so they are taken among the rows at hand."""
    from scipy import special

    if form == "logits":
        return special.expit(values) if values.ndim == 1 else special.softmax(values, axis=1)
    from scipy.stats import rankdata

    shares = rankdata(values, axis=0, nan_policy="omit") / ((~np.isnan(values)).sum(axis=0) + 1)
    return shares if values.ndim == 1 else shares / shares.sum(axis=1, keepdims=True)
