"""Show a progress bar in place of Snakemake's job log, as a logger plugin."""

import sys
from logging import LogRecord
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

_ROUTINE_EVENTS = (
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
    LogEvent.GROUP_INFO,
    LogEvent.JOB_INFO,
    LogEvent.PROGRESS,
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
    LogEvent.SHELLCMD,
)
_ROUTINE_LINES = (
    *("Assuming ", "Building DAG", "Complete log", "Elapsed time", "Execute ", "Select jobs"),
    *("Using shell", "host: ", "Shutting down", "Exiting because", "Will exit after"),
    *("Storing ", "Retrieving ", "Finished upload", "Finished retrieval", "Removing local copy"),
    *("Conda environments: ignored", "Singularity containers: ignored"),
    *("WorkflowError:\nAt least one job", "Job failed, going on", "Backing up", "Restoring "),
)
_STAGE_SCRIPT = "_stage.py"  # In the command of each of ensel's rules.


class LogHandler(LogHandlerBase):
    """Shows a progress bar, Snakemake's warnings and errors, and its messages on other rules."""

    writes_to_stream = True
    writes_to_file = needs_rulegraph = has_filter = has_formatter = False

    jobs_run_here = True
    """Otherwise what a failed job says does not reach this terminal, and is read from its log."""

    def __post_init__(self) -> None:
        self._bar: tqdm | None = None
        self._failed: set[str] = set()

    def emit(self, record: LogRecord) -> None:
        details = vars(record)  # Snakemake adds attributes that depend on the event.
        event = details.get("event")
        message = record.getMessage()
        if event == LogEvent.RUN_INFO:
            total = details.get("stats", {}).get("total")
            if total and not self._bar:
                self._bar = tqdm(total=total, unit="job", leave=False, disable=None, smoothing=0)
        elif event == LogEvent.JOB_INFO and self._bar:
            self._bar.set_description(details["rule_name"], refresh=False)
        elif event == LogEvent.PROGRESS and self._bar:
            self._bar.total = details["total"]
            self._bar.update(details["done"] - self._bar.n)
        elif event == LogEvent.JOB_ERROR and _STAGE_SCRIPT in (details["shellcmd"] or ""):
            self._explain(Path(details["log"][0]), details["output"][0], details["rule_msg"])
        elif event == LogEvent.GROUP_ERROR:
            _print(f"{message}. The scheduler's log: {', '.join(map(str, details['aux_logs']))}")
        elif event not in _ROUTINE_EVENTS and not _is_routine(message):
            _print(self.format(record))

    def close(self) -> None:
        if self._bar:
            self._bar.close()
        super().close()

    def _explain(self, log: Path, output: str, reason: str | None) -> None:
        """Tell the user once where a failed job's traceback is, or that its output was not made."""
        if str(log) in self._failed:  # Snakemake repeats its errors at the end.
            return
        self._failed.add(str(log))
        lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
        if lines and lines[-1].startswith("ensel: "):
            cause = "" if self.jobs_run_here else f"{lines[-1]}\n"
            _print(f"{cause}The traceback is in {log}")
        elif not self.jobs_run_here:
            _print(f"ensel: {output} was not made. {reason or ''}")


def _is_routine(message: str) -> bool:
    """Tell whether a message of Snakemake's can be hidden."""
    is_stage_exit_code = "CalledProcessError" in message and _STAGE_SCRIPT in message
    return is_stage_exit_code or message.startswith(_ROUTINE_LINES)


def _print(text: str) -> None:
    """Print above the progress bar."""
    tqdm.write(text, file=sys.stderr)
