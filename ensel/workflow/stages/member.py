"""Get one learner's out-of-fold probabilities, and train it on all but the test rows."""

import numpy as np

from ensel.core import limits, seeds
from ensel.data.splits import Folds
from ensel.pools.folding import out_of_fold, train_learner
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_rows


def run(job: Job) -> None:
    data, split, settings = job.read("fetch"), job.read("split"), job.settings
    limits.check_outputs(len(data.get("y")), job.task.members, len(data.info["classes"]), True)
    used = np.sort(np.concatenate([split.get(s) for s in ("train", "optimization", "validation")]))
    rows = read_rows(data)[used]
    given, times = (None if (c := data.get(key)) is None else c[used] for key in ("folds", "times"))
    rng = seeds.generator(settings["seed"], "members", job.names["dataset"], job.names["repeat"])
    drawn = Folds.draw(rows.y, settings["folds"], rng, rows.groups, times)
    drawn = drawn if given is None else Folds(given)
    if not len(drawn):
        raise ValueError("the rows outside the test split are all of one group, fold or time")
    ((learner, params),), seed = settings["learners"], int(job.rng().integers(2**31))
    soft = out_of_fold(rows, drawn, learner, params, seed)
    pool = train_learner(rows, learner, params, seed)
    pool.members[0].name = job.names["member"]
    job.write(content=pool, trained_on=used, judged=used[drawn.judged], out_of_fold=soft)
