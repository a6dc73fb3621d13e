"""Comparing the names of columns, and telling which of them speak of an id."""

import re
import unicodedata

UNNAMED_INDEX = "Unnamed: 0"
"""What a first column without a name is called, as in pandas."""

_IDS = {"id", "uid", "uuid", "guid", "identifier", "no", "nr", "mrn"}
_ENTITIES = {"patient", "subject", "participant", "customer", "client", "user", "person"}
_ENTITIES |= {"account", "household"}
# These make an id's name with "id" run on, as `paid` and `acid` do not.
_RUN_ON = _ENTITIES | {"student", "employee", "member", "session", "visit", "order", "case"}
_RUN_ON |= {"sample", "record", "row", "p", "s", "c"}
_TIMES = {"date", "datetime", "time", "timestamp", "ts", "period", "hour", "day", "doy", "week"}
_TIMES |= {"month", "quarter", "year", "yr"}
_SERIALS = {"index", "idx", "key", "row", "number", "num", "code", "ref", "serial", "record"}


def name_key(name: str) -> str:
    """A column's name, less its letter case, stray spaces and the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def named_like_id(name: str, may_repeat: bool = False) -> bool:
    """Whether a name such as ``PatientID``, ``id_code`` or ``case_no`` speaks of an id.

    A ``quality_index`` or a ``room_number`` is an id only if no value occurs twice.
    """
    words = _words(name)
    is_serial = words[-1] in _SERIALS and not may_repeat
    is_run_on = words[-1].endswith("id") and words[-1][:-2] in _RUN_ON
    return (
        words[0] == "id" or words[-1] in _IDS or named_like_entity(name) or is_serial or is_run_on
    )


def named_like_time(name: str) -> bool:
    """Tell whether a name such as ``order_date`` or ``WeekNo`` speaks of a time."""
    return not _TIMES.isdisjoint(_words(name))


def named_like_entity(name: str) -> bool:
    first, *rest = _words(name)
    return first.removesuffix("id") in _ENTITIES and set(rest) <= _SERIALS | _IDS | {"name"}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return re.findall(r"[^\W_]+", spaced.casefold()) or [""]
