"""Group the columns of a file or a data frame that are one member's probabilities."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ensel.core.messages import listing
from ensel.core.target import Target
from ensel.data.codes import factorize
from ensel.data.names import name_key
from ensel.data.predictions.answers import OPEN
from ensel.data.predictions.sources import ArraySource, Source
from ensel.data.predictions.values import kind_of_scores, sum_tolerance

ReadNumbers = Callable[[str], np.ndarray | None]
"""A column's values if they are numbers, by its name."""

MemberColumns = dict[str, list[str | None]]
"""Each member's column, or its column for each class. None stands for a probability of 0."""

_GAPS = " _:.-=/()[]"


def all_classes(sources: Sequence[Source], classes: np.ndarray) -> np.ndarray:
    """Return the true labels' classes, and any more that a member has probabilities for."""
    for source in sources:
        if isinstance(source, ArraySource) and source.array.ndim == 3:
            # Labels that count from 0 may merely lack some of the array's classes.
            n_classes = source.array.shape[2]
            if classes.dtype.kind in "iu" and classes[0] == 0 and classes[-1] < n_classes:
                return np.arange(n_classes)
        elif source.has_class_columns:
            more = _unlisted_classes(source.candidates, source.numbers, classes)
            if more and isinstance(classes[0], str):
                classes = np.sort(np.array([*classes, *more], dtype=object))
            elif more and all(re.fullmatch(r"-?\d+", label) for label in more):
                classes = np.sort(np.concatenate([classes, np.array(more, dtype=int)]))
    return classes


def guess_target(sources: Sequence[Source]) -> Target:
    """Tell the classes from the predictions alone, where there are no true labels."""
    import pandas as pd

    columns: list[np.ndarray] = []
    for source in sources:
        if isinstance(source, ArraySource):
            columns += list(source.array.swapaxes(0, 1))
            continue
        if named := _unlisted_classes(source.candidates, source.numbers, np.array([])):
            are_whole = all(re.fullmatch(r"-?\d+", label) for label in named)
            return Target(np.sort(np.array(named, int if are_whole else object)))
        for name in source.candidates:
            numbers = source.numbers(name)
            columns.append(source.cells(name, OPEN, "labels") if numbers is None else numbers)
    if widths := [column.shape[1] for column in columns if column.size > len(column)]:
        return Target(np.arange(widths[0]))
    labels = pd.Series(
        np.concatenate([pd.unique(column.ravel()) for column in columns], dtype=object)
    )
    labels = labels[labels.notna() & (labels != "")].infer_objects()
    if labels.dtype.kind == "f":
        if (labels % 1).any():  # These are probabilities of one class.
            return Target(np.arange(2))
        labels = labels.astype(int)
    return Target(factorize(labels.to_numpy(), "predictions")[0])


def _unlisted_classes(
    columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray
) -> list[str]:
    """Return the further classes in a member's columns of probabilities, as those name them."""
    endings: dict[str, dict[str, str]] = {}
    for column in columns:
        *prefix, ending = re.split(r"[ _:=/]", column)
        endings.setdefault("".join(prefix), {})[ending] = column
    listed = {name_key(str(label)) for label in classes}
    for family in endings.values():
        if (
            len(family) > 1
            and set(map(name_key, family)) > listed
            and _sum_to_one(numbers, family.values())
        ):
            return [ending for ending in family if name_key(ending) not in listed]
    return []


def group_columns(
    columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray, alone: Collection[str] = ()
) -> MemberColumns:
    """Group columns into members, which keep the order of their first columns.

    Columns with a name in common that sum to 1, or that are logits, are one member. They are
    matched to the classes by name or, if they are numbered, in order. Any other column is a member
    by itself, as are those named in ``alone``.
    """
    free = [column for column in columns if column not in alone]
    groups: MemberColumns = {}
    for families in (_by_class, _by_number):
        for name, family in families(free, classes).items():
            present = [column for column in family if column]
            if len(present) < 2 or not set(present) <= set(free):
                continue
            is_whole = None not in family and (name in alone or _are_logits(numbers, present))
            if is_whole or _sum_to_one(numbers, present):
                groups.setdefault(name, family)
                free = [column for column in free if column not in present]
    _refuse_unmatched(free, numbers, classes)
    owner = {column: name for name, family in groups.items() for column in family}
    names = [owner.get(column, column) for column in columns]
    return {name: groups.get(name, [name]) for name in names}


