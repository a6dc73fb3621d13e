# Start the run, and define the functions that the rules share.

import re
import sys
from pathlib import Path

from ensel.workflow import estimates
from ensel.workflow.publishing import Published
from ensel.workflow.run import Stage
from ensel.workflow.start import start

# As a module, this leaves the default target to the rules that stand before it.
HAS_FIRST_RULE = workflow.default_target is None

RUN = start(workflow, config)  # This also sets <results>.

# Jobs run in the environment that runs Snakemake, so there is never one to build.
ENVIRONMENT = sys.prefix

# A Stage makes the command that gives a rule's files to its module in ensel/workflow/stages.
RUN_STAGE = "{params.stage} {threads} {log:q}"


def log_of(output):
    """Return the log that goes with a rule's file."""
    return output.replace("<results>/cache/", "<results>/logs/").replace(".npz", ".log")


def each(rule_name, pattern):
    """Return the files of all the jobs of a rule that share this job's wildcards.

    A data set of predictions has no pool, and a sweep has only its largest.
    """

    def of_job(wildcards):
        jobs = RUN.tasks.jobs(rule_name, dict(wildcards.items()))
        return [pattern.format_map(names) for _, names in jobs]

    return of_job


def if_needed(rule_name, **optional):
    """Return inputs that a job gets only if its setting of the same name is true."""

    def where_needed(key):
        def of_job(wildcards):
            if not RUN.task(rule_name, dict(wildcards.items())).settings[key]:
                return []
            if callable(optional[key]):
                return optional[key](wildcards)
            return optional[key]

        return of_job

    inputs = {}
    for key in optional:
        needs = {task.settings[key] for task in RUN.tasks.of(rule_name)}
        if True in needs:  # A large study is planned faster without a function.
            inputs[key] = optional[key] if len(needs) == 1 else where_needed(key)
    return inputs


def data_files(wildcards):
    """Return the user's files that a data set is read from.

    Their content counts and not their date, unless a rule makes them.
    """
    task = RUN.task("fetch", dict(wildcards.items()))
    modify = workflow.modifier.path_modifier.apply_default_storage
    files = {}
    for path in task.files:
        made = modify(str(Path(path)))
        if any(maker.is_producer(made) for maker in workflow.rules):
            files[path] = made if made != str(Path(path)) else local(made)
        elif Path(path).exists():
            files[path] = ancient(local(path))
        else:
            sys.exit(
                f"ensel: cannot run this config. datasets.{task.names['dataset']}: "
                f"there is no file {path} (from {Path.cwd()}), and no rule makes it"
            )
    return [files[path] for path in task.declared_files()]


def memory(rule_name):
    """Return a function that estimates a job's memory in megabytes."""
    return lambda wildcards, input, attempt: estimates.megabytes(
        RUN, rule_name, dict(wildcards.items()), input, attempt
    )


def minutes(rule_name):
    """Return a function that estimates a job's run time."""
    return lambda wildcards, input, attempt: estimates.minutes(
        RUN, rule_name, dict(wildcards.items()), input, attempt
    )


def in_results(name):
    """Return the path of a published file."""
    return f"<results>/partial/{name}" if RUN.partial else f"<results>/{name}"


def published(rule_name):
    """Return the files that a rule writes for users to read."""
    return [in_results(name) for name in RUN.task(rule_name, {}).settings["published"]]


def published_earlier():
    """Return a pattern for the files of earlier runs that no rule declares, such as figures."""
    declared = [*published("tables"), *published("report")]
    names = [
        name for name in Published(RUN.folder).names if in_results(name) not in declared
    ]
    return "|".join(map(re.escape, names)) or "(?!)"
