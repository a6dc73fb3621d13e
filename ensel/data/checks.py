"""Mix-ups in users' predictions that would otherwise give a confident, wrong answer."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs

_ROWS = 5000  # Enough to tell.
_FAR_AHEAD = 10  # Rows that the next best member gets wrong.
_TRUTH = re.compile(r"(?i)([_ .-]?(y|true|truth|target|label|class|actual|gt|ground|obs)s?)+")


def check_same_order(rows: Any, **columns: Any) -> None:
    """Rows pair by position, which is wrong for pandas objects that were shuffled apart."""
    for name, column in columns.items():
        if hasattr(rows, "iloc") and hasattr(column, "iloc"):
            ours, theirs = rows.index, column.index
            same_rows = len(ours) == len(theirs) and ours.is_unique and ours.isin(theirs).all()
            if same_rows and not ours.equals(theirs):
                raise ValueError(
                    f"predictions and {name} have the same index in another order: pass "
                    f"{name}.loc[predictions.index], or {name}.to_numpy() to pair rows by position"
                )


def check_sorted_categories(y: Any) -> None:
    """Classes stand in sorted order, so an order of the user's own must not be another."""
    kind: Any = getattr(y, "dtype", None)
    if getattr(kind, "ordered", False) and not kind.categories.is_monotonic_increasing:
        raise ValueError(
            f"the metric would sort the classes, and lose the order {listing(kind.categories)}: "
            "give their codes, as in y.cat.codes"
        )


def check_coding(outputs: Outputs, classes: np.ndarray) -> None:
    """Refuse a member that predicts 0, 1, ... for true labels that are numbered otherwise."""
    true = np.unique(outputs.y)
    if outputs.abstains or len(true) in (0, 1, len(classes)) or classes.dtype.kind not in "iuf":
        return
    y = outputs.y[:_ROWS]
    margin = max(0.1, 2 / np.sqrt(len(y)))  # At least four standard errors of an accuracy.
    for member, said in enumerate(outputs.labels[:_ROWS].T):
        as_positions = np.mean(classes[said] == np.searchsorted(true, y))
        only_positions = np.array_equal(classes[np.unique(said)], np.arange(len(true)))
        if only_positions and as_positions > max(np.mean(said == y), 1 / len(true)) + margin:
            raise ValueError(
                f"member {member} seems to predict positions (0, 1, ...), but the true labels are "
                f"{listing(classes[true])}: turn its predictions back into those labels"
            )


def check_members(outputs: Outputs, names: Sequence[str] | None) -> None:
    """Look for a copy of the target, for probabilities of the wrong class, and for gaps."""
    names = names or [str(position) for position in range(outputs.n_members)]
    if outputs.target.is_regression:
        _check_no_copy_of_numbers(outputs, names)
        return
    _check_no_copy(outputs, names)
    mention_abstaining(outputs, names)
    if outputs.probabilities is not None and outputs.n_classes == 2:
        _check_orientation(outputs, names)


def mention_abstaining(outputs: Outputs, names: Sequence[str]) -> None:
    if outputs.abstains:
        counts = (outputs.labels == outputs.n_classes).sum(axis=0)
        named = [f"{name!r} on {count}" for name, count in zip(names, counts, strict=True) if count]
        warnings.warn(
            f"members abstain on some of the {outputs.n_samples} rows, and cast no vote there: "
            + ", ".join(named),
            stacklevel=4,
        )


def _check_no_copy_of_numbers(outputs: Outputs, names: Sequence[str]) -> None:
    if outputs.n_samples <= _FAR_AHEAD:
        return
    starts_alike = (outputs.labels[:200] == outputs.y[:200, None]).all(axis=0)
    for member in np.flatnonzero(starts_alike).tolist():
        if np.array_equal(outputs.labels[:, member], outputs.y):
            raise ValueError(f"member {names[member]!r} equals the true values: drop it")


def _check_no_copy(outputs: Outputs, names: Sequence[str]) -> None:
    """On easy data a model can be faultless too. It is then neither named so, nor far ahead."""
    head = outputs.rows(slice(_ROWS))
    faultless = np.flatnonzero(head.errors == 0)
    if outputs.probabilities is not None:
        faultless = faultless[(head.soft[:, faultless].max(axis=2) == 1).all(axis=0)]
    if not len(faultless):
        return
    mistakes = outputs.errors * outputs.n_samples
    far_ahead = mistakes.any() and mistakes[mistakes > 0].min() >= _FAR_AHEAD
    for member in faultless[mistakes[faultless] == 0]:
        if far_ahead or _TRUTH.fullmatch(names[member]):
            raise ValueError(
                f"member {names[member]!r} equals the true labels on all {outputs.n_samples} rows, "
                "so it seems to be a copy of them, or to have been trained on these rows. Drop it"
            )


def _check_orientation(outputs: Outputs, names: Sequence[str]) -> None:
    """A member is reversed if its correlation with the class is four standard errors below 0."""
    rows = slice(None, None, max(1, outputs.n_samples // _ROWS))
    y = outputs.y[rows] - outputs.y[rows].mean()
    leaning = outputs.soft[rows, :, 1] - outputs.soft[rows, :, 0]
    spreads = np.sqrt(len(y) * (y @ y)) * leaning.std(axis=0)
    correlations = y @ leaning / np.maximum(spreads, 1e-9)
    bound = -4 / np.sqrt(len(y))
    assert outputs.classes is not None
    other, positive = map(str, outputs.classes)
    if outputs.positive == 0:
        other, positive = positive, other
    read_as = f"were read as those of {positive!r}, the positive class"
    if np.median(correlations) < bound:
        raise ValueError(
            f"the probabilities {read_as}, but most members then do far worse than chance. If they "
            f"are of {other!r}, give 1 minus them, or name that class with `positive`"
        )
    if reversed_ := [name for name, r in zip(names, correlations, strict=True) if r < bound]:
        warnings.warn(
            f"the probabilities of {listing(reversed_, 20)} {read_as}, and then do far worse than "
            f"chance. If they are of {other!r}, give 1 minus them",
            stacklevel=4,
        )
