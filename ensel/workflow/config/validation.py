"""Validating a config against the parts that it names, and filling in its defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.parts import options, plugins, registry
from ensel.parts.metrics import check_suits, get_metric
from ensel.parts.options import OptionError
from ensel.pools.learners import gives_numbers, make_learner
from ensel.selection.method import Method
from ensel.studies.comparison import ORACLE
from ensel.workflow.config.datasets import checked_datasets
from ensel.workflow.config.faults import ConfigError, at, at_key, describe
from ensel.workflow.config.regression import for_regression
from ensel.workflow.config.schema import (
    Config,
    Data,
    Learners,
    Pool,
    Search,
    Selection,
    WithOptions,
)
from ensel.workflow.config.sweeps import with_sweeps
from ensel.workflow.locations import locate_plugin, safe_name

# The built-in tables, and the other attributes of a results folder in Python.
_TAKEN_TABLES = (
    *(
        "selection",
        "comparison",
        "convergence",
        "fronts",
        "cascades",
        "scores",
        "timings",
        "comparison_by_pool",
        "correlation",
        "objective_correlation",
    ),
    *("complexity", "complexity_measures", "complexity_fusions"),
    *("run", "config", "folder", "recommended", "oracle", "metrics"),
)


def validate(raw: Mapping[str, Any]) -> Config:
    """The config with its plugins loaded, its names checked and its defaults filled in."""
    try:
        config = Config.model_validate(with_sweeps(raw))
    except ValidationError as error:
        raise ConfigError(describe(error)) from None
    with at("repeats"):
        limits.check("jobs", config.n_splits)
    with at("plugins"):
        plugins.allow_local_imports()
        for reference in config.rule_files:
            if not Path(locate_plugin(reference)).is_file():
                raise ValueError(f"plugin {reference}: no such file")
        for reference in config.python_plugins:
            plugins.load(locate_plugin(reference))
        plugins.load_installed()
    with at("metric"):
        if len({get_metric(name).of_numbers for name in config.metrics}) > 1:
            raise ValueError("mixes metrics of classes and of numbers")
    if get_metric(config.metrics[0]).of_numbers:
        for_regression(config)
    for name in config.options:
        with at("options", name):
            part = part_with_options(name)
            config.options[name] = options.resolve(part, config.options[name])
    config.datasets = dict(sorted(checked_datasets(config)))
    _check_distinct(config.datasets, "datasets")
    _check_distinct(config.pools, "pools")
    config.pools = dict(sorted(config.pools.items()))
    for name, pool in config.pools.items():
        if isinstance(pool, Learners):
            _check_learners(pool, "pools", name, "members")
        else:
            _check_pool(config, pool, "pools", name)
    if config.correlation:
        _check_correlation(config)
    if config.selection:
        _check_selection(config, config.selection)
    elif config.baselines:
        raise ConfigError("baselines: stand beside selection, which is off")
    if config.complexity:
        _check_complexity(config)
    _check_studies(config)
    return config


def part_options(config: Config) -> registry.PartOptions:
    """The config's ``options``, by the kind and name of their parts."""
    return {(part_with_options(name).kind, name): config.options[name] for name in config.options}


def _check_distinct(names: Iterable[str], key: str) -> None:
    """Names become file names, and some file systems ignore case."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise ConfigError(f"{key}: {other!r} and {name!r} differ only in letter case")


def part_with_options(name: str) -> registry.Part:
    """The part that an entry under ``options`` is for."""
    kinds = ("fusion", "objective", "pairwise measure", "metric")
    known = {key: part for kind in kinds for key, part in registry.parts(kind).items()}
    if name not in known:
        raise ValueError(unknown("measure, metric, objective or fusion rule", name, known))
    return known[name]


def learners_of(pool: Pool | Learners) -> list[tuple[str, dict[str, Any]]]:
    """Each learner with its parameters. In a mixed pool, ``params`` is keyed by learner."""
    if isinstance(pool, Learners):
        return [(one.learner or name, one.options) for name, one in pool.members.items()]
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
    given, part = pool.options, registry.get("generator", pool.generator)
    if data and data.subspace is not None and "features" in given:
        given["features"] = data.subspace
    return options.resolve(part, given)


def complexity_pool(config: Config) -> Pool:
    """The complexity study's pool, before the grid is applied."""
    assert config.complexity
    shared = config.complexity.model_dump(exclude={"grid", "noise", "fusions"})
    return Pool(**shared)


def _fill_options(section: WithOptions, part: registry.Part) -> None:
    also = tuple(type(section).model_fields)
    section.__pydantic_extra__ = options.resolve(part, section.options, also)


def _check_pool(config: Config, pool: Pool, *keys: str) -> None:
    with at(*keys):
        with at_key("generator"):
            part = registry.get("generator", pool.generator)
        if "noise" in options.declared(part.function) and pool.noise is not None:
            pool.__pydantic_extra__ = pool.options | {"noise": pool.noise}  # A plugin's own option.
            pool.noise = None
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


def _check_learners(pool: Learners, *keys: str) -> None:
    with at(*keys):
        limits.check("members", pool.size)
        if pool.size < 2:
            raise ValueError("name two or more, to select from")
    _check_distinct(pool.members, ".".join(keys))
    pool.members = dict(sorted(pool.members.items()))
    for name, member in pool.members.items():
        with at(*keys, name):
            member.learner = member.learner or name
            estimator = make_learner(member.learner, member.options)
            has_scores = hasattr(estimator, "predict_proba") or hasattr(
                estimator, "decision_function"
            )
            if not (has_scores or gives_numbers(estimator)):
                raise ValueError(f"{member.learner} has no predict_proba or decision_function")


