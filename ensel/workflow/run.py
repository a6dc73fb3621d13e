"""A run of the workflow, as the rules see it."""

import math
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ensel.core.messages import unknown
from ensel.workflow.locations import cache_path, published_folder
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name

if TYPE_CHECKING:
    from ensel.workflow.freshness import Freshness

_TRAINS = ("pool", "oracle", "probabilities", "complexity", "export")


class Run:
    """Answers the rules' questions about their jobs.

    Attributes
    ----------
    saved : the file from which jobs load their tasks
    clock : a file that is newer than any result, so that a job which reads it runs again
    folder : where tables, models and the report go
    freshness : None on a cluster's nodes, which run the jobs that they are given
    """

    def __init__(
        self, tasks: Tasks, saved: Path, clock: Path, freshness: "Freshness | None" = None
    ) -> None:
        self.tasks, self.saved, self.clock, self._freshness = tasks, saved, clock, freshness
        self.partial = self.task("tables", {}).settings["partial"]
        self.folder = published_folder(tasks.results, self.partial)
        self._matching = cache(self._find_matching)

    def task(self, rule: str, wildcards: Wildcards) -> Task:
        """A job's task. A file that the config no longer makes is refused, however old."""
        if task := self.tasks.find(rule, wildcards):
            return task
        known, cause = self.tasks.of(rule), "it has no use for this rule"
        for key, value in wildcards.items():
            if key == "repeat":
                choices = list(map(str, range(self.tasks.repeats.get(wildcards["dataset"], 0))))
            else:
                choices = list(dict.fromkeys(task.wildcards[key] for task in known))
                known = [task for task in known if task.wildcards[key] == value]
            if choices and value not in choices:
                cause = unknown(key, value, choices)
                break
        path = cache_path(self.tasks.results, job_name(rule, wildcards))
        raise SystemExit(f"ensel: this config does not make {path}: {cause}")

    def is_current(self, rule: str, wildcards: Wildcards) -> bool:
        """Whether a job's file is what the job would write today."""
        self.task(rule, wildcards)
        name = job_name(rule, wildcards)
        path = cache_path(self.tasks.results, name)
        if not os.access(path, os.F_OK):
            return False
        if self._freshness is None or self._freshness.is_current(name):
            return True
        # A file from the future, or from the same tick of a coarse clock, must count as older too.
        if Path(path).stat().st_mtime >= (now := self.clock.stat().st_mtime):
            os.utime(path, (now - 2, now - 2))
        return False

    def has_report(self) -> bool:
        """Whether the report is up to date, now that jobs have run."""
        return self._freshness is not None and self._freshness.anew().is_current("report")

    def paths(self, rule: str, pattern: str, wildcards: Wildcards) -> list[str]:
        """``pattern`` for each job of a rule that agrees with ``wildcards``."""
        bound = tuple((key, value) for key, value in wildcards.items() if key != "repeat")
        gathers = "{repeat}" in pattern and "repeat" not in wildcards
        return [
            pattern.format(repeat=repeat, **task.wildcards)
            for of_dataset in self._matching(rule, bound)
            for repeat in (
                range(self._repeats(of_dataset[0])) if gathers else [wildcards.get("repeat")]
            )
            for task in of_dataset
        ]

    def _repeats(self, task: Task) -> int:
        return self.tasks.repeats[task.wildcards["dataset"]]

    def _find_matching(self, rule: str, bound: tuple[tuple[str, str], ...]) -> list[list[Task]]:
        """The tasks by data set. What gathers all data sets leaves out the missing ones."""
        missing = [] if bound else self.task("tables", {}).settings["missing"]
        by_dataset: dict[str, list[Task]] = {}
        for task in self.tasks.of(rule):
            agrees = all(task.wildcards[key] == value for key, value in bound)
            if agrees and task.names["dataset"] not in missing:
                by_dataset.setdefault(task.names["dataset"], []).append(task)
        return list(by_dataset.values())

    def threads(self, rule: str) -> int:
        """A rule with few jobs spreads each over several cores."""
        jobs = sum(map(self._repeats, self.tasks.of(rule)))
        return 4 if rule in _TRAINS and jobs <= 2 else 1

    def megabytes(self, rule: str, wildcards: Wildcards, inputs: list[str], attempt: int) -> int:
        """A job's memory, doubled on each retry. The constants are generous guesses."""
        return math.ceil((700 + 4 * self._size(rule, wildcards, inputs)) * 2 ** (attempt - 1))

    def minutes(self, rule: str, wildcards: Wildcards, inputs: list[str], attempt: int) -> int:
        """A job's run time, doubled on each retry."""
        work = self.task(rule, wildcards).effort * (1 + self._size(rule, wildcards, inputs) / 20)
        return math.ceil((2 + work) * 2 ** (attempt - 1))

    def _size(self, rule: str, wildcards: Wildcards, inputs: list[str]) -> float:
        """A job's input in megabytes. The data set's stands in for files that are not there yet."""
        data = 0.0
        if rule != "fetch" and "dataset" in wildcards:
            data = _megabytes(cache_path(self.tasks.results, f"fetch/{wildcards['dataset']}"))
            if not data:
                return 0
        read = sum(_megabytes(path) or data for path in inputs)
        return read + data * self.task(rule, wildcards).members / 40


def _megabytes(path: str) -> float:
    return Path(path).stat().st_size / 1e6 if os.access(path, os.F_OK) else 0
