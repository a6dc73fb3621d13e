"""One planned job: what its stage is given, and running it."""

import contextlib
import pickle
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ensel.core import seeds
from ensel.parts import plugins, registry
from ensel.workflow import cache
from ensel.workflow.cache import Cached
from ensel.workflow.locations import cache_path, log_path


class Job:
    """A stage's view of its job."""

    def __init__(self, plan: dict[str, Any], key: str, threads: int = 1) -> None:
        self.plan, self.key, self.threads = plan, key, threads
        self.spec = plan["jobs"][key]
        self.names, self.settings = self.spec["names"], self.spec["settings"]
        self.output = Path(cache_path(plan["results"], key))

    def rng(self, *names: object) -> np.random.Generator:
        """A generator for the piece of this job's work that is called ``names``."""
        return seeds.generator(self.spec["seed"], *names)

    def has(self, role: str) -> bool:
        return role in self.spec["inputs"]

    def read(self, role: str) -> Cached:
        return Cached(cache_path(self.plan["results"], self.spec["inputs"][role]))

    def read_all(self, role: str) -> list[tuple[list[Any], Cached]]:
        """The names and the output of each job in a role that holds several."""
        return [
            (self.plan["jobs"][key]["names"], Cached(cache_path(self.plan["results"], key)))
            for key in self.spec["inputs"][role]
        ]

    def write(self, info: Any = None, content: Any = None, **arrays: Any) -> None:
        cache.write(self.output, info, content, **arrays)


def run_job(plan_path: str, key: str, threads: int) -> int:
    """Run a job and return its exit code. A failure's cause goes to the terminal and the log."""
    plan = pickle.loads(Path(plan_path).read_bytes())
    log = Path(log_path(plan["results"], key))
    rule, names, _ = key.split("/")
    try:
        if key not in plan["jobs"]:
            raise ValueError("code or data has changed since this run was planned. Run it again")
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as file, contextlib.redirect_stdout(file):
            job = Job(plan, key, threads)
            print(f"{key} with {threads} thread(s) and seed {job.spec['seed']}")
            try:
                _run(job)
            except Exception:
                traceback.print_exc(file=file)
                raise
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        cause = error if isinstance(error, ValueError | OSError) else repr(error)
        print(f"\nensel: {rule} failed for {names}: {cause}\n", file=sys.stderr)
        return 1
    if rule != "oracle":  # The published results point at the old one until they are replaced.
        remove_superseded(job.output)
    remove_superseded(log)
    return 0


def remove_superseded(path: Path) -> None:
    """Delete the same job's files under other stamps, and what a killed run left half-written."""
    for other in path.parent.glob(f"*{path.suffix}"):
        if other != path:
            other.unlink(missing_ok=True)


def _run(job: Job) -> None:
    _check_unchanged(job)
    plugins.allow_local_imports()
    for reference in job.spec["plugins"]:
        plugins.load(reference)
    with registry.with_options({(kind, name): given for kind, name, given in job.spec["options"]}):
        import_module(f"ensel.workflow.stages.{job.spec['stage']}").run(job)


def _check_unchanged(job: Job) -> None:
    """An edit during a run must not put new results under the old stamp."""
    sources = job.plan["sources"][job.spec["code"]]
    touched = {p: mark for p, (time, mark) in sources.items() if Path(p).stat().st_mtime_ns != time}
    if touched or job.spec["files"]:
        stamps = import_module("ensel.workflow.fingerprints")
        for marks, measure in [
            (touched, stamps.source_hash),
            (job.spec["files"], stamps.file_hash),
        ]:
            for path, mark in marks.items():
                if measure(path) != mark:
                    raise ValueError(f"{path} has changed since this run was planned. Run it again")
