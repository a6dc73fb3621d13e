"""Run one job of a plan: run_job.py PLAN RULE THREADS [JOB]."""

import gc
import os
import sys

# A job spreads members over its threads. Linear algebra stays on one, so that results do not
# depend on the number of cores. The libraries read these when they are first imported.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

gc.set_threshold(200_000)  # Imports make many objects and no garbage.

if __name__ == "__main__":
    from ensel.workflow.job import run_job

    plan, rule, threads, *job = sys.argv[1:]
    code = run_job(plan, "/".join([rule, *job]), int(threads))
    gc.freeze()  # Nor need they be collected at exit.
    sys.exit(code)
