"""Run a machine's jobs in processes that have already imported the libraries.

Importing the libraries takes seconds, and most jobs take less. So one server imports them once, and
forks workers. Snakemake hands each job to the server through a private socket.
"""

import atexit
import gc
import multiprocessing
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import FrameType

from ensel.workflow import processes
from ensel.workflow.locations import PACKAGE, workflow_root

# A job spreads members over its threads. Linear algebra stays on one, so that results do not depend
# on the number of cores.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"

# Only libraries: ensel's own code is imported by a job, which checks that it has not changed.
_PRELOADED = (
    *("pandas", "sklearn.tree", "sklearn.dummy", "sklearn.naive_bayes", "skops.io"),
    *("matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg"),
)
_POLL_SECONDS = 0.2  # How soon the death of a worker, or of Snakemake, is noticed.
_address: str | None = None
interrupted = threading.Event()
"""Whether the user has stopped the run, and with it the workers."""


@cache
def command() -> str:
    """Return the command that runs a job in a process of its own."""
    assignments = [f"{name}={value}" for name, value in _variables().items()]
    return shlex.join(["env", *assignments, sys.executable, "-P", _script("run_stage.py")])


def run(request: bytes) -> str | None:
    """Have a worker run a job. Return why it failed, "" if it is done, or None without workers."""
    if not _address:
        return None
    answer = b""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(_address)
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as stream:
            answer = stream.readline()
    return answer.decode().strip() if answer else "ensel: the workers were stopped. Run it again"


def start(cores: int | None) -> None:
    """Start the server of a worker for each core, unless it runs already."""
    global _address
    if _address:
        return
    folder = tempfile.mkdtemp(prefix="ensel-")  # Only this user can enter it.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = str(Path(folder, "jobs"))
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # The path is too long for a socket, or its file system has none.
            return
        listener.listen(socket.SOMAXCONN)
        n_workers = min(cores or sys.maxsize, os.cpu_count() or 1)
        numbers = map(str, (listener.fileno(), n_workers, os.getpid()))
        server = subprocess.Popen(
            [sys.executable, "-P", _script("serve_stages.py"), *numbers],
            env=os.environ | _variables(),
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            process_group=0,
        )
    atexit.register(server.wait)  # These run in reverse order.
    atexit.register(server.terminate)
    _address = address
    interrupt = signal.getsignal(signal.SIGINT)
    if callable(interrupt) and threading.current_thread() is threading.main_thread():

        def stop_workers_too(number: int, frame: FrameType | None) -> None:
            interrupted.set()
            server.terminate()  # Ctrl-C does not reach their process group.
            interrupt(number, frame)

        signal.signal(signal.SIGINT, stop_workers_too)


def _script(name: str) -> str:
    return str(workflow_root() / "scripts" / name)


def _variables() -> dict[str, str]:
    """Return the environment variables that every job gets."""
    # Jobs must import the same ensel as the Snakefile did.
    paths = filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")])
    # joblib's tracker tidies up after the processes that a member leaves, and need not say so.
    filters = filter(None, [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"])
    return _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONWARNINGS": ",".join(filters)}


def serve(listener: socket.socket, n_workers: int, parent: int) -> None:
    """Hand jobs to workers until the process ``parent`` ends, and then end all that they began."""
    gc.disable()  # Imports make many objects and no garbage.
    for library in _PRELOADED:
        import_module(library)
    import_module("numba").njit("void()")(lambda: None)  # Its first use loads most of Numba.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _dispatch(listener, n_workers, parent)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes.end(processes.descendants())
        os.killpg(0, signal.SIGTERM)  # The children of a worker that crashed are only in the group.
        os._exit(0)


def _dispatch(listener: socket.socket, n_workers: int, parent: int) -> None:
    """Take each client's request, and answer with one line: why the job failed, or nothing."""
    idle: list[_Worker] = []
    clients: dict[_Worker, socket.socket] = {}
    while os.getppid() == parent:
        sources: list[Connection | socket.socket] = [worker.pipe for worker in clients]
        if len(clients) < n_workers:
            sources.append(listener)
        ready = wait(sources, _POLL_SECONDS)
        for worker in list(clients):
            if (answer := worker.answer()) is not None:
                with clients.pop(worker) as client, suppress(OSError):
                    client.sendall(f"{answer}\n".encode(errors="replace"))
                idle.append(worker)
        if listener in ready:
            client = listener.accept()[0]
            with client.makefile("rb") as stream:
                request = stream.read()
            idle = [worker for worker in idle if worker.process.is_alive()]
            worker = idle.pop() if idle else _Worker(_run_job)
            worker.ask(request)
            clients[worker] = client


class _Worker:
    """A forked process that runs jobs, one after another, until its pipe is closed."""

    def __init__(self, run: Callable[[bytes], str]) -> None:
        self.pipe, other_end = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork")
        self.process = fork.Process(target=self._work, args=(other_end, run))
        self.process.start()
        other_end.close()

    def _work(self, pipe: Connection, run: Callable[[bytes], str]) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        multiprocessing.set_start_method(None, force=True)  # A plugin may choose its own.
        self.pipe.close()
        try:
            while True:
                pipe.send(run(pipe.recv_bytes()))
        except EOFError:
            pass
        except Exception:
            traceback.print_exc()
        finally:  # A normal exit would wait for any threads and processes that a job has left.
            processes.end(processes.descendants())
            os._exit(1)

    def ask(self, request: bytes) -> None:
        self._request = request
        with suppress(OSError):  # If it has just died, its answer will say so.
            self.pipe.send_bytes(request)

    def answer(self, seconds: float = 0) -> str | None:
        """Return why the job failed, "" if it is done, or None if it is still running."""
        with suppress(EOFError, OSError):
            if self.pipe.poll(seconds):
                return self.pipe.recv()
            if self.process.is_alive():  # A dead worker's children may keep its pipe open.
                return None
        from ensel.workflow.job import Job

        self.process.join()
        cause = processes.cause_of_death(self.process.exitcode or 0)
        return Job(self._request).failure(f"its process {cause}")


def _run_job(request: bytes) -> str:
    """Run one job in a worker, and return why it failed, or ""."""
    from ensel.workflow.job import Job

    job = Job(request)
    if not job.task.code.plugins:
        return job.run()
    # Plugins are imported anew for each job, so that no state carries over.
    worker = _Worker(lambda _: job.run())
    worker.ask(request)
    while (answer := worker.answer(_POLL_SECONDS)) is None:
        pass
    worker.pipe.close()
    worker.process.join()
    return answer
