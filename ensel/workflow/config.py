"""Validating a config against the parts that it names, and filling in its defaults."""

import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ensel import limits, options, plugins, registry
from ensel.messages import unknown
from ensel.options import OptionError
from ensel.selection.run import size_bounds
from ensel.workflow.locations import locate_plugin
from ensel.workflow.schema import Config, Data, Pool, Search, Selection, Split, WithOptions

_KEYS_OF_ORIGIN = {
    "source": set(),
    "openml": {"target"},
    "openml_suite": set(),
    "path": {"target", "test_path", "drop", "group", "categorical", "decimal"},
    "predictions": {"target", "labels", "id", "drop", "group", "decimal"},
}


class ConfigError(ValueError):
    """A fault in the config, with the key at which it lies."""


@contextmanager
def at(*keys: object) -> Iterator[None]:
    """Report errors in this block as faults of the config at ``keys``."""
    try:
        yield
    except ConfigError:
        raise
    except (ValueError, TypeError) as error:
        if isinstance(error, OptionError):
            raise ConfigError(
                f"{'.'.join(map(str, [*keys, error.key]))}: {error.problem}"
            ) from None
        raise ConfigError(f"{'.'.join(map(str, keys))}: {error}") from None


def validate(raw: Mapping[str, Any]) -> Config:
    """The config with its plugins loaded, its names checked and its defaults filled in."""
    try:
        config = Config.model_validate(raw)
    except ValidationError as error:
        raise ConfigError(_describe(error)) from None
    with at("repeats"):
        limits.check("jobs", config.repeats * (config.folds if config.design == "kfold" else 1))
    with at("plugins"):
        plugins.allow_local_imports()
        for reference in config.plugins:
            plugins.load(locate_plugin(reference))
        plugins.load_installed()
    for name in config.options:
        with at("options", name):
            part = part_with_options(name)
            config.options[name] = options.resolve(part, config.options[name])
    config.datasets = dict(sorted(_datasets(config)))
    if len({name.casefold() for name in config.datasets}) < len(config.datasets):
        raise ConfigError("datasets: two names differ only in letter case")
    config.pools = dict(sorted(config.pools.items()))
    for name, pool in config.pools.items():
        _check_pool(config, pool, "pools", name)
    if config.correlation:
        _check_correlation(config)
    if config.selection:
        _check_selection(config, config.selection)
    if config.complexity:
        _check_complexity(config)
    return config


def part_with_options(name: str) -> registry.Part:
    """The part that an entry under ``options`` is for."""
    kinds = ("fusion", "objective", "pairwise measure")
    known = {key: part for kind in kinds for key, part in registry.parts(kind).items()}
    if name not in known:
        raise ValueError(unknown("measure, objective or fusion rule", name, known))
    return known[name]


def learners_of(pool: Pool) -> list[tuple[str, dict[str, Any]]]:
    """Each learner with its parameters. In a mixed pool, ``params`` is keyed by learner."""
    if len(pool.learner) == 1 and pool.learner[0] not in pool.params:
        return [(pool.learner[0], pool.params)]
    for key, params in pool.params.items():
        if key not in pool.learner or not isinstance(params, dict):
            problem = (
                f"with several learners, give params for each, as in {pool.learner[0]}: {{...}}"
            )
            raise OptionError(f"params.{key}", problem)
    return [(name, pool.params.get(name, {})) for name in pool.learner]


def generator_options(pool: Pool, data: Data | None = None) -> dict[str, Any]:
    """The generator's options, with the data set's ``subspace`` in place of ``features``."""
    given = pool.options
    if data and data.subspace is not None and "features" in given:
        given["features"] = data.subspace
    return options.resolve(registry.get("generator", pool.generator), given)


def complexity_pool(config: Config) -> Pool:
    """The complexity study's pool, before the grid is applied."""
    assert config.complexity
    shared = config.complexity.model_dump(exclude={"grid", "noise", "fusions"})
    return Pool(**shared)


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    keys = [
        str(key) for key in first["loc"] if not re.fullmatch(r"int|float|\w*\[.*|.*-.*\]", str(key))
    ]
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


