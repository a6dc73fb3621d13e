"""``ensel run``."""

import signal
import subprocess
import sys
from pathlib import Path

import click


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
    --cores 4, --keep-going, or --config partial=true for a report of the data sets that finished.
    """
    from ensel.core.messages import unknown
    from ensel.workflow.locations import presets, profiles, workflow_root

    named = bool(arguments) and not arguments[0].startswith("-")
    named = named and Path(arguments[0]).suffix not in (
        ".csv",
        ".html",
        ".npz",
        ".skops",
    )  # Targets.
    name, options = (
        (arguments[0], list(arguments[1:])) if named else ("ensel.yaml", list(arguments))
    )
    config = (
        Path(name) if Path(name).is_file() else presets().get(Path(name).name.removesuffix(".yaml"))
    )
    if config is None or not (Path(name).is_file() or name in presets()):
        if Path(name).suffix:
            raise ValueError(f"there is no file {name}. `ensel init` writes one")
        raise ValueError(unknown("config or preset", name, presets()))
    _check_syntax(config)
    if profile:
        options += [
            "--profile",
            str(profile if Path(profile).is_dir() else profiles().get(profile, profile)),
        ]
    elif not any(option.startswith(("-c", "--cores", "-j", "--jobs")) for option in options):
        options += ["--cores", "all"]
    command = [sys.executable, "-P", "-m", "ensel.cli.terminal", "--scheduler", "greedy", *options]
    command += ["--rerun-incomplete", "--snakefile", str(workflow_root() / "Snakefile")]
    process = subprocess.Popen([*command, "--directory", directory, "--configfile", str(config)])
    signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
    try:
        code = process.wait()
    except KeyboardInterrupt:  # Snakemake got the signal too, and is tidying up.
        process.wait()
        raise
    if code < 0:
        raise OSError("Snakemake was killed. Run the same command again to resume")
    sys.exit(code)


def _check_syntax(config: Path) -> None:
    import yaml

    class Loader(yaml.SafeLoader):
        """Refuses a key that stands twice, of which YAML would silently keep the last."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise ValueError(
                        f"{config}: line {key.start_mark.line + 1} repeats {key.value!r}"
                    )
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    try:
        content = yaml.load(config.read_text(encoding="utf-8-sig"), Loader)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise ValueError(f"{config} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{config} is not a config: it needs a `datasets` section")
