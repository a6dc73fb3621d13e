"""Train a pool on the training rows."""

import numpy as np

from ensel.core import limits
from ensel.core.kernels import Stopwatch
from ensel.pools.learners import make_learner
from ensel.pools.training import train_pool
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data = job.read("fetch")
    rows = job.read("split").get("train")
    n_rows, n_classes = len(data.get("y")), len(data.info["classes"])
    limits.check_outputs(n_rows, job.settings["size"], n_classes)
    if job.task.gives_probabilities:
        limits.check_outputs(
            n_rows - len(rows), job.settings["size"], n_classes, probabilities=True
        )
    table = data.content.iloc[rows]
    classes = np.array(data.info["classes"])
    y, weights = data.get("y", rows), data.get("weights", rows)
    for learner in job.settings["learners"]:  # Their imports are not part of the time.
        make_learner(*learner)
    with Stopwatch() as watch:
        pool = train_pool(
            table, y, classes, job.rng(), threads=job.threads, weights=weights, **job.settings
        )
    job.write({"scale": job.settings["scale"], "seconds": watch.seconds}, pool, trained_on=rows)
