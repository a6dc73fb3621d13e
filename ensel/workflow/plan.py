"""The plan, as the Snakefile sees it.

Snakemake's main process makes the plan and saves it. The copies of Snakemake that a cluster starts
only load it, so this module imports nothing heavy.
"""

import json
import math
import os
import pickle
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from ensel.core.files import atomic, write_text
from ensel.workflow.locations import PACKAGE, cache_path, log_path, workflow_root

_KEPT_SECONDS = 90 * 24 * 3600  # Longer than any run that may still be reading its plan.
_TRAINS = ("pool", "oracle", "probabilities", "complexity")


class _Untracked:
    """Text that Snakemake does not compare between runs, so that a moved Python reruns nothing."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class Plan:
    """Answers the rules' questions. Most methods take a rule's name and return a function."""

    def __init__(self, path: Path, content: dict[str, Any] | None = None) -> None:
        self.path = path
        self.content = content or pickle.loads(path.read_bytes())
        self.jobs, self.results = self.content["jobs"], self.content["results"]

    @classmethod
    def for_config(cls, raw: Mapping[str, Any], is_main: bool = True) -> "Plan":
        """Validate the config, try its plugins and plan its jobs; or load the saved plan."""
        stamp = import_module("ensel.workflow.fingerprints").digest(_keys_as_text(raw))
        path = Path(".snakemake", "ensel", f"plan-{stamp}.pickle")
        if not is_main and path.exists():
            return cls(path)
        config = import_module("ensel.workflow.config.validation").validate(_keys_as_text(raw))
        import_module("ensel.workflow.config.trials").try_parts(config)
        content = import_module("ensel.workflow.planning").plan_jobs(config)
        with atomic(path) as scratch:
            scratch.write_bytes(pickle.dumps(content))
        for other in path.parent.glob("plan-*"):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                other.unlink(missing_ok=True)
        plan = cls(path, content)
        environment = import_module("ensel.workflow.versions").environment()
        write_text(plan.environment, json.dumps(environment, indent=1))
        return plan

    @property
    def environment(self) -> str:
        """A description of the software, for Snakemake's records. Jobs run on this same Python."""
        return str(self.path.absolute().with_name("environment.yaml"))

    def output(self, rule: str) -> str:
        return cache_path(self.results, self._pattern(rule))

    def log(self, rule: str) -> str:
        return log_path(self.results, self._pattern(rule))

    def published(self, rule: str) -> list[str]:
        """The files with fixed names that a gathering rule writes."""
        job = self.jobs[self.content["published"][rule]]
        return [str(Path(job["folder"], name)) for name in job["published"]]

    @property
    def targets(self) -> list[str]:
        rules = self.content["published"]
        return [path for rule in rules for path in (self.output(rule), *self.published(rule))]

    def inputs(self, rule: str) -> Callable[..., list[str]]:
        return lambda wildcards: self._inputs(self._key(rule, wildcards))

    def launcher(self, rule: str) -> "_Untracked":
        """The command that runs a rule's job, up to its threads and its wildcard."""
        script = workflow_root() / "scripts" / "run_job.py"
        # The job must import the same ensel as the Snakefile did.
        paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        python = ["env", f"PYTHONPATH={paths}", sys.executable, "-P"]
        key = self.content["published"].get(rule, rule)
        return _Untracked(shlex.join([*python, str(script), str(self.path), key]))

    def threads(self, rule: str) -> int:
        """A rule with few jobs spreads each over several cores."""
        return 4 if rule in _TRAINS and self._counts[rule] <= 2 else 1

    def memory(self, rule: str) -> Callable[..., int]:
        """Megabytes, doubled on each retry."""

        def megabytes(wildcards: Any, attempt: int) -> int:
            size = self._megabytes(rule, self._key(rule, wildcards))
            return math.ceil((700 + 4 * size) * 2 ** (attempt - 1))

        return megabytes

    def runtime(self, rule: str) -> Callable[..., int]:
        """Minutes, doubled on each retry."""

        def minutes(wildcards: Any, attempt: int) -> int:
            key = self._key(rule, wildcards)
            work = self.jobs[key].get("effort", 1) * (1 + self._megabytes(rule, key) / 20)
            return math.ceil((2 + work) * 2 ** (attempt - 1))

        return minutes

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(key.partition("/")[0] for key in self.jobs)

    @cached_property
    def _sizes(self) -> dict[str, float]:
        return {}

    def _pattern(self, rule: str) -> str:
        return self.content["published"].get(rule, f"{rule}/{{job}}")

    def _key(self, rule: str, wildcards: Any) -> str:
        return self.content["published"].get(rule) or f"{rule}/{wildcards.job}"

    def _upstream(self, key: str) -> list[str]:
        roles = self.jobs[key]["inputs"].values()
        return [each for keys in roles for each in ([keys] if isinstance(keys, str) else keys)]

    def _inputs(self, key: str) -> list[str]:
        return [cache_path(self.results, each) for each in self._upstream(key)]

    def _megabytes(self, rule: str, key: str) -> float:
        """The size of a job's input. The data set's stands in for inputs that are not there yet."""
        job = self.jobs[key]
        if rule == "fetch":
            return sum(Path(path).stat().st_size for path in job["files"]) / 1e6
        if not (data := self._size(job["fetch"])):
            return 0
        inputs = sum(self._size(each) or data for each in self._upstream(key))
        return inputs + data * job.get("members", 0) / 40

    def _size(self, key: str) -> float:
        if key not in self._sizes:
            path = cache_path(self.results, key)
            if not os.access(path, os.F_OK):
                return 0
            self._sizes[key] = Path(path).stat().st_size / 1e6
        return self._sizes[key]


def _keys_as_text(value: Any) -> Any:
    """Snakemake's mappings as plain dicts. Names are text, but a learner's parameters stay."""
    if isinstance(value, Mapping):
        return {
            str(k): v if k in ("params", "options", "grid") else _keys_as_text(v)
            for k, v in value.items()
        }
    return value
