"""Ask a pool's members about every split: for their labels, or for their probabilities."""

import numpy as np

from ensel.core.outputs import Outputs, outputs_of
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_splits, write_outputs


def run(job: Job) -> None:
    cached, table = job.read("pool"), job.read("fetch").content
    pool = cached.content.keep(range(job.settings["size"]))
    soft, parts = job.settings["probabilities"], read_splits(job)

    def ask(rows: np.ndarray) -> Outputs:
        return pool.outputs(
            table.iloc[rows], labels=not soft, probabilities=soft, threads=job.threads
        )

    names = [member.name for member in pool.members]
    if (judged := cached.get("judged")) is None:
        write_outputs(job, names, parts, ask)
        return
    # These members saw every row but the test rows, so out-of-fold outputs stand in.
    is_held = np.isin(judged, parts["validation"])
    parts |= {"train": judged[:0], "optimization": judged[~is_held], "validation": judged[is_held]}
    folded = cached.get("out_of_fold")[np.argsort(is_held, kind="stable")]
    if not len(parts["optimization"]):
        raise ValueError("no row is left to select on: give split.validation a smaller share")

    def ask_or_recall(rows: np.ndarray) -> Outputs:
        test = ask(rows[len(folded) :])
        labels = np.concatenate(
            [folded[:, :, 0] if test.are_numbers else folded.argmax(axis=2), test.labels]
        )
        both = np.concatenate([folded, test.soft]) if soft else None
        return outputs_of(labels, test.y, pool.classes, both)

    write_outputs(job, names, parts, ask_or_recall)
