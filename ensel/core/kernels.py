"""Compile Numba kernels, and time work without that compilation.

A kernel that most runs need is given its arrays, and keeps to plain loops. Each NumPy function or
slice assignment inside it is compiled too, which a new user waits for.
"""

import inspect
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import numba
from numba.core import event

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., object]) -> Callable[..., Any]:
    """Make a function a Numba kernel, which is compiled on first use.

    It is cached beside the source, or else in the user's cache folder.
    """
    function.__qualname__ += f"_{_stamp_of_imports(function)}"  # It names the cache's files.
    try:
        compiled: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither folder can be written to.
        return numba.njit(**_OPTIONS)(function)
    if cache := getattr(compiled, "_cache", None):
        cache.load_overload = _unless_it_fails(cache.load_overload)
        cache.save_overload = _unless_it_fails(cache.save_overload)
    return compiled


def _unless_it_fails(use_cache: Callable[..., object]) -> Callable[..., object]:
    """Let a kernel go without its cache, where the disk is full or the files are another's."""

    def attempt(*arguments: object) -> object:
        with suppress(OSError):
            return use_cache(*arguments)
        return None

    return attempt


def _stamp_of_imports(function: Callable[..., object]) -> int:
    """Return a checksum of the names and file dates of the kernels that a module imports.

    Numba goes by the date of a kernel's own file, and would miss an edit to what it calls.
    """
    imported = [
        value.__wrapped__
        for value in function.__globals__.values()
        if type(value).__module__.startswith("numba.") and value.__module__ != function.__module__
        if hasattr(value, "__wrapped__")
    ]
    dates = [(func.__qualname__, Path(inspect.getfile(func)).stat().st_mtime) for func in imported]
    return zlib.crc32(repr(dates).encode())


inlined: Callable[[Any], Callable[..., Any]] = numba.njit(inline="always")
"""Inline a step of a kernel's inner loop, where a call would cost more than the work."""


class Stopwatch(ExitStack):
    """Time ``with`` blocks, leaving out Numba's compilation.

    ``seconds`` adds up over every block.
    """

    seconds = 0.0

    def __enter__(self) -> Self:
        self.callback(self._add, time.perf_counter())
        self.enter_context(event.install_timer("numba:compiler_lock", self._subtract))
        return self

    def _add(self, start: float) -> None:
        self.seconds += time.perf_counter() - start

    def _subtract(self, seconds: float) -> None:
        self.seconds -= seconds
