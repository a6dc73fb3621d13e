"""Run Snakemake for ``ensel run``, with a progress bar and the recommendation at the end."""

import gc
import json
import os
import signal
import sys
import threading
from pathlib import Path

from ensel.workflow import processes

_MOST_ANSWERS = 10


def main() -> int:
    """Run Snakemake, and return the exit code. The arguments are a pipe's number and its own."""
    threading.Thread(target=_stop_when_closed, args=[int(sys.argv.pop(1))], daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Also in the background.
    gc.disable()  # Imports and planning make no garbage. The hooks undo this.
    from snakemake import cli
    from snakemake.exceptions import print_exception
    from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

    from ensel.cli import progress
    from ensel.workflow.hooks import Hooks

    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_ensel", progress)
    try:
        parser, options = cli.parse_args(sys.argv[1:])
        asks_for_log = options.dryrun or options.verbose or options.printshellcmds
        if not (asks_for_log or options.quiet is not None or options.logger):
            options.logger = ["ensel"]
        progress.LogHandler.jobs_run_here = options.executor in (None, "local")
        if not cli.args_to_api(options, parser):
            return 1
    except Exception as error:
        print_exception(error)
        return 1
    for hooks in Hooks.instances:
        for run in hooks.reported:
            print(_answer(Path(options.directory) / run.folder))
    return 0


def _stop_when_closed(pipe: int) -> None:
    """Wait until ``ensel run`` ends or is told to, and then stop the run as Ctrl-C would."""
    os.read(pipe, 1)  # Nothing is ever written.
    jobs = processes.descendants()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    processes.end(jobs)


def _answer(folder: Path) -> str:
    """Describe the recommended ensembles with their scores, and say where the report is."""
    metric = json.loads((folder / "run.json").read_bytes())["config"]["metric"]
    metric = metric if isinstance(metric, str) else metric[0]
    recommended = json.loads((folder / "recommended.json").read_bytes())
    lines = []
    for dataset, row in list(recommended.items())[:_MOST_ANSWERS]:
        name = dataset if dataset.isprintable() else ascii(dataset)
        how = "" if row["threshold"] is None else f" with the threshold {row['threshold']:.3g}"
        if row.get("asked", row["size"]) < row["size"]:
            how += f", as a cascade that asks {row['asked']:.1f} for a row"
        refitted = " (refitted on all rows)" if row.get("refit") else ""
        members = "1 member" if row["size"] == 1 else f"{row['size']} members"
        advice = "use"
        if row.get("constant", {}).get("verdict", "better") != "better":
            constant = f"a constant answer, which has {row['constant']['score']:.4f}"
            advice = f"the model does not clearly beat {constant}. It is"
        lines.append(
            f"{name}: {advice} {members} of the pool {row['pool']}, fused by "
            f"{row['fusion_used']}{how}. Test {metric} {row['test_score']:.4f}. "
            f"{folder / row['file']}{refitted}"
        )
    if len(recommended) > _MOST_ANSWERS:
        lines.append(f"... and {len(recommended) - _MOST_ANSWERS} more data sets.")
    return "\n".join([*lines, f"The report is in {folder / 'report.html'}"])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
