"""Run the complexity study on one split."""

from ensel.pools.folding import LabelledTable
from ensel.studies.complexity import vary_complexity
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples


def run(job: Job) -> None:
    data, split = job.read("fetch"), job.read("split")
    rows = LabelledTable(data.content, read_samples(data))
    train, test = rows[split.get("train")], rows[split.get("test")]
    job.write(vary_complexity(train, test, job.rng, threads=job.threads, **job.settings))
