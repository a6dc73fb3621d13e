"""Run the complexity study on one split."""

from ensel.pools.folding import LabelledTable
from ensel.studies.complexity import vary_complexity
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples, read_splits, read_without_time


def run(job: Job) -> None:
    data = job.read("fetch")
    rows = LabelledTable(read_without_time(data), read_samples(data))
    splits = read_splits(job.read("split"), rows.samples)
    train, test = rows[splits["train"]], rows[splits["test"]]
    job.write(vary_complexity(train, test, job.rng, threads=job.threads, **job.settings))
