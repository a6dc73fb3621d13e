"""Define ``ensel convert``, which writes a model as ONNX."""

from typing import Any

import click

from ensel.cli import shared


@click.command()
@click.argument("model", type=shared.FILE)
@click.argument("output")
@click.option("--rows", type=shared.TABLE, help="A table on which to test the new file, too.")
@shared.drop
@shared.trust
@shared.plugin
def convert(
    model: str, output: str, rows: str | None, drop: tuple[str, ...], trust: tuple[str, ...]
) -> None:
    """Write the .skops file MODEL as the .onnx file OUTPUT, which predicts without ensel."""
    from ensel.data.tables.readers import read_table
    from ensel.models.inputs import as_fitted
    from ensel.models.model_file import load_model, save_model

    shared.check_output(output, [model, rows])
    loaded = load_model(model, trust)
    X: Any = None
    if rows:
        X = read_table(rows, loaded.pool.recipes or loaded.record_["readings"]).without_empty_rows()
        X = X if loaded.pool.recipes else as_fitted(X, loaded.record_, drop)
    save_model(loaded, output, X)
    click.echo(f"Wrote {output}")
