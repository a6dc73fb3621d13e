"""The checks behind every interface, for mix-ups that would give a confident, wrong answer."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.data.names import name_key

_ROWS = 5000  # Enough to tell.
_FEW_ROWS = 128  # Enough to clear most members.
_CELLS = 2**16  # Of predictions, from which the members' skill is estimated.
_FAR_AHEAD = 10  # Rows that the next best member gets wrong.
_TRUTH = re.compile(r"(?i)([_ .-]?(y|true|truth|target|label|class|actual|gt|ground|obs)s?)+")
_WEIGHT = re.compile(r"(?i)(sample[_ ]?)?weights?")
_CLEARLY = 4  # Standard errors.


def check_same_order(rows: Any, **columns: Any) -> None:
    """Refuse pandas objects that were shuffled apart, since rows are paired by position."""
    for part in rows.values() if isinstance(rows, Mapping) else [rows]:
        for name, column in columns.items():
            if not (hasattr(part, "iloc") and hasattr(column, "iloc")):
                continue
            ours, theirs = part.index, column.index
            same_rows = len(ours) == len(theirs) and ours.is_unique and ours.isin(theirs).all()
            if same_rows and not ours.equals(theirs):
                raise ValueError(
                    f"predictions and {name} have the same index in another order: pass "
                    f"{name}.loc[predictions.index], or {name}.to_numpy() to pair rows by position"
                )


def check_lacks_target(columns: Mapping[str, Any], y: Any) -> None:
    """Refuse a data frame of predictions that still holds the very column that y was taken from."""
    name = str(getattr(y, "name", None))
    if name in columns and hasattr(y, "iloc") and y.equals(columns[name]):
        raise ValueError(f"predictions hold the target column {name!r}: drop it")


def check_no_weights(names: Collection[str], where: str) -> None:
    """Refuse a column of sample weights, which could pass for a member's probabilities."""
    for name in filter(_WEIGHT.fullmatch, names):
        raise ValueError(
            f"{where}: the column {name!r} is not a member. Name it in `weight` (in Python, pass "
            "it as sample_weight), or drop it"
        )


def check_coding(outputs: Outputs, names: Sequence[str]) -> None:
    """Refuse a member that predicts 0, 1, ... for true labels that are numbered otherwise."""
    true, classes = np.flatnonzero(np.bincount(outputs.y)), outputs.classes
    if outputs.abstains or len(true) in (0, 1, len(classes)) or classes.dtype.kind not in "iuf":
        return
    y = outputs.y[:_ROWS]
    margin = max(0.1, 2 / np.sqrt(len(y)))  # At least four standard errors of an accuracy.
    for name, y_pred in zip(names, outputs.labels[:_ROWS].T, strict=True):
        as_positions = np.mean(classes[y_pred] == np.searchsorted(true, y))
        only_positions = np.array_equal(classes[np.unique(y_pred)], np.arange(len(true)))
        if only_positions and as_positions > max(np.mean(y_pred == y), 1 / len(true)) + margin:
            raise ValueError(
                f"member {name} seems to predict positions (0, 1, ...), but the true labels are "
                f"{listing(classes[true])}: turn its predictions back into those labels"
            )


def check_labels(outputs: Outputs, names: Sequence[str], known: np.ndarray) -> None:
    """Refuse a member that respells a ``known`` class, or that gives many other labels.

    A few other labels pass, since they may be classes that the true labels happen to lack.
    """
    if len(known) == outputs.n_classes:
        return
    labels, classes = outputs.classes.tolist(), set(known.tolist())
    spellings = {name_key(str(label)) for label in classes}
    is_new = np.array([*(label not in classes for label in labels), False])  # The last abstains.
    is_respelt = is_new & [*(name_key(str(label)) in spellings for label in labels), False]
    for name, y_pred in zip(names, outputs.labels.T, strict=True):
        new = y_pred[is_new[y_pred]]
        if is_respelt[new].any() or len(new) > max(5, len(y_pred) / 4):
            raise ValueError(
                f"the column {name!r} holds {listing(outputs.classes[np.unique(new)])}, but the "
                f"classes are {listing(known)}. Write them alike, or drop it if it is not a model's"
            )


def check_members(
    outputs: Outputs, names: Sequence[str], suspects: Collection[int] | None = None
) -> None:
    """Refuse a member that knows the true values, and probabilities of the wrong class.

    Only the ``suspects`` can have seen these rows, if some members are known not to have.
    """
    for member in _faultless(outputs, names):
        if suspects is None or member in suspects:
            truth = "values" if outputs.target.is_regression else "labels"
            raise ValueError(
                f"member {names[member]!r} equals the true {truth} on all {outputs.n_samples} "
                "rows, so it seems to be a copy of them, or to have been trained on these rows. "
                "Drop it"
            )
    if outputs.probabilities is not None and outputs.n_classes == 2:
        _check_orientation(outputs, names)


def check_each_answers(outputs: Outputs, names: Sequence[str]) -> None:
    """Refuse a regressor that never answers, since it would be weighted by its stand-ins alone."""
    if outputs.target.is_regression and outputs.abstains:
        for member in np.flatnonzero(outputs.absent.all(axis=0)).tolist():
            raise ValueError(f"member {names[member]!r} is empty on every row. Drop it")


