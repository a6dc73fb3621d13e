"""Run the workflow's stages in this process, with their files held in memory."""

import io
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from zipfile import ZipFile

import numpy as np
from threadpoolctl import threadpool_limits

from ensel.workflow import cache
from ensel.workflow.cache import Cached
from ensel.workflow.config.schema import Config
from ensel.workflow.job import Job
from ensel.workflow.settings.datasets import dataset_tasks
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name


class InMemoryRun:
    """The first repeat of a config's one data set. A job runs when its result is first read.

    ``tables`` holds the data frames that stand in for some of the config's paths.
    """

    def __init__(self, config: Config, tables: Mapping[str, object], threads: int) -> None:
        self.tables, self.threads = tables, threads
        self.tasks = Tasks(repeats={}, results=config.results, plugins=[])
        for task in dataset_tasks(config):
            task.seed = config.seed if task.seeded else None
            self.tasks.add(task)
            self.tasks.repeats[task.wildcards["dataset"]] = 1
        self._files: dict[str, Cached] = {}

    def export(self) -> Cached:
        """Run all that the export needs, and return its file."""
        with warnings.catch_warnings():  # The members' threads would leave the filters changed.
            for rule in ("fetch", "split", "member"):
                with ThreadPoolExecutor(self.threads) as executor:
                    list(executor.map(lambda job: self.file_of(*job), self.tasks.jobs(rule, {})))
        return self.file_of(*self.tasks.jobs("export", {})[0])

    def file_of(self, task: Task, wildcards: Wildcards) -> Cached:
        if (name := job_name(task.rule, wildcards)) not in self._files:
            job = _Job(self, task, wildcards)
            with threadpool_limits(1):  # As in the workflow, so that sums round alike.
                import_module(f"ensel.workflow.stages.{task.stage}").run(job)
            self._files[name] = _File(name, job.written.getvalue())
        return self._files[name]


class _Job(Job):
    def __init__(self, run: InMemoryRun, task: Task, wildcards: Wildcards) -> None:
        self._in_memory = run
        self._take(run.tasks, task, wildcards)
        self.threads = run.threads if task.rule == "export" else 1
        self.written = io.BytesIO()

    def locate(self, path: str) -> Any:
        return self._in_memory.tables.get(path, path)

    def _files(self, name: str, count: int) -> list[Cached]:
        return [self._in_memory.file_of(*job) for job in self.tasks.jobs(name, self._wildcards)]

    def write(
        self, info: object = None, content: object = None, **arrays: np.ndarray | None
    ) -> None:
        cache.dump(self.written, arrays, content, info=info)


class _File(Cached):
    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(name)
        self._bytes = content

    @contextmanager
    def _opened(self) -> Iterator[ZipFile]:
        yield ZipFile(io.BytesIO(self._bytes))
