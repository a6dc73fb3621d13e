"""``ensel predict``."""

from pathlib import Path
from typing import Any

import click

from ensel.cli import shared


@click.command()
@click.argument("model", type=shared.FILE)
@click.argument("files", nargs=-1, required=True, type=shared.FILE)
@click.option("--output", "-o", metavar="FILE", help="Write the CSV there instead of printing it.")
@click.option("--probabilities", "--proba", is_flag=True, help="Add a column for each class.")
@click.option("--id", help="A column to copy to the output, and by which files are joined.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column that is not a model's.")
@click.option("--trust", multiple=True, metavar="NAME", help="A further type that MODEL may hold.")
@shared.decimal
@shared.plugin
def predict(
    model: str,
    files: tuple[str, ...],
    output: str | None,
    probabilities: bool,
    trust: tuple[str, ...],
    **reading: Any,
) -> None:
    """Apply a saved ensemble to new rows, and print CSV with a `prediction` column.

    MODEL is an exported .skops file, and FILES a table with its columns. Or MODEL is a .json
    choice, and FILES holds the members' new predictions.
    """
    import pandas as pd

    from ensel.core.files import write_text
    from ensel.data.spreadsheets import to_csv

    shared.check_output(output, [model, *files])
    if Path(model).suffix.lower() == ".json":
        ensemble, rows, ids = _from_choice(model, files, **reading)
        classes = ensemble.classes
    else:
        ensemble, rows, ids = _from_model(model, files, trust, **reading)
        classes = ensemble.classes_
    if probabilities:
        soft = ensemble.predict_proba(rows)
        table = pd.DataFrame(soft, columns=[f"probability_{label}" for label in classes])
        table.insert(0, "prediction", classes[soft.argmax(axis=1)])
    else:
        table = pd.DataFrame({"prediction": ensemble.predict(rows)})
    if ids is not None:
        table.insert(0, ids.name, ids)
    if output:
        write_text(output, to_csv(table))
    else:
        click.echo(to_csv(table), nl=False)


def _from_choice(path: str, files: tuple[str, ...], **reading: Any) -> tuple[Any, Any, Any]:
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
    _mention_gaps(given.table)
    named = given.classes is not None and given.values.ndim == 3
    if named and not np.array_equal(np.asarray(given.classes), choice.classes):
        raise ValueError(f"{files[0]} has other classes than {path}")
    if choice.names:  # Only the chosen members were read.
        choice = replace(choice, members=np.arange(len(choice.names)), pool_size=len(choice.names))
    return choice, given.values, given.ids


def _from_model(
    path: str, files: tuple[str, ...], trust: tuple[str, ...], id: str | None, **reading: Any
) -> tuple[Any, Any, Any]:
    import pandas as pd

    from ensel.data.tables.readers import read_table
    from ensel.models.model_file import load_model

    if len(files) > 1:
        raise click.UsageError("an exported model takes one table")
    ensemble = load_model(path, trust)
    kinds = {name: "categories" in recipe for name, recipe in (ensemble.pool.recipes or {}).items()}
    table = read_table(files[0], kinds, reading["decimal"])
    table.expect_comma |= ensemble.record_["decimal_comma"]
    _mention_gaps(table)
    ids = pd.Series(table.text(table.find(id)), name=table.find(id)) if id else None
    return ensemble, table.features(kinds, kinds), ids


def _mention_gaps(table: Any) -> None:
    if table and (empty := int(table.rows[-1] - table.rows[0] + 1 - len(table.rows))):
        click.echo(
            f"{table.path}: {empty} empty row(s) between others get no prediction. "
            "Use --id to tell the rows apart",
            err=True,
        )
