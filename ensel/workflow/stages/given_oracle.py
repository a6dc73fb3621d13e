"""Cut a user's predictions into the splits."""

import numpy as np

from ensel.core.outputs import outputs_of
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_splits, write_outputs


def run(job: Job) -> None:
    data = job.read("fetch")
    soft = data.get("probabilities") if job.settings["probabilities"] else None
    outputs = outputs_of(data.get("labels"), data.get("y"), np.array(data.info["classes"]), soft)
    write_outputs(job, data.info["members"], read_splits(job), outputs.rows)
