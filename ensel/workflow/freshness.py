"""Tell whether a cached file is what its job would write today.

Snakemake misses changes to imported code, to settings once ``.snakemake/`` is gone, and to data
that is replaced by an older file. So each cached file keeps a record of what it was made from.
"""

from collections.abc import Iterable
from functools import cache

from ensel.core import seeds
from ensel.workflow.cache import Cached, Record
from ensel.workflow.fingerprints import digest, file_hash
from ensel.workflow.locations import cache_path
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name


def job_seed(tasks: Tasks, task: Task, wildcards: Wildcards) -> int | None:
    """Derive a job's seed from the run's seed and its names. An unseeded task has none."""
    names = (task.names_in(wildcards) | task.seed_names).values()
    return seeds.derive(tasks.seed, task.rule, *names) if task.seeded else None


def make_record(tasks: Tasks, task: Task, wildcards: Wildcards, inputs: Iterable[Record]) -> Record:
    """Return a job's record, given the records of its inputs.

    ``fingerprint`` stands for its own settings and code, and ``id`` also for all that it reads.
    ``files`` and ``seeds`` take in those of the jobs before it.
    """
    name = job_name(task.rule, wildcards)
    seed = job_seed(tasks, task, wildcards)
    ids = {}
    files: dict[str, str] = {}
    used_seeds: dict[str, int] = {}
    for record in inputs:
        ids[record["job"]] = record["id"]
        files |= record["files"]
        used_seeds |= record["seeds"]
    files |= {path: file_hash(path) for path in task.files}
    if seed is not None:
        used_seeds[name] = seed
    fingerprint = _fingerprint(tasks, task, wildcards)
    return {
        "job": name,
        "rule": task.rule,
        "wildcards": dict(wildcards),
        "names": task.names_in(wildcards),
        "fingerprint": fingerprint,
        "inputs": ids,
        "files": files,
        "seeds": used_seeds,
        "id": digest([fingerprint, ids, files]),
    }


def _fingerprint(tasks: Tasks, task: Task, wildcards: Wildcards) -> str:
    """Fingerprint a job's names, seed, settings, file paths and code."""
    job = [task.names_in(wildcards), job_seed(tasks, task, wildcards), task.settings, task.files]
    return digest([*job, task.code.fingerprint, task.code.options])


class Freshness:
    """Tells which files of a results folder are up to date, and reads each only once."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._current_id = cache(self._find_current_id)
        self._hash = cache(_hash_if_readable)

    def is_current(self, job: str) -> bool:
        return self._current_id(job) is not None

    def reread(self) -> "Freshness":
        """Return a ``Freshness`` that has read nothing yet, for use after jobs have run."""
        return Freshness(self._tasks)

    def _find_current_id(self, job: str) -> str | None:
        """Return the id in a job's record, or None if its file is missing or out of date."""
        try:
            record = Cached(cache_path(self._tasks.results, job)).record
        except (OSError, ValueError):  # Missing or damaged.
            return None
        return record["id"] if self._matches(job, record) else None

    def _matches(self, job: str, record: Record) -> bool:
        """Tell whether a record agrees with today's task, user's files and inputs."""
        task = self._tasks.find(record["rule"], record["wildcards"])
        return (
            task is not None
            and record["job"] == job
            and record["fingerprint"] == _fingerprint(self._tasks, task, record["wildcards"])
            and all(self._hash(path) == record["files"][path] for path in task.files)
            and all(self._current_id(other) == id for other, id in record["inputs"].items())
        )


def _hash_if_readable(path: str) -> str | None:
    try:
        return file_hash(path)
    except OSError:  # A rule is yet to make it.
        return None
