"""Check the options given to a part against its function's signature."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge, Gt, Le

from ensel.core.messages import unknown
from ensel.parts.registry import Part

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Count = Annotated[int, Ge(1), Le(10_000_000)]
Chance = Annotated[float, Ge(0), Le(1)]
Positive = Annotated[float, Gt(0), Le(1e12)]


@dataclass(frozen=True)
class _Wording:
    """Marks a union whose failure reads better as one sentence than as one for each branch."""

    expected: str


Amount = Annotated[
    Annotated[int, Ge(1)] | Annotated[float, Gt(0), Le(1)],
    _Wording("should be a whole number from 1, or a share above 0 and up to 1.0"),
]


class OptionError(ValueError):
    """Reports a bad option, which ``key`` names."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


def count_of(amount: float, total: int) -> int:
    """Turn an ``Amount`` of ``total`` things into a count. An int is a count, a float a share."""
    return amount if isinstance(amount, int) else max(1, round(amount * total))


@cache
def declared(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Return a function's options, which are its keyword-only parameters."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}


def declared_by(part: Part) -> dict[str, inspect.Parameter]:
    """Return a part's options. Those of a trained fusion rule include its ``fit``'s."""
    if fit := part.traits.get("fit"):
        return declared(fit) | declared(part.function)
    return dict(declared(part.function))


def resolve(part: Part, values: Mapping[str, object], also: tuple[str, ...] = ()) -> dict[str, Any]:
    """Validate ``values`` as the part's options, and return them with defaults filled in.

    ``also`` lists other keys that are valid in the same place, to be offered for a misspelt one.
    """
    parameters = declared_by(part)
    for key in values:
        if key not in parameters:
            raise OptionError(key, unknown(f"option of {part}:", key, [*parameters, *also]))
    options = {}
    for key, parameter in parameters.items():
        if key in values:
            options[key] = _validate(parameter, values[key])
        elif parameter.default is parameter.empty:
            raise OptionError(key, f"is required by {part}")
        else:
            options[key] = parameter.default
    return options


def _validate(parameter: inspect.Parameter, value: object) -> object:
    """Validate a value by its parameter's annotation, or else by the type of its default."""
    from pydantic import ValidationError

    annotation = parameter.annotation
    if annotation is parameter.empty:
        if not isinstance(parameter.default, bool | int | float | str):
            return value
        annotation = type(parameter.default)
        annotation = int | float if annotation is int else annotation
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Input ")
        for note in getattr(annotation, "__metadata__", ()):
            if isinstance(note, _Wording):
                problem = note.expected
        raise OptionError(parameter.name, f"{problem}, not {value!r}") from None


@cache
def _adapter(annotation: Any) -> "TypeAdapter[object]":
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)
