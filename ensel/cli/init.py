"""``ensel init``."""

import json
import re
from pathlib import Path
from typing import Any

import click

from ensel.cli import shared

_SAMPLE = 10_000  # Rows that tell how wide the encoded table will be.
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
@click.argument("data", type=shared.FILE)
@click.option("--target", required=True, help="The column of classes, or of numbers to predict.")
@click.option("--group", help="A column whose rows must stay in one split.")
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Read a column as categories.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column to ignore.")
@click.option(
    "--allow", multiple=True, metavar="COLUMN", help="A feature that only looks like an id."
)
@click.option("--weight", help="A column of sample weights.")
@shared.time
@click.option("--refit", is_flag=True, help="Train the exported model on every row.")
@click.option("--positive", help="The positive class.  [default: the one that sorts last]")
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
    **reading: Any,
) -> None:
    """Check the table DATA, and write a commented config for it."""
    from ensel.core.files import write_text
    from ensel.data.leaks import find_leaks
    from ensel.data.tables.own_data import read_dataset
    from ensel.data.targets import positive_code
    from ensel.parts.metrics import get_metric
    from ensel.pools.default import default_folds

    shared.check_output(output, [data])
    if Path(output).exists() and not force:
        raise ValueError(f"{output} exists already: choose another --output, or add --force")
    positive = reading.pop("positive")
    dataset = read_dataset(data, target, numbers=get_metric(metric).of_numbers, **reading)
    classes, codes = dataset.coded()
    positive_code(positive, classes)
    if residuals := get_metric(metric).residuals:  # It refuses values that it cannot score.
        residuals(codes, codes)
    leaks = [leak for leak in find_leaks(dataset, target) if leak.column not in allow]
    if len(leaks) == dataset.features.shape[1]:
        leaks = [leak for leak in leaks if leak.is_plain]
    if len(leaks) == dataset.features.shape[1]:
        raise ValueError(f"{data}: {leaks[0].column!r} {leaks[0].reason}, and no feature is left")
    drop = [*reading.pop("drop"), *(leak.column for leak in leaks if leak.key == "drop")]
    reading["group"] = next(
        (leak.column for leak in leaks if leak.key == "group"), reading["group"]
    )
    reading = {
        key: value
        for key, value in (reading | {"allow": allow, "positive": positive}).items()
        if value not in (None, ())
    }
    extras = "".join(f"    {key}: {_yaml(value)}\n" for key, value in reading.items())
    if "group" not in reading:
        extras += "    # group: household  # Rows of one group stay in one split.\n"
    features = dataset.features.drop(columns=[leak.column for leak in leaks])
    readings = {} if "time" in reading else dataset.readings
    if dates := [name for name, own in readings.items() if own["kind"] == "date"]:
        extras += f"    # time: {_yaml(dates[0])}  # Train on the past, and judge on the future.\n"
    text = _TEMPLATE.format(
        refit=_yaml(refit),
        folds=default_folds(len(features)),
        members=_members(features, len(classes), metric == "rmsle"),
        file=_yaml(output),
        metric=get_metric(metric).name,
        results=_yaml(_results_folder(output)),
        name=_yaml(Path(data).name.split(".")[0] or "data"),
        rows=len(dataset.labels),
        columns=features.shape[1],
        task=f"{len(classes)} classes" if len(classes) else "a number to predict",
        path=_yaml(data),
        target=_yaml(target),
        drop=_yaml(drop),
        extras=extras,
    )
    write_text(output, text)
    counts = [f"{label} ({(codes == k).sum()} rows)" for k, label in enumerate(classes[:20])]
    if counts:
        click.echo(f"Classes: {', '.join(counts)}{', ...' * (len(classes) > 20)}")
    else:
        click.echo(f"Target: numbers from {codes.min():g} to {codes.max():g}")
    for leak in leaks:
        click.echo(f"Column {leak.column!r} {leak.reason}, so it is listed under `{leak.key}`.")
    if dates:
        click.echo(
            f"Column {dates[0]!r} holds dates. If the model is to predict later rows, random "
            "splits will flatter it: set `time`, or run init again with --time."
        )
    click.echo(f"Wrote {output}. Next: ensel run {output}")


def _members(features: Any, n_classes: int, in_logs: bool) -> str:
    from ensel.pools.default import default_members
    from ensel.pools.preprocessing import learn_recipes, width

    columns = sum(map(width, learn_recipes(features[:_SAMPLE], scale=False).values()))
    lines = []
    for name, params in default_members(len(features), columns, n_classes).items():
        params = params | ({"log_target": "true"} if in_logs else {})
        lines.append(f"      {name}: {{{', '.join(f'{k}: {v}' for k, v in params.items())}}}\n")
    return "".join(lines)


def _results_folder(config: str) -> str:
    """Each config gets its own, since a run removes the results that its config does not make."""
    from ensel.workflow.locations import safe_name

    name = Path(config).with_suffix("").as_posix()
    if name == "ensel":
        return "results"
    is_taken = name.casefold() in ("cache", "logs", "models", "tables", "figures", "partial")
    return f"results/{safe_name(f'{name}-run' if is_taken else name)}"


def _yaml(value: Any) -> str:
    """Plain words stay bare. Anything else is quoted, so that YAML reads it back as it is."""
    import yaml

    if (
        isinstance(value, str)
        and re.fullmatch(r"\w[\w./-]*", value)
        and yaml.safe_load(value) == value
    ):
        return value
    return json.dumps(value, ensure_ascii=False)
