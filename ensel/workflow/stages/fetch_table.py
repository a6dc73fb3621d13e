"""Read a user's table."""

from ensel.data.tables.own_data import read_dataset
from ensel.workflow.job import Job
from ensel.workflow.stages.fetch import save


def run(job: Job) -> None:
    save(job, read_dataset(**job.settings))
