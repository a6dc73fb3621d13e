"""Validating a config's pools, and reading their learners."""

from typing import Any

from ensel.core import limits
from ensel.parts import options, registry
from ensel.parts.options import OptionError
from ensel.pools.learners import gives_numbers, make_learner
from ensel.workflow.config.errors import at, at_key
from ensel.workflow.config.names import check_distinct, fill_options
from ensel.workflow.config.schema import Config, Data, Generated, Learners


def learners_of(pool: Generated | Learners) -> list[tuple[str, dict[str, Any]]]:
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


def generator_options(pool: Generated, data: Data | None = None) -> dict[str, Any]:
    """The generator's options, with the data set's ``subspace`` in place of ``features``."""
    given = pool.options
    if data and data.subspace is not None and "features" in given:
        given["features"] = data.subspace
    return options.resolve(registry.get("generator", pool.generator), given)


def complexity_pool(config: Config) -> Generated:
    """The complexity study's pool, before the grid is applied."""
    assert config.complexity
    shared = config.complexity.model_dump(exclude={"grid", "noise", "fusions"})
    return Generated(**shared)


def check_pool(config: Config, pool: Generated, *keys: str) -> None:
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
            if not (has_scores or gives_numbers(estimator)):
                raise ValueError(f"{member.learner} has no predict_proba or decision_function")


def pool_sizes(config: Config) -> list[int]:
    """The sizes of the pools that will be trained."""
    return sorted({pool.size for pool in config.pools.values()}) if config.has_features else []
