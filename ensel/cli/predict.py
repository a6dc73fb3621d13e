"""``ensel predict``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ensel.cli import shared

if TYPE_CHECKING:
    import pandas as pd

    from ensel.data.predictions.table_source import TableSource
    from ensel.data.tables.table import Table
    from ensel.models.choice import Choice
    from ensel.models.ensemble import BaseEnsemble


@click.command()
@click.argument("model", type=shared.FILE)
@shared.files
@click.option(
    "--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .csv.gz, .xlsx or .parquet file."
)
@click.option("--probabilities", "--proba", is_flag=True, help="Add a column for each class.")
@click.option(
    "--id",
    multiple=True,
    help="A column to copy to the output, and by which files are joined. May be repeated.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Of two classes, answer the positive one from this probability up.",
)
@click.option("--like", type=shared.FILE, help="A sample file, whose columns and order to follow.")
@shared.prediction
@shared.member
@shared.confidence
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
    threshold: float | None,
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
        job = _for_choice(model, files, reading)
    else:
        job = _for_model(model, files, reading)
    has_classes = not (job.choice.target.is_regression or job.choice.target.is_open)
    if probabilities and not has_classes:
        kind = "open answers" if job.choice.target.is_open else "numbers"
        raise ValueError(f"{model} predicts {kind}, and has no probabilities")
    if threshold is not None:
        if not has_classes or len(job.choice.classes) != 2:
            raise ValueError(f"a threshold needs two classes, which {model} does not have")
        positive = job.choice.target.positive_or_last
        job.choice.fitted.decision = {"threshold": threshold, "positive": positive}
    table = _predictions(
        job, has_classes and (probabilities or bool(like) or threshold is not None)
    )
    if not (probabilities or like):
        table = table[["prediction"]]
    if like:
        table = _shaped(table, job, read_table(like).without_empty_rows(), probabilities)
    elif job.rows:
        for position, name in enumerate(job.rows.key):
            ids = job.rows.columns[name].to_pandas(integer_object_nulls=True)
            table.insert(position, f"{name}_id" if name in table else name, ids)
    if output:
        write_table(table, output)
    else:
        click.echo(escape_formulas(table).to_csv(index=False, lineterminator="\n"), nl=False)


class _Job(NamedTuple):
    """A model with its choice, the input to pass to it, and the table that the output follows."""

    model: "Choice | BaseEnsemble"
    choice: "Choice"
    X: Any
    rows: "TableSource | None"


def _predictions(job: _Job, probabilities: bool) -> "pd.DataFrame":
    """Return the column ``prediction``, and if asked a column for each class."""
    import pandas as pd

    if not probabilities:
        return pd.DataFrame({"prediction": job.model.predict(job.X)})
    proba = job.model.predict_proba(job.X)
    table = pd.DataFrame(proba, columns=[f"probability_{label}" for label in job.choice.classes])
    table.insert(0, "prediction", job.choice.decode(proba))
    return table


def _shaped(
    table: "pd.DataFrame", job: _Job, sample: "Table", probabilities: bool
) -> "pd.DataFrame":
    """Put the predictions in a sample's shape.

    A lone column gets probabilities if asked, or if the metric or the sample's values say so.
    """
    from ensel.data.predictions import submission

    choice = job.choice
    wants_proba = probabilities or choice.metric_needs_proba or submission.holds_fractions(sample)
    lone = choice.target.positive_or_last if wants_proba else None
    return submission.like(sample, job.rows, table, choice.classes, lone)


def _for_choice(path: str, files: Sequence[str], reading: dict[str, Any]) -> _Job:
    import json

    from ensel.data.predictions.files import new_from_files
    from ensel.data.predictions.table_source import TableSource
    from ensel.models.choice import Choice

    choice = Choice.load(path)
    if "features" in json.loads(Path(path).read_bytes()):
        raise ValueError(f"{path} only describes a model: give {Path(path).with_suffix('.skops')}")
    predictions = new_from_files(files, reading, choice.target, choice.schema)
    first = predictions.sources[0]
    return _Job(
        choice, choice, predictions, first.joined() if isinstance(first, TableSource) else None
    )


def open_model(
    path: str, files: Sequence[str], reading: dict[str, Any]
) -> "tuple[BaseEnsemble, Table]":
    """Load an exported model, and open the table to which it is to be applied."""
    from ensel.data.tables.readers import read_table
    from ensel.models.model_file import load_model

    if len(files) > 1:
        raise click.UsageError("an exported model takes one table")
    model = load_model(path, reading["trust"])
    columns = model.pool.recipes or model.record_["readings"]
    return model, read_table(files[0], columns, reading["decimal"], reading["day_first"])


def _for_model(path: str, files: Sequence[str], reading: dict[str, Any]) -> _Job:
    from ensel.data.predictions.table_source import TableSource
    from ensel.models.inputs import as_fitted

    model, table = open_model(path, files, reading)
    X = table
    rows = TableSource(table)
    rows.key = [table.find(name, "id") for name in reading["id"]]
    if not model.pool.recipes:
        X = as_fitted(table, model.record_, [*rows.key, *reading["drop"]])
    return _Job(model, model.choice, X, rows)
