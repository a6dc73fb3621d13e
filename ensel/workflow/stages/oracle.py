"""Ask a pool's members about every split: for their labels, or for their probabilities."""

import numpy as np

from ensel.core.outputs import Outputs
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import write_outputs


def run(job: Job) -> None:
    pool, table = job.read("pool").content, job.read("fetch").content
    soft = job.settings["probabilities"]

    def ask(rows: np.ndarray) -> Outputs:
        return pool.outputs(
            table.iloc[rows], labels=not soft, probabilities=soft, threads=job.threads
        )

    write_outputs(job, [member.name for member in pool.members], ask)
