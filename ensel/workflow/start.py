"""Start a run, as the Snakefile is read.

Snakemake's main process checks the config and saves each rule's tasks. The copies of Snakemake that
a cluster starts only load them, and so does a later run if nothing has changed. So this module
imports nothing heavy.
"""

import atexit
import gc
import json
import pickle
import sys
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from ensel.core.files import atomic, write_text
from ensel.workflow import locks, processes, workers
from ensel.workflow.fingerprints import digest
from ensel.workflow.hooks import Hooks, refusing
from ensel.workflow.locations import PACKAGE, STATE, workflow_root
from ensel.workflow.run import Run
from ensel.workflow.storage import in_storage
from ensel.workflow.tasks import Tasks

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

    from ensel.workflow.config.schema import Config

_KEPT_SECONDS = 90 * 24 * 3600  # Longer than any run that may still be reading its tasks.


def start(workflow: "Workflow", config: Mapping[Hashable, object]) -> Run:
    """Return the run of a config, and set the path variable ``<results>``. Exit on a bad config."""
    gc.set_threshold(1_000_000, 50)  # A large study makes millions of objects, and little garbage.
    atexit.register(gc.freeze)
    raw = _keys_as_text(config)
    if "datasets" not in raw and not workflow.overwrite_configfiles:
        raw = yaml.safe_load((workflow_root() / "config" / "config.yaml").read_text()) | raw
    runs = Hooks.of(workflow).runs
    with refusing():
        results = in_storage(workflow, workflow.modifier.path_modifier.replace_prefix("results"))
        variables = workflow.pathvars  # Those of a module or a config come before ensel's own.
        moved = variables.get("results") if variables.level["results"] < 3 else None
        saved = STATE.absolute() / f"tasks-{digest([raw, results, moved])}.pickle"
        if saved not in runs:  # Each `use rule` reads the Snakefile again.
            runs[saved] = _load_or_plan(raw, saved, workflow)
    workflow.register_pathvars(results=runs[saved].tasks.results_setting)
    return runs[saved]


def _load_or_plan(raw: dict[str, object], saved: Path, workflow: "Workflow") -> Run:
    if not workflow.is_main_process:
        if not saved.exists():
            raise ValueError("It has changed since this run began. Run it again")
        return Run(pickle.loads(saved.read_bytes()), saved)
    if _is_reusable(saved):
        saved.touch()
        run = Run(pickle.loads(saved.read_bytes()), saved)
    else:
        if not workflow.output_settings.dryrun:  # They import while the config is checked.
            workers.start(workflow.resource_settings.cores)
        run = _plan(raw, saved, workflow)
    locks.mark_running()
    return run


def _plan(raw: dict[str, object], saved: Path, workflow: "Workflow") -> Run:
    """Validate the config, and save its tasks."""
    from ensel.workflow.config.validation import validate
    from ensel.workflow.preparation import tasks_of

    began, installation = time.time_ns(), _installation()
    saved.with_suffix(".json").unlink(missing_ok=True)
    with _ending_new_processes():
        config = validate(raw)
    setting = config.results
    workflow.register_pathvars(results=setting)
    data_files = _apply_prefix(config, workflow)
    tasks = tasks_of(config)
    tasks.results_setting = setting
    with atomic(saved) as scratch:
        scratch.write_bytes(pickle.dumps(tasks))
    for other in STATE.glob("tasks-*"):
        if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
            other.unlink(missing_ok=True)

    def approve(has_work: bool) -> None:
        is_reusable = _follows_from_files(config, tasks)
        if has_work or is_reusable:
            from ensel.workflow.config.preflight import try_parts

            with _ending_new_processes():
                try_parts(config)
        if is_reusable:
            _mark_reusable(saved, installation, data_files, began)

    return Run(tasks, saved, approve)


@contextmanager
def _ending_new_processes() -> Iterator[None]:
    """See to it that no process which a plugin starts within this block outlives the run."""
    before = set(processes.descendants())
    try:
        yield
    finally:
        atexit.register(processes.end, set(processes.descendants()) - before)


def _apply_prefix(config: "Config", workflow: "Workflow") -> list[str]:
    """Apply a module's ``prefix`` to the results, and to data files that are or will be there.

    Return the paths at which data files were looked for.
    """
    prefixed = workflow.modifier.path_modifier.replace_prefix
    results = workflow.pathvars.apply(prefixed("<results>"))
    if results != prefixed(workflow.pathvars.apply("<results>")):
        raise ValueError("results: with a module's prefix, it must be inside the working directory")
    config.results = in_storage(workflow, results)
    paths = [path for data in config.datasets.values() for path in data.files]

    def locate(path: str) -> str:
        will_be_made = config.rule_files and not Path(path).exists()
        return prefixed(path) if will_be_made or Path(prefixed(path)).exists() else path

    for data in config.datasets.values():
        data.move_files(locate)
    return [*paths, *map(prefixed, paths), *config.rule_files]


def _follows_from_files(config: "Config", tasks: Tasks) -> bool:
    """Tell whether only the config, ensel, the libraries and the data files can change the tasks.

    Users' code may read anything as it is imported, and a pattern of predictions may match anew.
    """
    uses_plugins = config.python_plugins or tasks.plugin_sources()
    has_folders = any(Path(path).is_dir() for task in tasks.of("fetch") for path in task.files)
    return not (uses_plugins or has_folders or config.has_predictions or config.partial)


def _mark_reusable(saved: Path, installation: str, data_files: list[str], began: int) -> None:
    """Note the state of all that the tasks follow from, unless it changed while they were made."""
    code = [str(path) for path in PACKAGE.rglob("*") if path.suffix in (".py", ".j2")]
    stamps = _stamps([*code, *data_files])
    if all(stamp[0] < began for stamp in stamps.values() if stamp):
        write_text(saved.with_suffix(".json"), json.dumps([installation, stamps]))


def _is_reusable(saved: Path) -> bool:
    """Tell whether the saved tasks are those that the config would give today."""
    try:
        installation, stamps = json.loads(saved.with_suffix(".json").read_bytes())
    except (OSError, ValueError):
        return False
    return saved.exists() and installation == _installation() and stamps == _stamps(stamps)


def _stamps(paths: Iterable[str]) -> dict[str, list[int]]:
    """Return the times and size of each file, or nothing if it is missing."""
    stamps: dict[str, list[int]] = {path: [] for path in paths}
    for path in stamps:
        with suppress(OSError):
            status = Path(path).stat()  # No program can set the first of these back.
            stamps[path] = [status.st_ctime_ns, status.st_mtime_ns, status.st_size]
    return stamps


def _installation() -> str:
    """Fingerprint this Python, this copy of ensel, and the names and versions of the libraries."""
    libraries = {path.name for folder in sys.path for path in Path(folder).glob("*.*-info")}
    return digest([sys.executable, sys.version, str(PACKAGE), libraries])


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
