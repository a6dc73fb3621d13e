"""Write the report from the published tables."""

from ensel.report.page import render
from ensel.results import Results
from ensel.workflow.job import Job
from ensel.workflow.publishing import Published


def run(job: Job) -> None:
    Published(job.folder).write("report", render(Results(job.folder)), job.record["files"])
    job.write()
