"""Ask a pool's members about every split: for their labels, or for their probabilities."""

import warnings

import numpy as np

from ensel.core.outputs import Outputs, make_outputs
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples, read_splits
from ensel.workflow.stages.outputs_file import read_pool, write_outputs


def run(job: Job) -> None:
    cached = job.read("pool")
    table = job.read("fetch").content
    pool = read_pool(job)
    as_probabilities = job.settings["probabilities"]
    splits = read_splits(job.read("split"), read_samples(job.read("fetch")))

    is_seen = np.isin(splits["test"], cached["trained_on"])  # The pool may have had another split.
    if is_seen.all():
        raise ValueError(
            f"{cached.path} was trained on all the test rows of {job.read('split').path}"
        )
    if is_seen.any():
        splits["test"] = splits["test"][~is_seen]
        problem = f"{cached.path} was trained on {is_seen.sum()} test rows"
        warnings.warn(f"{problem}, which are left out of its scores", stacklevel=1)

    def ask(rows: np.ndarray) -> Outputs:
        return pool.outputs(
            table.iloc[rows],
            labels=not as_probabilities,
            probabilities=as_probabilities,
            threads=job.threads,
        )

    names = [member.name for member in pool.members]
    tested = cached.get("judged")  # The rows that have out-of-fold predictions.
    if tested is None:
        write_outputs(job, names, splits, ask)
        return
    # These members saw every row but the test rows, so out-of-fold outputs stand in.
    is_validation = np.isin(tested, splits["validation"])
    splits["train"] = tested[:0]
    splits["optimization"], splits["validation"] = tested[~is_validation], tested[is_validation]
    out_of_fold = cached.get("out_of_fold")[np.argsort(is_validation, kind="stable")]
    if not len(splits["optimization"]):
        raise ValueError("no row is left to select on: give split.validation a smaller share")

    def ask_or_recall(rows: np.ndarray) -> Outputs:
        test = ask(rows[len(out_of_fold) :])
        recalled = out_of_fold[:, :, 0] if test.target.is_regression else out_of_fold.argmax(axis=2)
        labels = np.concatenate([recalled, test.labels])
        both = np.concatenate([out_of_fold, test.proba]) if as_probabilities else None
        return make_outputs(labels, test.samples, both)

    write_outputs(job, names, splits, ask_or_recall)
