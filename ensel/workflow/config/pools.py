"""Validate a config's pools, expand their sweeps, and read their learners."""

import itertools
import re
from collections.abc import Iterator, Mapping

from ensel.core import limits
from ensel.parts import options, registry
from ensel.parts.options import OptionError
from ensel.pools.learners import is_regression_learner, make_learner
from ensel.workflow.config.errors import at, at_key
from ensel.workflow.config.names import check_distinct, fill_options
from ensel.workflow.config.schema import Config, Data, Generated, Learners

SWEPT = ("size", "features", "samples", "noise")
# For a plugin's generator, a list may be one value of its option.
_BUILT_IN_GENERATORS = ("random_subspace", "bagging", "random_patches", "random_forest")


def learners_of(pool: Generated | Learners) -> list[tuple[str, dict[str, object]]]:
    """Return each learner with its parameters. A mixed pool keys ``params`` by learner."""
    if isinstance(pool, Learners):
        return [(member.learner or name, member.options) for name, member in pool.members.items()]
    if len(pool.learner) == 1 and pool.learner[0] not in pool.params:
        return [(pool.learner[0], pool.params)]
    for key, params in pool.params.items():
        if key not in pool.learner or not isinstance(params, dict):
            example = f"{pool.learner[0]}: {{...}}"
            problem = f"with several learners, give params for each, as in {example}"
            raise OptionError(f"params.{key}", problem)
    return [(name, pool.params.get(name, {})) for name in pool.learner]


def generator_options(pool: Generated, data: Data | None = None) -> dict[str, object]:
    """Return the generator's options, with any ``subspace`` of the data set as ``features``."""
    pool_options = pool.options
    if data and data.subspace is not None and "features" in pool_options:
        pool_options["features"] = data.subspace
    return options.resolve(registry.get("generator", pool.generator), pool_options)


def complexity_pool(config: Config) -> Generated:
    """Return the complexity study's pool, before the grid is applied."""
    assert config.complexity
    shared = config.complexity.model_dump(exclude={"grid", "noise", "fusions"})
    return Generated(**shared)


def check_pool(config: Config, pool: Generated, *keys: str) -> None:
    """Validate a generated pool's generator and learners, and fill in its options."""
    with at(*keys):
        with at_key("generator"):
            part = registry.get("generator", pool.generator)
        if "noise" in options.declared(part.function) and pool.noise is not None:
            pool.__pydantic_extra__ = pool.options | {"noise": pool.noise}  # A plugin's own option.
            pool.noise = None
        fill_options(pool, part)
        for name, params in learners_of(pool):
            with at_key("learner"):
                if "." not in name:
                    registry.get("learner", name)
            with at_key("params" if params else "learner"):
                make_learner(name, params)
    for name, data in config.datasets.items():
        with at("datasets", name, "subspace"):
            generator_options(pool, data)


def check_learners(pool: Learners, *keys: str) -> None:
    """Validate a pool of whole learners, and sort its members by name."""
    with at(*keys):
        limits.check("members", pool.size)
        if pool.size < 2:
            raise ValueError("name two or more, to select from")
    check_distinct(pool.members, ".".join(keys))
    pool.members = dict(sorted(pool.members.items()))
    for name, member in pool.members.items():
        with at(*keys, name):
            member.learner = member.learner or name
            estimator = make_learner(member.learner, member.options)
            has_scores = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
            if not (has_scores or is_regression_learner(estimator)):
                raise ValueError(f"{member.learner} has no predict_proba or decision_function")


def pool_sizes(config: Config) -> list[int]:
    """Return the sizes of the pools that will be trained."""
    return sorted({pool.size for pool in config.pools.values()}) if config.has_features else []


def with_sweeps(raw: Mapping[str, object]) -> Mapping[str, object]:
    """Return the config with each sweep replaced by its pools, which name it under ``sweep``."""
    sections = raw.get("pools")
    if not isinstance(sections, Mapping):
        return raw
    pools: dict[str, object] = {}
    for name, pool in sections.items():
        with at("pools", str(name)):
            for title, expanded in _expand_sweep(name, pool):
                if pools.setdefault(title, expanded) is not expanded:
                    raise ValueError(f"two pools are called {title!r}")
                limits.check("jobs", 50 * len(pools))  # Stop a vast sweep before it is all listed.
    return {**raw, "pools": pools}


def _expand_sweep(name: str, pool: object) -> Iterator[tuple[str, object]]:
    """Yield a named pool for each combination of a pool's lists, or else the pool itself."""
    lists = {}
    if isinstance(pool, Mapping):
        is_built_in = pool.get("generator", "random_subspace") in _BUILT_IN_GENERATORS
        keys = SWEPT if is_built_in else ("size", "noise")
        lists = {key: pool[key] for key in keys if isinstance(pool.get(key), list)}
    if not lists or not isinstance(pool, Mapping):
        yield name, pool
        return
    if not all(lists.values()):
        raise ValueError("a list to sweep should not be empty")
    for values in itertools.product(*lists.values()):
        setting = dict(zip(lists, values, strict=True))
        title = " ".join([str(name), *(f"{key}={value}" for key, value in setting.items())])
        yield title, {**pool, **setting, "sweep": name}


def without_size(title: str) -> str:
    """Remove the size from a swept pool's name, so that pools alike but for size share it."""
    return re.sub(r" size=\d+", "", title)


def trained_as(pools: Mapping[str, Generated | Learners]) -> dict[str, str]:
    """Map each pool to the one that is trained for it, and whose first members it takes.

    That is the largest pool of its sweep that differs from it only in size.
    """
    recipes = {name: name for name in pools}
    for name, pool in pools.items():
        if getattr(pool, "sweep", None):
            recipes[name] = repr(pool.model_dump(exclude={"size"}))
    largest = {recipes[name]: name for name in sorted(pools, key=lambda name: pools[name].size)}
    return {name: largest[recipes[name]] for name in pools}
