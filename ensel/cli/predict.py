"""``ensel predict``."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import click

from ensel.cli import shared
from ensel.core.messages import listing


@click.command()
@click.argument("model", type=shared.FILE)
@click.argument("files", nargs=-1, required=True, type=shared.FILE)
@click.option(
    "--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .csv.gz, .xlsx or .parquet file."
)
@click.option("--probabilities", "--proba", is_flag=True, help="Add a column for each class.")
@click.option("--id", help="A column to copy to the output, and by which files are joined.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column that is not a model's.")
@click.option("--trust", multiple=True, metavar="NAME", help="A further type that MODEL may hold.")
@shared.decimal
@shared.day_first
@shared.plugin
def predict(
    model: str,
    files: tuple[str, ...],
    output: str | None,
    probabilities: bool,
    trust: tuple[str, ...],
    day_first: bool | None,
    **reading: Any,
) -> None:
    """Apply a saved ensemble to new rows, and print CSV with a `prediction` column.

    MODEL is an exported .skops file, and FILES a table with its columns. Or MODEL is a .json
    choice, and FILES holds the members' new predictions.
    """
    import pandas as pd

    from ensel.data.spreadsheets import format_of, guarded, write_table

    shared.check_output(output, [model, *files])
    format_of(output or "")
    if Path(model).suffix.lower() == ".json":
        given = _for_choice(model, files, **reading)
    else:
        given = _for_model(model, files, trust, day_first=day_first, **reading)
    if probabilities:
        soft = given.model.predict_proba(given.rows)
        table = pd.DataFrame(soft, columns=[f"probability_{label}" for label in given.classes])
        table.insert(0, "prediction", given.classes[soft.argmax(axis=1)])
    else:
        table = pd.DataFrame({"prediction": given.model.predict(given.rows)})
    if given.is_filled is not None and not given.is_filled.all():
        empty = given.table.rows[~given.is_filled]
        warnings.warn(
            f"{files[0]}: rows {listing(empty)} are empty, and so are their predictions",
            stacklevel=1,
        )
        table = table.convert_dtypes().set_axis(given.is_filled.nonzero()[0])
        table = table.reindex(range(len(given.is_filled)))
    if given.id:
        ids = given.table.columns[given.id].to_pandas(integer_object_nulls=True)
        table.insert(0, given.id, ids)
    if output:
        write_table(table, output)
    else:
        click.echo(guarded(table).to_csv(index=False, lineterminator="\n"), nl=False)


class _Given(NamedTuple):
    """A model, the rows to pass to it, and the file whose rows the output follows."""

    model: Any
    classes: Any
    rows: Any
    table: Any
    id: str | None
    is_filled: Any = None


def _for_choice(path: str, files: tuple[str, ...], **reading: Any) -> _Given:
    import json
    from dataclasses import replace

    import numpy as np

    from ensel.data.predictions.own_predictions import read_predictions
    from ensel.models.choice import Choice

    choice = Choice.load(path)
    if "features" in json.loads(Path(path).read_bytes()):
        raise ValueError(f"{path} only describes a model: give {Path(path).with_suffix('.skops')}")
    soft = {
        n: choice.from_probabilities and n not in choice.label_members for n in choice.names or ()
    }
    given = read_predictions(files, classes=choice.classes, members=soft, **reading)
    if choice.from_probabilities and soft and not any(soft.values()) and given.values.ndim == 2:
        given.values = (given.values[:, :, None] == choice.classes).astype(float)
    named = given.classes is not None and given.values.ndim == 3
    if named and not np.array_equal(np.asarray(given.classes), choice.classes):
        raise ValueError(f"{files[0]} has other classes than {path}")
    if choice.names:  # Only the chosen members were read.
        choice = replace(choice, members=np.arange(len(choice.names)), pool_size=len(choice.names))
    return _Given(choice, choice.classes, given.values, given.table, given.id, given.is_filled)


def _for_model(
    path: str, files: tuple[str, ...], trust: tuple[str, ...], id: str | None, **reading: Any
) -> _Given:
    from ensel.data.tables.readers import read_table
    from ensel.models.model_file import load_model

    if len(files) > 1:
        raise click.UsageError("an exported model takes one table")
    model = load_model(path, trust)
    table = read_table(files[0], model.pool.recipes or (), reading["decimal"], reading["day_first"])
    return _Given(model, model.classes_, table, table, id and table.find(id, "id"))