def _fill_options(section: WithOptions, part: registry.Part) -> None:
    also = tuple(type(section).model_fields)
    section.__pydantic_extra__ = options.resolve(part, section.options, also)


def _datasets(config: Config) -> Iterator[tuple[str, Data]]:
    for name, data in config.datasets.items():
        with at("datasets", name):
            origins = [key for key in _KEYS_OF_ORIGIN if getattr(data, key) is not None]
            if data.source:  # A source's options may have any name, such as `path`.
                origins = ["source"]
            for key in data.options if origins != ["source"] else ():
                if origins or name not in registry.parts("source"):
                    raise ValueError(unknown("key", key, Data.model_fields))
            if not origins and name in registry.parts("source"):
                data.source, origins = name, ["source"]
            if len(origins) != 1:
                raise ValueError(f"give exactly one of {', '.join(_KEYS_OF_ORIGIN)}")
            data = _check_data(config, data, origins[0])
            _check_split(config, data)
            if data.openml_suite:
                from ensel.data.openml import suite

                for number in suite(data.openml_suite):
                    changes = {"openml": number, "openml_suite": None}
                    yield f"{name}_{number}", data.model_copy(update=changes)
            else:
                yield name, data


def _check_data(config: Config, data: Data, origin: str) -> Data:
    given = data.model_dump(exclude_defaults=True, exclude={"split", "subspace", origin})
    if data.source:
        with at_key("source"):
            part = registry.get("source", data.source)
        if config.design != "holdout" and "official_split" in options.declared(part.function):
            given.setdefault("official_split", False)
        data = Data(source=data.source, split=data.split, subspace=data.subspace)
        data.__pydantic_extra__ = options.resolve(part, given, tuple(Data.model_fields))
        return data
    for key in given.keys() - _KEYS_OF_ORIGIN[origin]:
        raise OptionError(key, f"does not go with `{origin}`")
    if data.predictions:
        data.predictions = [path for name in data.predictions for path in _matching(name)]
    for key in ("path", "test_path", "labels", "predictions"):
        value = getattr(data, key) or []
        for name in [value] if isinstance(value, str) else value:
            if not Path(name).is_file():
                raise OptionError(key, f"there is no file {name} (from {Path.cwd()})")
    is_table = data.path or (data.predictions and not data.predictions[0].endswith(".npz"))
    if is_table and data.target is None:
        raise OptionError("target", "is required: name the column of classes")
    if data.test_path and config.design != "holdout":
        raise OptionError("test_path", f"does not go with the design {config.design}")
    return data


