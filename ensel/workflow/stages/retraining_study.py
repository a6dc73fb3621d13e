"""Run a study that trains the pool anew."""

import numpy as np

from ensel.core.outputs import Outputs, side_by_side
from ensel.pools.folding import LabelledTable, train_learner
from ensel.pools.training import train_pool
from ensel.workflow.job import Job
from ensel.workflow.stages import study
from ensel.workflow.stages.data_file import (
    outside_test,
    read_samples,
    read_splits,
    read_without_time,
)


def run(job: Job) -> None:
    rows = LabelledTable(read_without_time(job.read("fetch")), read_samples(job.read("fetch")))
    splits = read_splits(job.read("split"), rows.samples)
    test = rows[splits["test"]]
    training = job.settings["training"]
    are_whole = "generator" not in training
    train = outside_test(splits) if are_whole else splits["train"]

    def retrain(share: float, rng: np.random.Generator) -> Outputs:
        """Train the pool on a random share of its rows, and ask it about the test rows."""
        subset = rows[rng.permutation(train)[: max(2, round(share * len(train)))]]
        if are_whole:
            seed = int(rng.integers(2**31))
            pools = [
                train_learner(subset, name, params, seed) for name, params in training["learners"]
            ]
        else:
            pools = [train_pool(subset.table, subset.samples, rng, **training)]
        with_proba = all(hasattr(m.estimator, "predict_proba") for p in pools for m in p.members)
        parts = [pool.outputs(test.table, test.samples, probabilities=with_proba) for pool in pools]
        return side_by_side(parts).widened()

    study.run(job, retrain)
