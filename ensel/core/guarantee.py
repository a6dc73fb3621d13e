"""Certify, at 95% confidence, that a cheaper model seldom answers otherwise than a dearer one.

Settings are planned on some rows, and tested on the others from the most cautious down. The last
before the first failure is kept. Since their order is fixed beforehand, the many tests need no
correction (Angelopoulos et al., Learn then Test).
"""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import TypeVar

import numpy as np
from scipy.special import betaincinv

T = TypeVar("T")
_RISK = 0.05
_FEWEST_TO_PLAN = 100


def check_limit(limit: object) -> None:
    """Refuse a ``max_disagreement`` that is no share of the rows."""
    if isinstance(limit, bool) or not isinstance(limit, Real) or not 0 <= float(limit) < 1:
        raise ValueError(f"max_disagreement must be a share from 0 to below 1, not {limit!r}")


def count_to_certify(n_rows: int, limit: float, unit: str = "rows") -> int:
    """Return how many of the rows to set aside for the tests, and refuse too few."""
    needed = int(np.ceil(np.log(_RISK) / np.log1p(-limit)))  # Even if none of them differs.
    if n_rows < needed + _FEWEST_TO_PLAN:
        raise ValueError(
            f"max_disagreement={limit:g} needs at least {needed + _FEWEST_TO_PLAN} {unit}, "
            f"{needed} to certify it and {_FEWEST_TO_PLAN} to plan on, but there are {n_rows}"
        )
    return max(needed, n_rows // 2)


def upper_bound(differs: np.ndarray) -> float:
    """Return the one-sided Clopper-Pearson bound on the share of rows that differ."""
    count = np.count_nonzero(differs)
    if count == len(differs):
        return 1.0
    return float(betaincinv(count + 1, len(differs) - count, 1 - _RISK))


def last_certified(
    settings: Iterable[T], differs: Callable[[T], np.ndarray], limit: float
) -> tuple[T, float] | None:
    """Return the last setting before one fails, with its bound, or None if the first fails."""
    certified = None
    for setting in settings:
        if (bound := upper_bound(differs(setting))) > limit:
            break
        certified = setting, bound
    return certified
