"""A list of jobs, in which each output's path holds a stamp of all that the output depends on.

A changed setting, file or module changes the path, so Snakemake sees a missing file and reruns
just that job and those after it, with or without ``.snakemake/``.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ensel.core import limits, seeds
from ensel.parts import registry
from ensel.parts.registry import Part
from ensel.workflow import fingerprints as stamps
from ensel.workflow.config.schema import Config
from ensel.workflow.config.validation import part_with_options
from ensel.workflow.locations import locate_plugin, safe_name

Inputs = Mapping[str, str | list[str] | None]
"""Other jobs' keys, by the role that they play."""


class Jobs:
    """Jobs by key. A key is ``rule/names/stamp``, which is also the output's path in the cache."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.by_key: dict[str, dict[str, Any]] = {}
        self.sources: dict[str, dict[str, list[Any]]] = {}
        self.file_hashes: dict[str, str] = {}
        self._plugins = [locate_plugin(reference) for reference in config.plugins]
        self._code: dict[tuple[Any, ...], dict[str, Any]] = {}

    def add(
        self,
        rule: str,
        names: Sequence[object],
        settings: Mapping[str, Any],
        inputs: Inputs,
        parts: Iterable[tuple[str, str]] = (),
        *,
        stage: str | None = None,
        files: Iterable[str] = (),
        seeded: bool = True,
        **unstamped: Any,
    ) -> str:
        """Add a job that uses these (kind, name) parts and reads these files. Return its key."""
        stage = stage or rule
        code = self._code_of(stage, tuple(parts))
        if code["foreign"]:
            given = [settings.get(key) for key in ("options", "learners", "training")]
            files = [*files, *_named_files([given, [values for *_, values in code["options"]]])]
        job = {
            "stage": stage,
            "names": list(names),
            "seed": seeds.derive(self.config.seed, rule, *names) if seeded else None,
            "settings": settings,
            "inputs": {role: keys for role, keys in inputs.items() if keys is not None},
            "files": {path: self._hash(path) for path in files},
            "code": code["stamp"],
            "options": code["options"],
        }
        folder = ".".join(safe_name(str(name)) for name in names) or "all"
        key = f"{rule}/{folder}/{stamps.digest(job)}"
        upstream = (keys if isinstance(keys, str) else keys[0] for keys in inputs.values() if keys)
        unstamped["fetch"] = next((self.by_key[each]["fetch"] for each in upstream), key)
        self.by_key[key] = job | {"plugins": self._plugins if code["foreign"] else [], **unstamped}
        limits.check("jobs", len(self.by_key))
        return key

    def _hash(self, path: str) -> str:
        if path not in self.file_hashes:
            self.file_hashes[path] = stamps.file_hash(path)
        return self.file_hashes[path]

    def _code_of(self, stage: str, used: tuple[tuple[str, str], ...]) -> dict[str, Any]:
        if (stage, used) not in self._code:
            by_path = [name for kind, name in used if kind == "learner" and "." in name]
            parts = [registry.get(kind, name) for kind, name in used if name not in by_path]
            modules = {f"ensel.workflow.stages.{stage}", *(part.module for part in parts)}
            modules |= {"ensel.diversity.pairs" for part in parts if "measure" in part.traits}
            if any(stamps.calls_ensel(part.module) for part in parts if not part.built_in):
                parts += _callable_by_name()
                modules |= {"ensel.analysis", "ensel.api", *(part.module for part in parts)}
            marks = [*map(stamps.code, sorted(modules)), *map(stamps.class_code, by_path)]
            stamp = stamps.digest([mark for mark, _ in marks])
            self.sources[stamp] = {
                path: [Path(path).stat().st_mtime_ns, mark]
                for _, files in marks
                for path, mark in files.items()
            }
            self._code[stage, used] = {
                "stamp": stamp,
                "options": self._options(parts),
                "foreign": bool(by_path) or not all(part.built_in for part in parts),
            }
        return self._code[stage, used]

    def _options(self, parts: list[Part]) -> list[list[Any]]:
        takers = [part for part in parts if part.kind in ("objective", "fusion")]
        names = {part.traits.get("measure", part.name) for part in takers} & set(
            self.config.options
        )
        return [[part_with_options(n).kind, n, self.config.options[n]] for n in sorted(names)]


def _callable_by_name() -> list[Part]:
    """The parts that a plugin can reach through ``ensel.measure`` and the like."""
    kinds = ("pairwise measure", "objective", "search", "fusion")
    return [part for kind in kinds for part in registry.parts(kind).values()]


def _named_files(options: Any) -> list[str]:
    """The files that a plugin's options name. Their content counts as a setting."""
    if isinstance(options, dict | list | tuple):
        values = options.values() if isinstance(options, dict) else options
        return [path for value in values for path in _named_files(value)]
    if not isinstance(options, str | Path) or not 0 < len(str(options)) < 256:
        return []
    return [str(options)] if Path(options).is_file() else []
