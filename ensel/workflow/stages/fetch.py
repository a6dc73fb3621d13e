"""Load a data set from a registered source."""

import hashlib

import pandas as pd

from ensel.data.catalog.sources import load_source
from ensel.data.dataset import Dataset
from ensel.workflow.job import Job


def run(job: Job) -> None:
    data = load_source(job.settings["source"], job.settings["options"])
    data.is_regression = job.settings["numbers"]
    save(job, data)


def save(job: Job, data: Dataset, **more: object) -> None:
    """Cache a data set. Splitting then needs only the small arrays beside the features."""
    samples = data.samples()
    fingerprints = pd.util.hash_pandas_object(data.features, index=False).to_numpy()
    info = samples.target.record() | {
        "columns": data.features.shape[1],
        "credit": data.credit,
        "readings": data.readings,
        "repeated_rows": data.repeated_rows,
        "content_sha256": hashlib.sha256(fingerprints.tobytes() + samples.y.tobytes()).hexdigest(),
    }
    job.write(
        info | more,
        data.features,
        is_test=data.is_test,
        fingerprints=fingerprints,
        **samples.arrays(),
    )
