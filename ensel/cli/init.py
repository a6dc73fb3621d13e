"""``ensel init``."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    from ensel.core.samples import Samples
    from ensel.workflow.proposal import Proposal

_MOST_CLASSES = 20  # That are listed.
_MOST_COLUMNS = 40  # Of each kind.
_KINDS = {
    "number": "Read as numbers",
    "text": "Read as categories",
    "words": "Read as free text, by their words",
    "date": "Read as dates, with their calendar",
    "time": "Read as hours",
}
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
    drop: {drop}  # Columns to ignore, such as ids.
{extras}\
    # test_path: test.csv  # A test set of your own.
    # categorical: [zip]  # Numbers that are really categories.
    # text: [remarks]  # Free text that was not recognized as such.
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
@click.option("--text", multiple=True, metavar="COLUMN", help="Read a column as free text.")
@shared.drop
@click.option(
    "--allow", multiple=True, metavar="COLUMN", help="A feature that only looks like an id."
)
@shared.weight
@shared.time
@click.option("--refit", is_flag=True, help="Train the exported model on every row.")
@shared.positive
@click.option(
    "--metric",
    help="A name from `ensel list metric`, or a scorer's.  [default: one that suits the target]",
)
@shared.decimal
@shared.day_first
@click.option("--output", "-o", default="ensel.yaml", show_default=True, help="The file to write.")
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
def init(
    data: str, target: str, metric: str | None, output: str, force: bool, refit: bool, **keys: Any
) -> None:
    """Check the table DATA, and write a commented config for it."""
    from ensel.core.files import write_text
    from ensel.workflow.locations import dataset_name
    from ensel.workflow.proposal import propose

    shared.check_output(output, [data])
    if Path(output).exists() and not force:
        raise ValueError(f"{output} exists already: choose another --output, or add --force")
    proposal = propose(data, target, metric, **keys)
    samples = proposal.dataset.samples()
    n_classes = len(samples.target.classes)
    text = _TEMPLATE.format(
        refit=_yaml(refit),
        folds=proposal.folds,
        members="".join(map(_member_line, proposal.members.items())),
        file=_yaml(output),
        metric=proposal.metric,
        results=_yaml(_results_folder(output)),
        name=_yaml(dataset_name(data)),
        rows=len(samples.y),
        columns=len(proposal.features),
        task=f"{n_classes} classes" if n_classes else "a number to predict",
        path=_yaml(data),
        target=_yaml(target),
        drop=_yaml(proposal.keys["drop"]),
        extras=_extras(proposal.keys, proposal.possible_time),
    )
    write_text(output, text)
    click.echo(_target_in_words(samples))
    if proposal.why:
        click.echo(f"Metric: {proposal.metric}, since {proposal.why}. --metric sets another.")
    for line in [*_columns_in_words(proposal), *proposal.remarks()]:
        click.echo(line)
    click.echo(f"Wrote {output}. Next: ensel run {output}")


def _columns_in_words(proposal: "Proposal") -> list[str]:
    """Say how each column will be read, with a line for each kind."""
    from ensel.core.messages import listing

    by_kind: dict[str, list[str]] = {}
    for name in proposal.features:
        reading = proposal.dataset.readings[name]
        by_kind.setdefault("words" if reading.get("words") else reading["kind"], []).append(name)
    return [f"{_KINDS[kind]}: {listing(names, _MOST_COLUMNS)}" for kind, names in by_kind.items()]


def _extras(keys: dict[str, Any], possible_time: str | None) -> str:
    """Return the lines of a data set's further keys, and hints at those that it lacks."""
    lines = [f"{key}: {_yaml(value)}" for key, value in keys.items() if key != "drop"]
    if "group" not in keys:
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


def _member_line(member: tuple[str, dict[str, float]]) -> str:
    pairs = ", ".join(f"{key}: {value}" for key, value in member[1].items())
    return f"      {member[0]}: {{{pairs}}}\n"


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
