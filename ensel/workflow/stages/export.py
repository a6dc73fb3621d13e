"""Save the ensemble that the first repeat recommends, from any pool."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ensel.core.jackknife import BLOCKS, jackknife, standard_error
from ensel.core.outputs import Outputs, end_to_end
from ensel.models.choice import Choice
from ensel.models.selection import Selection
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method
from ensel.studies import explanation
from ensel.studies.cross_validation import contributions, cross_validate
from ensel.studies.diagnosis import diagnose
from ensel.studies.recommendation import overruling, recommend
from ensel.workflow.cache import Cached
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples
from ensel.workflow.stages.outputs_file import read_labels, read_probabilities

if TYPE_CHECKING:
    from ensel.pools.folding import LabelledTable
    from ensel.pools.pool import Pool

Row = dict[str, Any]
_FOLDS = 5  # As in `ensel select`.
_SELECTION_SPLITS = ("optimization", "validation")
_SHOWN = ("search", "objective_used", "pool", "size", "fusion_used", "test_score", "test_accuracy")


def run(job: Job) -> None:
    metric = get_metric(job.settings["metric"])
    row = _recommended(job)
    record = row.pop("record") | {"dataset": job.names["dataset"], "pool": row["pool"]}
    record |= {key: value for key, value in row.items() if key.startswith(("validation_", "test_"))}
    choice = Choice.from_record(record)
    outputs = partial(
        _outputs, job, row["pool"], with_probabilities=choice.fitted.uses_probabilities
    )
    row["contributions"] = contributions(choice, outputs(_SELECTION_SPLITS), metric)
    row |= diagnose(choice, outputs(["test"]), metric)
    row |= {key: record[key] for key in ("positive", "threshold")}
    if job.settings["explains"]:
        row |= _explained(job, row["pool"], choice)
    files = _model_files(job, row, record, choice) if job.read_all("pool") else {}
    arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
    job.write({"record": record, "row": row}, **arrays)


def _recommended(job: Job) -> Row:
    """Return the best selected ensemble, or a baseline within the limits that is clearly better."""
    metric = get_metric(job.settings["metric"])
    infos = {names["pool"]: cached.info for names, cached in job.read_all("evaluate")}
    finalists = [info["finalist"] | {"pool": pool} for pool, info in infos.items()]
    rivals = [row | {"pool": pool} for pool, info in infos.items() for row in info["rivals"]]
    row = dict(recommend(finalists, metric, infos[finalists[0]["pool"]]["validation_rows"]))
    methods = {pool: _of_pool(job, "evaluate", pool).content for pool in infos}
    pool = row["pool"]
    found = _cross_validated(job, pool, replace(methods[pool], metric=metric.name))
    permitted = [rival for rival in rivals if methods[rival["pool"]].permits(rival["members"])]
    if better := overruling(row, permitted, found.get("cross_validated", {}), metric):
        found["overruled"] = _shown(row)
        row = dict(better)
    found |= _baselines_beside(row, rivals)
    if "cascade" in row:
        found |= {"size": len(row["members"]), "asked": row["size"]}
    return {key: row[key] for key in row if key not in ("losses", "smooth", "cascade")} | found


def _baselines_beside(row: Row, rivals: list[Row]) -> dict[str, Row]:
    """Return the row's whole pool, under the same rule if it can be, and its best member."""
    of_pool = [rival for rival in rivals if rival["pool"] == row["pool"]]
    whole = (r for r in of_pool if r["search"] == "all" and r["fusion"] == row["fusion"])
    single = next(rival for rival in of_pool if rival["search"] == "single_best")
    return {"whole": _shown(next(whole, of_pool[0])), "single": _shown(single)}


def _shown(row: Row) -> Row:
    return {key: row.get(key) for key in _SHOWN}


def _cross_validated(job: Job, pool: str, method: Method) -> Row:
    """Cross-validate the whole method beside the baselines, on all but the test rows."""
    outputs = _outputs(
        job, pool, _SELECTION_SPLITS, _of_pool(job, "evaluate", pool).info["probabilities"]
    )
    outputs = method.narrowed(outputs)
    rng = job.rng("folds")
    folds = outputs.samples.given_folds_or_kfold(_FOLDS, rng)

    def choose(rows: Outputs) -> Selection:
        return method.choose(rows, job.rng("select"))

    try:
        affordable = method.affordable(outputs.n_members)
        metric = method.resolved_metric
        scores = cross_validate(choose, outputs, metric, folds, rng, affordable=affordable)
    except ValueError as error:  # Too few rows, groups or classes for the folds.
        return {"not_cross_validated": str(error)}
    return {"cross_validated": scores, "cross_validated_rows": int(folds.tested.sum())}


def _explained(job: Job, pool: str, choice: Choice) -> Row:
    """Set the model beside a constant and beside each member, and try some thresholds."""
    metric = get_metric(job.settings["metric"])
    with_proba = _of_pool(job, "evaluate", pool).info["probabilities"]
    with_proba = with_proba or choice.fitted.uses_probabilities or metric.needs_probabilities
    known, test = (
        _outputs(job, pool, splits, with_proba) for splits in (_SELECTION_SPLITS, ["test"])
    )
    proba = choice.fuse(test.members(choice.members))
    y_pred = choice.fitted.decide(proba)
    names = _of_pool(job, "oracle", pool).info["members"]
    found: Row = {"leaderboard": explanation.leaderboard(names, choice, known, test, metric)}
    found["constant"] = explanation.against_constant(
        known.samples, test.samples, proba, y_pred, metric
    )
    if len(choice.classes) == 2:
        found["thresholds"] = explanation.thresholds(test.samples, proba, choice.threshold)
    return found


