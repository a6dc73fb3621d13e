"""Measure what each member costs, so that a budget can be in real units."""

import pickle
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from ensel.core.messages import unknown
from ensel.core.types import Features
from ensel.pools.fitting import count_rows, take_rows
from ensel.pools.pool import Member, Pool

UNITS = ("latency", "bytes")
_ROWS = 1000
_RUNS, _ENOUGH_SECONDS = 5, 0.02  # The quickest of so many runs counts, or of as many as fit.


def check_unit(unit: str) -> None:
    if unit not in UNITS:
        raise ValueError(f"costs: {unknown('unit', unit, UNITS)}")


def measure_costs(pool: Pool, X: Features, unit: str, probabilities: bool) -> np.ndarray:
    """Return each member's bytes when pickled, or milliseconds for 1,000 rows on one core.

    The rows are X's, repeated as needed.

    The encoding that members share is not counted.
    """
    if unit == "bytes":
        return np.array([len(pickle.dumps(member.estimator)) for member in pool.members], float)
    rows = take_rows(X, np.arange(_ROWS) % count_rows(X))
    blocks = [block for _, block in pool.blocks(rows)]

    def predict(member: Member) -> None:
        method = member.probabilities if probabilities else member.labels
        for block in blocks:
            view, options = pool.input_of(member, block)
            method(view, **options)

    with threadpool_limits(1):
        return np.array([1000 * _seconds(predict, member) for member in pool.members])


def _seconds(predict: Callable[[Member], None], member: Member) -> float:
    """Return the time of the quickest of a few runs.

    A first run may compile or load, so there are always two.
    """
    times: list[float] = []
    while len(times) < _RUNS and sum(times[1:]) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        predict(member)
        times.append(time.perf_counter() - start)
    return min(times)
