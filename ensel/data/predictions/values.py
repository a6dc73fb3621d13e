"""Members' labels, probabilities, logits or ranks, as one array of labels or of probabilities."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ensel.core.messages import listing
from ensel.core.metrics import FOR_NUMBERS

_FEW = 20  # Values that tell nothing of their form.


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


def are_scores(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a column of numbers is anything but labels."""
    numbers = [label for label in classes.tolist() if not isinstance(label, str)]
    if (values[:100][~np.isin(values[:100], numbers)] % 1 > 0).any():
        return True
    values = values[~np.isnan(values)]
    if not len(others := values[~np.isin(values, numbers)]):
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
    values = values[~np.isnan(values)] if np.isnan(values.min(initial=0)) else values
    if not values.size or np.mean((values < -1e-6) | (values > 1 + 1e-6)) < 0.05:
        return None
    if values.min() < 0:
        return "logits" if np.isfinite(values.max()) else None
    is_row_number = values.ndim == 1 and (np.diff(values) > 0).all()
    is_ranked = np.isfinite(values.max()) and not (2 * values % 1).any()
    # Ranks start near 1 and spread evenly, as ages and counts do not.
    is_ranked = is_ranked and 10 * values.min() < values.max() < 2.5 * values.mean()
    return "ranks" if is_ranked and len(np.unique(values)) > _FEW and not is_row_number else None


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
        if form := known.forms.get(name) if known else form_of(values):
            _check_form(name, values, form)
            values, forms[name] = _as_probabilities(values, form), form
        if values.ndim == 1 and len(classes) == 2:
            values = np.column_stack(
                [values, 1 - values] if positive == 0 else [1 - values, values]
            )
        if values.shape[1:] != classes.shape:
            raise ValueError(
                f"{name!r} has {values[0].size} column(s) of fractions, but there are "
                f"{len(classes)} classes: give one for each, named like '{name}_{classes[0]}'. "
                f"{FOR_NUMBERS}"
            )
        soft.append(values)
    return Assembled(np.stack(soft, axis=1), list(members), with_labels, forms)


def _certain(name: str, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    import pandas as pd

    absent, soft = pd.isna(labels), np.full((len(labels), len(classes)), np.nan)
    soft[~absent] = labels[~absent, None].astype(object) == classes
    if not soft.any(axis=1).all():
        raise ValueError(
            f"{name!r} gives labels other than {listing(classes)}. If it is not a model's, drop it"
        )
    return soft


def _check_form(name: str, values: np.ndarray, form: str) -> None:
    if (
        form == "logits"
        and len(values) > _FEW
        and np.ptp(values)
        and ((values >= 0) & (values <= 1)).all()
    ):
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
