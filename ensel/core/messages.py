"""Word the errors that many modules share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


def unknown(what: str, name: object, choices: Iterable[object]) -> str:
    """Say that ``name`` is not among ``choices``, and offer the nearest one.

    >>> unknown("objective", "mvee", ["me", "mve"])
    "unknown objective 'mvee'; did you mean 'mve'?"
    """
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if near := get_close_matches(str(name).casefold(), names, n=1):
        return f"unknown {what} {name!r}; did you mean {names[near[0]]!r}?"
    if not names:
        return f"unknown {what} {name!r}; none is taken here"
    return f"unknown {what} {name!r}; choose from {listing(names.values(), most=40)}"


def absent(what: str, name: object, choices: Iterable[object]) -> str:
    """Say that a file lacks ``name``, and offer the nearest one.

    >>> absent("column", "lable", ["x", "label"])
    "has no column 'lable'; did you mean 'label'?"
    """
    message = unknown(what, name, choices).replace("; choose from ", ", only ", 1)
    return f"has no {message.removeprefix('unknown ')}"


def listing(items: Iterable[object], most: int = 5) -> str:
    """Return the first ``most`` items in quotes, and say how many more there are."""
    names = [repr(str(item)) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Turn a failed import within this block into advice."""
    try:
        yield
    except ImportError as error:
        raise ValueError(
            f"{what} needs {error.name}, which comes with ensel's extra {extra!r}. "
            f'In a clone: pip install ".[{extra}]"'
        ) from error
