"""Tell Snakemake which of ensel's files are out of date, and why.

An input cannot carry that news, since ``use rule ... with: input:`` replaces all of a rule's
inputs. So the records are compared with the jobs that Snakemake has planned, whatever their files
are. Snakemake has no public way in at that point, and this module wraps a few of its methods.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from snakemake.exceptions import SpawnedJobError
from snakemake.jobs import Job, Reason
from snakemake.settings.types import DeploymentMethod

from ensel.workflow import workers
from ensel.workflow.freshness import Change, Freshness, Inputs
from ensel.workflow.locations import cache_path
from ensel.workflow.publishing import Published, check_same_study
from ensel.workflow.run import Run, Stage
from ensel.workflow.storage import check_executor, stored_path
from ensel.workflow.tasks import Task, Wildcards

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

_MOST_CHANGES = 5  # That are shown for one job.


@contextmanager
def refusing() -> Iterator[None]:
    """Turn an error into a message and an exit, with no traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        problem = error
    else:
        return
    raise SystemExit(f"ensel: cannot run this config. {problem}")


class Planned(NamedTuple):
    """One of Snakemake's jobs as ensel sees it: the arguments of ``Freshness.changes``."""

    task: Task
    wildcards: Wildcards
    inputs: Inputs
    output: str


class Explained(Reason):
    """A job's reason to run, with what has changed since its file was written."""

    def __init__(self, changes: list[Change]) -> None:
        super().__init__()
        self.changes = changes

    def __bool__(self) -> bool:
        return not self.finished

    def __str__(self) -> str:
        texts = [change.text for change in self.changes[:_MOST_CHANGES]]
        return "; ".join(filter(None, [*texts, super().__str__()]))

    def get_names(self) -> Iterator[str]:
        yield "settings, code or data have changed"
        yield from super().get_names()


