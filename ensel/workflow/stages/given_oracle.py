"""Cut a user's predictions into the splits."""

from ensel.core.outputs import make_outputs
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples, read_splits
from ensel.workflow.stages.outputs_file import write_outputs


def run(job: Job) -> None:
    data = job.read("fetch")
    proba = data.get("probabilities") if job.settings["probabilities"] else None
    outputs = make_outputs(data.get("labels"), read_samples(data), proba, data.get("confidence"))
    splits = read_splits(job.read("split"), outputs.samples)
    write_outputs(job, data.info["members"], splits, outputs.rows)
