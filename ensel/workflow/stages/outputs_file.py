"""Write and read the members' outputs in the cache."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ensel.core.outputs import Outputs, make_outputs
from ensel.data.predictions.schema import MemberSchema
from ensel.diversity.names import MEASURES
from ensel.workflow.cache import Cached
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples

if TYPE_CHECKING:
    from ensel.pools.pool import Pool


def read_pool(job: Job) -> "Pool":
    """Load a job's members. In a sweep, they are the first of the largest pool's."""
    pool = job.read("pool").content
    is_whole = job.task.trained_as == job.names["pool"]
    return pool.keep(range(len(pool.members) if is_whole else job.settings["size"]))


def write_outputs(
    job: Job,
    members: list[str],
    splits: dict[str, np.ndarray],
    ask: Callable[[np.ndarray], Outputs],
) -> None:
    """Save the oracle or the probabilities. ``ask`` gives the members' outputs on some rows."""
    data = job.read("fetch")
    samples = read_samples(data)
    as_probabilities = job.settings["probabilities"]
    splits = {
        name: rows for name, rows in splits.items() if not (as_probabilities and name == "train")
    }
    outputs = ask(np.concatenate(list(splits.values())))
    arrays: dict[str, np.ndarray | None] = {}
    start = 0
    for name, rows in splits.items():
        part = slice(start, start + len(rows))
        start = part.stop
        if as_probabilities:
            arrays[name] = None if outputs.probabilities is None else outputs.probabilities[part]
            continue
        arrays[f"{name}_labels"] = outputs.labels[part]
        if outputs.confidence is not None:
            arrays[f"{name}_confidence"] = outputs.confidence[part]
        arrays[f"{name}_rows"] = rows if samples.positions is None else samples.positions[rows]
        arrays |= {f"{name}_{key}": array for key, array in samples.take(rows).arrays().items()}
    positive = job.settings.get("positive")
    samples.target.with_positive(positive)  # Refuses a label that is no class.
    job.write(data.info | {"members": members, "positive": positive}, **arrays)


def read_outputs(job: Job, split: str, tables_for: Sequence[str] = ()) -> Outputs | None:
    """Read one split's outputs with some objectives' cached tables. An empty split gives None."""
    outputs = read_labels(job.read("oracle"), split)
    if job.settings.get("probabilities") and split != "train":
        outputs.probabilities = read_probabilities(job.read("probabilities"), split, outputs)
    if tables_for and outputs.n_samples and split != "train" and not outputs.target.is_regression:
        measures = {name.removeprefix("compound_") for name in tables_for} & set(MEASURES)
        names = [f"{split}_{name}" for name in ("common_errors", *measures)]
        for name, table in job.read("diversity").arrays(*names).items():
            tables = outputs.pair_counts if name == names[0] else outputs.pair_tables
            tables[name.removeprefix(f"{split}_")] = table
    return outputs if outputs.n_samples else None


def read_probabilities(cached: Cached, split: str, outputs: Outputs) -> np.ndarray | None:
    """Read one split's probabilities, if the members give any, and check their shape."""
    proba = cached[split] if cached.record is None and outputs.n_samples else cached.get(split)
    shape = (*outputs.labels.shape, outputs.n_classes)
    if proba is not None and proba.shape != shape:
        raise ValueError(f"{cached.path}: {split} must have the shape {shape}, not {proba.shape}")
    return proba


def read_schema(oracle: Cached) -> MemberSchema:
    """Return how a user's predictions were read. A trained pool counts as giving its labels."""
    if "schema" in oracle.info:
        return MemberSchema.from_record(oracle.info["schema"])
    return MemberSchema.of(read_labels(oracle, "test"), oracle.info["members"])


def read_labels(oracle: Cached, split: str) -> Outputs:
    """Read one split's outputs, without any probabilities."""
    samples, confidence = read_samples(oracle, f"{split}_"), oracle.get(f"{split}_confidence")
    return make_outputs(oracle[f"{split}_labels"], samples, confidence=confidence)
