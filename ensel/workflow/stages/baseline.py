"""Train one classifier on every row outside the test split, and score it."""

import numpy as np

from ensel.core.outputs import Outputs, outputs_of
from ensel.core.stopwatch import Stopwatch
from ensel.data.splits import Folds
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

_FOLDS = 3


def run(job: Job) -> None:
    data, split, settings = job.read("fetch"), job.read("split"), job.settings
    rows, used = read_rows(data), outside_test(split)
    seen, test = rows[used], rows[split.get("test")]
    metrics = [get_metric(name) for name in settings["metrics"]]
    is_soft = hasattr(make_learner(*settings["learners"][0]), "predict_proba")

    def train(own: Rows) -> Pool:
        given = {key: settings[key] for key in ("learners", "scale")}
        return train_pool(
            own.table,
            own.y,
            own.classes,
            job.rng(),
            generator="restarts",
            size=1,
            weights=own.weights,
            **given,
        )

    def truth_of(own: Rows) -> Outputs:
        truth = outputs_of(np.empty((len(own.y), 0)), own.y, own.classes)
        truth.sample_weight, truth.positive = (
            own.weights,
            positive_code(settings["positive"], own.classes),
        )
        return truth

    with Stopwatch() as watch:
        pool = train(seen)
    needs = is_soft or any(metric.needs_probabilities for metric in metrics)
    outputs = pool.outputs(test.table, probabilities=needs)
    soft, said = outputs.support(), outputs.labels[:, 0].astype(test.y.dtype)
    if metrics[0].is_tuned and is_soft:  # As the ensembles have a threshold, so has this.
        times = None if (every := data.get("times")) is None else every[used]
        drawn = Folds.draw(seen.y, _FOLDS, job.rng("folds"), seen.groups, times)
        said = decide(
            soft, tune(truth_of(seen[drawn.judged]), out_of_fold(seen, drawn, train), metrics[0])
        )
    row = UNFUSED | {"search": job.names["baseline"], "size": 1}
    row |= score_columns(metrics, "test", truth_of(test), soft, said)
    job.write({"row": row, "seconds": watch.seconds})
