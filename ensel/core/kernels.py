"""What every Numba kernel shares."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache beside the source or else in the user's cache folder."""
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # Neither folder can be written to.
        return numba.njit(nogil=True, error_model="numpy")(function)


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    def emit(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


popcount: Any = _popcount
"""The number of set bits in a 64-bit word. For use inside kernels only."""

inlined: Callable[[Any], Callable[..., Any]] = numba.njit(inline="always")
"""For a step of a kernel's inner loop, where a call would cost more than the work."""
