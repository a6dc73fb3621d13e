"""Run the complexity study on one split."""

import numpy as np

from ensel.studies.complexity import vary_complexity
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data, split = job.read("fetch"), job.read("split")
    table = data.content
    train = table.iloc[split.get("train")], data.get("y", split.get("train"))
    test = table.iloc[split.get("test")], data.get("y", split.get("test"))
    classes = np.array(data.info["classes"])
    job.write(vary_complexity(train, test, classes, job.rng, threads=job.threads, **job.settings))
