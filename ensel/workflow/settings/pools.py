"""Make the tasks that train a pool and ask its members."""

from collections.abc import Iterator
from typing import Any

from ensel.parts.metrics import get_metric
from ensel.pools.learners import make_learner
from ensel.workflow.config.pools import generator_options, learners_of, without_size
from ensel.workflow.config.schema import Config, Data, Generated, Learners
from ensel.workflow.tasks import Names, Parts, Task


def gives_probabilities(pool: Generated) -> bool:
    return all(hasattr(make_learner(*learner), "predict_proba") for learner in learners_of(pool))


def training_tasks(
    config: Config, names: Names, pool: Generated | Learners, data: Data, probabilities: bool
) -> Iterator[Task]:
    """Yield one task for a generator's pool, or one for each whole learner and one to gather."""
    common: dict[str, Any] = {"parts": training_parts(pool), "members": pool.size}
    if isinstance(pool, Generated):
        settings = training_settings(pool, data)
        if pool.sweep:  # A larger size that is added later must leave these members as they are.
            settings["extensible"] = True
            common["seed_names"] = {"pool": without_size(names["pool"])}
        common["gives_probabilities"] = probabilities
        yield Task("pool", names, settings, seeded=True, **common)
        return
    yield Task("pool", names, {"members": list(pool.members)}, stage="gather_members", **common)
    settings = {"folds": pool.folds, "seed": config.seed}
    settings["loss"] = get_metric(config.metrics[0]).training_loss
    for name, learner in zip(pool.members, learners_of(pool), strict=True):
        yield Task(
            "member",
            names | {"member": name},
            {"learners": [learner]} | settings,
            parts=[("learner", learner[0])],
            seeded=True,
            members=pool.size,
            effort=2 * pool.folds,
        )


def output_tasks(names: Names, pool: Generated | Learners | None, data: Data) -> Iterator[Task]:
    """Yield the tasks that record a pool's outputs. With no pool, these come with the data."""
    size = pool.size if pool else 0
    common: dict[str, Any] = {"parts": training_parts(pool) if pool else [], "members": size}
    if pool:
        yield Task("costs", names, {"size": size}, **common)
    common["stage"] = "oracle" if pool else "given_oracle"
    settings = {"probabilities": False, "positive": data.positive, "size": size}
    yield Task("oracle", names, settings, **common)
    yield Task("probabilities", names, {"probabilities": True, "size": size}, **common)
    yield Task("diversity", names, {}, parts=[("pairwise measure", "dm")])


def training_settings(pool: Generated | Learners, data: Data) -> dict[str, Any]:
    """Return the arguments of ``train_pool``, or only the whole learners."""
    if isinstance(pool, Learners):
        return {"learners": learners_of(pool)}
    settings = pool.model_dump(include={"generator", "size", "scale", "min_accuracy", "noise"})
    return settings | {"learners": learners_of(pool), "options": generator_options(pool, data)}


def training_parts(pool: Generated | Learners) -> Parts:
    learners = [("learner", name) for name, _ in learners_of(pool)]
    return [("generator", pool.generator), *learners] if isinstance(pool, Generated) else learners
