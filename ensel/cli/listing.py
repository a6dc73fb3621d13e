"""Define ``ensel list``, which shows the registered parts."""

from pathlib import Path

import click

from ensel.cli import shared


@click.command("list")
@click.argument("kind", required=False)
@shared.plugin
@click.option("--config", type=shared.FILE, help="Include its plugins.  [default: ensel.yaml]")
def list_parts(kind: str | None, config: str | None) -> None:
    """List every part by kind, plugins included, or only those of one KIND."""
    from ensel.core.messages import unknown
    from ensel.core.metrics import METRICS
    from ensel.parts import registry
    from ensel.workflow.locations import presets, profiles

    path = Path(config or "ensel.yaml")
    if path.is_file():
        _load_plugins_of(path)
    plain = {"metric": list(METRICS), "preset": list(presets()), "profile": list(profiles())}
    kinds = list(dict.fromkeys([*registry.KINDS, *plain]))
    shown = [name for name in kinds if not kind or kind.replace("_", " ").startswith(name)]
    if not shown:
        raise ValueError(unknown("kind", kind, kinds))
    for name in shown:
        click.secho(name, bold=True)
        if name in plain:
            click.echo(f"  {', '.join(plain[name])}")
        elif not registry.parts(name):
            click.echo("  None is built in. A plugin can add some.")
        if name in registry.KINDS:
            _show_parts(name)
        click.echo()


def _load_plugins_of(config: Path) -> None:
    import yaml

    from ensel.parts import plugins
    from ensel.workflow.locations import locate_plugin

    try:
        named = yaml.safe_load(config.read_bytes()).get("plugins") or []
    except (yaml.YAMLError, AttributeError) as error:
        raise ValueError(f"{config} is not a config: {error}") from None
    if isinstance(named, str):
        named = [named]
    for reference in named:
        if not reference.endswith(".smk"):
            plugins.load(locate_plugin(reference))


def _show_parts(kind: str) -> None:
    """Print a line for each part of a kind, with its summary and options."""
    from ensel.parts import plugins, registry
    from ensel.parts.options import declared_by

    for name, part in registry.parts(kind).items():
        notes = "" if part.built_in else f" [{plugins.describe(part.module)}]"
        if options := declared_by(part):
            notes += f" Options: {', '.join(options)}."
        click.echo(f"  {name:<24} {part.summary}{notes}")
