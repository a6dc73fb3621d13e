"""Fuse and score every ensemble selected from one pool."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensel.fusion.rule import Fusion
from ensel.models.choice import Choice
from ensel.parts.metrics import get_metric
from ensel.selection.method import fusion_for
from ensel.studies.cascade_curves import cost_curves
from ensel.studies.cross_validation import baseline_rule
from ensel.studies.evaluation import Evaluator
from ensel.studies.recommendation import finalist
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs

_BASELINE = {"objective": "none", "objective_used": "none", "replication": 0}


def run(job: Job) -> None:
    settings, oracle = job.settings, job.read("oracle")
    evaluator = Evaluator(
        {split: read_outputs(job, split) for split in ("optimization", "validation", "test")},
        [get_metric(name) for name in settings["metrics"]],
        job.rng,
        {split: oracle.get(f"{split}_groups") for split in ("optimization", "validation")},
        settings["with_probabilities"],
    )
    rows, fronts, curves, cascades, timings, recipes = [], [], [], [], [], {}
    selections = list(job.read_all("select"))
    # The first cascade's costs are the unit for all.
    costs = next((one.content.costs for _, one in selections if one.content.cascade), None)
    for names, selection in selections:
        method, variants = {key: names[key] for key in ("search", "objective")}, selection.info
        timings.append(method | {"seconds": float(np.mean([one["seconds"] for one in variants]))})
        curves += [method | point for point in variants[0]["convergence"]]
        for position, first in enumerate(variants[0]["results"]):
            for rule, stand_in in settings["fusions"].items():
                variant = next((one for one in variants if one["fusion"] == stand_in), variants[0])
                result = variant["results"][position]
                fitted = fusion_for(rule, result["objective_used"])
                own = fitted
                if "fitted" in result:  # A cascade has its own fusion, whichever rule is listed.
                    fitted = result["fitted"]["fusion"]
                    own = evaluator.adopt(Fusion.from_record(result["fitted"]))
                scores = evaluator.scores(result["members"], own) | {"fusion": rule}
                chance = evaluator.by_chance(round(scores["size"]), fitted)
                rows.append(method | _run_of(result) | scores | chance)
                recipes[names["search"], names["objective"], rule] = (
                    selection,
                    variant["probabilities"],
                )
            if settings["cascades"] and not first["replication"]:
                row = rows[-len(settings["fusions"])]
                cascades += [
                    method | _run_of(first) | p for p in cost_curves(evaluator, row, costs)
                ]
            for point in first["front"]:
                scores = evaluator.scores(point.pop("members"), evaluator.plain)
                fronts.append(method | _run_of(first) | scores | {"values": point})
    baselines = [_BASELINE | row for row in evaluator.baselines(list(settings["fusions"]))]
    info = {"baselines": baselines, "rows": rows, "fronts": fronts, "convergence": curves}
    info |= {"cascades": cascades, "timings": timings}
    if job.names["repeat"]:
        job.write(info)
        return
    best = finalist(evaluator, rows)
    selection, searches_soft = recipes[best["search"], best["objective"], best["fusion"]]
    candidates = {
        "finalist": {**best, "record": _record(evaluator, best, oracle.info)},
        "rivals": _rivals(evaluator, baselines, oracle.info),
        "probabilities": searches_soft or best["fusion"] in settings["with_probabilities"],
        "validation_rows": evaluator.validation_rows,
    }
    rule = best["fusion_used"] if selection.content.cascade else best["fusion"]
    method = replace(selection.content, size=best["target_size"], fusion=rule)
    job.write(info | candidates, method)


def _rivals(evaluator: Evaluator, baselines: list[Any], pool: dict[str, Any]) -> list[Any]:
    """The baselines as candidates, and with them the plain rule that cross-validation uses."""
    everyone = list(range(evaluator.fit.n_members))
    plain = _BASELINE | {"search": "all"} | evaluator.scores(everyone, baseline_rule(evaluator.fit))
    return [
        row | {"losses": evaluator.jackknife(row), "record": _record(evaluator, row, pool)}
        for row in (baselines if plain in baselines else [*baselines, plain])
    ]


def _run_of(result: dict[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in ("target_size", "replication", "objective_used")}


def _record(evaluator: Evaluator, row: Any, pool: dict[str, Any]) -> dict[str, Any]:
    """The record of a row's ensemble."""
    return Choice(
        members=np.array(row["members"]),
        weights=np.array(row["weights"]),
        classes=np.array(pool["classes"]),
        fitted=evaluator.fusion_of(row),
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
