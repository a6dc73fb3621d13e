"""A cached data set, as rows to train on."""

import numpy as np

from ensel.pools.folding import Rows
from ensel.workflow.cache import Cached


def read_rows(data: Cached) -> Rows:
    classes = np.array(data.info["classes"])
    return Rows(data.content, data.get("y"), classes, data.get("groups"), data.get("weights"))


def outside_test(split: Cached) -> np.ndarray:
    """Every row that training and selection use."""
    return np.sort(np.concatenate([split.get(s) for s in ("train", "optimization", "validation")]))