def _pool_sizes(config: Config) -> list[int]:
    """The sizes of the pools that will be trained."""
    trains = any(not data.predictions for data in config.datasets.values())
    return sorted({pool.size for pool in config.pools.values()}) if trains else []


def _check_names(config: Config, kind: str, names: list[str], *keys: str) -> None:
    for name in names:
        with at(*keys):
            if name != "auto" or keys[0] != "selection":
                part = registry.get(kind, name)
                check_suits(part, get_metric(config.metrics[0]))
                own = part.traits.get("measure", name)
                if own not in config.options:
                    options.resolve(part_with_options(own), {})


def _check_correlation(config: Config) -> None:
    study = config.correlation
    assert study
    _check_names(config, "objective", study.objectives, "correlation", "objectives")
    most = min(_pool_sizes(config), default=limits.LIMITS["members"])
    if study.max_size > most and "max_size" in study.model_fields_set:
        raise ConfigError(f"correlation.max_size: is above the {most} members of a pool")
    if study.min_size > min(study.max_size, most):
        raise ConfigError(f"correlation.min_size: must be at most {min(study.max_size, most)}")


def _check_selection(config: Config, study: Selection) -> None:
    _check_names(config, "objective", study.objectives, "selection", "objectives")
    _check_names(config, "fusion", study.fusions, "selection", "fusions")
    _check_distinct(study.objectives, "selection.objectives")
    _check_distinct(study.searches, "selection.searches")
    _check_dynamic(config, study)
    others = ["all", "single_best", "random_ensembles", *study.dynamic]
    _check_baselines(config, [*others, ORACLE])
    others += config.baselines
    study.searches = dict(sorted(study.searches.items()))
    for name, search in study.searches.items():
        with at("selection", "searches", name):
            if name in others:
                raise ValueError("that name is taken by a baseline or a dynamic method")
            search.method = search.method or name
            _check_search(config, search, study.objectives)
    if (control := config.comparison.control) is not None:
        pairs = [f"{search}/{name}" for search in study.searches for name in study.objectives]
        known = [*study.objectives, *study.searches, *pairs, *others]
        if control not in known:
            raise ConfigError(f"comparison.control: {unknown('method', control, known)}")


def _check_baselines(config: Config, taken: list[str]) -> None:
    _check_distinct(config.baselines, "baselines")
    config.baselines = dict(sorted(config.baselines.items()))
    for name, baseline in config.baselines.items():
        with at("baselines", name):
            if name in taken:
                raise ValueError("that name is taken by another method")
            if all(data.predictions for data in config.datasets.values()):
                raise ValueError("needs a data set with features to train on")
            baseline.learner = baseline.learner or name
            make_learner(baseline.learner, baseline.params)


def _check_dynamic(config: Config, study: Selection) -> None:
    with at("selection", "dynamic"):
        if study.dynamic and ORACLE in [*study.searches, *study.dynamic]:
            raise ValueError(f"the name {ORACLE} is taken by the bound beside these methods")
        for part in (registry.get("dynamic", name) for name in study.dynamic):
            for name, data in config.datasets.items():
                if data.predictions and part.traits["features"]:
                    raise ValueError(f"{part.name} needs features, but {name} has only predictions")


def method_of(config: Config, search: Search, **fields: Any) -> Method:
    """A search's section as a ``Method``, with any further ``fields``, such as its size."""
    assert search.method
    bounds = search.model_dump(
        include={"min_size", "max_size", "costs", "budget", "keep", "cascade"}
    )
    return Method(
        metric=config.metrics[0], search=search.method, options=search.options, **bounds, **fields
    )


def _check_search(config: Config, search: Search, objectives: list[str]) -> None:
    part = registry.get("search", search.method or "")
    _fill_options(search, part)
    if isinstance(search.costs, str) and any(data.predictions for data in config.datasets.values()):
        raise OptionError("costs", "cannot be measured from predictions: give each member's cost")
    for objective in objectives if part.traits["objective"] else ["auto"]:
        for size in [None] if search.size is None else search.size:
            method = method_of(config, search, objective=objective, size=size)
            if isinstance(method.costs, dict):
                method.costs = list(method.costs.values())
            method.keep = None  # Names are known only with the pool.
            for n_members in _pool_sizes(config) or [_plausible_pool_size(method)]:
                method.check(n_members)


def _plausible_pool_size(method: Method) -> int:
    """Until predictions are read, their number is known only from their costs."""
    if method.costs is not None:
        return len(method.costs)
    return method.size_bounds(limits.LIMITS["members"])[0] + 1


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
    with at("complexity", "grid"):
        for key, values in study.grid.items():
            for value in values:
                make_learner(study.learner, study.params | {key: value})


def _check_studies(config: Config) -> None:
    if not (config.correlation or config.selection or config.complexity or config.studies):
        raise ConfigError("selection: is off, and there is no other study to run")
    config.studies, taken = dict(sorted(config.studies.items())), set(_TAKEN_TABLES)
    for name, given in config.studies.items():
        with at("studies", name):
            if name in ("correlation", "selection", "complexity"):
                raise ValueError("has a section of its own, at the top level")
            part = registry.get("study", name)
            check_suits(part, get_metric(config.metrics[0]))
            config.studies[name] = options.resolve(part, given)
            if part.traits["retrains"] and any(d.predictions for d in config.datasets.values()):
                raise ValueError("trains pools anew, and so cannot work on predictions")
            for table in [name, *part.traits["tables"]]:
                if table.casefold() in taken or safe_name(table) != table:
                    raise ValueError(f"{part} cannot write a table {table!r}; give it another name")
                taken.add(table.casefold())
