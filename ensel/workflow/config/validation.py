"""Validate a config against the parts that it names, and fill in its defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ensel.core import limits
from ensel.parts import options, plugins, registry
from ensel.parts.metrics import check_suits, get_metric
from ensel.pools.learners import make_learner
from ensel.workflow.config.datasets import checked_datasets
from ensel.workflow.config.errors import ConfigError, at, describe
from ensel.workflow.config.names import check_distinct, check_names, part_with_options
from ensel.workflow.config.pools import (
    check_learners,
    check_pool,
    complexity_pool,
    pool_sizes,
    with_sweeps,
)
from ensel.workflow.config.schema import Config, Learners
from ensel.workflow.config.selection import check_selection
from ensel.workflow.locations import locate_plugin, safe_name

# The built-in tables, and the other attributes of a results folder in Python.
_TAKEN_TABLES = (
    *("selection", "comparison", "comparison_by_pool", "scores", "timings"),
    *("convergence", "fronts", "cascades", "correlation", "objective_correlation"),
    *("complexity", "complexity_measures", "complexity_fusions"),
    *("members", "importances"),
    *("run", "config", "folder", "recommended", "oracle", "metrics"),
)


def validate(raw: Mapping[str, Any]) -> Config:
    """Return the config with its plugins loaded, its names checked and its defaults filled in."""
    try:
        config = Config.model_validate(with_sweeps(raw))
    except ValidationError as error:
        raise ConfigError(describe(error)) from None
    with at("repeats"):
        limits.check("jobs", config.n_splits)
    with at("plugins"):
        _load_plugins(config)
    with at("metric"):
        if len({get_metric(name).is_regression for name in config.metrics}) > 1:
            raise ValueError("mixes metrics of classes and of numbers")
    if get_metric(config.metrics[0]).is_regression:
        for_regression(config)
    for name in config.options:
        with at("options", name):
            part = part_with_options(name)
            config.options[name] = options.resolve(part, config.options[name])
    config.datasets = dict(sorted(checked_datasets(config)))
    check_distinct(config.datasets, "datasets")
    _check_pools(config)
    if config.correlation:
        _check_correlation(config)
    if config.selection:
        check_selection(config, config.selection)
    elif config.baselines:
        raise ConfigError("baselines: stand beside selection, which is off")
    if config.complexity:
        _check_complexity(config)
    _check_studies(config)
    return config


def _load_plugins(config: Config) -> None:
    plugins.allow_local_imports()
    for reference in config.rule_files:
        if not Path(locate_plugin(reference)).is_file():
            raise ValueError(f"plugin {reference}: no such file")
    for reference in config.python_plugins:
        plugins.load(locate_plugin(reference))
    plugins.load_installed()


def _check_pools(config: Config) -> None:
    check_distinct(config.pools, "pools")
    config.pools = dict(sorted(config.pools.items()))
    for name, pool in config.pools.items():
        if isinstance(pool, Learners):
            check_learners(pool, "pools", name, "members")
        else:
            check_pool(config, pool, "pools", name)
            is_adaptive = registry.get("generator", pool.generator).traits["adaptive"]
            if config.refit and config.selection and config.has_features and is_adaptive:
                raise ConfigError(
                    f"refit: the members of pools.{name} were trained on each other's errors, and "
                    "a refit would not keep their score. Set it to false, or use another generator"
                )


def _check_correlation(config: Config) -> None:
    study = config.correlation
    assert study
    check_names(config, "objective", study.objectives, "correlation", "objectives")
    most = min(pool_sizes(config), default=limits.LIMITS["members"])
    if study.max_size > most and "max_size" in study.model_fields_set:
        raise ConfigError(f"correlation.max_size: is above the {most} members of a pool")
    if study.min_size > min(study.max_size, most):
        raise ConfigError(f"correlation.min_size: must be at most {min(study.max_size, most)}")


def _check_complexity(config: Config) -> None:
    study = config.complexity
    assert study
    if not config.has_features:
        raise ConfigError("complexity: needs a data set with features to train on")
    study.generator = study.generator or ("restarts" if study.learner == "mlp" else "bagging")
    study.grid = dict(sorted(study.grid.items()))
    check_names(config, "fusion", study.fusions, "complexity", "fusions")
    pool = complexity_pool(config)
    check_pool(config, pool, "complexity")
    study.__pydantic_extra__ = pool.options
    with at("complexity", "grid"):
        for key, values in study.grid.items():
            for value in values:
                make_learner(study.learner, study.params | {key: value})


def _check_studies(config: Config) -> None:
    """Resolve each study's options, and refuse a table name that is taken."""
    if not (config.correlation or config.selection or config.complexity or config.studies):
        raise ConfigError("selection: is off, and there is no other study to run")
    config.studies = dict(sorted(config.studies.items()))
    taken = set(_TAKEN_TABLES)
    for name, study_options in config.studies.items():
        with at("studies", name):
            if name in ("correlation", "selection", "complexity"):
                raise ValueError("has a section of its own, at the top level")
            part = registry.get("study", name)
            check_suits(part, get_metric(config.metrics[0]))
            config.studies[name] = options.resolve(part, study_options)
            if part.traits["retrains"] and config.has_predictions:
                raise ValueError("trains pools anew, and so cannot work on predictions")
            for table in [name, *part.traits["tables"]]:
                if table.casefold() in taken or safe_name(table) != table:
                    raise ValueError(f"{part} cannot write a table {table!r}; give it another name")
                taken.add(table.casefold())


def for_regression(config: Config) -> None:
    """Refuse the settings that need classes, and name each learner's regressor in its place."""
    metric = get_metric(config.metrics[0])
    needing: dict[str, object] = {
        "correlation": config.correlation,
        "complexity": config.complexity,
    }
    needing["selection.dynamic"] = config.selection.dynamic if config.selection else None
    for name, data in config.datasets.items():
        needing[f"datasets.{name}.positive"] = data.positive is not None
    for name, baseline in config.baselines.items():
        baseline.learner = _regressor(baseline.learner or name)
    for name, pool in config.pools.items():
        if isinstance(pool, Learners):
            for member_name, member in pool.members.items():
                member.learner = _regressor(member.learner or member_name)
            continue
        needing |= {f"pools.{name}.{key}": getattr(pool, key) for key in ("noise", "min_accuracy")}
        with at("pools", name, "generator"):
            check_suits(registry.get("generator", pool.generator), metric)
        pool.params = {_regressor(k) if k in pool.learner else k: v for k, v in pool.params.items()}
        pool.learner = list(map(_regressor, pool.learner))
    for key, value in needing.items():
        if value:
            raise ConfigError(f"{key}: needs classes, but {metric.name} is a metric of numbers")


def _regressor(name: str) -> str:
    """Return the name of a learner's regressor, or its own name if it has none."""
    return f"{name}_regressor" if f"{name}_regressor" in registry.parts("learner") else name
