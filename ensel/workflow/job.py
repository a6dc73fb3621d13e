"""Run one job, and give its stage the settings and inputs that it needs."""

import contextlib
import json
import pickle
import sys
import traceback
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ensel.core import seeds
from ensel.parts import plugins, registry
from ensel.workflow import cache as cache_files
from ensel.workflow.cache import Cached
from ensel.workflow.fingerprints import source_hash
from ensel.workflow.freshness import Freshness
from ensel.workflow.locations import STATE, published_folder
from ensel.workflow.publishing import Published
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name


class Job:
    """Gives a stage its rule's settings and named inputs, and writes its rule's output.

    ``request`` is what a rule's command passes on: its threads, its log, and the JSON of a
    ``Stage``, with a null byte after each of the first two.
    """

    def __init__(self, request: bytes) -> None:
        threads, log, text = request.decode().split("\0")
        self.threads = int(threads)
        self._log = Path(log)
        details = json.loads(text)
        # The tasks lie in the working directory's `.snakemake`, also for a job in a shadow folder.
        self._directory = Path(details["tasks"]).parents[len(STATE.parts)]
        self._inputs: dict[str, list[str]] = details["inputs"]
        self.outputs: list[str] = details["outputs"]
        tasks = _load(details["tasks"])
        task = tasks.find(details["rule"], details["wildcards"])
        assert task, "Snakemake starts only the jobs that have a task"
        self._take(tasks, task, details["wildcards"])
        self._freshness = Freshness()

    def _take(self, tasks: Tasks, task: Task, wildcards: Wildcards) -> None:
        """Make this the job of that task, for those wildcards."""
        self.tasks, self.task, self._wildcards = tasks, task, wildcards
        self.settings = task.settings
        self.names = task.names_in(wildcards)
        self.seed = task.job_seed(wildcards)

    @property
    def folder(self) -> Path:
        """The folder of the tables, the models and the report."""
        return published_folder(self.tasks.results, self.settings["partial"])

    @property
    def output_folder(self) -> Path:
        """Where the rule's outputs put ``folder``: the same, or a storage plugin's local copy."""
        return Path(self.outputs[1].removesuffix(self.settings["published"][0]))

    def rng(self, *names: object) -> np.random.Generator:
        """Return a random generator for the piece of this job's work that is called ``names``."""
        assert self.seed is not None
        return seeds.generator(self.seed, *names)

    def locate(self, path: str) -> str:
        """Return the file that the rule's input puts in the place of a path from the config."""
        return self.task.locate_files(self._inputs)[path]

    def read(self, name: str) -> Cached:
        """Return the file of a named input."""
        return self._files(name, count=1)[0]

    def read_all(self, rule: str) -> list[tuple[dict[str, Any], Cached]]:
        """Return the files of an input that gathers a rule's jobs, each with its job's names."""
        jobs = self.tasks.jobs(rule, self._wildcards)
        files = self._files(rule, len(jobs))
        # An override may list them in any order, but a user's own files have only their position.
        by_job = {cached.record["job"]: cached for cached in files if cached.record}
        names = [job_name(rule, wildcards) for _, wildcards in jobs]
        if by_job.keys() == set(names):
            files = [by_job[name] for name in names]
        return list(zip((task.names_in(wildcards) for task, wildcards in jobs), files, strict=True))

    def _files(self, name: str, count: int) -> list[Cached]:
        paths = self._inputs.get(name, [])
        if len(paths) != count:
            raise ValueError(
                f"the rule's input {name!r} has {len(paths)} files, and needs {count}. `input:` in "
                f"`use rule` replaces all of a rule's inputs, so give `{name}=` there too"
            )
        return list(map(self._freshness.cached, paths))

    def write(
        self, info: object = None, content: object = None, **arrays: np.ndarray | None
    ) -> None:
        """Write the job's cache file, with ``info`` as JSON and ``content`` as a pickle."""
        _check_code([self.task])
        located = self.task.locate_files(self._inputs).values()
        Freshness().check_files({path: self.record["files"][path] for path in located})
        plain_data = {"info": info, "record": self.record, "recipe": self.task.recipe()}
        cache_files.write(self.outputs[0], arrays, content, **plain_data)

    def publish(self, files: Mapping[str, str | bytes]) -> None:
        """Write files for users to read, unless the data or the code was edited during the run."""
        _check_code(task for rule in self.tasks.by_rule for task in self.tasks.of(rule))
        Freshness().check_files(self.record["files"])
        published = Published(self.folder, mirror=self.output_folder)
        published.write(self.task.rule, files, self.record["files"])
        self.write()

    def run(self) -> str:
        """Run the stage. Return "", or why it failed, which is also its log's last line."""
        try:
            with self._log.open("w") as log, contextlib.redirect_stdout(log):
                try:
                    self._run()
                except (Exception, SystemExit) as error:
                    traceback.print_exc(file=log)
                    cause = error if isinstance(error, ValueError | OSError) else repr(error)
                    message = self.failure(cause)
                    print(message)
                    return message
        except OSError as error:  # Not even the log could be written.
            return self.failure(error)
        return ""

    def failure(self, cause: object) -> str:
        """Return one line that names the stage, the data set and the cause of a failure."""
        names = ", ".join(f"{key} {name!r}" for key, name in self.names.items())
        whose = f" for {names.replace('dataset', 'data set', 1)}" if names else ""
        return f"ensel: {self.task.rule} failed{whose}: {' '.join(str(cause).splitlines())}"

    def _run(self) -> None:
        name = job_name(self.task.rule, self._wildcards)
        print(f"{name} with {self.threads} thread(s) and seed {self.seed}", flush=True)
        _check_code([self.task])
        self.record = self._freshness.make_record(self.task, self._wildcards, self._inputs)
        with contextlib.chdir(self._directory):
            plugins.allow_local_imports()
            for reference in self.task.code.plugins:
                plugins.load(reference)
        with registry.with_options(self.task.code.options), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            import_module(f"ensel.workflow.stages.{self.task.stage}").run(self)


def _check_code(tasks: Iterable[Task]) -> None:
    """Refuse to go on if some tasks' code was edited during the run.

    Otherwise new results would be saved under the old fingerprint.
    """
    for code in {task.code for task in tasks}:
        for path, (modified, fingerprint) in code.sources.items():
            if Path(path).stat().st_mtime_ns != modified and source_hash(path) != fingerprint:
                raise ValueError(f"{path} has changed since this run began. Run it again")


def _show_warning(message: object, *_: object, **__: object) -> None:
    for stream in (sys.stdout, sys.stderr):  # The log, and the terminal.
        print(f"Warning: {message}", file=stream, flush=True)


@cache
def _load(saved: str) -> Tasks:
    """Load the tasks that were saved when the run began."""
    return pickle.loads(Path(saved).read_bytes())