class Hooks:
    """Follows one of Snakemake's workflows, which may hold ensel as several modules.

    Attributes
    ----------
    runs : each config's run, by the file of its tasks
    reported : the runs whose report is up to date, once the workflow has succeeded
    """

    instances: ClassVar[list["Hooks"]] = []

    @classmethod
    def of(cls, workflow: "Workflow") -> "Hooks":
        """Return a workflow's hooks, and attach them the first time."""
        if not cls.instances or cls.instances[-1]._workflow is not workflow:
            cls.instances.append(cls(workflow))
        return cls.instances[-1]

    def __init__(self, workflow: "Workflow") -> None:
        self.runs: dict[Path, Run] = {}
        self.reported: list[Run] = []
        self._workflow = workflow
        self._stages: dict[str, Stage] = {}  # By the rule's name in this workflow.
        self._planned: dict[Job, Planned] = {}
        self._checked: set[Job] = set()
        _wrap(workflow, "_build_dag", self._build_dag)
        _wrap(workflow, "execute", self._execute)

    def _jobs(self, *rules: str) -> Iterator[tuple[Job, Run]]:
        """Yield ensel's jobs in the DAG, or only those of some rules, each with its run."""
        for job in self._workflow.dag.jobs:
            stage = self._stages.get(job.rule.name)
            if stage and (not rules or stage.rule in rules):
                yield job, stage.run

    def _build_dag(self, build: Callable[[], None]) -> None:
        workflow, dag = self._workflow, self._workflow.dag
        with refusing():
            self._find_stages()
            if workflow.is_main_process:
                _wrap(dag, "update_needrun", self._update_needrun)
                _wrap(dag, "get_outputs_with_changes", self._list_changes)
                _wrap(dag, "clean", self._delete_output)
                if not workflow.local_exec:
                    check_executor(workflow)
                for run in self.runs.values():
                    datasets = run.task("tables", {}).settings["config"]["datasets"]
                    for folder in {Path(run.tasks.results), run.folder}:
                        check_same_study(folder, datasets)
        build()
        if workflow.executor_plugin:  # Otherwise Snakemake only describes the DAG.
            with refusing():
                self._prepare_to_run()
        gc.freeze()
        gc.enable()

    def _find_stages(self) -> None:
        """Find ensel's rules, now that any `use rule` has changed them."""
        uses_conda = DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method
        for rule in self._workflow.rules:
            if rule.conda_env == sys.prefix:  # It is active already, and need not be conda's.
                rule.conda_env = None
            if not isinstance(stage := rule.params.get("stage"), Stage):
                continue
            self._stages[rule.name] = stage
            if rule.conda_env and uses_conda:
                raise ValueError(
                    f"The rule {rule.name} has a conda environment, but its jobs run on the Python "
                    "that runs Snakemake. Start Snakemake in that environment instead"
                )
            # These act on the process of the rule's command, and would miss a worker.
            is_wrapped = (
                rule.benchmark or rule.shadow_depth or rule.env_modules or rule.container_img
            )
            # On macOS, a download from a forked process may crash.
            if not is_wrapped and not (stage.rule == "fetch" and sys.platform == "darwin"):
                _wrap(rule, "run_func", partial(_run_on_worker, stage))

    async def _update_needrun(self, update: Callable[..., Any], **options: Any) -> None:
        """Give each job that is out of date its reason to run, before Snakemake adds its own."""
        dag, freshness = self._workflow.dag, Freshness()
        with refusing():
            for job in dag.jobs:
                if job in self._checked or dag.finished(job):  # A checkpoint brings us here again.
                    continue
                self._checked.add(job)
                self._check_inputs(job, freshness)
                if stage := self._stages.get(job.rule.name):
                    changes = freshness.changes(*self._plan(job, stage))
                else:
                    changes = self._replaced_stage(job, freshness)
                if changes and changes[0].kind == "missing":
                    dag.reason(job).missing_output.add(job.output[0])
                elif changes:
                    dag._reason[job] = Explained(changes)
        await update(**options)

    def _plan(self, job: Job, stage: Stage) -> Planned:
        """Look up a job's task and files."""
        run, wildcards = stage.run, job.wildcards_dict
        task = run.task(stage.rule, wildcards)
        inputs, outputs = run.inputs(job.input, stored_path), list(map(stored_path, job.output))
        if stage.rule in ("tables", "report"):
            names = task.settings["published"]
            # The report is drawn from the folder, so these two rules must stay with it.
            paths = [*inputs.get("tables", ()), *outputs[1:]]
            expected = [cache_path(run.tasks.results, "tables")] if stage.rule == "report" else []
            if list(map(Path, paths)) != [*map(Path, expected), *(run.folder / n for n in names)]:
                raise ValueError(f"The files of {job.rule.name} can be moved only by `results`")
            if job.rule.shadow_depth:
                raise ValueError(f"{job.rule.name} writes into `results`, and cannot have a shadow")
            data_files = [Path(path) for fetch in run.tasks.of("fetch") for path in fetch.files]
            if {*data_files} & {*map(Path, outputs)}:  # Snakemake would only speak of a cycle.
                Published(run.folder).check(stage.rule, names, list(map(str, data_files)))
        self._planned[job] = Planned(task, wildcards, inputs, outputs[0])
        return self._planned[job]

    def _check_inputs(self, job: Job, freshness: Freshness) -> None:
        """Let no old file of ensel's reach a job because Snakemake takes it as it finds it."""
        dag = self._workflow.dag
        made = set().union(*dag.dependencies[job].values())
        if job.rule.name in self._stages:
            for file in made:  # This flag would keep the job from following a file made anew.
                file.flags.pop("ancient", None)
        for file in set(job.input) - made:
            for rule in dag.rules:
                if rule.name in self._stages and rule.is_producer(file):
                    inputs = map(stored_path, rule.expand_input(rule.get_wildcards(file))[0])
                    missing = [path for path in inputs if not Path(path).exists()]
                    raise ValueError(f"The rule {rule.name} lacks its input {', '.join(missing)}")
            for run in self.runs.values():
                run.check_unmade(stored_path(file), freshness)

    def _replaced_stage(self, job: Job, freshness: Freshness) -> list[Change]:
        """Tell whether a user's rule would find, as its own output, a file that ensel wrote."""
        for file in job.output:
            record = file.endswith(".npz") and freshness.record_of(stored_path(file))
            is_ensels = record and file.endswith(f"/{record['job']}.npz")
            if is_ensels and self._workflow.persistence.rule(file) != job.rule.name:
                return [Change("code", f"Another rule made {stored_path(file)}")]
        return []

    def _check_published(self) -> None:
        """Refuse to go on if a table or the report would take the place of a user's file."""
        for job, run in self._jobs("tables", "report"):
            task = self._planned[job].task
            data_files = [path for fetch in run.tasks.of("fetch") for path in fetch.files]
            Published(run.folder).check(task.rule, task.settings["published"], data_files)

    def _prepare_to_run(self) -> None:
        """Try each config's parts, and start the workers if they will have jobs."""
        workflow = self._workflow
        if workflow.is_main_process:
            self._check_published()
        to_run = [(job, run) for job, run in self._jobs() if workflow.dag.needrun(job)]
        runs_jobs = not (workflow.dryrun or workflow.touch)
        n_local = sum(workflow.local_exec or job.is_local for job, _ in to_run)
        if runs_jobs and n_local > (0 if workflow.is_main_process else 1):
            workers.start(workflow.resource_settings.cores)
        for run in self.runs.values():
            run.approve(any(run is other for _, other in to_run))
        if not runs_jobs:
            return
        for job in workflow.dag.needrun_jobs():
            for file in job.output:  # Snakemake backs these up from their local copies.
                if (
                    file.is_storage
                    and file.is_flagged("update")
                    and Path(stored_path(file)).exists()
                ):
                    workflow.async_run(file.retrieve_from_storage())
        settings = workflow.scheduling_settings
        if workflow.local_exec and not (settings.subsample or settings.prioritytargets):
            # The scheduler looks at every waiting job each time that one ends.
            settings.subsample = 8 * (workflow.resource_settings.cores or 1)
        rate = settings.max_jobs_per_timespan
        if workflow.local_exec and rate and (rate.max_jobs, rate.timespan) == (100, 1):
            settings.max_jobs_per_timespan = None  # This default starts a timer for each job.

    def _execute(self, execute: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Run the workflow, and then see that its results count as current."""
        workflow = self._workflow
        result = execute(*arguments, **options)
        if workflow.is_main_process and not workflow.dryrun:
            if workflow.touch:
                self._touch()
            elif len(workflow.dag):
                self._check_data()
            self.reported = [run for _, run in self._jobs("report") if not workflow.touch]
            if "ensel.cli.progress" not in sys.modules:  # `ensel run` says more.
                for run in self.reported if len(workflow.dag) else ():
                    print(f"The report is in {run.folder / 'report.html'}", file=sys.stderr)
        return result

    def _touch(self) -> None:
        """Renew the records of the files that Snakemake has touched, and note it in run.json."""
        dag, freshness = self._workflow.dag, Freshness()
        for job in (job for level in dag.toposorted() for job in level):
            if dag.finished(job) and (stage := self._stages.get(job.rule.name)):
                freshness.touch(*self._planned[job])
                record = freshness.record_of(self._planned[job].output)
                if stage.rule == "tables" and record:
                    Published(stage.run.folder).note_touched(record["touched"])

    def _check_data(self) -> None:
        """Fail if a data file was edited during the run, whatever the targets were."""
        freshness = Freshness()
        for job, _ in self._jobs("fetch"):
            if record := freshness.record_of(self._planned[job].output):
                try:
                    freshness.check_files(record["files"])
                except ValueError as error:
                    raise SystemExit(f"ensel: {error}") from None

    async def _list_changes(
        self, list_: Callable[..., Any], kind: Any, **options: Any
    ) -> list[str]:
        """Answer ``--list-changes`` for ensel's jobs from their records."""
        dag = self._workflow.dag
        ours = {file for job, _ in self._jobs() for file in job.output}
        files = [file for file in await list_(kind, **options) if file not in ours]
        for job, _ in self._jobs():
            if any(change.kind == str(kind) for change in getattr(dag.reason(job), "changes", ())):
                files += job.output
        return files

    async def _delete_output(
        self, clean: Callable[..., Any], only_temp: bool, dryrun: bool
    ) -> None:
        """Make ``--delete-all-output`` delete the figures too, which no rule can declare."""
        if only_temp or dryrun:
            await clean(only_temp=only_temp, dryrun=dryrun)
            return
        with refusing():
            self._check_published()
        await clean()
        for job, run in self._jobs("tables", "report"):
            Published(run.folder).delete(self._planned[job].task.rule)


def _run_on_worker(stage: Stage, run_command: Callable[..., None], *arguments: Any) -> None:
    """Hand a job to a warm worker, if there are any, in place of running its rule's command."""
    input, output, _, wildcards, threads, _, log, *_ = arguments
    request = "\0".join([str(threads), log[0], stage.request(wildcards, input, output)])
    failure = workers.run(request.encode())
    if failure is None:
        run_command(*arguments)
    elif failure:
        if not workers.interrupted.is_set():
            print(f"\n{failure}", file=sys.stderr)
        raise SpawnedJobError  # Snakemake takes it that the cause has been told.


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace an object's method by a function that is given the original first."""
    setattr(owner, name, partial(wrapper, getattr(owner, name)))
