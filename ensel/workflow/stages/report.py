"""Write the report from the published tables."""

from ensel.report.page import render
from ensel.results import Results
from ensel.workflow.job import Job
from ensel.workflow.stages.publishing import publish


def run(job: Job) -> None:
    publish(job, render(Results(job.spec["folder"])))
