"""Draw one repeat's splits."""

import numpy as np

from ensel.core import seeds
from ensel.data.splits import folds, split
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data, settings = job.read("fetch"), job.settings
    y, groups, is_test = data.get("y"), data.get("groups"), data.get("is_test")
    amounts, weights = settings["amounts"], data.get("weights")
    if settings["folds"] > 1:
        if is_test is not None:
            raise ValueError("the data comes with a test set, so its design must be holdout")
        round_, test_fold = divmod(job.names["repeat"], settings["folds"])
        rng = seeds.generator(settings["seed"], "folds", job.names["dataset"], round_)
        is_test = folds(y, settings["folds"], rng, groups) == test_fold
        amounts = amounts | {"test": 0}
    rows = split(y, amounts, job.rng(), groups, is_test)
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
