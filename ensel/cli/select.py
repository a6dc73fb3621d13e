"""``ensel select``."""

import json
import sys
from typing import Any

import click

from ensel.cli import shared


@click.command()
@click.argument("files", nargs=-1, required=True, type=shared.FILE)
@click.option("--target", help="The column of true labels. An .npz, or labels alone, need none.")
@click.option("--labels", type=shared.FILE, help="A separate file that holds the target.")
@click.option("--id", help="The column by which files are joined. A plain one is found unaided.")
@click.option("--group", "--groups", help="A column whose rows must stay in one fold.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column that is not a model's.")
@click.option("--size", type=int, help="How many members to keep.  [default: found by the search]")
@shared.metric
@click.option("--objective", default="auto", show_default=True)
@click.option("--search", default="swap", show_default=True)
@click.option("--fusion", default="auto", show_default=True)
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="An option of the search."
)
@click.option("--costs", type=shared.FILE, help="A table with the columns member and cost.")
@click.option("--budget", type=float, help="The most that the chosen members may cost together.")
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--save", "--output", "-o", metavar="FILE", help="Save the choice for `ensel predict`."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.decimal
@shared.plugin
def select(files: tuple[str, ...], as_json: bool, save: str | None, **given: Any) -> None:
    """Pick an ensemble from models' predictions on rows that they were not trained on.

    FILES is one table with a column for each model, an .npz, or a file for each model. Scores
    come from cross-validating the whole selection; the final choice then uses all rows.
    """
    from ensel.core import seeds
    from ensel.core.metrics import get_metric
    from ensel.data.encoding import encode, group_codes
    from ensel.data.mistakes import check_members
    from ensel.data.predictions.own_predictions import read_predictions
    from ensel.fusion.rule import plain_rule
    from ensel.selection.problem import best_member
    from ensel.studies.cross_validation import cross_validate

    shared.check_output(save, [*files, given["labels"], given["costs"]])
    method, metric = _method(given), get_metric(given["metric"])
    reading = {key: given[key] for key in ("target", "labels", "id", "group", "drop", "decimal")}
    table = read_predictions(files, **reading)
    outputs, classes = encode(table.values, table.y, table.classes)
    names, groups = table.names, group_codes(table.groups, outputs.n_samples)
    label_members = table.label_members
    del table
    check_members(outputs, classes, names)
    if given["costs"]:
        method.costs = _costs(given["costs"], names, given["decimal"])

    def choose(rows: Any, their_groups: Any) -> Any:
        rng = seeds.generator(given["seed"], "select")
        return method.choose(rows, classes, rng, groups=their_groups, names=names)

    choice = choose(outputs, groups)
    choice.label_members = label_members
    rng = seeds.generator(given["seed"], "folds")
    scores = cross_validate(choose, outputs, metric, given["folds"], rng, groups, _progress)
    plain = plain_rule(metric, outputs.probabilities is not None)
    scores["selected"] |= {"size": len(choice.members), "fusion": choice.fusion}
    scores["all"] |= {"size": len(names), "fusion": plain}
    scores["single_best"] |= {"size": 1, "member": names[best_member(outputs, metric)]}
    if save:
        choice.save(save)
    if as_json:
        record = choice.record() | {"rows": outputs.n_samples, "cross_validated": scores}
        click.echo(json.dumps(record, ensure_ascii=False))
    else:
        _show(choice, scores, outputs.n_samples)


def _method(given: dict[str, Any]) -> Any:
    import yaml

    from ensel.selection.method import Method

    try:
        options = {k: yaml.safe_load(v) for k, v in (s.split("=", 1) for s in given["settings"])}
    except (ValueError, yaml.YAMLError):
        raise click.BadParameter("expected KEY=VALUE", param_hint="--set") from None
    keys = ("size", "metric", "objective", "search", "fusion", "budget")
    return Method(**{key: given[key] for key in keys}, options=options).resolved()


def _costs(path: str, names: list[str], decimal: str | None) -> list[float]:
    from ensel.data.tables.readers import read_table
    from ensel.data.tables.readings import read_numbers
    from ensel.selection.bounds import costs_in_order

    table = read_table(path, ["cost"], decimal).without_empty_rows()
    values = read_numbers(table, "cost")
    return costs_in_order(dict(zip(table.keys(table.find("member")), values, strict=True)), names)


def _progress(steps: range) -> Any:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, "Cross-validating", leave=False, delay=0.5, unit="fold")


def _show(choice: Any, scores: dict[str, Any], rows: int) -> None:
    click.echo(
        f"Chosen: {len(choice.members)} of {choice.pool_size} members, fused by {choice.fusion}"
    )
    for name, weight in zip(choice.names, choice.weights, strict=True):
        click.echo(f"  {name}" + (f"  (weight {weight})" if choice.weights.max() > 1 else ""))
    click.echo(f"\nCross-validated {choice.metric} on {rows} rows:")
    for key, title in [
        ("selected", "this selection"),
        ("all", f"whole pool, fused by {scores['all']['fusion']}"),
        ("single_best", f"best single member ({scores['single_best']['member']})"),
    ]:
        click.echo(f"  {scores[key]['score']:.4f}  {title}")
