"""Run the correlation study on one pool."""

from ensel.studies.correlation import correlate
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job) -> None:
    objectives = tuple(job.settings["objectives"])
    found = {split: read_outputs(job, split, objectives) for split in ("test", "optimization")}
    splits = {split: outputs.widened() for split, outputs in found.items() if outputs}
    rows, mutual = correlate(splits, job.rng, **job.settings)
    job.write({"rows": rows, "objectives": objectives}, mutual=mutual)
