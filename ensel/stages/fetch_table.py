"""Read a user's table."""

from ensel.data.own_data import read_dataset
from ensel.stages.fetch import save
from ensel.workflow.job import Job


def run(job: Job) -> None:
    save(job, read_dataset(**job.settings))
