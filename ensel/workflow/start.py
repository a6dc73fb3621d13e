"""Start a run, as the Snakefile is read.

Snakemake's main process checks the config and saves each rule's tasks. The copies of Snakemake that
a cluster starts only load them, so this module imports nothing heavy.
"""

import atexit
import gc
import json
import pickle
import time
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from ensel.core.files import atomic, write_text
from ensel.workflow import locks
from ensel.workflow.fingerprints import digest, environment
from ensel.workflow.locations import STATE, workflow_root
from ensel.workflow.run import Run

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

    from ensel.workflow.config.schema import Config

ENVIRONMENT = STATE / "environment.yaml"
"""A description of the software, for Snakemake's records. Jobs run on this same Python."""

started: list[tuple["Workflow", Run]] = []
"""Snakemake's workflows in this process with their runs, for ``ensel run`` to report on."""

_KEPT_SECONDS = 90 * 24 * 3600  # Longer than any run that may still be reading its tasks.


def start(workflow: "Workflow", config: Mapping[Hashable, object]) -> Run:
    """Return the run of a config, and set the path variable ``<results>``. Exit on a bad config."""
    gc.set_threshold(1_000_000, 50)  # A large study makes millions of objects, and little garbage.
    atexit.register(gc.freeze)
    raw = _keys_as_text(config)
    if "datasets" not in raw and not workflow.overwrite_configfiles:
        raw = yaml.safe_load((workflow_root() / "config" / "config.yaml").read_text()) | raw
    prefixed = workflow.modifier.path_modifier.replace_prefix
    saved = STATE / f"tasks-{digest([raw, prefixed('results')])}.pickle"
    try:
        if workflow.is_main_process:
            run = _prepare(raw, saved, workflow)
            started.append((workflow, run))
            return run
        if not saved.exists():
            raise ValueError("It has changed since this run began. Run it again")
        folder, tasks = pickle.loads(saved.read_bytes())
        workflow.register_pathvars(results=folder)
        return Run(tasks, saved, _rerun_trigger(tasks.results))
    except (ValueError, OSError) as error:
        problem = error
    raise SystemExit(f"ensel: cannot run this config. {problem}")


def _prepare(raw: dict[str, object], saved: Path, workflow: "Workflow") -> Run:
    """Validate the config, save its tasks and rewrite the rerun trigger, in the main process."""
    from ensel.workflow.config.preflight import try_parts
    from ensel.workflow.config.validation import validate
    from ensel.workflow.freshness import Freshness
    from ensel.workflow.preparation import tasks_of

    config = validate(raw)
    try_parts(config)
    folder = config.results
    workflow.register_pathvars(results=folder)
    _apply_prefix(config, workflow)
    tasks = tasks_of(config)
    with atomic(saved) as scratch:
        scratch.write_bytes(pickle.dumps((folder, tasks)))
    for other in STATE.glob("tasks-*"):
        if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
            other.unlink(missing_ok=True)
    write_text(ENVIRONMENT, json.dumps(environment(), indent=1))
    rerun_trigger = _rerun_trigger(tasks.results)
    write_text(rerun_trigger, str(time.time()))
    locks.mark_running()
    return Run(tasks, saved, rerun_trigger, Freshness(tasks))


def _apply_prefix(config: "Config", workflow: "Workflow") -> None:
    """Apply a module's ``prefix`` to the results, and to data files that are or will be there."""
    prefixed = workflow.modifier.path_modifier.replace_prefix
    results = workflow.pathvars.apply(prefixed("<results>"))
    if results != prefixed(workflow.pathvars.apply("<results>")):
        raise ValueError("results: with a module's prefix, it must be inside the working directory")
    config.results = results

    def locate(path: str) -> str:
        will_be_made = config.rule_files and not Path(path).exists()
        return prefixed(path) if will_be_made or Path(prefixed(path)).exists() else path

    for data in config.datasets.values():
        data.move_files(locate)


def _rerun_trigger(results: str) -> Path:
    """Return the path of a results folder's rerun trigger."""
    return STATE / f"{digest(results)}.clock"


def _keys_as_text(mapping: Mapping[Hashable, object]) -> dict[str, object]:
    """Convert Snakemake's nested mappings to plain dicts whose keys are text.

    Parameters and options stay as they are.
    """
    plain = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping) and key not in ("params", "options", "grid", "studies"):
            value = _keys_as_text(value)
        plain[str(key)] = value
    return plain
