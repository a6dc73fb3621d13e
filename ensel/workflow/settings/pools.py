"""The tasks that train a pool and ask it."""

from collections.abc import Iterator
from typing import Any

from ensel.pools.learners import make_learner
from ensel.workflow.config.pools import generator_options, learners_of
from ensel.workflow.config.schema import Config, Data, Learners, Pool
from ensel.workflow.config.sweeps import without_size
from ensel.workflow.tasks import Names, Parts, Task


def gives_probabilities(pool: Pool) -> bool:
    return all(hasattr(make_learner(*learner), "predict_proba") for learner in learners_of(pool))


def training_tasks(
    config: Config, names: Names, pool: Pool | Learners, data: Data, soft: bool
) -> Iterator[Task]:
    """A generator trains a pool in one job. Whole learners each have their own."""
    common: dict[str, Any] = {"parts": training_parts(pool), "members": pool.size}
    if isinstance(pool, Pool):
        settings = training_settings(pool, data)
        if pool.sweep:  # A larger size that is added later must leave these members as they are.
            settings["extensible"] = True
            common["seed_names"] = {"pool": without_size(names["pool"])}
        yield Task("pool", names, settings, seeded=True, gives_probabilities=soft, **common)
        return
    yield Task("pool", names, {"members": list(pool.members)}, "gather_members", **common)
    for name, learner in zip(pool.members, learners_of(pool), strict=True):
        yield Task(
            "member",
            names | {"member": name},
            {"learners": [learner], "folds": pool.folds, "seed": config.seed},
            parts=[("learner", learner[0])],
            seeded=True,
            members=pool.size,
            effort=2 * pool.folds,
        )


def output_tasks(names: Names, pool: Pool | Learners | None, data: Data) -> Iterator[Task]:
    """Without a pool to train, the outputs come with the data."""
    stage, parts, size = "given_oracle", list[tuple[str, str]](), 0
    if pool:
        stage, parts, size = "oracle", training_parts(pool), pool.size
        yield Task("costs", names, {"size": size}, parts=parts, members=size)
    yield Task(
        "oracle",
        names,
        {"probabilities": False, "positive": data.positive, "size": size},
        stage,
        parts,
        members=size,
    )
    yield Task(
        "probabilities", names, {"probabilities": True, "size": size}, stage, parts, members=size
    )
    yield Task("diversity", names, {}, parts=[("pairwise measure", "dm")])


def training_settings(pool: Pool | Learners, data: Data) -> dict[str, Any]:
    """The arguments of ``train_pool``, or only the whole learners."""
    if isinstance(pool, Learners):
        return {"learners": learners_of(pool)}
    settings = pool.model_dump(include={"generator", "size", "scale", "min_accuracy", "noise"})
    return settings | {"learners": learners_of(pool), "options": generator_options(pool, data)}


def training_parts(pool: Pool | Learners) -> Parts:
    learners = [("learner", name) for name, _ in learners_of(pool)]
    return [("generator", pool.generator), *learners] if isinstance(pool, Pool) else learners
