"""Fuse and score every ensemble selected from one pool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ensel.data.predictions.schema import MemberSchema
from ensel.fusion.rule import Fusion
from ensel.models.choice import make_choice
from ensel.models.selection import make_selection
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method, fusion_for
from ensel.studies.evaluation import Evaluator, cost_curves
from ensel.studies.recommendation import finalist
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs, read_schema

if TYPE_CHECKING:  # Importing it would run this stage again whenever that one is edited.
    from ensel.workflow.stages.select import SearchResult, Variant

Row = dict[str, Any]
_METHOD = ("search", "objective")
_TABLES = ("rows", "fronts", "convergence", "cascades", "timings")
_BASELINE = {"objective": "none", "objective_used": "none", "replication": 0}


def run(job: Job) -> None:
    evaluator = _evaluator(job)
    selections = job.read_all("select")
    # The first cascade's costs are the unit for all.
    methods = (selection.content for _, selection in selections)
    costs = next((method.costs for method in methods if method.cascade), None)
    tables: dict[str, list[Row]] = {name: [] for name in _TABLES}
    for names, selection in selections:
        method = {key: names[key] for key in _METHOD}
        for name, row in _rows(job, evaluator, selection.content, selection.info, costs):
            tables[name].append(method | row)
    baselines = evaluator.baselines(list(job.settings["fusions"]))
    tables["baselines"] = [_BASELINE | row for row in baselines]
    if job.names["repeat"]:
        job.write(tables)
    else:  # Only the first repeat has a say in the recommendation.
        _write_with_candidates(job, evaluator, tables)


def _evaluator(job: Job) -> Evaluator:
    return Evaluator(
        splits={
            split: read_outputs(job, split) for split in ("optimization", "validation", "test")
        },
        metrics=[get_metric(name) for name in job.settings["metrics"]],
        rng_for=job.rng,
        with_probabilities=job.settings["with_probabilities"],
    )


def _rows(
    job: Job,
    evaluator: Evaluator,
    method: Method,
    variants: "list[Variant]",
    costs: list[float] | None,
) -> Iterator[tuple[str, Row]]:
    """Yield the rows that one ``select`` job adds, each with the name of its table."""
    yield "timings", {"seconds": float(np.mean([variant["seconds"] for variant in variants]))}
    for point in variants[0]["convergence"]:
        yield "convergence", point
    for position, first in enumerate(variants[0]["results"]):
        rows = [
            _scored(evaluator, method, _variant_for(job, variants, rule)["results"][position], rule)
            for rule in job.settings["fusions"]
        ]
        for row in rows:
            yield "rows", row
        if job.settings["cascades"] and not first["replication"]:
            for cascade in cost_curves(evaluator, rows[0], costs):
                yield "cascades", _run_of(first) | cascade
        for values in first["front"]:
            scores = evaluator.scores(values.pop("members"), evaluator.plain_rule)
            yield "fronts", _run_of(first) | scores | {"values": values}


def _variant_for(job: Job, variants: "list[Variant]", rule: str) -> "Variant":
    """Return the searches that were made for fusion rules of this kind, or else the only ones."""
    stand_in = job.settings["fusions"][rule]
    return next((variant for variant in variants if variant["fusion"] == stand_in), variants[0])


def _scored(evaluator: Evaluator, method: Method, result: "SearchResult", rule: str) -> Row:
    """Score an ensemble under a fusion rule, beside random ensembles of its size."""
    if "fitted" in result:  # A cascade has its own fusion, whichever rule is listed.
        used = result["fitted"]["fusion"]
        name = evaluator.adopt(Fusion.from_record(result["fitted"]))
    else:
        name = used = fusion_for(rule, result["objective_used"])
    method = replace(method, size=result["target_size"], fusion=rule)
    scores = evaluator.scores(*evaluator.or_better_member(method, result["members"], name))
    chance = evaluator.by_chance(round(scores["size"]), used)
    return _run_of(result) | scores | {"fusion": rule} | chance


def _write_with_candidates(job: Job, evaluator: Evaluator, tables: dict[str, list[Row]]) -> None:
    """Write the tables with the pool's finalist and its rivals. The content is its ``Method``."""
    pool = read_schema(job.read("oracle"))
    best = dict(finalist(evaluator, tables["rows"]))
    selection = next(
        cached
        for names, cached in job.read_all("select")
        if all(names[key] == best[key] for key in _METHOD)
    )
    for_search = _variant_for(job, selection.info, best["fusion"])["probabilities"]
    candidates = {
        "finalist": {**best, "record": _record(evaluator, best, pool, selection.content.costs)},
        "rivals": _rivals(evaluator, tables["baselines"], pool, selection.content.costs),
        "probabilities": for_search or best["fusion"] in job.settings["with_probabilities"],
        "validation_rows": evaluator.validation_rows,
    }
    rule = best["fusion"]
    if selection.content.cascade:
        rule = _variant_for(job, selection.info, rule)["fusion"]
    method = replace(selection.content, size=best["target_size"], fusion=rule)
    job.write(tables | candidates, method)


def _rivals(
    evaluator: Evaluator, baselines: list[Row], pool: MemberSchema, costs: list[float] | None
) -> list[Row]:
    """Return the baselines as candidates, with the plain rule that cross-validation uses."""
    everyone = list(range(evaluator.optimization.n_members))
    plain = (
        _BASELINE
        | {"search": "all"}
        | evaluator.scores(everyone, evaluator.optimization.plain_rule)
    )
    return [
        row | {"losses": evaluator.jackknife(row), "record": _record(evaluator, row, pool, costs)}
        for row in (baselines if plain in baselines else [*baselines, plain])
    ]


def _run_of(result: "SearchResult") -> Row:
    """Return the columns that say which run of a search gave a result."""
    keys = ("target_size", "replication", "objective_used")
    return {key: value for key, value in result.items() if key in keys}


def _record(
    evaluator: Evaluator, row: Row, pool: MemberSchema, costs: list[float] | None
) -> dict[str, Any]:
    """Return the record of a row's ensemble, as a saved choice holds it."""
    selection = make_selection(
        evaluator.optimization,
        np.repeat(row["members"], row["weights"]),
        evaluator.fusion_of(row),
        evaluator.metric,
        row["search"],
        row["objective_used"],
        costs,
    )
    return make_choice(selection, pool).record()
