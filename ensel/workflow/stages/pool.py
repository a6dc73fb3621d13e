"""Train a pool on the training rows."""

from ensel.core import limits
from ensel.core.kernels import Stopwatch
from ensel.pools.learners import make_learner
from ensel.pools.training import train_pool
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples, read_splits, read_without_time


def run(job: Job) -> None:
    data = job.read("fetch")
    samples = read_samples(data)
    rows = read_splits(job.read("split"), samples)["train"]
    n_rows, n_classes = len(samples.y), len(samples.target.classes)
    limits.check_outputs(n_rows, job.settings["size"], n_classes)
    if job.task.gives_probabilities:
        limits.check_outputs(
            n_rows - len(rows), job.settings["size"], n_classes, probabilities=True
        )
    table = read_without_time(data).iloc[rows]
    for learner in job.settings["learners"]:  # Their imports are not part of the time.
        make_learner(*learner)
    with Stopwatch() as watch:
        pool = train_pool(table, samples.take(rows), job.rng(), threads=job.threads, **job.settings)
    job.write({"scale": job.settings["scale"], "seconds": watch.seconds}, pool, trained_on=rows)
