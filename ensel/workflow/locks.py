"""Clear the Snakemake lock that a killed run left, and never that of a live one."""

import fcntl
import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

from ensel.workflow.locations import STATE


@cache
def mark_running() -> None:
    """Mark this process as a live run until it ends, however it ends.

    Every run shares a lock on one file, which the system frees. So if this process can have that
    file to itself, no run is alive. Not every shared file system carries such locks between hosts,
    so all runs since the lock was last free must also have been on this host.
    """
    descriptor = os.open(STATE / "running", os.O_RDWR | os.O_CREAT, 0o666)
    host = socket.gethostname()
    hosts = STATE / "hosts"
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not any(Path(".snakemake", "locks").glob("*.lock")):
            hosts.write_text("")
        elif set(hosts.read_text().split()) == {host}:
            _clear()
    with suppress(OSError), hosts.open("a") as file:
        print(host, file=file)
        fcntl.flock(descriptor, fcntl.LOCK_SH)


def _clear() -> None:
    """Delete ensel's Snakemake locks, which list a fetched data set among their files.

    Another workflow's locks do not, and are left alone.
    """
    for inputs in Path(".snakemake", "locks").glob("*.input.lock"):
        pair = [inputs.with_name(inputs.name.replace("input", "output")), inputs]
        if any("/cache/fetch/" in lock.read_text() for lock in pair if lock.exists()):
            for lock in pair:
                lock.unlink(missing_ok=True)
