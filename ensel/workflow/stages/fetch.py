"""Load a data set from a registered source."""

import hashlib

import numpy as np
import pandas as pd

from ensel.data.catalog.sources import load_source
from ensel.data.dataset import Dataset
from ensel.data.targets import as_numbers
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data = load_source(job.settings["source"], job.settings["options"])
    if job.settings["numbers"]:
        data.labels, data.are_numbers = as_numbers(data.labels, "the target", flat=True), True
    save(job, data)


def save(job: Job, data: Dataset) -> None:
    """The features go in as they are. Splitting needs only the small arrays beside them."""
    classes, y = data.coded()
    fingerprints = pd.util.hash_pandas_object(data.features, index=False).to_numpy()
    job.write(
        {"classes": classes.tolist(), "columns": data.features.shape[1], "credit": data.credit}
        | {"readings": data.readings, "repeated_rows": data.repeated_rows}
        | {"content_sha256": hashlib.sha256(fingerprints.tobytes() + y.tobytes()).hexdigest()},
        data.features,
        y=y,
        groups=None if data.groups is None else pd.factorize(np.asarray(data.groups))[0],
        weights=data.weights,
        folds=None if data.folds is None else np.unique(data.folds, return_inverse=True)[1],
        times=data.times,
        is_test=data.is_test,
        fingerprints=fingerprints,
    )
