"""Run a job in this process: run_stage.py TASKS RULE LOG THREADS [WILDCARDS] < INPUTS."""

import gc
import sys

if __name__ == "__main__":
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    from ensel.workflow.job import Job

    failure = Job(sys.argv[1:], sys.stdin.read()).run()
    gc.freeze()  # Nor need they be collected at exit.
    sys.exit(failure or 0)
