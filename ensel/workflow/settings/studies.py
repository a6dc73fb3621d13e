"""Make the tasks of the studies."""

from collections.abc import Iterable, Iterator
from typing import Any

from ensel.diversity.names import WINDEATT
from ensel.parts import registry
from ensel.selection.method import takes_probabilities
from ensel.workflow.config.pools import complexity_pool
from ensel.workflow.config.schema import Config, Data, Generated, Learners
from ensel.workflow.settings.pools import training_parts, training_settings
from ensel.workflow.settings.selection import fusion_parts
from ensel.workflow.tasks import Names, Task


def study_tasks(
    config: Config, names: Names, pool: Generated | Learners | None, data: Data
) -> Iterator[Task]:
    metric = config.metrics[0]
    available = not isinstance(pool, Generated)

    def takers(objectives: Iterable[str]) -> list[str]:
        """Return the objectives that are given probabilities."""
        return [n for n in objectives if takes_probabilities("objective", n, metric, available)]

    def task(rule: str, names: Names, study: str, options: dict[str, Any]) -> Task:
        traits = registry.get("study", study).traits
        objectives = traits["uses"](options) if traits["uses"] else []
        for_study = takes_probabilities("study", study, metric, available)
        settings: dict[str, Any] = {"study": study, "options": options, "objectives": objectives}
        settings["probabilities"] = for_study or bool(takers(objectives))
        parts = [("study", study), *(("objective", name) for name in objectives)]
        stage = "study"
        if pool and traits["retrains"]:
            stage = "retraining_study"
            parts += training_parts(pool)
            settings["training"] = training_settings(pool, data)
        return Task(rule, names, settings, stage=stage, parts=parts, seeded=True)

    if section := config.correlation:
        options = section.model_dump() | {"with_probabilities": takers(section.objectives)}
        yield task("correlate", names, "correlation", options)
    for study, options in config.studies.items():
        yield task("study", {"study": study} | names, study, options)


def complexity_task(config: Config, names: Names, data: Data) -> Task:
    study = config.complexity
    assert study
    pool = complexity_pool(config)
    settings = study.model_dump(include={"grid", "noise", "fusions"})
    objectives = [("objective", name) for name in WINDEATT]
    return Task(
        "complexity",
        names,
        settings | {"training": training_settings(pool, data)},
        parts=[*training_parts(pool), *objectives, *fusion_parts(config, study.fusions)],
        seeded=True,
        members=study.size,
        effort=len(study.noise) * sum(map(len, study.grid.values())),
    )
