"""Read a user's table."""

from ensel.data.tables.datasets import check_leakage, read_dataset
from ensel.workflow.job import Job
from ensel.workflow.stages.fetch import save


def run(job: Job) -> None:
    settings = dict(job.settings)
    settings |= {key: job.locate(settings[key]) for key in ("path", "test_path") if key in settings}
    allow = settings.pop("allow", ())
    data = check_leakage(read_dataset(**settings), job.settings["path"], settings["target"], allow)
    save(job, data, target=settings["target"])