def _matching(pattern: str) -> list[str]:
    matches = [] if Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
    return sorted(matches) or [pattern]


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Within ``at``, add one more key to errors in this block."""
    try:
        yield
    except OptionError as error:
        raise OptionError(f"{key}.{error.key}", error.problem) from None
    except ValueError as error:
        raise OptionError(key, str(error)) from None


def _check_split(config: Config, data: Data) -> None:
    if data.split is None:
        shares = (0, 0.5, 0.25, 0.25) if data.predictions else (0.4, 0.2, 0.2, 0.2)
        data.split = Split(**dict(zip(Split.model_fields, shares, strict=True)))
    split = data.split
    may_have_test = data.test_path or data.source or config.design != "holdout"
    needed = {
        "train": not data.predictions,
        "optimization": config.selection,
        "test": not may_have_test,
    }
    for key, is_needed in needed.items():
        if is_needed and not getattr(split, key):
            raise OptionError(f"split.{key}", "must be above 0")
    amounts = [amount for _, amount in split if amount]
    if split.test and any(isinstance(a, float) for a in amounts) and abs(sum(amounts) - 1) > 0.011:
        raise OptionError("split", f"the shares add up to {sum(amounts):g}, not 1")


def _check_pool(config: Config, pool: Pool, *keys: str) -> None:
    from ensel.pools.learners import make_learner

    with at(*keys):
        with at_key("generator"):
            part = registry.get("generator", pool.generator)
        _fill_options(pool, part)
        for name, params in learners_of(pool):
            with at_key("learner"):
                if "." not in name:
                    registry.get("learner", name)
            with at_key("params" if params else "learner"):
                make_learner(name, params)
    for name, data in config.datasets.items():
        with at("datasets", name, "subspace"):
            generator_options(pool, data)


def _smallest_pool(config: Config) -> int:
    """The fewest members that a pool is known to have."""
    trains = any(not data.predictions for data in config.datasets.values())
    return min(pool.size for pool in config.pools.values()) if trains else limits.LIMITS["members"]


def _check_names(config: Config, kind: str, names: list[str], *keys: str) -> None:
    for name in names:
        with at(*keys):
            if name != "auto" or keys[0] != "selection":
                part = registry.get(kind, name)
                own = part.traits.get("measure", name)
                if own not in config.options:
                    options.resolve(part_with_options(own), {})


def _check_correlation(config: Config) -> None:
    study = config.correlation
    assert study
    _check_names(config, "objective", study.objectives, "correlation", "objectives")
    most = _smallest_pool(config)
    if study.max_size > most and "max_size" in study.model_fields_set:
        raise ConfigError(f"correlation.max_size: is above the {most} members of a pool")
    if study.min_size > min(study.max_size, most):
        raise ConfigError(f"correlation.min_size: must be at most {min(study.max_size, most)}")


def _check_selection(config: Config, study: Selection) -> None:
    _check_names(config, "objective", study.objectives, "selection", "objectives")
    _check_names(config, "fusion", study.fusions, "selection", "fusions")
    study.searches = dict(sorted(study.searches.items()))
    for name, search in study.searches.items():
        with at("selection", "searches", name):
            if name in ("all", "single_best", "random_ensembles"):
                raise ValueError("that name is taken by a baseline")
            search.method = search.method or name
            _check_search(config, search, search.method, study.objectives)
    if (control := config.comparison.control) is not None:
        pairs = [f"{search}/{name}" for search in study.searches for name in study.objectives]
        known = [
            *study.objectives,
            *study.searches,
            *pairs,
            "all",
            "single_best",
            "random_ensembles",
        ]
        if control not in known:
            raise ConfigError(f"comparison.control: {unknown('method', control, known)}")


def _check_search(config: Config, search: Search, method: str, objectives: list[str]) -> None:
    part = registry.get("search", method)
    _fill_options(search, part)
    if search.budget is not None and search.costs is None:
        raise OptionError("budget", "needs costs, one for each member")
    members = _smallest_pool(config)
    known = members < limits.LIMITS["members"]
    for objective in objectives if part.traits["objective"] else ["auto"]:
        for size in [None] if search.size is None else search.size:
            objective = "me" if objective == "auto" else objective
            bounds = size_bounds(members, objective, method, size, search.min_size, search.max_size)
            if check := part.traits["check"]:
                check(*((members, *bounds) if known else (2, 1, 2)), search.options)


def _check_complexity(config: Config) -> None:
    study = config.complexity
    assert study
    if all(data.predictions for data in config.datasets.values()):
        raise ConfigError("complexity: needs a data set with features to train on")
    study.generator = study.generator or ("restarts" if study.learner == "mlp" else "bagging")
    study.grid = dict(sorted(study.grid.items()))
    _check_names(config, "fusion", study.fusions, "complexity", "fusions")
    pool = complexity_pool(config)
    _check_pool(config, pool, "complexity")
    study.__pydantic_extra__ = pool.options
    from ensel.pools.learners import make_learner

    with at("complexity", "grid"):
        for key, values in study.grid.items():
            for value in values:
                make_learner(study.learner, study.params | {key: value})
