"""Draw one repeat's splits."""

import numpy as np

from ensel.core import seeds
from ensel.core.samples import Samples
from ensel.core.splits import Folds, split
from ensel.workflow.job import Job
from ensel.workflow.stages.data_file import read_samples


def run(job: Job) -> None:
    data = job.read("fetch")
    samples = read_samples(data)
    y, weights = samples.y, samples.sample_weight
    if job.settings["folds"] > 1:
        rows = _fold(job, samples)
    else:
        rows = split(samples, job.settings["amounts"], job.rng(), data.get("is_test"))
    if weights is not None:
        rows = {name: part[weights[part] > 0] for name, part in rows.items()}
    if not len(rows["test"]):
        raise ValueError("there are no test rows: give split.test a share, or use fewer folds")
    for name in ("train", "optimization", "validation"):
        if len(np.unique(y[rows[name]])) == 1:
            raise ValueError(
                f"all {len(rows[name])} {name} rows are of one class, so nothing can be scored on "
                "them. The other classes have too few rows or groups: add data, or change `split`"
            )
    job.write({"rows": {name: len(part) for name, part in rows.items()}}, **rows)


def _fold(job: Job, samples: Samples) -> dict[str, np.ndarray]:
    """Split the rows with one fold as the test set. In time, the rows after it are left out."""
    if job.read("fetch").get("is_test") is not None:
        raise ValueError("the data comes with a test set, so its design must be holdout")
    count = job.settings["folds"]
    round_, test_fold = divmod(job.names["repeat"], count)
    rng = seeds.generator(job.settings["seed"], "folds", job.names["dataset"], round_)
    if job.settings.get("published"):
        assert samples.folds is not None
        folds = list(Folds(samples.folds))
        if len(folds) != count:
            raise ValueError(f"the data has {len(folds)} folds of its own: set `folds` to that")
    else:
        folds = list(samples.kfold(count, rng))
    if len(folds) < count:
        raise ValueError(f"there are too few rows, groups or times for {count} folds")
    is_train, is_test = folds[test_fold]
    used = np.flatnonzero(is_train | is_test)
    amounts = job.settings["amounts"] | {"test": 0}
    rows = split(samples.take(used), amounts, job.rng(), is_test=is_test[used])
    return {name: used[part] for name, part in rows.items()}
