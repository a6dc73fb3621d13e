"""Write the report from the published tables."""

from ensel.report.page import render
from ensel.results import Results
from ensel.stages.publishing import publish
from ensel.workflow.job import Job


def run(job: Job) -> None:
    publish(job, render(Results(job.spec["folder"])))
