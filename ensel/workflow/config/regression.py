"""What a metric of numbers means for a config."""

from typing import Any

from ensel.parts import registry
from ensel.parts.metrics import check_suits, get_metric
from ensel.workflow.config.errors import ConfigError, at
from ensel.workflow.config.schema import Config, Learners


def for_regression(config: Config) -> None:
    """Refuse the settings that need classes, and name each learner's regressor in its place."""
    metric = get_metric(config.metrics[0])
    needing: dict[str, Any] = {"correlation": config.correlation, "complexity": config.complexity}
    needing["selection.dynamic"] = config.selection.dynamic if config.selection else None
    needing |= {
        f"datasets.{n}.positive": d.positive is not None for n, d in config.datasets.items()
    }
    for name, baseline in config.baselines.items():
        baseline.learner = _regressor(baseline.learner or name)
    for name, pool in config.pools.items():
        if isinstance(pool, Learners):
            for own, member in pool.members.items():
                member.learner = _regressor(member.learner or own)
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
    return f"{name}_regressor" if f"{name}_regressor" in registry.parts("learner") else name
