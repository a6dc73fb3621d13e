"""Score the methods of dynamic selection on one pool. Regions lie among the optimization rows."""

from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows, in_blocks
from ensel.parts.metrics import get_metric
from ensel.pools.preprocessing import transform
from ensel.studies.comparison import ORACLE, UNFUSED
from ensel.studies.evaluation import score_columns
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job) -> None:
    names = job.settings["methods"]
    metrics = [get_metric(name) for name in job.settings["metrics"]]
    features = _features(job)
    fit = read_outputs(job, "optimization")
    assert fit
    seen = SelectionRows(fit, features["optimization"], job.settings["k"])
    own = Regions(seen)
    methods = [DynamicMethod.fit(name, own) for name in names]
    rows: dict[str, dict[str, Any]] = {name: {} for name in [*names, ORACLE]}
    for split in ("validation", "test"):
        outputs = read_outputs(job, split)
        blocks = in_blocks(seen, outputs, features[split]) if outputs else [own]
        answers = [[method.predict(regions) for method in methods] for regions in blocks]
        outputs = outputs or fit
        found = {
            name: [np.concatenate(parts) for parts in zip(*own_answers, strict=True)]
            for name, *own_answers in zip(names, *answers, strict=True)
        }
        found[ORACLE] = [_bound(outputs), np.ones(1)]
        for name, (proba, sizes) in found.items():
            rows[name] |= score_columns(
                metrics, split, outputs.samples, proba, proba.argmax(axis=1)
            )
            rows[name]["size"] = float(sizes.mean())
    job.write([UNFUSED | {"search": name} | row for name, row in rows.items()])


def _features(job: Job) -> dict[str, Any]:
    """Each split's rows, encoded as the members get them."""
    splits = ("optimization", "validation", "test")
    if not job.has("pool"):
        return dict.fromkeys(splits)
    recipes = job.read("pool").content.recipes
    table = job.read("fetch").content
    return {s: transform(recipes, table.iloc[job.read("oracle").get(f"{s}_rows")]) for s in splits}


def _bound(outputs: Outputs) -> np.ndarray:
    """(samples, classes): the true class wherever any member says it, and else the plain vote."""
    votes = outputs.votes()
    is_reached = outputs.oracle.any(axis=1) & (outputs.y < outputs.n_classes)
    return np.eye(outputs.n_classes)[np.where(is_reached, outputs.y, votes.argmax(axis=1))]
