"""``ensel list``."""

import click

from ensel.cli import shared


@click.command("list")
@click.argument("kind", required=False)
@shared.plugin
@click.option("--config", type=shared.FILE, help="Include its plugins.  [default: ensel.yaml]")
def list_parts(kind: str | None, config: str | None) -> None:
    """List every part by kind, plugins included, or only those of one KIND."""
    from pathlib import Path

    import yaml

    from ensel.core.messages import unknown
    from ensel.core.metrics import METRICS
    from ensel.parts import plugins, registry
    from ensel.parts.options import declared_by
    from ensel.workflow.locations import locate_plugin, presets, profiles

    if (path := Path(config or "ensel.yaml")).is_file():
        try:
            named = yaml.safe_load(path.read_bytes()).get("plugins") or []
        except (yaml.YAMLError, AttributeError) as error:
            raise ValueError(f"{path} is not a config: {error}") from None
        for reference in [named] if isinstance(named, str) else named:
            if not reference.endswith(".smk"):
                plugins.load(locate_plugin(reference))
    plain = {"metric": list(METRICS), "preset": list(presets()), "profile": list(profiles())}
    kinds = list(dict.fromkeys([*registry.KINDS, *plain]))
    if kind and not (kinds := [k for k in kinds if kind.replace("_", " ").startswith(k)]):
        raise ValueError(unknown("kind", kind, [*registry.KINDS, *plain]))
    for each in kinds:
        click.secho(each, bold=True)
        if each in plain:
            click.echo(f"  {', '.join(plain[each])}")
        for name, part in registry.parts(each).items() if each in registry.KINDS else ():
            notes = "" if part.built_in else f" [{plugins.describe(part.module)}]"
            if options := declared_by(part):
                notes += f" Options: {', '.join(options)}."
            click.echo(f"  {name:<24} {part.summary}{notes}")
        click.echo()