def _model_files(job: Job, row: Row, record: dict[str, Any], choice: Choice) -> dict[str, bytes]:
    """Return the model's files, and add facts about the model to ``row`` and ``record``."""
    from ensel.data.dataset import Dataset
    from ensel.models.ensemble import make_ensemble
    from ensel.models.model_file import dump_model, dump_onnx
    from ensel.pools.costs import UNITS, measure_costs
    from ensel.pools.folding import LabelledTable

    cached = _of_pool(job, "pool", job.settings["trained_as"][row["pool"]])
    data = job.read("fetch")
    table, samples = data.content, read_samples(data)
    readings = data.info.get("readings") or Dataset(table, samples.y).readings
    rows = LabelledTable(table, samples, readings)
    pool = cached.content.keep(row["members"])
    n_rows = len(cached["trained_on"])
    if job.settings["explains"]:
        from ensel.studies.importances import importances

        test = rows[_of_pool(job, "oracle", row["pool"])["test_rows"]]
        test.samples.target = choice.target
        metric = get_metric(job.settings["metric"])
        row["importances"] = importances(make_ensemble(pool, choice), test, metric)
    refitted = None
    if job.settings["refit"]:
        refitted = _refitted(job, pool, rows, cached)
        if not _keeps_score(job, row["pool"], choice, pool, refitted[0], rows):
            warnings.warn(
                f"{job.names['dataset']}: the members do worse after a refit, since they were "
                "chosen and fused as they first turned out. So the model that was tested is "
                "exported. A pool of `members` can always be refitted",
                stacklevel=1,
            )
            refitted, row["refit_was_worse"] = None, True
    pool, n_rows = refitted or (pool, n_rows)
    training = {"refit": bool(refitted), "training_rows": n_rows}
    row |= training
    record |= training | {"target": data.info.get("target")}
    record["features"] = {member.name: list(member.columns or ()) for member in pool.members}
    record["readings"] = {name: readings[name] for name in pool.recipes or ()}
    for unit in UNITS:
        costs = measure_costs(pool, rows.table, unit, choice.fitted.uses_probabilities)
        for member, cost in zip(row["contributions"], costs.tolist(), strict=True):
            member[unit] = cost
    files = {"model": dump_model(pool, record)}
    if job.settings["export"] == "onnx":
        ensemble = make_ensemble(pool, choice)
        ensemble.record_ = record
        files["onnx"] = dump_onnx(ensemble, rows.table.iloc[cached["trained_on"]])
    return files


def _refitted(job: Job, pool: "Pool", rows: "LabelledTable", cached: Cached) -> "tuple[Pool, int]":
    """Train some members again on every usable row, and return them with the number of rows."""
    from ensel.pools.folding import refit

    is_usable = rows.samples.row_weights > 0
    if not pool.target.is_regression:  # A given test set may add classes.
        is_usable &= rows.samples.y < len(pool.classes)
    usable = np.flatnonzero(is_usable)
    before = np.searchsorted(usable, cached["trained_on"])
    scale = cached.info.get("scale")
    loss = get_metric(job.settings["metric"]).training_loss
    rng = job.rng("refit")
    return refit(pool, rows[usable], before, scale, rng, job.threads, loss), len(usable)


def _keeps_score(
    job: Job, name: str, choice: Choice, tested: "Pool", refitted: "Pool", rows: "LabelledTable"
) -> bool:
    """Tell whether refitted members do as well, on the selection rows, as those that were tested.

    A weak member may turn into quite another one, and lose its part in the ensemble. Being weak, it
    cannot hide that by having learned these rows.
    """
    if _of_pool(job, "pool", job.settings["trained_as"][name]).get("out_of_fold") is not None:
        return True  # Whole learners were chosen and fused across several fits.
    oracle = _of_pool(job, "oracle", name)
    part = rows[np.concatenate([oracle[f"{split}_rows"] for split in _SELECTION_SPLITS])]
    metric = get_metric(job.settings["metric"])
    part.samples.target = choice.target
    block = part.samples.blocks(BLOCKS, job.rng("blocks"))

    def losses(pool: "Pool") -> np.ndarray:
        with_proba = choice.fitted.uses_probabilities
        proba = choice.fuse(pool.outputs(part.table, probabilities=with_proba))
        return metric.loss(
            jackknife(metric, part.samples, proba, choice.fitted.decide(proba), block)
        )

    lost = losses(refitted) - losses(tested)
    return not lost[0] > standard_error(lost)


def _outputs(job: Job, pool: str, splits: Sequence[str], with_probabilities: bool) -> Outputs:
    """Read a pool's outputs on some splits, one split after another."""
    parts = [read_labels(_of_pool(job, "oracle", pool), split) for split in splits]
    if with_probabilities:
        for split, part in zip(splits, parts, strict=True):
            cached = _of_pool(job, "probabilities", pool)
            part.probabilities = read_probabilities(cached, split, part)
    return end_to_end(parts)


def _of_pool(job: Job, rule: str, pool: str) -> Cached:
    return next(cached for names, cached in job.read_all(rule) if names["pool"] == pool)
