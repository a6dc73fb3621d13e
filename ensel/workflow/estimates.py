"""Estimate the threads, memory and time that a job asks for. The constants are generous guesses."""

import math
import os
from pathlib import Path

from ensel.workflow.locations import cache_path
from ensel.workflow.run import Run
from ensel.workflow.tasks import Wildcards


def threads(run: Run, rule: str) -> int:
    """Return a job's threads. A rule with few jobs spreads each over several cores."""
    jobs = sum(map(run.tasks.repeats_of, run.tasks.of(rule)))
    return 4 if jobs <= 2 else 1


def megabytes(run: Run, rule: str, wildcards: Wildcards, inputs: list[str], attempt: int) -> int:
    """Estimate a job's memory, which doubles on each retry."""
    return math.ceil((700 + 4 * _size(run, rule, wildcards, inputs)) * 2 ** (attempt - 1))


def minutes(run: Run, rule: str, wildcards: Wildcards, inputs: list[str], attempt: int) -> int:
    """Estimate a job's run time, which doubles on each retry."""
    work = run.task(rule, wildcards).effort * (1 + _size(run, rule, wildcards, inputs) / 20)
    return math.ceil((2 + work) * 2 ** (attempt - 1))


def _size(run: Run, rule: str, wildcards: Wildcards, inputs: list[str]) -> float:
    """Estimate a job's input in megabytes. The data set stands in for files not yet made."""
    data = _on_disk(cache_path(run.tasks.results, f"fetch/{wildcards['dataset']}"))
    if not data:
        return 0
    read = sum(_on_disk(path) or data for path in inputs)
    return read + data * run.task(rule, wildcards).members / 40


def _on_disk(path: str) -> float:
    """Return a file's size in megabytes, or 0 if it does not exist."""
    return Path(path).stat().st_size / 1e6 if os.access(path, os.F_OK) else 0
