"""Run one job, and give its stage the settings and inputs that it needs."""

import contextlib
import pickle
import sys
import traceback
import warnings
from collections.abc import Sequence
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
from ensel.workflow.freshness import job_seed, make_record
from ensel.workflow.locations import cache_path, published_folder
from ensel.workflow.tasks import Tasks, job_name


class Job:
    """Gives a stage its rule's settings, and its inputs by the rule that made them.

    ``arguments`` and ``inputs`` are what a rule passes to ``scripts/run_stage.py``.
    """

    def __init__(self, arguments: Sequence[str], inputs: str) -> None:
        saved, rule, log, threads, *wildcards = arguments
        self._tasks = _load(saved)
        self._log = Path(log)
        self.threads = int(threads)
        self._wildcards = dict(pair.split("=") for text in wildcards for pair in text.split(","))
        task = self._tasks.find(rule, self._wildcards)
        assert task, "Snakemake starts only the jobs that have a task"
        self.task = task
        self.settings = task.settings
        self.names = task.names_in(self._wildcards)
        self.seed = job_seed(self._tasks, task, self._wildcards)
        self._inputs: dict[str, list[Cached]] = {}
        cache_folder = Path(self._tasks.results, "cache")
        for path in map(Path, inputs.split("\n")):
            if path.is_relative_to(cache_folder) and rule != "fetch":  # Not the trigger.
                maker = path.relative_to(cache_folder).with_suffix("").parts[0]
                self._inputs.setdefault(maker, []).append(Cached(path))

    @property
    def folder(self) -> Path:
        """Return the folder for tables, models and the report."""
        return published_folder(self._tasks.results, self.settings["partial"])

    def rng(self, *names: object) -> np.random.Generator:
        """Return a random generator for the piece of this job's work that is called ``names``."""
        assert self.seed is not None
        return seeds.generator(self.seed, *names)

    def has(self, rule: str) -> bool:
        """Tell whether any of this job's inputs was made by ``rule``."""
        return rule in self._inputs

    def read(self, rule: str) -> Cached:
        """Return the first input that ``rule`` made."""
        return self._inputs[rule][0]

    def read_all(self, rule: str) -> list[tuple[dict[str, Any], Cached]]:
        """Return each input that ``rule`` made, as the names of its job and the file."""
        return [(cached.record["names"], cached) for cached in self._inputs.get(rule, ())]

    def write(
        self, info: object = None, content: object = None, **arrays: np.ndarray | None
    ) -> None:
        """Write the job's cache file, with ``info`` as JSON and ``content`` as a pickle."""
        self._check_code()
        path = cache_path(self._tasks.results, self.record["job"])
        cache_files.write(path, self.record, info, content, arrays)

    def run(self) -> str:
        """Run the stage. Return "", or why it failed, which is also its log's last line."""
        try:
            with self._log.open("w") as log, contextlib.redirect_stdout(log):
                try:
                    self._run()
                except Exception as error:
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
        self._check_code()
        records = (cached.record for files in self._inputs.values() for cached in files)
        self.record = make_record(self._tasks, self.task, self._wildcards, records)
        plugins.allow_local_imports()
        for reference in self.task.code.plugins:
            plugins.load(reference)
        with registry.with_options(self.task.code.options), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            import_module(f"ensel.workflow.stages.{self.task.stage}").run(self)

    def _check_code(self) -> None:
        """Refuse to go on if the job's code was edited during the run.

        Otherwise new results would be saved under the old fingerprint.
        """
        for path, (modified, fingerprint) in self.task.code.sources.items():
            if Path(path).stat().st_mtime_ns != modified and source_hash(path) != fingerprint:
                raise ValueError(f"{path} has changed since this run began. Run it again")


def _show_warning(message: object, *_: object, **__: object) -> None:
    for stream in (sys.stdout, sys.stderr):  # The log, and the terminal.
        print(f"Warning: {message}", file=stream, flush=True)


@cache
def _load(saved: str) -> Tasks:
    """Load the tasks that were saved when the run began."""
    return pickle.loads(Path(saved).read_bytes())[1]
