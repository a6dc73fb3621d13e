"""Train one classifier on every row outside the test split, and score it."""

from ensel.core.kernels import Stopwatch
from ensel.fusion.decision import decide, tune
from ensel.parts.metrics import get_metric
from ensel.pools.folding import LabelledTable, out_of_fold
from ensel.pools.learners import make_learner
from ensel.pools.pool import Pool
from ensel.pools.training import train_pool
from ensel.studies.comparison import UNFUSED
from ensel.studies.evaluation import score_columns
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import (
    outside_test,
    read_samples,
    read_splits,
    read_without_time,
)

_FOLDS = 3  # For tuning a threshold. Each trains the baseline once more.


def run(job: Job) -> None:
    data, settings = job.read("fetch"), job.settings
    rows = LabelledTable(read_without_time(data), read_samples(data))
    rows.samples.target = rows.samples.target.with_positive(settings["positive"])
    splits = read_splits(job.read("split"), rows.samples)
    train, test = rows[outside_test(splits)], rows[splits["test"]]
    metrics = [get_metric(name) for name in settings["metrics"]]
    has_probabilities = hasattr(make_learner(*settings["learners"][0]), "predict_proba")

    def fit(rows: LabelledTable) -> Pool:
        options = {key: settings[key] for key in ("learners", "scale")}
        return train_pool(
            rows.table, rows.samples, job.rng(), generator="restarts", size=1, **options
        )

    with Stopwatch() as watch:
        pool = fit(train)
    with_proba = has_probabilities or any(metric.needs_probabilities for metric in metrics)
    outputs = pool.outputs(test.table, probabilities=with_proba)
    proba = outputs.support()
    y_pred = outputs.labels[:, 0].astype(test.samples.y.dtype)
    if metrics[0].is_tuned and has_probabilities:  # As the ensembles have a threshold, so has this.
        folds = train.samples.kfold(_FOLDS, job.rng("folds"))
        decision = tune(
            train.samples.take(folds.tested), out_of_fold(train, folds, fit), metrics[0]
        )
        y_pred = decide(proba, decision)
    row = UNFUSED | {"search": job.names["baseline"], "size": 1}
    row |= score_columns(metrics, "test", test.samples, proba, y_pred)
    job.write({"row": row, "seconds": watch.seconds})
