"""Draw one repeat's splits."""

import numpy as np

from ensel.core import seeds
from ensel.core.splits import Folds, split
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data = job.read("fetch")
    y, weights = data.get("y"), data.get("weights")
    rows = _fold(job) if job.settings["folds"] > 1 else _holdout(job)
    if weights is not None:
        rows = {name: part[weights[part] > 0] for name, part in rows.items()}
    if not len(rows["test"]):
        raise ValueError("there are no test rows: give split.test a share, or use fewer folds")
    for name in ("train", "optimization", "validation"):
        if len(np.unique(y[rows[name]])) == 1:
            raise ValueError(
                f"all {len(rows[name])} {name} rows are of one class, so nothing can be judged on "
                "them. The other classes have too few rows or groups: add data, or change `split`"
            )
    info = data.info | {"rows": {name: len(part) for name, part in rows.items()}}
    for key in ("members", "readings"):
        info.pop(key, None)
    if (fingerprints := data.get("fingerprints")) is not None:
        repeated = np.isin(fingerprints[rows["test"]], fingerprints[rows["train"]])
        info["test_rows_in_training"] = int(repeated.sum())
    job.write(info, **rows)


def _holdout(job: Job) -> dict[str, np.ndarray]:
    data = job.read("fetch")
    columns = {key: data.get(key) for key in ("groups", "is_test", "times")}
    return split(data.get("y"), job.settings["amounts"], job.rng(), **columns)


def _fold(job: Job) -> dict[str, np.ndarray]:
    """One fold is the test set. In time, the rows after it are left out."""
    data = job.read("fetch")
    if data.get("is_test") is not None:
        raise ValueError("the data comes with a test set, so its design must be holdout")
    count = job.settings["folds"]
    round_, test_fold = divmod(job.names["repeat"], count)
    rng = seeds.generator(job.settings["seed"], "folds", job.names["dataset"], round_)
    if job.settings.get("published"):
        drawn = list(Folds(data.get("folds")))
        if len(drawn) != count:
            raise ValueError(f"the data has {len(drawn)} folds of its own: set `folds` to that")
    else:
        drawn = list(Folds.draw(data.get("y"), count, rng, data.get("groups"), data.get("times")))
    if len(drawn) < count:
        raise ValueError(f"there are too few rows, groups or times for {count} folds")
    seen, held = drawn[test_fold]
    used = np.flatnonzero(seen | held)
    columns = {key: data.get(key, used) for key in ("groups", "times")}
    amounts = job.settings["amounts"] | {"test": 0}
    rows = split(data.get("y", used), amounts, job.rng(), is_test=held[used], **columns)
    return {name: used[part] for name, part in rows.items()}
