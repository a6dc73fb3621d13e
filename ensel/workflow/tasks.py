"""Describe what each rule is to do, as plain data.

A cluster's jobs load this and nothing heavier before their stage begins.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ensel.workflow.locations import safe_name

WILDCARDS = ("study", "dataset", "pool", "repeat", "member", "baseline", "search", "objective")
"""In the order in which they stand in a path."""

Wildcards = Mapping[str, str]
Names = dict[str, str]
Parts = list[tuple[str, str]]


@dataclass
class Code:
    """Identifies the code that a task runs.

    Attributes
    ----------
    sources : each source file's modification time and hash
    plugins : what must be loaded first
    options : the config's ``options``, by the kind and name of each part in use
    """

    fingerprint: str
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

    def __post_init__(self) -> None:
        self.stage = self.stage or self.rule
        self.wildcards = {key: safe_name(name) for key, name in self.names.items()}

    def names_in(self, wildcards: Wildcards) -> dict[str, Any]:
        """Return the user's names for one job, with its repeat."""
        names: dict[str, str | int] = dict(self.names)
        if "repeat" in wildcards:
            names["repeat"] = int(wildcards["repeat"])
        return {key: names[key] for key in WILDCARDS if key in names}


@dataclass
class Tasks:
    """Holds all the tasks of a config, by rule.

    ``repeats`` gives the number of repeats for each data set's wildcard.
    """

    seed: int
    repeats: dict[str, int]
    results: str
    rule_files: list[str]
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


def job_name(rule: str, wildcards: Wildcards) -> str:
    """Return a job's name, which is also the path of its file in the cache.

    >>> job_name("split", {"repeat": "0", "dataset": "wine"})
    'split/wine/0'
    """
    return "/".join([rule, *(wildcards[key] for key in WILDCARDS if key in wildcards)])


def _key(wildcards: Wildcards) -> tuple[str, ...]:
    """Return the wildcards that identify a task, which are all but the repeat."""
    return tuple(wildcards[key] for key in WILDCARDS if key in wildcards and key != "repeat")
