"""Write the report from the published tables."""

from ensel.report.page import render
from ensel.results import Results
from ensel.workflow.job import Job


def run(job: Job) -> None:
    job.publish(render(Results(job.folder)))
