"""Train one classifier on every row outside the test split, and score it."""

import numpy as np

from ensel.core.kernels import Stopwatch
from ensel.core.outputs import Outputs, outputs_of
from ensel.core.splits import Folds
from ensel.data.targets import positive_code
from ensel.fusion.decision import decide, tune
from ensel.parts.metrics import get_metric
from ensel.pools.folding import Rows, out_of_fold
from ensel.pools.learners import make_learner
from ensel.pools.pool import Pool
from ensel.pools.training import train_pool
from ensel.studies.comparison import UNFUSED
from ensel.studies.evaluation import score_columns
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import outside_test, read_rows

_FOLDS = 3  # For tuning a threshold. Each trains the baseline once more.


def run(job: Job) -> None:
    data, split, settings = job.read("fetch"), job.read("split"), job.settings
    rows = read_rows(data)
    used = outside_test(split)
    seen, test = rows[used], rows[split.get("test")]
    metrics = [get_metric(name) for name in settings["metrics"]]
    has_probabilities = hasattr(make_learner(*settings["learners"][0]), "predict_proba")

    def train(own: Rows) -> Pool:
        return train_pool(
            own.table,
            own.y,
            own.classes,
            job.rng(),
            generator="restarts",
            size=1,
            weights=own.weights,
            learners=settings["learners"],
            scale=settings["scale"],
        )

    def truth_of(own: Rows) -> Outputs:
        no_members = np.empty((len(own.y), 0))
        positive = positive_code(settings["positive"], own.classes)
        return outputs_of(
            no_members, own.y, own.classes, sample_weight=own.weights, positive=positive
        )

    with Stopwatch() as watch:
        pool = train(seen)
    needs = has_probabilities or any(metric.needs_probabilities for metric in metrics)
    outputs = pool.outputs(test.table, probabilities=needs)
    soft = outputs.support()
    said = outputs.labels[:, 0].astype(test.y.dtype)
    if metrics[0].is_tuned and has_probabilities:  # As the ensembles have a threshold, so has this.
        drawn = Folds.draw(seen.y, _FOLDS, job.rng("folds"), seen.groups, data.get("times", used))
        decision = tune(truth_of(seen[drawn.judged]), out_of_fold(seen, drawn, train), metrics[0])
        said = decide(soft, decision)
    row = UNFUSED | {"search": job.names["baseline"], "size": 1}
    row |= score_columns(metrics, "test", truth_of(test), soft, said)
    job.write({"row": row, "seconds": watch.seconds})
