"""How members' outputs are kept in the cache."""

from collections.abc import Callable, Sequence

import numpy as np

from ensel.core.outputs import Outputs, make_outputs
from ensel.core.splits import SPLITS
from ensel.data.predictions.schema import MemberSchema
from ensel.diversity.names import MEASURES
from ensel.workflow.cache import Cached
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples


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
        is_right = outputs.labels[part] == samples.y[rows, None]
        arrays[f"{name}_right"] = np.packbits(is_right, axis=1)
        arrays[f"{name}_rows"] = rows if samples.positions is None else samples.positions[rows]
        arrays |= {f"{name}_{key}": array for key, array in samples.take(rows).arrays().items()}
    positive = job.settings.get("positive")
    samples.target.with_positive(positive)  # Refuses a label that is no class.
    job.write(data.info | {"members": members, "positive": positive}, **arrays)


def read_outputs(job: Job, split: str, tables_for: Sequence[str] = ()) -> Outputs | None:
    """Read one split's outputs with some objectives' cached tables. An empty split gives None."""
    outputs = read_labels(job.read("oracle"), split)
    if job.has("probabilities"):  # There are none for the training rows.
        outputs.probabilities = job.read("probabilities").get(split)
    if tables_for and outputs.n_samples and split != "train" and not outputs.target.is_regression:
        diversity = job.read("diversity")
        measures = {name.removeprefix("compound_") for name in tables_for} & set(MEASURES)
        outputs.pair_counts["common_errors"] = diversity.get(f"{split}_common_errors")
        for name in measures:
            if (table := diversity.get(f"{split}_{name}")) is not None:
                outputs.pair_tables[name] = table
    return outputs if outputs.n_samples else None


def read_schema(oracle: Cached) -> MemberSchema:
    """Return how a user's predictions were read. A trained pool counts as giving its labels."""
    if "schema" in oracle.info:
        return MemberSchema.from_record(oracle.info["schema"])
    return MemberSchema.of(read_labels(oracle, "test"), oracle.info["members"])


def read_labels(oracle: Cached, split: str) -> Outputs:
    """Read one split's outputs, without any probabilities."""
    return make_outputs(oracle.get(f"{split}_labels"), read_samples(oracle, f"{split}_"))
