"""How members' outputs are kept in the cache."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ensel.core.outputs import Outputs, outputs_of
from ensel.core.splits import SPLITS
from ensel.data.targets import positive_code
from ensel.diversity.names import MEASURES
from ensel.workflow.cache import Cached
from ensel.workflow.job import Job


def read_splits(job: Job) -> dict[str, np.ndarray]:
    return {name: job.read("split").get(name) for name in SPLITS}


def write_outputs(
    job: Job,
    members: list[str],
    splits: dict[str, np.ndarray],
    ask: Callable[[np.ndarray], Outputs],
) -> None:
    """Save the oracle or the probabilities. ``ask`` gives the members' outputs on some rows."""
    data = job.read("fetch")
    y = data.get("y")
    of_rows = {key: data.get(key) for key in ("groups", "weights", "folds", "times")}
    as_probabilities = job.settings["probabilities"]
    splits = {
        name: rows for name, rows in splits.items() if not (as_probabilities and name == "train")
    }
    outputs = ask(np.concatenate(list(splits.values())))
    arrays: dict[str, Any] = {}
    start = 0
    for name, rows in splits.items():
        part = slice(start, start + len(rows))
        start = part.stop
        if as_probabilities:
            arrays[name] = None if outputs.probabilities is None else outputs.probabilities[part]
            continue
        arrays[f"{name}_labels"] = outputs.labels[part]
        arrays[f"{name}_y"] = y[rows]
        arrays[f"{name}_right"] = np.packbits(outputs.labels[part] == y[rows, None], axis=1)
        arrays[f"{name}_rows"] = rows
        arrays |= {
            f"{name}_{key}": column[rows] for key, column in of_rows.items() if column is not None
        }
    positive = positive_code(job.settings.get("positive"), np.array(data.info["classes"]))
    job.write(data.info | {"members": members, "positive": positive}, **arrays)


def read_outputs(job: Job, split: str, tables_for: Sequence[str] = ()) -> Outputs | None:
    """One split's outputs, or None if it is empty. With the cached tables of some objectives."""
    outputs = read_labels(job.read("oracle"), split)
    if job.has("probabilities"):  # There are none for the training rows.
        outputs.probabilities = job.read("probabilities").get(split)
    if tables_for and outputs.n_samples and split != "train" and not outputs.are_numbers:
        diversity = job.read("diversity")
        measures = {name.removeprefix("compound_") for name in tables_for} & set(MEASURES)
        outputs.pair_counts["common_errors"] = diversity.get(f"{split}_common_errors")
        for name in measures:
            if (table := diversity.get(f"{split}_{name}")) is not None:
                outputs.pair_tables[name] = table
    return outputs if outputs.n_samples else None


def read_labels(oracle: Cached, split: str) -> Outputs:
    return outputs_of(
        oracle.get(f"{split}_labels"),
        oracle.get(f"{split}_y"),
        np.array(oracle.info["classes"]),
        sample_weight=oracle.get(f"{split}_weights"),
        positive=oracle.info["positive"],
        times=oracle.get(f"{split}_times"),
    )
