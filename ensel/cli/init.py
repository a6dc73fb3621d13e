"""``ensel init``."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    import pandas as pd

    from ensel.core.samples import Samples
    from ensel.data.dataset import Dataset
    from ensel.data.leaks import Leak

_SAMPLE = 10_000  # Rows that tell how wide the encoded table will be.
_MOST_CLASSES = 20  # That are listed.
_TEMPLATE = """\
# Run with: ensel run {file}
seed: 0
repeats: 1  # Each repeat draws a new split and new pools.
metric: {metric}  # See `ensel list metric`. Of a list, the first selects.
refit: {refit}  # With true, the exported model is trained on the test rows too.
results: {results}

datasets:
  {name}:  # {rows} rows, {columns} features, {task}
    path: {path}
    target: {target}
    drop: {drop}  # Columns to ignore, such as ids and free text.
{extras}\
    # test_path: test.csv  # A test set of your own.
    # categorical: [zip]  # Numbers that are really categories.
    # split: {{train: 0.8, test: 0.2}}

pools:
  strong:
    folds: {folds}  # Members are chosen and fused on out-of-fold predictions.
    members:  # One more trains only that one. See `ensel list learner`.
{members}\
      # knn: {{n_neighbors: 10}}  # Its model holds the training rows.
      # lightgbm: {{}}  # Also xgboost and catboost, with ensel's extra `boosters`.

selection:
  objectives: [auto]  # `auto` suits the metric, and `paper` is the 22 of Ko et al.
  searches:
    swap: {{}}  # It finds a size. For a cheaper model: {{costs: latency, budget: 2}}
  fusions: [auto]
"""


@click.command()
@click.argument("data", type=shared.TABLE)
@click.option("--target", required=True, help="The column of classes, or of numbers to predict.")
@click.option("--group", help="A column whose rows must stay in one split.")
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Read a column as categories.")
@shared.drop
@click.option(
    "--allow", multiple=True, metavar="COLUMN", help="A feature that only looks like an id."
)
@shared.weight
@shared.time
@click.option("--refit", is_flag=True, help="Train the exported model on every row.")
@shared.positive
@shared.metric
@shared.decimal
@shared.day_first
@click.option("--output", "-o", default="ensel.yaml", show_default=True, help="The file to write.")
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
def init(
    data: str,
    target: str,
    metric: str,
    output: str,
    force: bool,
    refit: bool,
    allow: tuple[str, ...],
    positive: str | None,
    **reading: Any,
) -> None:
    """Check the table DATA, and write a commented config for it."""
    from ensel.core.files import write_text
    from ensel.pools.default import default_folds

    shared.check_output(output, [data])
    if Path(output).exists() and not force:
        raise ValueError(f"{output} exists already: choose another --output, or add --force")
    dataset = _read(data, target, metric, positive, reading)
    found = _leaks(dataset, data, target, allow)
    leaks = [leak for leak in found if not leak.is_hint]
    features = dataset.features.drop(columns=[leak.column for leak in leaks])
    drop = [*reading.pop("drop"), *(leak.column for leak in leaks if leak.key == "drop")]
    groups = [leak.column for leak in leaks if leak.key == "group"]
    reading["group"] = groups[0] if groups else reading["group"]
    dates = [name for name, column in dataset.readings.items() if column["kind"] == "date"]
    possible_time = dates[0] if dates and not reading["time"] else None
    samples = dataset.samples()
    classes, y = samples.target.classes, samples.y
    text = _TEMPLATE.format(
        refit=_yaml(refit),
        folds=default_folds(len(features)),
        members=_members(features, len(classes), in_logs=metric == "rmsle"),
        file=_yaml(output),
        metric=metric,
        results=_yaml(_results_folder(output)),
        name=_yaml(Path(data).name.split(".")[0] or "data"),
        rows=len(y),
        columns=features.shape[1],
        task="a number to predict" if dataset.is_regression else f"{len(classes)} classes",
        path=_yaml(data),
        target=_yaml(target),
        drop=_yaml(drop),
        extras=_extras(reading | {"allow": allow, "positive": positive}, possible_time),
    )
    write_text(output, text)
    click.echo(_target_in_words(samples))
    for leak in found:
        advice = f", so it is listed under `{leak.key}`."
        if leak.is_hint:
            advice = f". If it does, list it under `{leak.key}`."
        click.echo(f"Column {leak.column!r} {leak.reason}{advice}")
    if possible_time:
        click.echo(
            f"Column {possible_time!r} holds dates. If the model is to predict later rows, random "
            "splits will flatter it: set `time`, or run init again with --time."
        )
    click.echo(f"Wrote {output}. Next: ensel run {output}")


def _read(
    path: str, target: str, metric: str, positive: str | None, reading: dict[str, Any]
) -> "Dataset":
    """Read the table, and refuse a target that lacks the positive class or suits no such metric."""
    from ensel.data.tables.datasets import read_dataset
    from ensel.parts.metrics import get_metric

    resolved = get_metric(metric)
    dataset = read_dataset(path, target, numbers=resolved.is_regression, **reading)
    samples = dataset.samples()
    samples.target.with_positive(positive)
    if resolved.residuals:  # Those of mape and rmsle refuse some true values.
        resolved.residuals(samples.y, samples.y)
    return dataset


def _leaks(dataset: "Dataset", path: str, target: str, allow: tuple[str, ...]) -> list["Leak"]:
    """Return the columns that are no features. Doubtful ones stay if nothing else would."""
    from ensel.data.leaks import find_leaks

    n_columns = dataset.features.shape[1]
    leaks = [leak for leak in find_leaks(dataset, target) if leak.column not in allow]
    if len(leaks) == n_columns:
        leaks = [leak for leak in leaks if leak.is_certain]
    if len(leaks) == n_columns:
        raise ValueError(f"{path}: {leaks[0].column!r} {leaks[0].reason}, and no feature is left")
    return leaks


def _extras(keys: dict[str, Any], possible_time: str | None) -> str:
    """Return the lines of a data set's further keys, and hints at those that it lacks."""
    lines = [f"{key}: {_yaml(value)}" for key, value in keys.items() if value not in (None, ())]
    if not keys["group"]:
        lines.append("# group: household  # Rows of one group stay in one split.")
    if possible_time:
        hint = "Train on the past, and judge on the future."
        lines.append(f"# time: {_yaml(possible_time)}  # {hint}")
    return "".join(f"    {line}\n" for line in lines)


