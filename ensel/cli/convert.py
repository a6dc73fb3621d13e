"""Define ``ensel convert``, which writes a model as ONNX."""

import click

from ensel.cli import shared


@click.command()
@click.argument("model", type=shared.FILE)
@click.argument("output")
@shared.trust
@shared.plugin
def convert(model: str, output: str, trust: tuple[str, ...]) -> None:
    """Write the .skops file MODEL as the .onnx file OUTPUT, which predicts without ensel."""
    from ensel.models.model_file import load_model, save_model

    shared.check_output(output, [model])
    save_model(load_model(model, trust), output)
    click.echo(f"Wrote {output}")
