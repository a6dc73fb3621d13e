"""Define ``ensel run``, which starts Snakemake on a config."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import click

_TARGETS = (".csv", ".html", ".npz", ".onnx", ".pdf", ".skops", ".tex")  # For Snakemake to make.
_TAKES_PATH = r"--[a-z-]*(files?|profile|prefix)"  # Options of Snakemake.


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[CONFIG] [SNAKEMAKE OPTIONS]"
)
@click.option("--profile", help="A Snakemake profile: local, slurm, generic, or a folder.")
@click.option("--directory", "-d", default=".", help="The working directory.")
def run(arguments: tuple[str, ...], profile: str | None, directory: str) -> None:
    """Run the workflow. Only what has changed is run again.

    CONFIG is a file (ensel.yaml by default) or a preset: demo, ko2006-correlation,
    ko2006-selection, windeatt2005 or compare. Other options go to Snakemake, such as --dry-run,
    --cores 4, --keep-going, --verbose for its log, or --config partial=true for a report of the
    data sets that finished.
    """
    from ensel.workflow.locations import workflow_root

    name, options = _config_and_options(list(arguments))
    config = _find_config(name)
    _check_syntax(config)
    options = ["--scheduler", "greedy", *options, *_executor_options(profile, options)]
    if not any(word.startswith("--workflow-profile") for word in options):
        # ensel's own default profile would add nothing but a line that announces it.
        options += [] if Path("profiles/default").exists() else ["--workflow-profile", "none"]
    options += ["--rerun-incomplete", "--snakefile", str(workflow_root() / "Snakefile")]
    sys.exit(_run_snakemake([*options, "--directory", directory, "--configfile", str(config)]))


def _config_and_options(arguments: list[str]) -> tuple[str, list[str]]:
    """Split the arguments into the config's name and Snakemake's options.

    The config comes first, but a YAML file or a preset may also follow the options.
    """
    from ensel.workflow.locations import presets

    for index, word in enumerate(arguments):
        if index == 0:
            is_config = not word.startswith("-") and Path(word).suffix not in _TARGETS
        else:
            is_named = re.fullmatch(r"[^-][^=]*\.ya?ml", word) or word in presets()
            is_config = bool(is_named) and not re.fullmatch(_TAKES_PATH, arguments[index - 1])
        if is_config:
            return word, arguments[:index] + arguments[index + 1 :]
    return "ensel.yaml", arguments


def _find_config(name: str) -> Path:
    """Return the path of a config file, or of the preset of that name."""
    from ensel.core.messages import unknown
    from ensel.workflow.locations import presets

    if Path(name).is_file():
        return Path(name)
    if name in presets():
        return presets()[name]
    if Path(name).suffix:
        raise ValueError(f"there is no file {name}. `ensel init` writes one")
    raise ValueError(unknown("config or preset", name, presets()))


def _executor_options(profile: str | None, options: list[str]) -> list[str]:
    """Return the options that say where jobs run: by default, on all cores."""
    from ensel.workflow.locations import profiles

    if profile and Path(profile).is_dir():
        return ["--profile", profile]
    if profile:
        return ["--profile", str(profiles().get(profile, profile))]
    has_cores = any(option.startswith(("-c", "--cores", "-j", "--jobs")) for option in options)
    return [] if has_cores else ["--cores", "all"]


def _run_snakemake(options: list[str]) -> int:
    """Run Snakemake, and return its exit code.

    It stops and tidies up as soon as a pipe from this process is closed, as any kind of kill does.
    """
    from ensel.workflow.processes import cause_of_death

    their_end, our_end = os.pipe()
    command = [sys.executable, "-P", "-m", "ensel.cli.terminal", str(their_end), *options]
    with os.fdopen(our_end, "wb") as pipe:
        process = subprocess.Popen(command, pass_fds=[their_end])
        os.close(their_end)
        signal.signal(signal.SIGTERM, lambda *_: pipe.close())
        try:
            code = process.wait()
        except KeyboardInterrupt:  # The terminal has sent it to Snakemake too.
            process.wait()
            raise
    if code < 0:
        raise OSError(f"Snakemake {cause_of_death(code)}. Run the same command again to resume")
    return code


def _check_syntax(config: Path) -> None:
    """Refuse a config that is not a YAML mapping in UTF-8, or that repeats a key."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Refuses a key that stands twice, of which YAML would silently keep the last."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
            keys = set()
            for key, _ in node.value:
                if str(key.value) in keys:
                    line = key.start_mark.line + 1
                    raise ValueError(f"{config}: line {line} repeats {key.value!r}")
                keys.add(str(key.value))
            return super().construct_mapping(node, deep)

    try:
        content = yaml.load(config.read_text(encoding="utf-8-sig"), Loader)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise ValueError(f"{config} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{config} is not a config: it needs a `datasets` section")