def mention_abstaining(outputs: Outputs, names: Sequence[str]) -> None:
    """Warn of the members that abstain, with the number of rows."""
    if outputs.abstains:
        counts = outputs.absent.sum(axis=0)
        named = [f"{name!r} on {count}" for name, count in zip(names, counts, strict=True) if count]
        warnings.warn(
            f"members abstain on some of the {outputs.n_samples} rows, and cast no vote there: "
            + ", ".join(named),
            stacklevel=4,
        )


def mention_chance(outputs: Outputs, names: Sequence[str]) -> None:
    """Warn of members that do no better than chance beside one that does, as shuffled ones do."""
    if _skill(outputs, _FEW_ROWS).min() > _CLEARLY:
        return
    skill = _skill(outputs, max(_CELLS // outputs.n_members, _FEW_ROWS))
    is_by_chance = skill < min(2.5, np.nanmax(skill, initial=0) - _CLEARLY)
    if outputs.probabilities is not None and outputs.n_classes == 2:
        is_by_chance &= skill > -_CLEARLY  # The others have been named as reversed.
    question = "Are the rows of those predictions in the same order as the true values"
    if outputs.probabilities is not None and outputs.n_classes > 2:
        question += ", and their columns in the order of the sorted classes"
    if is_by_chance.any():
        warnings.warn(
            f"{listing(np.array(names)[is_by_chance], 20)}: no better than chance. {question}?",
            stacklevel=4,
        )


def _faultless(outputs: Outputs, names: Sequence[str]) -> list[int]:
    """Return the members that are too good to be true.

    On easy data a classifier can be faultless honestly. It is then neither named like the truth,
    nor far ahead of the others.
    """
    starts_alike = outputs.labels[:_FEW_ROWS] == outputs.y[:_FEW_ROWS, None]
    faultless = np.flatnonzero(starts_alike.all(axis=0))
    if outputs.target.is_regression:
        return [
            member
            for member in faultless.tolist()
            if outputs.n_samples > _FAR_AHEAD
            and np.array_equal(outputs.labels[:, member], outputs.y)
        ]
    if outputs.probabilities is not None:
        faultless = faultless[(outputs.proba[:_ROWS, faultless].max(axis=2) == 1).all(axis=0)]
    if not len(faultless):
        return []
    unweighted = Outputs(outputs.labels, y=outputs.y, n_classes=outputs.n_classes)
    mistakes = unweighted.errors * outputs.n_samples
    is_far_ahead = mistakes.any() and mistakes[mistakes > 0].min() >= _FAR_AHEAD
    faultless = faultless[mistakes[faultless] == 0]
    return [
        member for member in faultless.tolist() if is_far_ahead or _TRUTH.fullmatch(names[member])
    ]


def _skill(outputs: Outputs, n_rows: int) -> np.ndarray:
    """Estimate by how many standard errors each member beats chance, from about so many rows.

    A member that always gives the same gets NaN.
    """
    rows = slice(None, None, max(1, outputs.n_samples // n_rows))
    y, y_pred = outputs.y[rows], outputs.filled[rows]
    if outputs.probabilities is not None and outputs.n_classes == 2:
        y_pred = outputs.proba[rows, :, 1] - outputs.proba[rows, :, 0]
    if y_pred.dtype.kind == "f":  # A correlation's standard error is 1 over the root of the rows.
        y, y_pred = y - y.mean(), y_pred - y_pred[0]
        excess, spread = y @ y_pred, np.sqrt(y @ y) * y_pred.std(axis=0)
    elif outputs.target.is_open:  # By chance, an open answer is hardly ever right.
        excess, spread = (y_pred == y[:, None]).sum(axis=0), np.ones(outputs.n_members)
    else:  # By chance, a label is right as often as its class occurs.
        class_shares = np.bincount(y, minlength=outputs.n_classes + 1) / len(y)
        chance = class_shares.astype(np.float32)[y_pred]
        excess = ((y_pred == y.astype(y_pred.dtype)[:, None]) - chance).sum(axis=0)
        spread = np.sqrt((chance * (1 - chance)).sum(axis=0)) * (y_pred != y_pred[0]).any(axis=0)
    return excess / np.where(spread > 0, spread, np.nan)


def _check_orientation(outputs: Outputs, names: Sequence[str]) -> None:
    """Refuse probabilities that are mostly those of the other class, or warn of a few."""
    skill = np.nan_to_num(_skill(outputs, _ROWS))
    other, positive = map(str, outputs.classes)
    if outputs.positive == 0:
        other, positive = positive, other
    read_as = f"were read as those of {positive!r}, the positive class"
    if np.median(skill) < -_CLEARLY:
        raise ValueError(
            f"the probabilities {read_as}, but most members then do far worse than chance. If they "
            f"are of {other!r}, give 1 minus them, or name that class with `positive`"
        )
    if (skill < -_CLEARLY).any():
        reversed_names = listing(np.array(names)[skill < -_CLEARLY], 20)
        warnings.warn(
            f"the probabilities of {reversed_names} {read_as}, and "
            f"then do far worse than chance. If they are of {other!r}, give 1 minus them",
            stacklevel=5,
        )
