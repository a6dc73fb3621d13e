"""Which columns make up which member. Files and data frames both come through here."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.values import form_of

ReadNumbers = Callable[[str], np.ndarray | None]
"""A column's values if they are numbers, by its name."""

MemberColumns = dict[str, list[str | None]]
"""Each member's column, or its column for each class. None stands for a probability of 0."""

FOLD = re.compile(r"(?i)(k|cv)?[_ -]?fold([_ -]?id)?")
_GAPS = " _:.-=/()[]"
_STAGES = {"oof", "train", "val", "valid", "test", "pred", "preds", "sub", "submission"}


def check_are_members(names: Sequence[str]) -> None:
    """Ids would pass for ranks, and tell the class if the rows were numbered class by class."""
    for name in names:
        if FOLD.fullmatch(name) or name_key(name) == "id":
            raise ValueError(f"the column {name!r} is not a member: drop it")


def unlisted_classes(
    columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray
) -> list[str]:
    """Further classes that a member has a column of probabilities for, as the columns name them."""
    endings: dict[str, dict[str, str]] = {}
    for column in columns:
        *prefix, ending = re.split(r"[ _:=/]", column)
        endings.setdefault("".join(prefix), {})[ending] = column
    listed = {name_key(str(label)) for label in classes}
    for own in endings.values():
        if set(map(name_key, own)) > listed and _sum_to_one(numbers, own.values()):
            return [ending for ending in own if name_key(ending) not in listed]
    return []


def group_columns(
    columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray, alone: Collection[str] = ()
) -> MemberColumns:
    """Columns with a name in common that sum to 1 are one member. Any other is a member itself.

    They are matched to the classes by name or, if they are numbered, in order. Logits for every
    class are one member too. ``alone`` names known members. Members keep the order of their first
    columns.
    """
    free = [column for column in columns if column not in alone]
    groups: MemberColumns = {}
    for families in (_by_class, _by_number):
        for name, own in families(free, classes).items():
            found = [column for column in own if column]
            if len(found) < 2 or not set(found) <= set(free):
                continue
            is_whole = None not in own and (name in alone or _are_logits(numbers, found))
            if is_whole or _sum_to_one(numbers, found):
                groups.setdefault(name, own)
                free = [column for column in free if column not in found]
    _refuse_unmatched(free, numbers, classes)
    owner = {column: name for name, own in groups.items() for column in own}
    names = [owner.get(column, column) for column in columns]
    return {name: groups.get(name, [name]) for name in names}


def columns_by_class(columns: Sequence[str], classes: np.ndarray) -> list[Any] | None:
    """A column for each class in order, by their names alone, if there is such a family."""
    families = [*_by_class(columns, classes).values(), *_by_number(columns, classes).values()]
    return next((own for own in families if None not in own), None)


def _by_class(columns: Sequence[str], classes: np.ndarray) -> MemberColumns:
    """Families such as rf_cat and rf_dog, cat_rf and dog_rf, or R's rf.Not.Insured."""
    spellings = _spellings(classes)
    words = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    class_at_end = rf"(.*?)({words})()"
    class_within = rf"(|.*?[\W_])({words})([\W_].*)"
    families: MemberColumns = {}
    for pattern in (re.compile(each, re.I | re.S) for each in (class_at_end, class_within)):
        for column in columns:
            match = pattern.fullmatch(unicodedata.normalize("NFC", column))
            if not match or match[2].lower() not in spellings:
                continue
            before, label, after = match.groups()
            name = "_".join(filter(None, [before.rstrip(_GAPS), after.strip(_GAPS)]))
            own = families.setdefault(name, [None] * len(classes))
            place = spellings[label.lower()]
            if own[place] is None:
                own[place] = column
    return families


