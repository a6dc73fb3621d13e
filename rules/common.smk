# Start the run, and define the functions that the rules share.

import gc
import inspect
import os
import re
import sys
from pathlib import Path

from ensel.workflow import estimates, start, workers
from ensel.workflow.locations import safe_name
from ensel.workflow.publishing import Published

# The workers start first, to import their libraries while the config is checked.
CORES = workflow.resource_settings.cores or os.cpu_count()
RUNS_JOBS_HERE = workflow.is_main_process and not workflow.output_settings.dryrun
SCRIPT = workers.job_command(min(CORES, os.cpu_count()) if RUNS_JOBS_HERE else 0)

# As a module, this leaves the default target to the rules that stand before it.
HAS_FIRST_RULE = workflow.default_target is None

RUN = start.start(workflow, config)  # This also sets <results>.
ENVIRONMENT = str(start.ENVIRONMENT.absolute())
PUBLISHED = Published(RUN.folder)

# The inputs go through a pipe, since there may be more than a command line holds.
RUN_STAGE = "printf '%s\\n' {input:q} | {params.stage} {log:q} {threads} {wildcards}"


wildcard_constraints:
    study="[^/]+",
    dataset="[^/]+",
    pool="[^/]+",
    member="[^/]+",
    baseline="[^/]+",
    search="[^/]+",
    objective="[^/]+",
    repeat=r"0|[1-9][0-9]*",


def stage(rule_name):
    """Return the command that runs a rule's stage, with that rule's settings.

    The command is a script of scripts/. The stages are in ensel/workflow/stages, and their
    settings in ensel/workflow/settings.
    """
    return workers.Command(*SCRIPT, str(RUN.saved), rule_name)


def rerun_trigger(rule_name):
    """Return an input that makes Snakemake run a job again exactly when it is out of date.

    The input is a file that each start rewrites, so it is newer than any result. For a job that
    is up to date it is marked as ancient, and Snakemake ignores its date.
    """

    newer = local(str(RUN.rerun_trigger))
    older = ancient(local(str(RUN.rerun_trigger)))

    def path(wildcards):
        return older if RUN.is_current(rule_name, dict(wildcards.items())) else newer

    path.__signature__ = inspect.signature(path)  # Snakemake asks twice for each job.
    return path


def each(rule_name, pattern):
    """Return the files of all the jobs of a rule that share this job's wildcards."""
    return lambda wildcards: RUN.paths(rule_name, pattern, dict(wildcards.items()))


def if_trained(path):
    """Return the file of the pool that holds a job's members, which in a sweep is the largest.

    A data set of predictions has none.
    """

    def of_job(wildcards):
        names = dict(wildcards.items())
        pool = RUN.task("oracle", names).trained_as
        return path.format_map(names | {"pool": safe_name(pool)}) if pool else []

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
    files = []
    for path in task.files:
        if any(maker.is_producer(str(Path(path))) for maker in workflow.rules):
            files.append(local(str(Path(path))))
        elif not Path(path).is_file():
            sys.exit(
                f"ensel: cannot run this config. datasets.{task.names['dataset']}: "
                f"there is no file {path} (from {Path.cwd()}), and no rule makes it"
            )
        elif not re.search("[{}<]", path):  # Snakemake would take these for wildcards.
            files.append(ancient(local(path)))
    return files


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


def guarded_rerun_trigger(rule_name):
    """Return ``rerun_trigger``, but first refuse a run that would replace a user's file."""

    def path(wildcards):
        inputs = [path for task in RUN.tasks.of("fetch") for path in task.files]
        names = RUN.task(rule_name, {}).settings["published"]
        try:
            PUBLISHED.check(rule_name, names, inputs)
        except ValueError as error:
            problem = error
        else:
            return rerun_trigger(rule_name)(wildcards)
        sys.exit(f"ensel: cannot run this config. {problem}")

    return path


def published_earlier():
    """Return a pattern for the files of earlier runs that no rule declares, such as figures."""
    declared = [*published("tables"), *published("report")]
    names = [name for name in PUBLISHED.names if in_results(name) not in declared]
    return "|".join(map(re.escape, names)) or "(?!)"


def announce_report():
    """Print where the report is, under plain Snakemake. `ensel run` says more."""
    if "ensel.cli.progress" not in sys.modules and RUN.has_report():
        print(f"The report is in {RUN.folder / 'report.html'}", file=sys.stderr)
