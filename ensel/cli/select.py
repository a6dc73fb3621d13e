"""``ensel select``."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    from ensel.selection.method import Method


@click.command()
@shared.files
@click.option(
    "--target", help="The column of true labels or values. An .npz, or labels alone, need none."
)
@click.option("--labels", type=shared.TABLE, help="A separate file that holds the target.")
@click.option(
    "--id",
    multiple=True,
    help="A column by which files are joined. May be repeated.  [default: found]",
)
@click.option("--group", "--groups", help="A column whose rows must stay in one fold.")
@click.option("--fold", help="A column of folds for the cross-validation.")
@shared.time
@shared.weight
@shared.positive
@shared.prediction
@shared.member
@shared.confidence
@click.option("--open-answers", is_flag=True, help="Any text or number may be an answer.")
@click.option("--keep", multiple=True, metavar="MEMBER", help="A member that must stay.")
@shared.drop
@click.option("--size", type=int, help="How many members to keep.  [default: found by the search]")
@shared.metric
@click.option("--objective", default="auto", show_default=True)
@click.option("--search", default="swap", show_default=True)
@click.option("--fusion", default="auto", show_default=True)
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="An option of the search."
)
@click.option("--costs", type=shared.FILE, help="A table with the columns member and cost.")
@click.option(
    "--budget", type=float, help="The most that a row may cost; in a cascade, on average."
)
@click.option("--cascade", is_flag=True, help="Ask members in order, only until a row is settled.")
@click.option(
    "--imitate",
    metavar="MEMBER",
    help="Find the cheapest cascade that answers as this member, or `all`, does. Needs no target.",
)
@click.option(
    "--max-disagreement",
    type=float,
    help="The share of new rows on which an imitation may differ.  [default: 0.01]",
)
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--save", "--output", "-o", metavar="FILE", help="Save the choice for `ensel predict`."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.decimal
@shared.day_first
@shared.plugin
def select(files: Sequence[str], as_json: bool, save: str | None, **options: Any) -> None:
    """Pick an ensemble from models' predictions on rows that they were not trained on.

    FILES is one table with a column for each model, an .npz or .npy, a file or folder for each
    model, or a folder of those. Scores come from cross-validating the whole selection; the final
    choice then uses all rows.
    """
    from ensel.cli import verdict
    from ensel.core import seeds
    from ensel.data.predictions.files import Layout, from_files
    from ensel.data.predictions.paths import prediction_files
    from ensel.data.predictions.reader import read_for_selection
    from ensel.models.choice import make_choice

    others = [options["labels"], options["costs"]]
    files = prediction_files(files, others)
    shared.check_output(save, [*files, *others])
    method = _method(options)
    metric = method.resolved_metric
    predictions = from_files(
        files, Layout.of(options), metric.is_regression, method.imitate is None
    )
    outputs, schema = read_for_selection(predictions, options["positive"])
    outputs = outputs.without_zero_weights()
    if options["costs"]:
        method.costs = _costs(options["costs"], options["decimal"])
    method = method.for_pool(schema.names, schema.forms)
    selection = method.choose(outputs, seeds.generator(options["seed"], "select"))
    choice = make_choice(selection, schema)
    findings: verdict.Findings = {"rows": outputs.n_samples}
    if predictions.has_truth:
        findings |= verdict.judge(method, choice, outputs, schema.names, options)
    if save:
        choice.save(save)
    if as_json:
        click.echo(json.dumps(choice.record() | findings, ensure_ascii=False))
    else:
        verdict.show(choice, findings, schema.names)


def _method(options: dict[str, Any]) -> "Method":
    """Build the method from the command's options."""
    import yaml

    from ensel.selection.method import Method

    try:
        texts = dict(setting.split("=", 1) for setting in options["settings"])
        of_search = {key: yaml.safe_load(text) for key, text in texts.items()}
    except (ValueError, yaml.YAMLError):
        raise click.BadParameter("expected KEY=VALUE", param_hint="--set") from None
    keys = ["size", "metric", "objective", "search", "fusion", "budget", "keep", "cascade"]
    keys += ["imitate", "max_disagreement"]
    return Method(**{key: options[key] for key in keys}, options=of_search).resolved()


def _costs(path: str, decimal: str | None) -> dict[str, float]:
    from ensel.data.tables.readers import read_table
    from ensel.data.tables.readings import read_numbers

    table = read_table(path, ["cost"], decimal).without_empty_rows()
    values = read_numbers(table, "cost")
    return dict(zip(table.keys(table.find("member")), values, strict=True))
