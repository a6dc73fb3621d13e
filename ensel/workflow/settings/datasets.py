"""Make the tasks of each data set, from fetching it to exporting its model."""

from collections.abc import Iterator
from typing import Any

from ensel.core import limits
from ensel.parts.metrics import get_metric
from ensel.workflow.config.datasets import published_folds
from ensel.workflow.config.pools import trained_as
from ensel.workflow.config.schema import Config, Data, Generated, Learners
from ensel.workflow.settings.pools import gives_probabilities, output_tasks, training_tasks
from ensel.workflow.settings.selection import (
    baseline_tasks,
    dynamic_tasks,
    export_task,
    selection_tasks,
)
from ensel.workflow.settings.studies import complexity_task, study_tasks
from ensel.workflow.tasks import Names, Task


def dataset_tasks(config: Config) -> Iterator[Task]:
    """Yield the tasks of every rule that works on one data set."""
    _check_count(config)
    holders = trained_as(config.pools)
    for dataset, data in config.datasets.items():
        names = {"dataset": dataset}
        yield _fetch(names, data, get_metric(config.metrics[0]).is_regression)
        yield _split(config, names, data)
        if config.complexity and not data.predictions:
            yield complexity_task(config, names, data)
        if not (config.selection or config.correlation or config.studies):
            continue
        pools: dict[str, Any] = {"predictions": None} if data.predictions else config.pools
        of_pools: list[Task] = []
        for name, pool in pools.items():
            holder = holders[name] if pool else None
            of_pools += _pool_tasks(config, names | {"pool": name}, pool, data, holder)
        yield from of_pools
        if config.selection:
            selecting = [task for task in of_pools if task.rule in ("select", "evaluate")]
            yield export_task(config, names, pools, selecting)
        if config.selection and not data.predictions:
            yield from baseline_tasks(config, names, data)


def _pool_tasks(
    config: Config, names: Names, pool: Generated | Learners | None, data: Data, holder: str | None
) -> Iterator[Task]:
    """Yield the tasks that train, ask and use one pool.

    ``holder`` names the pool that is trained for this one. Predictions have neither.
    """
    available = not isinstance(pool, Generated) or _for_threshold(config, pool)
    users = [
        *study_tasks(config, names, pool, data),
        *selection_tasks(config, names, available),
        *dynamic_tasks(config, names, pool),
    ]
    if pool and holder == names["pool"]:
        probabilities = any(task.settings["probabilities"] for task in users)
        yield from training_tasks(config, names, pool, data, probabilities)
    for task in [*output_tasks(names, pool, data), *users]:
        task.trained_as = holder
        yield task


def _for_threshold(config: Config, pool: Generated) -> bool:
    """Tell whether to ask for probabilities, as a threshold on a few votes is coarse.

    A metric that balances the classes needs none, since its fits weigh the rows.
    """
    metric = get_metric(config.metrics[0])
    return metric.is_tuned and not metric.balance and gives_probabilities(pool)


def _check_count(config: Config) -> None:
    """Refuse a config with too many jobs."""
    selection = config.selection
    searches = len(selection.objectives) * len(selection.searches) if selection else 0
    pools = len(config.datasets) * len(config.pools) * config.n_splits
    # Besides its searches and studies, a pool has about five jobs in each repeat.
    limits.check("jobs", pools * (searches + len(config.studies) + 5))


def _fetch(names: Names, data: Data, is_regression: bool) -> Task:
    if data.source or data.openml:
        source = data.source or "openml"
        options = data.options
        if not data.source:
            options = {
                "id": data.openml,
                "target": data.target,
                "drop": data.drop,
                "numbers": is_regression,
            }
        settings = {"source": source, "options": options, "numbers": is_regression}
        return Task("fetch", names, settings, parts=[("source", source)])
    settings = data.model_dump(exclude_defaults=True, exclude={"split", "subspace"})
    settings["numbers"] = is_regression
    if not data.predictions:  # A table is read alike whichever class is positive.
        settings.pop("positive", None)
    stage = "fetch_predictions" if data.predictions else "fetch_table"
    return Task("fetch", names, settings, stage=stage, files=data.files)


def _split(config: Config, names: Names, data: Data) -> Task:
    assert data.split
    settings = {"amounts": data.split.model_dump(), "folds": config.n_folds, "seed": config.seed}
    if count := published_folds(config, data):
        settings |= {"folds": count, "published": True}
    return Task("split", names, settings, seeded=True)