def _spellings(classes: np.ndarray) -> dict[str, int]:
    """Each class's place by its name, as it is and as programs make it fit for a column."""
    names = [str(label).removesuffix(".0").lower() for label in classes.tolist()]
    spellings: dict[str, int] = {}
    for filler in (".", "_", ""):
        respelt = [name[:1] + re.sub(r"\W", filler, name[1:]) for name in names]  # Not a sign.
        if len(set(respelt)) == len(names):
            spellings |= {name: place for place, name in enumerate(respelt)}
    spellings |= {str(label).lower(): place for place, label in enumerate(classes.tolist())}
    return spellings | {name: place for place, name in enumerate(names)}


def _by_number(columns: Sequence[str], classes: np.ndarray) -> MemberColumns:
    """Families that count the classes from 0 or from 1."""
    numbered: dict[str, dict[int, str]] = {}
    for column in columns:
        if match := re.fullmatch(r"(.*?)(\d{1,4})", column):
            numbered.setdefault(match[1].rstrip(_GAPS), {})[int(match[2])] = column
    counts = [list(range(first, first + len(classes))) for first in (0, 1)]
    return {
        name: [own[number] for number in sorted(own)]
        for name, own in numbered.items()
        if sorted(own) in counts
    }


def _refuse_unmatched(columns: Sequence[str], numbers: ReadNumbers, classes: np.ndarray) -> None:
    families: dict[str, list[str]] = {}
    for column in columns:
        families.setdefault(re.sub(r"[^\W_]*$", "", column), []).append(column)
    for own in families.values():
        if len(own) in range(2, len(classes) + 2) and _sum_to_one(numbers, own):
            raise ValueError(
                f"the columns {listing(own)} sum to 1, so they are one member's probabilities, but "
                f"not named after the classes {listing(classes)}. End each name in its class"
            )


def _sum_to_one(numbers: ReadNumbers, columns: Collection[str]) -> bool:
    """In nearly every row, up to rounding to two decimals: half a hundredth for each column."""
    total: Any = 0
    for column in columns:
        values = numbers(column)
        if values is None:
            return False
        total = total + values.astype(float)
    is_one = np.abs(total - 1) < min(0.0051 * len(columns), 0.05)
    return bool(np.mean(is_one | np.isnan(total)) > 0.99 and is_one.any())


def _are_logits(numbers: ReadNumbers, columns: Sequence[str]) -> bool:
    """Two members' logits for one class rise together. One member's for two classes do not."""
    values: list[Any] = [numbers(column) for column in columns]
    if any(each is None for each in values):
        return False
    scores = np.column_stack(values)
    scores = scores[~np.isnan(scores).any(axis=1)]
    if not (scores % 1).any() or form_of(scores) != "logits":
        return False
    return len(columns) > 2 or len(scores) < 3 or np.cov(scores.T)[0, 1] < 0


def class_columns(own: Sequence[str | None], read: Callable[[str], np.ndarray]) -> np.ndarray:
    """(samples, classes): one member's probabilities."""
    columns = {column: read(column) for column in own if column}
    zeros = 0 * next(iter(columns.values()))  # And missing where the member abstains.
    return np.column_stack([columns[column] if column else zeros for column in own])


def pick(found: Mapping[str, Any], wanted: Collection[str], where: str) -> dict[str, Any]:
    """The wanted members. A name may differ in case, or as lgb_test does from lgb_oof."""
    picked = {}
    taken = set()
    for name in wanted:
        matches = _matches(name, found, wanted)
        if len(matches) != 1 or matches[0] in taken:
            raise ValueError(
                f"{where} lack the chosen member {name!r}, and hold only {listing(found)}. "
                "A member's column, or its file, must bear its name"
            )
        picked[name] = found[matches[0]]
        taken.add(matches[0])
    return picked


def _matches(name: str, found: Collection[str], wanted: Collection[str]) -> list[str]:
    if name in found:
        return [name]
    if in_other_case := [other for other in found if name_key(other) == name_key(name)]:
        return in_other_case
    words = _less_stages(name)
    if not words:
        return []
    return [other for other in found if other not in wanted and _less_stages(other) == words]


def _less_stages(name: str) -> list[str]:
    return [word for word in re.split(r"[_./ -]+", name_key(name)) if word not in _STAGES]
