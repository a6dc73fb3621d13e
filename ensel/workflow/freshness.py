"""Tell whether a cached file is what its job would write today, and if not, why not.

Snakemake misses changes to imported code, to settings once ``.snakemake/`` is gone, and to data
that is replaced by an older file. So each cached file keeps a record of what it was made from.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ensel.workflow.cache import Cached, Recipe, Record, replace_record
from ensel.workflow.fingerprints import file_hash
from ensel.workflow.locations import cache_path
from ensel.workflow.tasks import Task, Tasks, Wildcards, job_name

Inputs = Mapping[str, Sequence[str]]
"""The paths behind each of a job's named inputs."""


class Change(NamedTuple):
    """One reason why a file is out of date. The kinds are those of ``--list-changes``."""

    kind: Literal["params", "code", "input", "missing", "damaged"]
    text: str


class Freshness:
    """Makes and compares records, and reads each file only once."""

    def __init__(self) -> None:
        self.cached: Callable[[str], Cached] = cache(Cached)
        self._hash = cache(file_hash)
        self._is_current: dict[str, bool] = {}

    def record_of(self, path: str) -> Record | None:
        """Return a file's record, or None if it is missing, damaged or from a user's rule."""
        return self.cached(path).record if self._id(path) else None

    def make_record(self, task: Task, wildcards: Wildcards, inputs: Inputs) -> Record:
        """Return a job's record. Its files, seeds and touched jobs include those of its inputs."""
        name = job_name(task.rule, wildcards)
        files: dict[str, str] = {}
        seeds: dict[str, int] = {}
        touched: set[str] = set()
        redirected = {}
        for key in sorted(inputs, key="fetch".__eq__):  # That one has the last word on its files.
            for path in inputs[key]:
                earlier = self.record_of(path) if key != "files" else None
                is_usual = earlier and path.endswith(f"/cache/{earlier['job']}.npz")
                if not is_usual:
                    redirected[key] = list(inputs[key])
                if earlier and (is_usual or key == "fetch"):  # A copy may be of older data.
                    files |= earlier["files"]
                if earlier:
                    seeds |= earlier["seeds"]
                    touched.update(earlier.get("touched", ()))
        files |= {path: self._hash(path) for path in task.locate_files(inputs).values()}
        if (seed := task.job_seed(wildcards)) is not None:
            seeds[name] = seed
        return {
            "job": name,
            "rule": task.rule,
            "wildcards": dict(wildcards),
            "names": task.names_in(wildcards),
            "fingerprint": task.fingerprint,
            "inputs": self._input_ids(task, inputs),
            "redirected": redirected,
            "files": files,
            "seeds": seeds,
            "touched": sorted(touched),
        }

    def changes(self, task: Task, wildcards: Wildcards, inputs: Inputs, path: str) -> list[Change]:
        """List what has changed since a job wrote the file at ``path``. Nothing, if it is current.

        Its inputs are taken as they are now, though they may be out of date themselves.
        """
        input_ids = self._input_ids(task, inputs)
        if not self._id(path):
            return [Change("damaged" if Path(path).exists() else "missing", f"{path} is damaged")]
        record = self.record_of(path)
        if not record or record["job"] != job_name(task.rule, wildcards):
            return [Change("code", f"Another rule made {path}")]
        changes: list[Change] = []
        if record["fingerprint"] != task.fingerprint:
            if not (recipe := self.cached(path).recipe):
                return [Change("code", f"An earlier version of ensel made {path}")]
            changes += _differences(recipe, task.recipe())
            changes = changes or [Change("params", "The settings have changed")]
        for name in record["inputs"].keys() | input_ids.keys():
            before, now = record["inputs"].get(name, []), input_ids.get(name, [])
            if before == now:
                continue
            paths = task.locate_files(inputs).values() if name == "files" else inputs.get(name, ())
            new = [path for path, id in zip(paths, now, strict=True) if id not in before]
            subject = ", ".join(new[:3]) if new else f"The input {name!r}"
            changes.append(Change("input", f"{subject} has changed"))
        return changes

    def is_current(self, tasks: Tasks, task: Task, wildcards: Wildcards) -> bool:
        """Tell whether a job's file and all that it came from are current, with no DAG to go by.

        Its inputs are looked for where it last found them.
        """

        def path_of(task: Task, wildcards: Wildcards) -> str:
            return cache_path(tasks.results, job_name(task.rule, wildcards))

        path = path_of(task, wildcards)
        if not (record := self.record_of(path)):  # A user's rule may have made it.
            return bool(self._id(path))
        if path not in self._is_current:
            redirected = record.get("redirected", {})
            jobs = {r: tasks.jobs(r, wildcards) for r in record["inputs"] if r not in redirected}
            inputs = {rule: [path_of(*job) for job in jobs[rule]] for rule in jobs} | redirected
            if len(inputs.get("files", ())) != len(task.declared_files()):
                inputs["files"] = task.declared_files()
            self._is_current[path] = not self.changes(task, wildcards, inputs, path) and all(
                self.is_current(tasks, *job) for rule in jobs for job in jobs[rule]
            )
        return self._is_current[path]

    def touch(self, task: Task, wildcards: Wildcards, inputs: Inputs, path: str) -> None:
        """Declare a job's file to be current, and note that in its record."""
        if self._id(path) and self.changes(task, wildcards, inputs, path):
            record = self.make_record(task, wildcards, inputs)
            record["touched"].append(record["job"])
            replace_record(path, record, task.recipe())
            self.cached = cache(Cached)

    def check_files(self, hashes: Mapping[str, str]) -> None:
        """Refuse to go on if a user's file is no longer as it was read."""
        for path, earlier in hashes.items():
            if Path(path).exists() and self._hash(path) != earlier:
                raise ValueError(f"{path} has changed since this run began. Run it again")

    def _input_ids(self, task: Task, inputs: Inputs) -> dict[str, list[str | None]]:
        ids = {key: list(map(self._id, paths)) for key, paths in inputs.items() if key != "files"}
        if files := task.locate_files(inputs):
            ids["files"] = list(map(self._file_id, files.values()))
        return ids

    def _id(self, path: str) -> str | None:
        """Return a cached file's id, or None if it is missing or damaged."""
        try:
            return self.cached(path).id
        except (OSError, ValueError):
            return None

    def _file_id(self, path: str) -> str | None:
        """Return the id of a user's file, whose name may be a member's and so counts too."""
        try:
            return f"{Path(path).name} {self._hash(path)}"
        except OSError:  # A rule is yet to make it.
            return None


def _differences(before: Recipe, now: Recipe) -> Iterator[Change]:
    """Name the settings and the code in which two recipes differ."""
    for key in _differing(before["settings"], now["settings"]):
        name = ".".join(word for word in key.split(".") if not word.isdecimal())
        old, new = (recipe["settings"].get(key, "unset") for recipe in (before, now))
        yield Change("params", f"The setting {name} has changed from {old} to {new}")
    # A module that is only added or dropped goes with the setting or the import that brought it in.
    modules = _differing(before["code"], now["code"])
    edited = [name for name in modules if name in before["code"] and name in now["code"]]
    if edited or (modules and before["settings"] == now["settings"]):
        yield Change("code", f"The code of {', '.join(edited or modules)} has changed")


def _differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]
