"""How far a score could be off, from leaving out blocks of rows. It serves any metric."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs

BLOCKS = 20


def jackknife(
    metric: Metric, truth: Outputs, soft: np.ndarray, said: np.ndarray | None, block: np.ndarray
) -> np.ndarray:
    """The score on all rows, and then without each block in turn."""
    samples = [block != left_out for left_out in [-1, *np.unique(block)]]
    return np.array(
        [
            metric.score(truth.rows(rows), soft[rows], None if said is None else said[rows])
            for rows in samples
            if rows.any()
        ]
    )


def standard_error(values: Any) -> float:
    """Of the first of a jackknife's values, or of two jackknives' difference. NaN if unknown."""
    others = _usable(values)
    return float(np.std(others) * np.sqrt(len(others) - 1)) if len(others) > 1 else np.nan


def interval(values: Any) -> list[float] | None:
    """The 95% interval of the same."""
    half = float(stdtrit(len(_usable(values)) - 1, 0.975) * standard_error(values))
    if not np.isfinite(values[0] + half):
        return None
    return [float(values[0] - half), float(values[0] + half)]


def _usable(values: Any) -> np.ndarray:
    others = np.asarray(values[1:], float)
    return others[np.isfinite(others)]
