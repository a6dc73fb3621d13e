"""``ensel select``."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import click

from ensel.cli import shared


@click.command()
@shared.files
@click.option(
    "--target", help="The column of true labels or values. An .npz, or labels alone, need none."
)
@click.option("--labels", type=shared.FILE, help="A separate file that holds the target.")
@click.option("--id", help="The column by which files are joined. A plain one is found unaided.")
@click.option("--group", "--groups", help="A column whose rows must stay in one fold.")
@click.option("--fold", help="A column of folds for the cross-validation.")
@shared.time
@click.option("--weight", help="A column of sample weights.")
@click.option("--positive", help="The positive class.  [default: the one that sorts last]")
@shared.prediction
@shared.member
@click.option("--keep", multiple=True, metavar="MEMBER", help="A member that must stay.")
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
@click.option("--cascade", is_flag=True, help="Ask members in order, only until a row is settled.")
@click.option("--folds", type=click.IntRange(min=2), default=5, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--save", "--output", "-o", metavar="FILE", help="Save the choice for `ensel predict`."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.decimal
@shared.day_first
@shared.plugin
def select(files: Sequence[str], as_json: bool, save: str | None, **given: Any) -> None:
    """Pick an ensemble from models' predictions on rows that they were not trained on.

    FILES is one table with a column for each model, an .npz or .npy, a file or folder for each
    model, or a folder of those.
    Scores come from cross-validating the whole selection; the final choice then uses all rows.
    """
    from ensel.core import seeds
    from ensel.data.predictions.loading import load_pool
    from ensel.data.splits import Folds
    from ensel.studies import cross_validation
    from ensel.workflow.prediction_files import prediction_files

    files = prediction_files(files, [given["labels"], given["costs"]])
    shared.check_output(save, [*files, given["labels"], given["costs"]])
    method = _method(given)
    pool = load_pool(files, given | {"numbers": method.judge.of_numbers}).without_unweighted_rows()
    outputs, names, metric = pool.outputs, pool.members.names, method.judge
    assert names
    if given["costs"]:
        method.costs = _costs(given["costs"], given["decimal"])
    method = method.among(names)

    def choose(rows: Any, groups: Any) -> Any:
        return method.choose(rows, seeds.generator(given["seed"], "select"), None, groups, names)

    choice = choose(outputs, pool.groups)
    choice.note_forms(pool.members)
    choice.layout = pool.layout
    rng = seeds.generator(given["seed"], "folds")
    drawn = Folds.draw(outputs.y, given["folds"], rng, pool.groups, outputs.times, pool.folds)
    scores = cross_validation.cross_validate(
        choose, outputs, metric, drawn, rng, pool.groups, _progress
    )
    scores["selected"] |= {"size": len(choice.members), "fusion": choice.fusion}
    scores["all"] |= {"size": len(names), "fusion": cross_validation.baseline_rule(outputs)}
    best = names[cross_validation.strongest_member(outputs, metric)]
    scores["single_best"] |= {"size": 1, "member": best}
    members = cross_validation.contributions(choice, outputs, metric)
    if choice.fitted.cascade:
        steps = choice.fitted.steps(outputs.members(choice.members, choice.weights))
        scores["selected"]["mean_asked"] = float(steps.mean())
    if save:
        choice.save(save)
    if as_json:
        found = {"rows": outputs.n_samples, "cross_validated": scores, "contributions": members}
        click.echo(json.dumps(choice.record() | found, ensure_ascii=False))
    else:
        _show(choice, members, scores, outputs.n_samples)


def _method(given: dict[str, Any]) -> Any:
    import yaml

    from ensel.selection.method import Method

    try:
        options = {k: yaml.safe_load(v) for k, v in (s.split("=", 1) for s in given["settings"])}
    except (ValueError, yaml.YAMLError):
        raise click.BadParameter("expected KEY=VALUE", param_hint="--set") from None
    keys = ("size", "metric", "objective", "search", "fusion", "budget", "keep", "cascade")
    return Method(**{key: given[key] for key in keys}, options=options).resolved()


def _costs(path: str, decimal: str | None) -> dict[str, float]:
    from ensel.data.tables.readers import read_table
    from ensel.data.tables.readings import read_numbers

    table = read_table(path, ["cost"], decimal).without_empty_rows()
    values = read_numbers(table, "cost")
    return dict(zip(table.keys(table.find("member")), values, strict=True))


def _progress(steps: Any) -> Any:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, "Cross-validating", leave=False, delay=0.5, unit="fold")


def _show(choice: Any, members: list[dict[str, Any]], scores: dict[str, Any], rows: int) -> None:
    from ensel.studies.cross_validation import in_words

    click.echo(
        f"Chosen: {len(choice.members)} of {choice.pool_size} members, fused by {choice.fusion}"
    )
    width = max(len("member"), *map(len, choice.names))
    click.echo(f"  {'member':<{width}}  weight  {choice.metric} lost without it, on these rows")
    for name, member in zip(choice.names, members, strict=True):
        lost = "" if member["lost_without"] is None else f"{member['lost_without']:+.4f}"
        form = f"  (read as {choice.forms[name]})" if name in choice.forms else ""
        click.echo(f"  {name:<{width}}  {member['weight']:>6.1%}  {lost}{form}".rstrip())
    if choice.fitted.cascade:
        order = ", ".join(choice.names[place] for place in choice.fitted.cascade.order)
        click.echo(
            f"Cascade: asks {scores['selected']['mean_asked']:.1f} for a row, in the order {order}"
        )
    if choice.threshold is not None:
        click.echo(f"Threshold: {choice.positive!r} from a probability of {choice.threshold:.4g}")
    baselines = {
        "single_best": f"the best single member ({scores['single_best']['member']})",
        "all": f"the plain {'mean' if scores['all']['fusion'] == 'mean' else 'vote'} of all",
    }
    click.echo(f"\nCross-validated {choice.metric} on {rows} rows:")
    for key, title in ({"selected": "this selection"} | baselines).items():
        click.echo(f"  {scores[key]['score']:.4f}  {title}")
    for key, title in baselines.items():
        click.echo(in_words(scores[key], title))
