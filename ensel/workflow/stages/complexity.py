"""Run the complexity study on one split."""

import numpy as np

from ensel.studies.complexity import vary_complexity
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data, split = job.read("fetch"), job.read("split")
    table, y = data.content, data.get("y")
    train, test = ((table.iloc[rows], y[rows]) for rows in map(split.get, ("train", "test")))
    classes = np.array(data.info["classes"])
    job.write(vary_complexity(train, test, classes, job.rng, threads=job.threads, **job.settings))
