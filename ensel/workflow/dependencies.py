"""Find the code, options and files that a task depends on through the parts that it calls."""

import ast
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import ensel
from ensel.parts import registry
from ensel.parts.registry import Part
from ensel.workflow import fingerprints
from ensel.workflow.config.names import part_options
from ensel.workflow.config.schema import Config
from ensel.workflow.locations import PACKAGE, locate_plugin
from ensel.workflow.tasks import Code, Task

_CALLABLE_BY_NAME = ("pairwise measure", "objective", "search", "fusion", "metric")
# `fit` is the whole workflow, and would tie a plugin to every stage.
_PUBLIC = sorted({f"ensel.{module}" for name, module in ensel.HOMES.items() if name != "fit"})


class Dependencies:
    """Finds tasks' dependencies, once for each combination of a stage and parts."""

    def __init__(self, config: Config) -> None:
        self._seed = config.seed
        self._options = part_options(config)
        self._plugins = [locate_plugin(reference) for reference in config.python_plugins]
        self._code = cache(self._find_code)
        self._digest = cache(lambda code: fingerprints.digest(code.hashes))

    def attach(self, task: Task) -> Task:
        """Fill in a task's code, seed and fingerprint, and any files that its options name."""
        task.code, uses_plugins = self._code(task.stage, tuple(task.parts))
        if uses_plugins:
            options = [task.settings.get(key) for key in ("options", "learners", "training")]
            options += [task.settings.get("method", {}).get("options"), task.code.options]
            task.files = [*task.files, *_named_files(options)]
        task.seed = self._seed if task.seeded else None
        seeding = [task.names, task.seed, task.seed_names]
        code = [self._digest(task.code), task.code.options]
        task.fingerprint = fingerprints.digest([*seeding, task.settings, task.files, *code])
        return task

    def _find_code(self, stage: str, used: Sequence[tuple[str, str]]) -> tuple[Code, bool]:
        """Return the code of a stage and its parts, and whether any is from outside ensel."""
        classes = [name for kind, name in used if kind == "learner" and "." in name]
        parts = [registry.get(kind, name) for kind, name in used if name not in classes]
        pieces = [*map(fingerprints.class_code, classes), *_code_of(parts)]
        # A plugin that calls ensel could reach any public function or part, so all of them count.
        if any(_calls_ensel(path) for _, files in pieces for path in files):
            parts += [part for kind in _CALLABLE_BY_NAME for part in registry.parts(kind).values()]
            pieces += [*_code_of(parts), *map(fingerprints.code, _PUBLIC)]
        pieces.append(fingerprints.code(f"ensel.workflow.stages.{stage}"))
        uses_plugins = bool(classes) or not all(part.built_in for part in parts)
        option_keys = {_option_key(part) for part in parts}
        code = Code(
            hashes={name: hashed for hashes, _ in pieces for name, hashed in hashes.items()},
            sources={path: source for _, files in pieces for path, source in files.items()},
            plugins=self._plugins if uses_plugins else [],
            options={key: values for key, values in self._options.items() if key in option_keys},
        )
        return code, uses_plugins


def _code_of(parts: Iterable[Part]) -> list[fingerprints.CodeFingerprint]:
    """Fingerprint the modules behind some parts.

    A measure's or metric's objectives are registered by its module, but written in another.
    """
    modules = {part.module for part in parts}
    modules |= {
        part.function.__module__ for part in parts if {"measure", "metric"} & set(part.traits)
    }
    return [fingerprints.code(module) for module in sorted(modules)]


def _option_key(part: Part) -> tuple[str, str]:
    """Return the kind and name under which the config holds a part's options."""
    if "measure" in part.traits:
        return "pairwise measure", part.traits["measure"]
    if "metric" in part.traits:
        return "metric", part.name
    return part.kind, part.name


@cache
def _calls_ensel(path: str) -> bool:
    """Tell whether a user's module may use ensel for more than registering parts."""
    if Path(path).is_relative_to(PACKAGE):
        return False
    mentions = 0
    for node in ast.walk(ast.parse(Path(path).read_bytes())):
        match node:
            case ast.Attribute(ast.Name("ensel"), "register"):
                mentions -= 1  # The name within it is counted next.
            case ast.ImportFrom("ensel", [ast.alias("register")]) | ast.ImportFrom(
                "ensel.register"
            ):
                pass
            case ast.Name("ensel") | ast.Attribute(attr="judged_by"):
                mentions += 1
            case ast.ImportFrom(str(name)) | ast.alias(name, str()) | ast.Constant(str(name)):
                if name.partition(".")[0] == "ensel":
                    mentions += 1
    return mentions > 0


def _named_files(options: object) -> list[str]:
    """Return the files that options name, at any depth. Their content counts as a setting."""
    if isinstance(options, dict):
        options = list(options.values())
    if isinstance(options, list | tuple):
        return [path for value in options for path in _named_files(value)]
    # Longer text is no file's name, and looking for it would fail.
    if isinstance(options, str | Path) and len(str(options)) <= 255 and Path(options).is_file():
        return [str(options)]
    return []
