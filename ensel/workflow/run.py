"""Describe a run of the workflow to its rules."""

import inspect
import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ensel.core.messages import unknown
from ensel.workflow import workers
from ensel.workflow.freshness import Freshness
from ensel.workflow.locations import cache_path, published_folder
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name


@dataclass(eq=False)
class Run:
    """Answers the rules' questions about their jobs.

    Attributes
    ----------
    saved : the file from which jobs load their tasks
    approve : is called once the jobs are known, and told whether there is any to run
    """

    tasks: Tasks
    saved: Path
    approve: Callable[[bool], None] = lambda has_work: None

    @property
    def partial(self) -> bool:
        return self.task("tables", {}).settings["partial"]

    @property
    def folder(self) -> Path:
        """The folder of the tables, the models and the report."""
        return published_folder(self.tasks.results, self.partial)

    def task(self, rule: str, wildcards: Wildcards) -> Task:
        """Return a job's task. Refuse a file that the config no longer makes, however old."""
        if task := self.tasks.find(rule, wildcards):
            return task
        known = self.tasks.of(rule)
        if known and (lacking := known[0].wildcards.keys() - wildcards.keys()):
            raise SystemExit(
                f"ensel: the output of {rule} must keep the wildcards {sorted(lacking)}"
            )
        cause = "it has no use for this rule"
        for key, value in wildcards.items():
            if key == "repeat":
                choices = list(map(str, range(self.tasks.repeats.get(wildcards["dataset"], 0))))
            else:
                choices = list(dict.fromkeys(task.wildcards.get(key, value) for task in known))
                known = [task for task in known if task.wildcards.get(key, value) == value]
            if choices and value not in choices:
                cause = unknown(key, value, choices)
                break
        path = cache_path(self.tasks.results, job_name(rule, wildcards))
        raise SystemExit(f"ensel: this config does not make {path}: {cause}")

    def check_unmade(self, path: str, freshness: Freshness) -> None:
        """Refuse a file from this run's cache that no job makes, unless it is current."""
        if not (record := path.endswith(".npz") and freshness.record_of(path)):
            return
        usual = cache_path(self.tasks.results, record["job"])
        if Path(path).resolve() != Path(usual).resolve():
            return  # It is a copy, which the user keeps as it is.
        if Path(path) != Path(usual):
            raise ValueError(f"Snakemake cannot tell that {path} is {usual}. Write it in that way")
        task = self.task(record["rule"], record["wildcards"])
        if not freshness.is_current(self.tasks, task, record["wildcards"]):
            raise ValueError(
                f"{path} is out of date, and no rule makes it. Add one, or point the rules that "
                "read it to the file that takes its place"
            )

    def inputs(self, named: Any, locate: Callable[[Any], str] = str) -> dict[str, list[str]]:
        """Return the paths of those of a job's named inputs that a stage can read."""
        return {
            name: [locate(files)] if isinstance(files, str) else list(map(locate, files))
            for name, files in named.items()
            if files and (name == "files" or name in self.tasks.by_rule)
        }


class Stage:
    """A rule's ``params.stage``: it makes the command that runs a job's stage on the job's files.

    Snakemake does not compare a parameter that is made from the files, so a moved Python reruns
    nothing.
    """

    def __init__(self, run: Run, rule: str) -> None:
        self.run = run
        self.rule = rule
        self.__signature__ = inspect.signature(self.__call__)  # Snakemake asks for each job.

    def __call__(self, wildcards: Any, input: Any, output: Any) -> str:
        # The request goes through a pipe, since there may be more inputs than a command line holds.
        request = shlex.quote(self.request(wildcards, input, output))
        return f"printf %s {request} | {workers.command()}"

    def request(self, wildcards: Any, input: Any, output: Any) -> str:
        """Return what a ``Job`` must know of its rule, as JSON."""
        request = {
            "tasks": str(self.run.saved),
            "rule": self.rule,
            "wildcards": dict(wildcards.items()),
            "inputs": self.run.inputs(input),
            "outputs": list(output),
        }
        return json.dumps(request)
