"""``ensel init``."""

import json
import re
from pathlib import Path
from typing import Any

import click

from ensel.cli import shared

_TEMPLATE = """\
# Run with: ensel run {file}
seed: 0
repeats: 1  # Each repeat draws a new split and new pools.
metric: {metric}  # See `ensel list metric`. Of a list, the first selects.
results: {results}

datasets:
  {name}:  # {rows} rows, {columns} features, {classes} classes
    path: {path}
    target: {target}
    drop: {drop}  # Columns to ignore, such as ids and free text.
{extras}\
    # test_path: test.csv  # A test set of your own.
    # categorical: [zip]  # Numbers that are really categories.
    split: {{train: 0.4, optimization: 0.2, validation: 0.2, test: 0.2}}

pools:  # `ensel list` shows every generator and learner.
  forest: {{generator: random_forest, size: 100}}
  mixed:
    generator: random_patches
    learner: [tree, mlp, qda, naive_bayes]
    size: 40
    samples: 0.8
    features: 0.7

selection:
  objectives: [auto]  # `auto` suits the metric, and `paper` is the 22 of Ko et al.
  searches:
    swap: {{size: [5, 15, 25]}}  # Leave out the size to let the search find one.
  fusions: [auto]
"""


@click.command()
@click.argument("data", type=shared.FILE)
@click.option("--target", required=True, help="The column of classes.")
@click.option("--group", help="A column whose rows must stay in one split.")
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Read a column as categories.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column to ignore.")
@click.option(
    "--allow", multiple=True, metavar="COLUMN", help="A feature that only looks like an id."
)
@click.option("--weight", help="A column of sample weights.")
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
    allow: tuple[str, ...],
    **reading: Any,
) -> None:
    """Check the table DATA, and write a commented config for it."""
    from ensel.core.files import write_text
    from ensel.data.leaks import find_leaks
    from ensel.data.tables.own_data import read_dataset
    from ensel.data.targets import positive_code
    from ensel.parts.metrics import get_metric

    shared.check_output(output, [data])
    if Path(output).exists() and not force:
        raise ValueError(f"{output} exists already: choose another --output, or add --force")
    positive = reading.pop("positive")
    dataset = read_dataset(data, target, **reading)
    classes, codes = dataset.coded()
    positive_code(positive, classes)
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
    text = _TEMPLATE.format(
        file=_yaml(output),
        metric=get_metric(metric).name,
        results=_yaml(_results_folder(output)),
        name=_yaml(Path(data).name.split(".")[0] or "data"),
        rows=len(dataset.labels),
        columns=dataset.features.shape[1] - len(leaks),
        classes=len(classes),
        path=_yaml(data),
        target=_yaml(target),
        drop=_yaml(drop),
        extras=extras,
    )
    write_text(output, text)
    counts = [f"{label} ({(codes == k).sum()} rows)" for k, label in enumerate(classes[:20])]
    click.echo(f"Classes: {', '.join(counts)}{', ...' * (len(classes) > 20)}")
    for leak in leaks:
        click.echo(f"Column {leak.column!r} {leak.reason}, so it is listed under `{leak.key}`.")
    click.echo(f"Wrote {output}. Next: ensel run {output}")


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
