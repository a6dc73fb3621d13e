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
    for names, selection in job.read_all("select"):
        method, variants = {key: names[key] for key in ("search", "objective")}, selection.info
        curves += [method | point for point in variants[0]["convergence"]]
        for position, first in enumerate(variants[0]["results"]):
            for rule in settings["fusions"]:
                variant = _variant_for(variants, rule in settings["with_probabilities"])
                result = variant["results"][position]
                scores = evaluator.scores(result["members"], rule)
                chance = evaluator.by_chance(scores["size"], rule)
                rows.append(method | _run_of(result) | scores | chance)
            for point in first["front"]:
                scores = evaluator.scores(point.pop("members"), evaluator.plain)
                fronts.append(method | _run_of(first) | scores | {"values": point})
    finalists = [
        {**row, "record": _record(evaluator, row, oracle.info)}
        for row in (evaluator.recommend(rows) if job.names["repeat"] == 0 else ())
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


def _variant_for(variants: list[dict[str, Any]], fuses_probabilities: bool) -> dict[str, Any]:
    """A search that has one variant serves every fusion rule."""
    return next((one for one in variants if one["for_votes"] != fuses_probabilities), variants[0])


def _run_of(result: dict[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in ("target_size", "replication", "objective_used")}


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
