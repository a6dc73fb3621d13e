"""Run one search on one objective, at each size and for each replication. No test row is read."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensel.selection.bounds import costs_in_order
from ensel.selection.method import Method
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs

_CURVE_POINTS = 100


def run(job: Job) -> None:
    """The objective ``auto`` has a variant for rules that fuse probabilities, and one for votes."""
    method = Method(**job.settings["method"])
    method.costs = costs_in_order(method.costs, job.read("oracle").info["members"])
    splits = [read_outputs(job, s, [method.objective]) for s in ("optimization", "validation")]
    variants = []
    for variant in job.settings["variants"]:
        own = [
            s if variant["probabilities"] or not s else s.without_probabilities() for s in splits
        ]
        found = _search(job, replace(method, fusion=variant["fusion"]), *own)
        variants.append(found | {"for_votes": variant["fusion"] == "majority"})
    job.write(variants)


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
