"""Describe what each rule is to do, as plain data.

A cluster's jobs load this and nothing heavier before their stage begins.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ensel.workflow.cache import Recipe
from ensel.workflow.locations import PACKAGE, safe_name

WILDCARDS = ("study", "dataset", "pool", "repeat", "member", "baseline", "search", "objective")
"""In the order in which they stand in a path."""

_WITHOUT_REPEATS = ("fetch", "export", "tables", "report")

Wildcards = Mapping[str, str]
Names = dict[str, str]
Parts = list[tuple[str, str]]


@dataclass(eq=False)
class Code:
    """Identifies the code that a task runs.

    Attributes
    ----------
    hashes : each module's hash, and each library's version
    sources : each source file's modification time and hash
    plugins : what must be loaded first
    options : the config's ``options``, by the kind and name of each part in use
    """

    hashes: dict[str, str]
    sources: dict[str, tuple[int, str]]
    plugins: list[str]
    options: dict[tuple[str, str], Mapping[str, object]]


@dataclass
class Task:
    """Describes a rule's work for some names. Its jobs, one a repeat, differ only by seed.

    Attributes
    ----------
    names : the user's name behind each wildcard but ``repeat``
    stage : the module in ``stages`` that does the work, if it is not named after the rule
    parts : the kind and name of each part that it may call
    files : the user's files that it reads
    members : the size of its pool, for an estimate of memory
    effort : a guess at its minutes on a small data set
    gives_probabilities : whether a pool will be asked for them, for its limits
    seed_names : names that stand in for its own when its seed is derived
    trained_as : the pool whose file holds its members: its own, or a larger one of its sweep
    seed : the config's seed, if the task is ``seeded``
    fingerprint : a hash of its settings, seed and code
    """

    rule: str
    names: dict[str, str]
    settings: dict[str, Any]
    _: KW_ONLY
    stage: str = ""
    parts: Sequence[tuple[str, str]] = ()
    files: Sequence[str] = ()
    seeded: bool = False
    seed_names: Names = field(default_factory=dict)
    members: int = 0
    effort: float = 1
    gives_probabilities: bool = False
    trained_as: str | None = None
    code: Code = field(init=False)
    seed: int | None = field(init=False)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.stage = self.stage or self.rule
        self.wildcards = {key: safe_name(name) for key, name in self.names.items()}

    def names_in(self, wildcards: Wildcards) -> dict[str, Any]:
        """Return the user's names for one job, with its repeat."""
        names: dict[str, str | int] = dict(self.names)
        if "repeat" in wildcards:
            names["repeat"] = int(wildcards["repeat"])
        return {key: names[key] for key in WILDCARDS if key in names}

    def job_seed(self, wildcards: Wildcards) -> int | None:
        """Derive a job's seed from the config's seed and the job's names."""
        from ensel.core.seeds import derive

        names = (self.names_in(wildcards) | self.seed_names).values()
        return None if self.seed is None else derive(self.seed, self.rule, *names)

    def recipe(self) -> Recipe:
        """Describe the task's settings, seed and code, so that a change can be named."""
        options = {f"{name} ({kind})": values for (kind, name), values in self.code.options.items()}
        settings = dict(_flattened({"seed": self.seed, "parts": options} | self.settings))
        return {"settings": settings, "code": self.code.hashes}

    def declared_files(self) -> list[str]:
        """Return the user's files that the rule has as its input ``files``."""
        # Snakemake would take braces and angle brackets for wildcards and variables.
        return [path for path in self.files if self.rule == "fetch" and not set(path) & set("{}<")]

    def locate_files(self, inputs: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Map each of the user's files to the one that the rule's input puts in its place."""
        declared, paths = self.declared_files(), inputs.get("files", ())
        if len(declared) != len(paths):
            raise ValueError(
                f"The input `files` of {self.rule} must have one file in the place of each that "
                f"the data set {self.names['dataset']!r} names: {declared}"
            )
        return {path: path for path in self.files} | dict(zip(declared, paths, strict=True))


@dataclass
class Tasks:
    """Holds all the tasks of a config, by rule.

    Attributes
    ----------
    repeats : the number of repeats for each data set's wildcard
    results : the results folder, under any module's prefix and storage prefix
    results_setting : that folder as the config names it
    plugins : the config's plugins and files of rules
    missing : the data sets that a partial report leaves out
    """

    repeats: dict[str, int]
    results: str
    plugins: list[str]
    results_setting: str = ""
    missing: list[str] = field(default_factory=list)
    by_rule: dict[str, dict[tuple[str, ...], Task]] = field(default_factory=dict)

    def add(self, task: Task) -> None:
        self.by_rule.setdefault(task.rule, {})[_key(task.wildcards)] = task

    def of(self, rule: str) -> list[Task]:
        return list(self.by_rule.get(rule, {}).values())

    def repeats_of(self, task: Task) -> int:
        return self.repeats[task.wildcards["dataset"]]

    def find(self, rule: str, wildcards: Wildcards) -> Task | None:
        """Return the task of a job, or None if the config has no such job."""
        n_repeats = self.repeats.get(wildcards.get("dataset", ""), 0)
        if "repeat" in wildcards and int(wildcards["repeat"]) >= n_repeats:
            return None
        return self.by_rule.get(rule, {}).get(_key(wildcards))

    def jobs(self, rule: str, wildcards: Wildcards) -> list[tuple[Task, Wildcards]]:
        """Return the jobs of a rule that a job with these wildcards reads from, in order."""
        if rule == "pool" and "pool" in wildcards:  # In a sweep, the largest holds the members.
            oracle = self.find("oracle", wildcards)
            if not (oracle and oracle.trained_as):
                return []
            wildcards = {**wildcards, "pool": safe_name(oracle.trained_as)}
        by_dataset = self._by_dataset.get(rule, {})
        if "dataset" in wildcards:  # The one such job with no repeat exports from the first.
            repeats = {wildcards["dataset"]: [wildcards.get("repeat", "0")]}
        else:
            datasets = by_dataset.keys() - set(map(safe_name, self.missing))
            repeats = {
                d: list(map(str, range(self.repeats[d]))) for d in by_dataset if d in datasets
            }
        jobs: list[tuple[Task, Wildcards]] = []
        for dataset in repeats:
            tasks = [task for task in by_dataset.get(dataset, ()) if _agree(task, wildcards)]
            if rule in _WITHOUT_REPEATS:
                jobs += [(task, task.wildcards) for task in tasks]
            else:
                jobs += [(t, t.wildcards | {"repeat": r}) for r in repeats[dataset] for t in tasks]
        return jobs

    @cached_property
    def _by_dataset(self) -> dict[str, dict[str, list[Task]]]:
        """Each rule's tasks by their data set's wildcard."""
        grouped: dict[str, dict[str, list[Task]]] = {rule: {} for rule in self.by_rule}
        for rule, tasks in grouped.items():
            for task in self.of(rule):
                tasks.setdefault(task.wildcards.get("dataset", ""), []).append(task)
        return grouped

    def plugin_sources(self) -> list[str]:
        """Return the files of the users' code that any task runs."""
        codes = {task.code for rule in self.by_rule for task in self.of(rule)}
        paths = {path for code in codes for path in code.sources}
        return sorted(path for path in paths if not Path(path).is_relative_to(PACKAGE))


def job_name(rule: str, wildcards: Wildcards) -> str:
    """Return a job's name, which is also the path of its file in the cache.

    >>> job_name("split", {"repeat": "0", "dataset": "wine"})
    'split/wine/0'
    """
    return "/".join([rule, *(wildcards[key] for key in WILDCARDS if key in wildcards)])


def _agree(task: Task, wildcards: Wildcards) -> bool:
    return all(wildcards.get(key, value) == value for key, value in task.wildcards.items())


def _flattened(value: object, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each setting within nested dicts and lists as text, with its dotted path."""
    entries: Iterable[tuple[object, object]] = ()
    if isinstance(value, dict):
        entries = value.items()
    elif isinstance(value, list | tuple) and any(isinstance(v, dict | list | tuple) for v in value):
        entries = enumerate(value)
    else:
        yield prefix.removesuffix("."), repr(value)
    for key, entry in entries:
        yield from _flattened(entry, f"{prefix}{key}.")


def _key(wildcards: Wildcards) -> tuple[str, ...]:
    """Return the wildcards that identify a task, which are all but the repeat."""
    return tuple(wildcards[key] for key in WILDCARDS if key in wildcards and key != "repeat")
