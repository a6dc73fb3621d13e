"""Timing work, less what Numba spends on compiling or loading kernels meanwhile."""

import time
from contextlib import ExitStack
from typing import Self

from numba.core import event


class Stopwatch(ExitStack):
    """``seconds`` adds up over every ``with`` block."""

    seconds = 0.0

    def __enter__(self) -> Self:
        self.callback(self._add, time.perf_counter())
        self.enter_context(event.install_timer("numba:compiler_lock", self._subtract))
        return self

    def _add(self, start: float) -> None:
        self.seconds += time.perf_counter() - start

    def _subtract(self, seconds: float) -> None:
        self.seconds -= seconds
