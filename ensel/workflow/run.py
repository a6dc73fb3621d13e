"""Describe a run of the workflow to its rules."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ensel.core.messages import unknown
from ensel.workflow.locations import cache_path, published_folder
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name

if TYPE_CHECKING:
    from ensel.workflow.freshness import Freshness


class Run:
    """Answers the rules' questions about their jobs.

    Attributes
    ----------
    saved : the file from which jobs load their tasks
    rerun_trigger : a file that is newer than any result, so that a job which reads it runs again
    folder : where tables, models and the report go
    freshness : None on a cluster's nodes, which run the jobs that they are given
    """

    def __init__(
        self, tasks: Tasks, saved: Path, rerun_trigger: Path, freshness: "Freshness | None" = None
    ) -> None:
        self.tasks = tasks
        self.saved = saved
        self.rerun_trigger = rerun_trigger
        self._freshness = freshness
        self.partial = self.task("tables", {}).settings["partial"]
        self.folder = published_folder(tasks.results, self.partial)
        self._matching = cache(self._find_matching)

    def task(self, rule: str, wildcards: Wildcards) -> Task:
        """Return a job's task. Refuse a file that the config no longer makes, however old."""
        if task := self.tasks.find(rule, wildcards):
            return task
        known = self.tasks.of(rule)
        cause = "it has no use for this rule"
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
        """Tell whether a job's file is what the job would write today.

        A file that is out of date is made older than the rerun trigger, if it is not already.
        """
        self.task(rule, wildcards)
        name = job_name(rule, wildcards)
        path = cache_path(self.tasks.results, name)
        if not os.access(path, os.F_OK):
            return False
        if self._freshness is None or self._freshness.is_current(name):
            return True
        # A file from the future, or from the same tick of a coarse clock, must count as older too.
        now = self.rerun_trigger.stat().st_mtime
        if Path(path).stat().st_mtime >= now:
            os.utime(path, (now - 2, now - 2))
        return False

    def has_report(self) -> bool:
        """Tell whether the report is up to date, now that jobs have run."""
        return self._freshness is not None and self._freshness.reread().is_current("report")

    def paths(self, rule: str, pattern: str, wildcards: Wildcards) -> list[str]:
        """Fill in ``pattern`` for each job of a rule that agrees with ``wildcards``."""
        bound = tuple((key, value) for key, value in wildcards.items() if key != "repeat")
        gathers = "{repeat}" in pattern and "repeat" not in wildcards
        paths = []
        for tasks in self._matching(rule, bound):
            repeats: Sequence[int | str | None] = [wildcards.get("repeat")]
            if gathers:
                repeats = range(self.tasks.repeats_of(tasks[0]))
            paths += [pattern.format(repeat=r, **task.wildcards) for r in repeats for task in tasks]
        return paths

    def _find_matching(self, rule: str, bound: tuple[tuple[str, str], ...]) -> list[list[Task]]:
        """Return a rule's tasks that agree with the ``bound`` wildcards, grouped by data set.

        A job that gathers all data sets binds none, and leaves out the missing data sets.
        """
        missing = [] if bound else self.task("tables", {}).settings["missing"]
        by_dataset: dict[str, list[Task]] = {}
        for task in self.tasks.of(rule):
            agrees = all(task.wildcards[key] == value for key, value in bound)
            if agrees and task.names["dataset"] not in missing:
                by_dataset.setdefault(task.names["dataset"], []).append(task)
        return list(by_dataset.values())
