"""Report an error in a config as one short message that starts with its key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from ensel.core.messages import unknown
from ensel.parts.options import OptionError

_UNION_BRANCH = re.compile(r"int|float|\w*\[.*|.*-.*\]")  # Pydantic lists these among the keys.


class ConfigError(ValueError):
    """Reports an error in the config, with the key at which it lies."""


@contextmanager
def at(*keys: str) -> Iterator[None]:
    """Report errors in this block as errors of the config at ``keys``."""
    try:
        yield
    except ConfigError:
        raise
    except OptionError as error:
        raise ConfigError(f"{'.'.join([*keys, str(error.key)])}: {error.problem}") from None
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{'.'.join(keys)}: {error}") from None


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Within ``at``, add one more key to errors in this block."""
    try:
        yield
    except OptionError as error:
        raise OptionError(f"{key}.{error.key}", error.problem) from None
    except ValueError as error:
        raise OptionError(key, str(error)) from None


def describe(error: ValidationError) -> str:
    """Reword the first of pydantic's errors as ``key: problem``."""
    first = error.errors()[0]
    keys = [str(key) for key in first["loc"] if not _UNION_BRANCH.fullmatch(str(key))]
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if first["type"] == "literal_error":
        problem = unknown("value", first["input"], re.findall(r"'(.*?)'", problem))
    elif first["type"] in ("model_type", "dict_type"):
        problem = f"should be a section of keys and values, not {first['input']!r:.60}"
    elif first["type"] == "missing":
        problem = "is required"
    elif first["type"] == "too_short":
        problem = "should not be empty"
    elif first["type"] != "value_error":
        problem += f", not {first['input']!r:.60}"
    return f"{'.'.join(keys)}: {problem}" if keys else problem
