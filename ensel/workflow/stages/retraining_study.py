"""Run a study that trains the pool anew."""

import numpy as np

from ensel.core.outputs import Outputs, side_by_side
from ensel.pools.folding import train_learner
from ensel.pools.training import train_pool
from ensel.workflow.job import Job
from ensel.workflow.stages import study
from ensel.workflow.stages.data_file import outside_test, read_rows


def run(job: Job) -> None:
    rows = read_rows(job.read("fetch"))
    split = job.read("split")
    test = rows[split.get("test")]
    training = job.settings["training"]
    are_whole = "generator" not in training
    seen = outside_test(split) if are_whole else split.get("train")

    def retrain(share: float, rng: np.random.Generator) -> Outputs:
        own = rows[rng.permutation(seen)[: max(2, round(share * len(seen)))]]
        if are_whole:
            seed = int(rng.integers(2**31))
            pools = [train_learner(own, name, given, seed) for name, given in training["learners"]]
        else:
            pools = [
                train_pool(own.table, own.y, own.classes, rng, weights=own.weights, **training)
            ]
        soft = all(hasattr(m.estimator, "predict_proba") for pool in pools for m in pool.members)
        outputs = side_by_side(
            [pool.outputs(test.table, test.y, probabilities=soft) for pool in pools]
        )
        outputs.sample_weight = test.weights
        return outputs.widened()

    study.run(job, retrain)
