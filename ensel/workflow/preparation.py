"""Turn a validated config into all its tasks."""

from collections.abc import Iterator

from ensel.parts import registry
from ensel.parts.metrics import get_metric
from ensel.workflow.config.schema import Config, Data
from ensel.workflow.dependencies import Dependencies
from ensel.workflow.fingerprints import file_hash
from ensel.workflow.freshness import Freshness
from ensel.workflow.locations import PACKAGE, locate_plugin, safe_name
from ensel.workflow.settings.datasets import dataset_tasks
from ensel.workflow.tasks import Task, Tasks

_LAST_RULES = ("correlate", "study", "complexity", "evaluate", "dynamic", "baseline", "export")


def tasks_of(config: Config) -> Tasks:
    tasks = Tasks(
        repeats={}, results=config.results, plugins=list(map(locate_plugin, config.plugins))
    )
    dependencies = Dependencies(config)
    for task in dataset_tasks(config):
        tasks.add(dependencies.attach(task))
        if task.rule == "split":
            tasks.repeats[task.wildcards["dataset"]] = config.rounds * task.settings["folds"]
    tasks.missing = _unfinished(tasks) if config.partial else []
    if len(tasks.missing) == len(config.datasets):
        raise ValueError("partial: no data set has finished; run with --keep-going first")
    for task in publishing_tasks(config, tasks.missing):
        tasks.add(dependencies.attach(task))
    return tasks


def _unfinished(tasks: Tasks) -> list[str]:
    """Return the data sets that have a result which is missing or out of date."""
    freshness = Freshness()
    last_jobs = [job for rule in ("split", *_LAST_RULES) for job in tasks.jobs(rule, {})]
    unfinished = [job for job in last_jobs if not freshness.is_current(tasks, *job)]
    return sorted({task.names["dataset"] for task, _ in unfinished})


def publishing_tasks(config: Config, missing: list[str]) -> Iterator[Task]:
    """Yield the tasks of the tables and the report, for all but the ``missing`` data sets."""
    finished = {name: data for name, data in config.datasets.items() if name not in missing}
    tables = _table_names(config, finished)
    files = [f"{name}.csv" for name in tables]
    files += ["run.json", "resolved-config.yaml", "recommended.json"]
    if config.selection:
        for name, data in finished.items():
            files.append(f"models/{safe_name(name)}.json")
            if not data.predictions:
                forms = dict.fromkeys(["skops", config.export])
                files += [f"models/{safe_name(name)}.{form}" for form in forms]
    settings = {
        "config": config.resolved(),
        "missing": missing,
        "tables": tables,
        "published": files,
        "directions": {name: get_metric(name).better for name in config.metrics},
        "better": get_metric(config.metrics[0]).better,
        "partial": config.partial,
    }
    yield Task("tables", {}, settings)
    template = file_hash(PACKAGE / "report" / "page.html.j2")
    settings = {"template": template, "published": ["report.html"], "partial": config.partial}
    yield Task("report", {}, settings)


def _table_names(config: Config, datasets: dict[str, Data]) -> list[str]:
    """Return the names of the CSV tables that a config publishes."""
    names = []
    if config.selection:
        methods = {search.method or name for name, search in config.selection.searches.items()}
        names += ["selection", "comparison", "comparison_by_pool", "scores", "timings"]
        names += sorted({n for m in methods for n in registry.get("search", m).traits["tables"]})
        if config.selection.has_cascades:
            names.append("cascades")
    if any(map(config.explains, datasets)):
        names += ["members", "importances"]
    studies = ["correlation"] if config.correlation else []
    for study in [*studies, *config.studies]:
        names += [study, *registry.get("study", study).traits["tables"]]
    if config.complexity and not all(data.predictions for data in datasets.values()):
        names += ["complexity", "complexity_measures", "complexity_fusions"]
    return names
