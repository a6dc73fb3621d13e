"""Refuse the storage and the executors that ensel cannot work with, and find stored files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

_LONGEST_POLL = 180  # The Slurm plugin's seconds between two questions about a job.


def in_storage(workflow: "Workflow", path: str) -> str:
    """Return where a rule's path is kept between jobs."""
    provider = workflow.storage_settings.default_storage_provider
    if provider not in (None, "fs"):
        raise ValueError(
            f"The storage provider {provider!r} is not supported, since ensel reads each result's "
            "record before it plans. Use `fs`, or none"
        )
    return stored_path(workflow.modifier.path_modifier.apply_default_storage(path))


def stored_path(file: Any) -> str:
    """Return where one of a job's files is kept. The job itself may work on a local copy."""
    stored = getattr(file, "flags", {}).get("storage_object")
    return str(stored.query if stored else file)


def check_executor(workflow: "Workflow") -> None:
    """Refuse an executor whose jobs could not find their tasks, or could be awaited for ever."""
    from snakemake.settings.types import SharedFSUsage

    name = workflow.executor_plugin.name
    needed = {SharedFSUsage.PERSISTENCE, SharedFSUsage.SOFTWARE_DEPLOYMENT, SharedFSUsage.SOURCES}
    if lacking := needed - set(workflow.storage_settings.shared_fs_usage):
        raise ValueError(
            f"The executor {name!r} must share this folder and this Python with its jobs, but "
            f"--shared-fs-usage lacks {', '.join(sorted(map(str, lacking)))}"
        )
    if name == "slurm" and workflow.executor_settings.status_command == "squeue":
        from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age

        if 0 < (age := get_min_job_age() or 0) <= _LONGEST_POLL:
            raise ValueError(
                f"This Slurm forgets a finished job after {age} seconds (MinJobAge), so squeue may "
                "never show it. Add --slurm-status-command sacct"
            )
