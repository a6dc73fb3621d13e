"""Reading a cached data set."""

import numpy as np

from ensel.core.samples import ARRAYS, Samples
from ensel.core.target import Target
from ensel.workflow.cache import Cached


def read_samples(cached: Cached, prefix: str = "") -> Samples:
    """Read what a cached file knows of its rows. An oracle has a ``prefix`` for each split."""
    arrays = {name: cached.get(prefix + name) for name in ARRAYS}
    return Samples(target=Target.from_record(cached.info), **arrays)


def outside_test(split: Cached) -> np.ndarray:
    """Return every row that training and selection use."""
    return np.sort(np.concatenate([split.get(s) for s in ("train", "optimization", "validation")]))
