"""From a validated config to all its tasks."""

from ensel.workflow.config.schema import Config
from ensel.workflow.dependencies import Dependencies
from ensel.workflow.freshness import Freshness
from ensel.workflow.locations import locate_plugin
from ensel.workflow.settings.datasets import dataset_tasks
from ensel.workflow.settings.publishing import publishing_tasks
from ensel.workflow.tasks import Tasks, job_name

_LAST_RULES = ("correlate", "study", "complexity", "evaluate", "dynamic", "baseline", "export")


def tasks_of(config: Config) -> Tasks:
    rule_files = [locate_plugin(reference) for reference in config.rule_files]
    tasks = Tasks(seed=config.seed, repeats={}, results=config.results, rule_files=rule_files)
    dependencies = Dependencies(config)
    for task in dataset_tasks(config):
        tasks.add(dependencies.attach(task))
        if task.rule == "split":
            tasks.repeats[task.wildcards["dataset"]] = config.rounds * task.settings["folds"]
    missing = _unfinished(tasks) if config.partial else []
    if len(missing) == len(config.datasets):
        raise ValueError("partial: no data set has finished; run with --keep-going first")
    for task in publishing_tasks(config, missing):
        tasks.add(dependencies.attach(task))
    return tasks


def _unfinished(tasks: Tasks) -> list[str]:
    """The data sets that have a result which is missing or out of date."""
    freshness = Freshness(tasks)
    unfinished = set()
    for rule in ("split", *_LAST_RULES):
        for task in tasks.of(rule):
            repeats = [{"repeat": str(repeat)} for repeat in range(tasks.repeats_of(task))]
            jobs = [task.wildcards | each for each in ([{}] if rule == "export" else repeats)]
            if not all(freshness.is_current(job_name(rule, wildcards)) for wildcards in jobs):
                unfinished.add(task.names["dataset"])
    return sorted(unfinished)
