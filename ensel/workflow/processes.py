"""End the processes that a job or a run has left behind, and say why a process died."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

_GRACE_SECONDS = 1


def descendants() -> "list[Process]":
    """Return this process's children, their children, and so on."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # There is none. This spares most jobs a scan of all processes.
        return []
    except AttributeError:  # macOS has it only from Python 3.13.
        pass
    import psutil

    return psutil.Process().children(recursive=True)


def end(processes: "Iterable[Process]") -> None:
    """Ask some processes to end, and kill those that have not done so within a second."""
    if not (processes := list(processes)):
        return
    import psutil

    asked = []
    for process in processes:
        with suppress(psutil.Error):
            # A tracker frees what the others leave in shared memory, and then ends by itself.
            if "resource_tracker" not in " ".join(process.cmdline()):
                process.terminate()
                asked.append(process)
    for process in psutil.wait_procs(asked, _GRACE_SECONDS)[1]:
        with suppress(psutil.Error):
            process.kill()


def cause_of_death(exit_code: int) -> str:
    """Describe an exit code, which is negative for a signal.

    >>> cause_of_death(-signal.SIGSEGV)
    'died of the signal SIGSEGV'
    """
    if exit_code == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    if exit_code < 0:
        return f"died of the signal {signal.Signals(-exit_code).name}"
    return f"ended early, with the exit code {exit_code}"
