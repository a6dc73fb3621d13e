"""What every Numba kernel shares.

A kernel that most runs need is given its arrays, and keeps to plain loops. Each NumPy function or
slice assignment inside it is compiled too, which a new user waits for.
"""

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache beside the source or else in the user's cache folder."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither folder can be written to.
        return numba.njit(**_OPTIONS)(function)


inlined: Callable[[Any], Callable[..., Any]] = numba.njit(inline="always")
"""For a step of a kernel's inner loop, where a call would cost more than the work."""
