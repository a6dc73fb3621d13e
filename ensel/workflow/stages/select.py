"""Run one search on one objective, at each size and for each replication. No test row is read."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensel.core.kernels import Stopwatch
from ensel.selection.method import Method
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs, read_schema

_CURVE_POINTS = 100


def run(job: Job) -> None:
    """The objective ``auto`` has a variant for each kind of fusion rule."""
    schema = read_schema(job.read("oracle"))
    method = Method(**job.settings["method"]).for_pool(schema.names, schema.forms)
    if job.has("costs"):
        method.costs = job.read("costs").get(method.costs).tolist()
    splits = [read_outputs(job, s, [method.objective]) for s in ("optimization", "validation")]
    method.check(schema.pool_size)  # This loads its parts, which is then not timed.
    variants = []
    for fusion, with_probabilities in job.settings["variants"]:
        own = splits
        if not with_probabilities:
            own = [split.without_probabilities() if split else None for split in splits]
        with Stopwatch() as watch:
            found = _search(job, replace(method, fusion=fusion), *own)
        found["seconds"] = watch.seconds / len(found["results"])
        variants.append(found | {"fusion": fusion, "probabilities": with_probabilities})
    job.write(variants, method)


def _search(job: Job, method: Method, outputs: Any, validation: Any) -> dict[str, Any]:
    results, curves = [], []
    for size in job.settings["sizes"] or [None]:
        problem = replace(method, size=size).problem(outputs, validation)
        histories = []
        for replication in range(job.settings["replications"]):
            found = method.solve(problem, job.rng(size, replication))
            used = "none" if job.names["objective"] == "none" else found.objective
            names = {"target_size": size, "replication": replication, "objective_used": used}
            results.append(names | {"members": found.members.tolist(), "front": found.front})
            if found.fusion:
                results[-1]["fitted"] = found.fusion.record()
            histories.append(found.history)
        curves += [{"target_size": size} | point for point in _mean_curve(histories)]
    return {"results": results, "convergence": curves}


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
