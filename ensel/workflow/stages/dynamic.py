"""Score the methods of dynamic selection on one pool. Regions lie among the optimization rows."""

from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows, in_blocks
from ensel.parts.metrics import get_metric
from ensel.pools.encoder import transform
from ensel.studies.comparison import ORACLE, UNFUSED
from ensel.studies.evaluation import score_columns
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job) -> None:
    names = job.settings["methods"]
    metrics = [get_metric(name) for name in job.settings["metrics"]]
    features = _features(job)
    optimization = read_outputs(job, "optimization")
    assert optimization
    selection = SelectionRows(optimization, features["optimization"], job.settings["k"])
    regions_within = Regions(selection)
    methods = [DynamicMethod.fit(name, regions_within) for name in names]
    rows: dict[str, dict[str, Any]] = {name: {} for name in [*names, ORACLE]}
    for split in ("validation", "test"):
        outputs = read_outputs(job, split)
        blocks = in_blocks(selection, outputs, features[split]) if outputs else [regions_within]
        answers = [[method.predict(regions) for method in methods] for regions in blocks]
        outputs = outputs or optimization
        found = {
            name: [np.concatenate(parts) for parts in zip(*by_block, strict=True)]
            for name, *by_block in zip(names, *answers, strict=True)
        }
        found[ORACLE] = [_bound(outputs), np.ones(1)]
        for name, (proba, sizes) in found.items():
            rows[name] |= score_columns(
                metrics, split, outputs.samples, proba, proba.argmax(axis=1)
            )
            rows[name]["size"] = float(sizes.mean())
    job.write([UNFUSED | {"search": name} | row for name, row in rows.items()])


def _features(job: Job) -> dict[str, np.ndarray | None]:
    """Return each split's rows, encoded as the members get them."""
    splits = ("optimization", "validation", "test")
    if not job.task.trained_as:
        return dict.fromkeys(splits)
    recipes = job.read("pool").content.recipes
    table = job.read("fetch").content
    return {s: transform(recipes, table.iloc[job.read("oracle")[f"{s}_rows"]]) for s in splits}


def _bound(outputs: Outputs) -> np.ndarray:
    """Return the oracle's answers, one-hot: the true class if any member has it, or the vote."""
    votes = outputs.votes()
    is_reached = outputs.oracle.any(axis=1) & (outputs.y < outputs.n_classes)
    return np.eye(outputs.n_classes)[np.where(is_reached, outputs.y, votes.argmax(axis=1))]
