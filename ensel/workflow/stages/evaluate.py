"""Fuse and score every ensemble selected from one pool."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensel.models.choice import Choice
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method, fusion_for
from ensel.studies.evaluation import Evaluator
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job) -> None:
    settings, oracle = job.settings, job.read("oracle")
    evaluator = Evaluator(
        {split: read_outputs(job, split) for split in ("optimization", "validation", "test")},
        [get_metric(name) for name in settings["metrics"]],
        job.rng,
        oracle.get("optimization_groups"),
        settings["with_probabilities"],
    )
    rows, fronts, curves, recipes = [], [], [], {}
    for names, selection in job.read_all("select"):
        method, variants = {key: names[key] for key in ("search", "objective")}, selection.info
        curves += [method | point for point in variants[0]["convergence"]]
        for position, first in enumerate(variants[0]["results"]):
            for rule, stand_in in settings["fusions"].items():
                variant = next((one for one in variants if one["fusion"] == stand_in), variants[0])
                result = variant["results"][position]
                fitted = fusion_for(rule, result["objective_used"])
                scores = evaluator.scores(result["members"], fitted) | {"fusion": rule}
                chance = evaluator.by_chance(scores["size"], fitted)
                rows.append(method | _run_of(result) | scores | chance)
                recipes[names["search"], names["objective"], rule] = (
                    selection,
                    variant["probabilities"],
                )
            for point in first["front"]:
                scores = evaluator.scores(point.pop("members"), evaluator.plain)
                fronts.append(method | _run_of(first) | scores | {"values": point})
    finalists = []
    methods: list[Method] = []
    for row in evaluator.recommend(rows) if job.names["repeat"] == 0 else ():
        selection, searches_soft = recipes[row["search"], row["objective"], row["fusion"]]
        is_soft = searches_soft or row["fusion"] in settings["with_probabilities"]
        record = _record(evaluator, row, oracle.info)
        finalists.append(
            {**row, "record": record, "probabilities": is_soft, "method": len(methods)}
        )
        methods.append(replace(selection.content, size=row["target_size"], fusion=row["fusion"]))
    common = {"objective": "none", "objective_used": "none", "replication": 0}
    job.write(
        {
            "baselines": [common | row for row in evaluator.baselines(list(settings["fusions"]))],
            "rows": rows,
            "fronts": fronts,
            "convergence": curves,
            "finalists": finalists,
            "validation_rows": evaluator.validation_rows,
        },
        methods,
    )


def _run_of(result: dict[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in ("target_size", "replication", "objective_used")}


def _record(evaluator: Evaluator, row: Any, pool: dict[str, Any]) -> dict[str, Any]:
    """The record of a row's ensemble, with the very fusion that the row was scored with."""
    members = np.repeat(row["members"], row["weights"]).tolist()
    return Choice(
        members=np.array(row["members"]),
        weights=np.array(row["weights"]),
        classes=np.array(pool["classes"]),
        fitted=evaluator.fusion(members, fusion_for(row["fusion"], row["objective_used"])),
        pool_size=len(pool["members"]),
        from_probabilities=pool.get("given_probabilities", False),
        metric=evaluator.metric.name,
        search=row["search"],
        objective=row["objective_used"],
        names=[pool["members"][member] for member in row["members"]],
        label_members=pool.get("label_members", []),
        forms=pool.get("forms", {}),
        layout=pool.get("layout", {}),
        positive_code=pool["positive"],
        judged_on_probabilities=evaluator.metric.needs_probabilities,
    ).record()
