"""Read a cached data set, and its split into training, selection and test rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ensel.core.samples import ARRAYS, Samples
from ensel.core.splits import SPLITS
from ensel.core.target import Target
from ensel.workflow.cache import Cached

if TYPE_CHECKING:
    import pandas as pd


def read_samples(cached: Cached, prefix: str = "") -> Samples:
    """Read what a cached file knows of its rows. An oracle has a ``prefix`` for each split."""
    arrays = cached.arrays(*(prefix + name for name in ARRAYS))
    y = arrays.pop(f"{prefix}y", None)
    y = cached[f"{prefix}y"] if y is None else y
    columns = {name.removeprefix(prefix): array for name, array in arrays.items()}
    return Samples(y, Target.from_record(cached.info), **columns)


def read_without_time(fetch: Cached) -> "pd.DataFrame":
    """Read the features of a generated pool, to which the ``time`` column does not belong."""
    readings = fetch.info.get("readings", {})
    return fetch.content.drop(columns=[name for name in readings if readings[name].get("is_time")])


def read_splits(split: Cached, samples: Samples) -> dict[str, np.ndarray]:
    """Read and check each split's row positions, since a user's rule may have made them."""
    n_rows, weights = len(samples.y), samples.sample_weight
    splits = {}
    for name in SPLITS:
        rows = split[name]
        is_positions = rows.dtype.kind in "iu" and ((rows >= 0) & (rows < n_rows)).all()
        if rows.ndim != 1 or (len(rows) and not is_positions):
            raise ValueError(f"{split.path}: {name} must hold row positions from 0 to {n_rows - 1}")
        rows = rows.astype(np.int64, copy=False)
        splits[name] = rows if weights is None else rows[weights[rows] > 0]
    if not len(splits["test"]):
        raise ValueError(f"{split.path} has no test rows")
    if len(shared := np.intersect1d(splits["test"], outside_test(splits))):
        raise ValueError(f"{split.path}: {len(shared)} test rows stand in another split too")
    return splits


def outside_test(splits: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return every row that training and selection use."""
    return np.unique(np.concatenate([splits[name] for name in SPLITS if name != "test"]))