def _target_in_words(samples: "Samples") -> str:
    classes, y = samples.target.classes, samples.y
    if samples.target.is_regression:
        return f"Target: numbers from {y.min():g} to {y.max():g}"
    counts = [f"{name} ({(y == k).sum()} rows)" for k, name in enumerate(classes[:_MOST_CLASSES])]
    if len(classes) > _MOST_CLASSES:
        counts.append("...")
    return f"Classes: {', '.join(counts)}"


def _members(features: "pd.DataFrame", n_classes: int, in_logs: bool) -> str:
    """Return the config's lines for the default learners that suit a table of this size."""
    from ensel.pools.default import default_members
    from ensel.pools.preprocessing import learn_recipes, width

    columns = sum(map(width, learn_recipes(features[:_SAMPLE], scale=False).values()))
    lines = []
    for name, params in default_members(len(features), columns, n_classes).items():
        pairs = [f"{key}: {value}" for key, value in params.items()]
        if in_logs:
            pairs.append("log_target: true")
        lines.append(f"      {name}: {{{', '.join(pairs)}}}\n")
    return "".join(lines)


def _results_folder(config: str) -> str:
    """Name a results folder after the config.

    Each config needs its own, since a run removes the results that its config does not make.
    """
    from ensel.workflow.locations import safe_name

    name = Path(config).with_suffix("").as_posix()
    if name == "ensel":
        return "results"
    is_taken = name.casefold() in ("cache", "logs", "models", "tables", "figures", "partial")
    return f"results/{safe_name(f'{name}-run' if is_taken else name)}"


def _yaml(value: object) -> str:
    """Write a value so that YAML reads it back as it is. Plain words stay bare."""
    import yaml

    if (
        isinstance(value, str)
        and re.fullmatch(r"\w[\w./-]*", value)
        and yaml.safe_load(value) == value
    ):
        return value
    return json.dumps(value, ensure_ascii=False)
