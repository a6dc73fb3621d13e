"""Run one search on one objective, at each size and for each replication. No test row is read."""

from typing import Any

import numpy as np

from ensel.selection.bounds import costs_in_order
from ensel.selection.method import Method
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs

_CURVE_POINTS = 100


def run(job: Job) -> None:
    settings, objective = job.settings, job.names[-1]
    outputs, validation = (
        read_outputs(job, split, (objective,)) for split in ("optimization", "validation")
    )
    assert outputs
    results, curves = [], []
    for size in settings["size"] or [None]:
        method = Method(
            size=size,
            metric=settings.get("metric", "accuracy"),
            objective="mve" if objective == "none" else objective,
            search=settings["method"],
            costs=costs_in_order(settings["costs"], job.read("oracle").info["members"]),
            **{key: settings[key] for key in ("min_size", "max_size", "budget", "options")},
        )
        problem = method.problem(outputs, validation)
        used = "none" if objective == "none" else problem.objective
        histories = []
        for replication in range(settings["replications"]):
            found = method.solve(problem, job.rng(size, replication))
            names = {"target_size": size, "replication": replication, "objective_used": used}
            results.append(names | {"members": found.members.tolist(), "front": found.front})
            histories.append(found.history)
        curves += [{"target_size": size} | point for point in _mean_curve(histories)]
    job.write({"results": results, "convergence": curves})


def _mean_curve(histories: list[list[dict[str, Any]]]) -> list[dict[str, float]]:
    """An evolution's logbook, averaged over replications, at up to a hundred generations."""
    length = min(map(len, histories))
    if not length or "generation" not in histories[0][0]:
        return []
    steps = np.unique(np.linspace(0, length - 1, _CURVE_POINTS + 1).round().astype(int))
    return [
        {key: sum(h[step][key] for h in histories) / len(histories) for key in histories[0][step]}
        for step in steps
    ]