def columns_by_class(columns: Sequence[str], classes: np.ndarray) -> list[str | None] | None:
    """Return a column for each class in order, by their names alone, if there is such a family."""
    families = [*_by_class(columns, classes).values(), *_by_number(columns, classes).values()]
    return next((family for family in families if None not in family), None)


def _by_class(columns: Sequence[str], classes: np.ndarray) -> MemberColumns:
    """Find families such as rf_cat and rf_dog, cat_rf and dog_rf, or R's rf.Not.Insured."""
    spellings = _spellings(classes)
    words = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    class_at_end = rf"(.*?)({words})()"
    class_within = rf"(|.*?[\W_])({words})([\W_].*)"
    families: MemberColumns = {}
    for pattern in (re.compile(regex, re.I | re.S) for regex in (class_at_end, class_within)):
        for column in columns:
            match = pattern.fullmatch(unicodedata.normalize("NFC", column))
            if not match or match[2].lower() not in spellings:
                continue
            before, label, after = match.groups()
            name = "_".join(filter(None, [before.rstrip(_GAPS), after.strip(_GAPS)]))
            family = families.setdefault(name, [None] * len(classes))
            code = spellings[label.lower()]
            if family[code] is None:
                family[code] = column
    return families


def _spellings(classes: np.ndarray) -> dict[str, int]:
    """Map each class's name to its code, as it is and as programs make it fit for a column."""
    names = [str(label).removesuffix(".0").lower() for label in classes.tolist()]
    spellings: dict[str, int] = {}
    for filler in (".", "_", ""):
        respelt = [name[:1] + re.sub(r"\W", filler, name[1:]) for name in names]  # Not a sign.
        if len(set(respelt)) == len(names):
            spellings |= {name: code for code, name in enumerate(respelt)}
    spellings |= {str(label).lower(): code for code, label in enumerate(classes.tolist())}
    return spellings | {name: code for code, name in enumerate(names)}


def _by_number(columns: Sequence[str], classes: np.ndarray) -> MemberColumns:
    """Find families that count the classes from 0 or from 1."""
    numbered: dict[str, dict[int, str]] = {}
    for column in columns:
        if match := re.fullmatch(r"(.*?)(\d{1,4})", column):
            numbered.setdefault(match[1].rstrip(_GAPS), {})[int(match[2])] = column
    counts = [list(range(first, first + len(classes))) for first in (0, 1)]
    return {
        name: [family[number] for number in sorted(family)]
        for name, family in numbered.items()
        if sorted(family) in counts
    }


def _refuse_unmatched(columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray) -> None:
    """Refuse columns that sum to 1, but that could not be matched to the classes."""
    families: dict[str, list[str]] = {}
    for column in columns:
        families.setdefault(re.sub(r"[^\W_]*$", "", column), []).append(column)
    for family in families.values():
        if len(family) in range(2, len(classes) + 2) and _sum_to_one(numbers, family):
            raise ValueError(
                f"the columns {listing(family)} sum to 1, so they are one member's probabilities, "
                f"but not named after the classes {listing(classes)}. End each name in its class"
            )


def _sum_to_one(numbers: ReadNumbers, columns: Collection[str]) -> bool:
    """Tell whether the columns sum to 1 in nearly every row, up to rounding."""
    if (proba := _side_by_side(numbers, columns)) is None:
        return False
    total = proba.sum(axis=1)
    is_one = np.abs(total - 1) < min(0.0051 * len(columns), sum_tolerance(proba))
    return bool(np.mean(is_one | np.isnan(total)) > 0.99 and is_one.any())


def _are_logits(numbers: ReadNumbers, columns: Sequence[str]) -> bool:
    """Tell whether the columns are one member's logits.

    Two members' logits for one class rise together, but one member's for two classes do not.
    """
    if (scores := _side_by_side(numbers, columns)) is None:
        return False
    scores = scores[~np.isnan(scores).any(axis=1)]
    if not (scores % 1).any() or kind_of_scores(scores) != "logits":
        return False
    return len(columns) > 2 or len(scores) < 3 or np.cov(scores.T)[0, 1] < 0


def _side_by_side(numbers: ReadNumbers, columns: Collection[str]) -> np.ndarray | None:
    """Return the columns as (samples, columns), or None if any holds other than numbers."""
    arrays = []
    for column in columns:
        if (values := numbers(column)) is None:
            return None
        arrays.append(values)
    return np.array(arrays, float).T
