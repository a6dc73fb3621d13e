"""``ensel predict``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from ensel.cli import shared


@click.command()
@click.argument("model", type=shared.FILE)
@shared.files
@click.option(
    "--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .csv.gz, .xlsx or .parquet file."
)
@click.option("--probabilities", "--proba", is_flag=True, help="Add a column for each class.")
@click.option("--id", help="A column to copy to the output, and by which files are joined.")
@click.option("--like", type=shared.FILE, help="A sample file, whose columns and order to follow.")
@shared.prediction
@shared.member
@shared.drop
@shared.trust
@shared.decimal
@shared.day_first
@shared.plugin
def predict(
    model: str,
    files: Sequence[str],
    output: str | None,
    probabilities: bool,
    trust: tuple[str, ...],
    like: str | None,
    **reading: Any,
) -> None:
    """Apply a saved ensemble to new rows, and print CSV with a `prediction` column.

    MODEL is an exported .skops file, and FILES a table with its columns. Or MODEL is a .json
    choice, and FILES holds the members' new predictions, in files or folders.
    """
    from ensel.data.predictions.paths import prediction_files
    from ensel.data.spreadsheets import escape_formulas, format_of, write_table
    from ensel.data.tables.readers import read_table

    files = prediction_files(files, [like])
    shared.check_output(output, [model, *files, like])
    format_of(output or "")
    if Path(model).suffix.lower() == ".json":
        given = _for_choice(model, files, reading)
    else:
        given = _for_model(model, files, trust, reading)
    has_classes = len(given.choice.classes) > 0
    if probabilities and not has_classes:
        raise ValueError(f"{model} predicts numbers, and has no probabilities")
    table = _answers(given, probabilities=has_classes and (probabilities or bool(like)))
    if like:
        table = _shaped(table, given, read_table(like).without_empty_rows(), probabilities)
    elif given.id:
        ids = given.table.columns[given.id].to_pandas(integer_object_nulls=True)
        table.insert(0, f"{given.id}_id" if given.id in table else given.id, ids)
    if output:
        write_table(table, output)
    else:
        click.echo(escape_formulas(table).to_csv(index=False, lineterminator="\n"), nl=False)


class _Given(NamedTuple):
    """A model with its choice, the rows to pass to it, and the file that the output follows."""

    model: Any
    choice: Any
    rows: Any
    table: Any
    id: str | None


def _answers(given: _Given, probabilities: bool) -> Any:
    import pandas as pd

    if not probabilities:
        return pd.DataFrame({"prediction": given.model.predict(given.rows)})
    classes = given.choice.classes
    soft = given.model.predict_proba(given.rows)
    table = pd.DataFrame(soft, columns=[f"probability_{label}" for label in classes])
    table.insert(0, "prediction", classes[given.choice.fitted.decide(soft)])
    return table


def _shaped(answers: Any, given: _Given, sample: Any, probabilities: bool) -> Any:
    """A lone column gets probabilities if asked, or if the metric or the sample's values say so."""
    from ensel.data.predictions import submission

    choice, id = given.choice, given.id
    own_id = submission.sample_id(sample, choice.classes, id)
    if not id and own_id and given.table and given.table.has(own_id):
        id = given.table.find(own_id)
    wanted = probabilities or choice.judged_on_probabilities or submission.holds_fractions(sample)
    positive = None
    if wanted and choice.positive is not None:
        positive = choice.classes.tolist().index(choice.positive)
    return submission.like(sample, given.table, id, answers, choice.classes, positive)


def _for_choice(path: str, files: Sequence[str], reading: dict[str, Any]) -> _Given:
    import json

    import numpy as np

    from ensel.data.predictions.own_predictions import Layout, read_predictions
    from ensel.models.choice import Choice

    choice = Choice.load(path)
    if "features" in json.loads(Path(path).read_bytes()):
        raise ValueError(f"{path} only describes a model: give {Path(path).with_suffix('.skops')}")
    stated = {key: value for key, value in reading.items() if value}
    layout = Layout(**dict[str, Any](choice.layout) | stated)
    layout.numbers = not len(choice.classes)
    if choice.names:
        given = read_predictions(files, layout, choice.classes, choice.known)
        rows = given.members
    else:  # The whole pool is read, and the members are taken by position.
        layout.positive = choice.positive
        given = read_predictions(files, layout, choice.classes)
        rows = given.members._replace(values=choice.reader.among_all(given.members.values))
    if given.classes is not None and not np.array_equal(given.classes, choice.classes):
        raise ValueError(f"{files[0]} has other classes than {path}")
    return _Given(model=choice, choice=choice, rows=rows, table=given.table, id=given.id)


def _for_model(
    path: str, files: Sequence[str], trust: tuple[str, ...], reading: dict[str, Any]
) -> _Given:
    from ensel.data.tables.readers import read_table
    from ensel.models.inputs import as_fitted
    from ensel.models.model_file import load_model

    if len(files) > 1:
        raise click.UsageError("an exported model takes one table")
    model = load_model(path, trust)
    columns = model.pool.recipes or model.record_["readings"]
    table = read_table(files[0], columns, reading["decimal"], reading["day_first"])
    id = table.find(reading["id"], "id") if reading["id"] else None
    rows = table
    if not model.pool.recipes:
        rows = as_fitted(table, model.record_, [*filter(None, [id]), *reading["drop"]])
    return _Given(model, model.choice, rows, table, id)
