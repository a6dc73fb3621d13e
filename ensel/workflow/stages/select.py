"""Run one search on one objective, at each size and for each replication. No test row is read."""

from dataclasses import replace
from typing import Any, NotRequired, TypedDict

import numpy as np

from ensel.core.kernels import Stopwatch
from ensel.core.outputs import Outputs
from ensel.selection.method import Method
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs, read_schema

_CURVE_POINTS = 100


class SearchResult(TypedDict):
    """The ensemble that one replication found at one size."""

    target_size: int | None
    replication: int
    objective_used: str
    members: list[int]
    front: list[dict[str, Any]]
    fitted: NotRequired[dict[str, Any]]  # The record of a cascade's own fusion.


class Variant(TypedDict):
    """A job's searches for one kind of fusion rule. Only ``auto`` and cascades have several."""

    results: list[SearchResult]
    convergence: list[dict[str, float | None]]
    seconds: float  # For one search.
    fusion: str
    probabilities: bool


def run(job: Job) -> None:
    schema = read_schema(job.read("oracle"))
    method = Method(**job.settings["method"]).for_pool(schema.names, schema.forms)
    if job.settings["costs"]:
        method.costs = job.read("costs")[method.costs].tolist()
    splits = [read_outputs(job, s, [method.objective]) for s in ("optimization", "validation")]
    method.check(schema.pool_size)  # This loads its parts, which is then not timed.
    variants = []
    for fusion, with_proba in job.settings["variants"]:
        optimization, validation = (
            split.without_probabilities() if split and not with_proba else split for split in splits
        )
        assert optimization
        with Stopwatch() as watch:
            results, curves = _search(job, replace(method, fusion=fusion), optimization, validation)
        variants.append(
            Variant(
                results=results,
                convergence=curves,
                seconds=watch.seconds / len(results),
                fusion=fusion,
                probabilities=with_proba,
            )
        )
    job.write(variants, method)


def _search(
    job: Job, method: Method, outputs: Outputs, validation: Outputs | None
) -> tuple[list[SearchResult], list[dict[str, float | None]]]:
    """Return the result of each size and replication, and each size's mean convergence curve."""
    results, curves = [], []
    for size in job.settings["sizes"] or [None]:
        problem = replace(method, size=size).problem(outputs, validation)
        histories = []
        for replication in range(job.settings["replications"]):
            found = method.solve(problem, job.rng(size, replication))
            result = SearchResult(
                target_size=size,
                replication=replication,
                objective_used="none" if job.names["objective"] == "none" else found.objective,
                members=found.members.tolist(),
                front=found.front,
            )
            if found.fusion:
                result["fitted"] = found.fusion.record()
            results.append(result)
            histories.append(found.history)
        curves += [{"target_size": size} | point for point in _mean_curve(histories)]
    return results, curves


def _mean_curve(histories: list[list[dict[str, Any]]]) -> list[dict[str, float]]:
    """Average an evolution's logbooks over the replications, at up to a hundred generations."""
    length = min(map(len, histories))
    if not length or "generation" not in histories[0][0]:
        return []
    steps = np.unique(np.linspace(0, length - 1, _CURVE_POINTS + 1).round().astype(int))
    return [
        {key: sum(h[step][key] for h in histories) / len(histories) for key in histories[0][step]}
        for step in steps
    ]
