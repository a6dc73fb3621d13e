"""Run a machine's jobs in processes that have already imported the libraries.

Importing the libraries takes seconds, and most jobs take less. So one server imports them once, and
forks workers. A rule's command hands its job to a free worker through a private socket.
"""

import atexit
import gc
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path
from typing import NoReturn, TextIO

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


class Command:
    """Hides a command from Snakemake's comparison of runs, so a moved Python reruns nothing."""

    def __init__(self, *words: str) -> None:
        self._text = shlex.join(words)

    def __str__(self) -> str:
        return self._text


def job_command(workers: int) -> list[str]:
    """Start so many workers, and return the command that hands a job to one.

    Without workers, the command runs the job in a process of its own.
    """
    # Jobs must import the same ensel as the Snakefile did.
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    variables = _ONE_THREAD | {"PYTHONPATH": paths}
    scripts = workflow_root() / "scripts"
    address = _start_server(scripts / "serve_stages.py", workers, variables) if workers else None
    if address:
        return [sys.executable, "-IS", str(scripts / "send_stage.py"), address]
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return ["env", *assignments, sys.executable, "-P", str(scripts / "run_stage.py")]


def _start_server(script: Path, workers: int, variables: dict[str, str]) -> str | None:
    """Start the workers' server, and return its socket's path, or None if it cannot have one."""
    folder = tempfile.mkdtemp(prefix="ensel-")  # Only this user can enter it.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = str(Path(folder, "jobs"))
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # The path is too long for a socket, or its file system has none.
            return None
        listener.listen(socket.SOMAXCONN)
        line = [sys.executable, "-P", str(script), str(listener.fileno()), str(workers)]
        server = subprocess.Popen(
            line, env=os.environ | variables, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
        )
    atexit.register(server.terminate)
    return address


def serve(listener: socket.socket, workers: int) -> None:
    """Keep so many workers alive, until the process that holds the standard input has ended."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # Imports make many objects and no garbage.
    for library in _PRELOADED:
        import_module(library)
    import_module("numba").njit("void()")(lambda: None)  # Its first use loads most of Numba.
    gc.freeze()
    gc.enable()
    for _ in range(workers):
        if not os.fork():
            _work(listener)
    while os.wait()[1]:  # A worker that was killed is replaced.
        if not os.fork():
            _work(listener)


def _work(listener: socket.socket) -> NoReturn:
    """Run jobs from the socket, one after another, until Snakemake ends."""
    try:
        _end_with_snakemake()
        while True:
            with listener.accept()[0] as connection, connection.makefile("rw") as stream:
                _run_job(stream)
    finally:
        os._exit(1)


def _run_job(stream: TextIO) -> None:
    """Run one job. The last line of the answer says why it failed, and is empty if it did not."""
    from ensel.workflow.job import Job

    *arguments, inputs = stream.read().split("\0")
    job = Job(arguments, inputs)
    message_if_killed = job.failure("its process was killed, perhaps for lack of memory")
    print(message_if_killed, file=stream, flush=True)
    if not job.task.code.plugins:
        print(job.run(), file=stream)
    elif child := os.fork():
        os.waitpid(child, 0)
    else:  # Plugins are imported anew for each job, so that no state carries over.
        try:
            _end_with_snakemake()
            print(job.run(), file=stream, flush=True)
        finally:
            os._exit(0)


def _end_with_snakemake() -> None:
    """Exit this process as soon as Snakemake's end closes the standard input."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)  # Nothing is ever written: this waits for the end.
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
