"""Fuse and score every ensemble selected from one pool."""

from typing import Any

import numpy as np

from ensel.core.metrics import METRICS
from ensel.models.choice import Choice
from ensel.studies.evaluation import Evaluator
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job) -> None:
    settings, oracle = job.settings, job.read("oracle")
    evaluator = Evaluator(
        {split: read_outputs(job, split) for split in ("optimization", "validation", "test")},
        METRICS[settings["metric"]],
        job.rng,
        oracle.get("optimization_groups"),
        settings["with_probabilities"],
    )
    rows, fronts, curves = [], [], []
    for (*_, search, objective), selection in job.read_all("selections"):
        info, names = selection.info, {"search": search, "objective": objective}
        curves += [names | point for point in info["convergence"]]
        for result in info["results"]:
            members, front = result.pop("members"), result.pop("front")
            for rule in settings["fusions"]:
                scores = evaluator.scores(members, rule)
                rows.append(names | result | scores | evaluator.by_chance(scores["size"], rule))
            for point in front:
                scores = evaluator.scores(point.pop("members"), evaluator.plain)
                fronts.append(names | result | scores | {"values": point})
    finalists = [
        {**row, "record": _record(evaluator, row, oracle.info)}
        for row in (evaluator.recommend(rows) if job.names[-1] == 0 else ())
    ]
    common = {"objective": "none", "objective_used": "none", "replication": 0}
    job.write(
        {
            "baselines": [common | row for row in evaluator.baselines(settings["fusions"])],
            "rows": rows,
            "fronts": fronts,
            "convergence": curves,
            "finalists": finalists,
            "validation_rows": evaluator.validation_rows,
        }
    )


def _record(evaluator: Evaluator, row: Any, pool: dict[str, Any]) -> dict[str, Any]:
    """The record of a row's ensemble, with the very fusion that the row was scored with."""
    return Choice(
        np.array(row["members"]),
        np.array(row["weights"]),
        np.array(pool["classes"]),
        evaluator.fusion(np.repeat(row["members"], row["weights"]).tolist(), row["fusion"]),
        len(pool["members"]),
        pool.get("given_probabilities", False),
        evaluator.metric.name,
        row["search"],
        row["objective_used"],
        [pool["members"][member] for member in row["members"]],
        label_members=pool.get("label_members", []),
    ).record()
