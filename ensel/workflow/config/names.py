"""Check the names in a config, and the options of the parts that they stand for."""

from collections.abc import Iterable

from ensel.core.messages import unknown
from ensel.parts import options, registry
from ensel.parts.metrics import check_suits, get_metric
from ensel.workflow.config.errors import ConfigError, at
from ensel.workflow.config.schema import Config, WithOptions


def part_options(config: Config) -> registry.PartOptions:
    """Return the config's ``options``, by the kind and name of their parts."""
    return {(part_with_options(name).kind, name): config.options[name] for name in config.options}


def check_distinct(names: Iterable[str], key: str) -> None:
    """Refuse names that differ only in letter case.

    Names become file names, and some file systems ignore case.
    """
    by_lower_case: dict[str, str] = {}
    for name in names:
        other = by_lower_case.setdefault(name.casefold(), name)
        if other != name:
            raise ConfigError(f"{key}: {other!r} and {name!r} differ only in letter case")


def part_with_options(name: str) -> registry.Part:
    """Return the part that an entry under ``options`` is for."""
    kinds = ("fusion", "objective", "pairwise measure", "metric")
    known = {key: part for kind in kinds for key, part in registry.parts(kind).items()}
    if name not in known:
        raise ValueError(unknown("measure, metric, objective or fusion rule", name, known))
    return known[name]


def fill_options(section: WithOptions, part: registry.Part) -> None:
    """Validate a section's extra keys as a part's options, and fill in their defaults."""
    also = tuple(type(section).model_fields)
    section.__pydantic_extra__ = options.resolve(part, section.options, also)


def check_names(config: Config, kind: str, names: list[str], *keys: str) -> None:
    """Refuse parts that are unknown, do not suit the metric, or lack a required option."""
    for name in names:
        with at(*keys):
            if name != "auto" or keys[0] != "selection":
                part = registry.get(kind, name)
                check_suits(part, get_metric(config.metrics[0]))
                option_key = part.traits.get("measure", name)
                if option_key not in config.options:
                    options.resolve(part_with_options(option_key), {})
