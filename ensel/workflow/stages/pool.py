"""Train a pool on the training rows."""

import numpy as np

from ensel.pools.training import train_pool
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data, rows = job.read("fetch"), job.read("split").get("train")
    table, y, classes = data.content.iloc[rows], data.get("y")[rows], np.array(data.info["classes"])
    job.write(content=train_pool(table, y, classes, job.rng(), threads=job.threads, **job.settings))
