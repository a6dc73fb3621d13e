"""Get one learner's out-of-fold probabilities, and train it on all but the test rows."""

from functools import partial

from ensel.core import limits, seeds
from ensel.core.kernels import Stopwatch
from ensel.pools.folding import LabelledTable, out_of_fold, train_learner
from ensel.pools.learners import make_learner
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import outside_test, read_samples, read_splits


def run(job: Job) -> None:
    data, settings = job.read("fetch"), job.settings
    samples = read_samples(data)
    limits.check_outputs(
        len(samples.y), job.task.members, len(samples.target.classes), probabilities=True
    )
    used = outside_test(read_splits(job.read("split"), samples))
    rows = LabelledTable(data.content, samples, data.info.get("readings", {}))[used]
    rng = seeds.generator(settings["seed"], "members", job.names["dataset"], job.names["repeat"])
    folds = rows.samples.given_folds_or_kfold(settings["folds"], rng)
    if not len(folds):
        raise ValueError("the rows outside the test split are all of one group, fold or time")
    learner, params = settings["learners"][0]
    seed = int(job.rng().integers(2**31))
    train = partial(train_learner, learner=learner, params=params, seed=seed, loss=settings["loss"])
    make_learner(learner, params)  # Its imports are not part of its time.
    with Stopwatch() as watch:
        proba = out_of_fold(rows, folds, train)
        pool = train(rows)
    pool.members[0].name = job.names["member"]
    job.write(
        {"seconds": watch.seconds},
        pool,
        trained_on=used,
        judged=used[folds.tested],
        out_of_fold=proba,
    )
