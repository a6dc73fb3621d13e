"""Read a user's table."""

from ensel.data.tables.datasets import made_honest, read_dataset
from ensel.workflow.job import Job
from ensel.workflow.stages.fetch import save


def run(job: Job) -> None:
    settings = dict(job.settings)
    allow = settings.pop("allow", ())
    save(job, made_honest(read_dataset(**settings), settings["path"], settings["target"], allow))
