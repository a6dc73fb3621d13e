"""Run a job in this process: run_stage.py THREADS LOG < JSON."""

import gc
import os
import sys

if __name__ == "__main__":
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    from ensel.workflow import processes
    from ensel.workflow.job import Job

    if failure := Job("\0".join([*sys.argv[1:3], sys.stdin.read()]).encode()).run():
        print(failure, file=sys.stderr, flush=True)
    # A normal exit would wait for any threads and processes that the job has left.
    processes.end(processes.descendants())
    os._exit(bool(failure))
