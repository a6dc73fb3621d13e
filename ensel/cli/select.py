"""``ensel select``."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    from ensel.data.predictions.loading import LoadedPool
    from ensel.models.choice import Choice
    from ensel.selection.method import Method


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
@shared.weight
@shared.positive
@shared.prediction
@shared.member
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
    model, or a folder of those. Scores come from cross-validating the whole selection; the final
    choice then uses all rows.
    """
    from ensel.data.predictions.loading import load_pool
    from ensel.data.predictions.paths import prediction_files
    from ensel.studies.cross_validation import contributions

    others = [given["labels"], given["costs"]]
    files = prediction_files(files, others)
    shared.check_output(save, [*files, *others])
    method = _method(given)
    pool = load_pool(files, given | {"numbers": method.resolved_metric.is_regression})
    pool = pool._replace(outputs=pool.outputs.without_zero_weights())
    if given["costs"]:
        method.costs = _costs(given["costs"], given["decimal"])
    method = method.among(pool.members.names)
    choice, scores = _choose_and_judge(method, pool, given["folds"], given["seed"])
    members = contributions(choice, pool.outputs, method.resolved_metric)
    n_rows = pool.outputs.n_samples
    if save:
        choice.save(save)
    if as_json:
        found = {"rows": n_rows, "cross_validated": scores, "contributions": members}
        click.echo(json.dumps(choice.record() | found, ensure_ascii=False))
    else:
        _show_choice(choice, members, scores)
        _show_scores(scores, choice.metric, n_rows)


def _choose_and_judge(
    method: "Method", pool: "LoadedPool", n_folds: int, seed: int
) -> tuple["Choice", dict[str, Any]]:
    """The choice on all rows, and the cross-validated scores of the method and its baselines."""
    from ensel.core import seeds
    from ensel.studies.cross_validation import cross_validate, strongest_member

    outputs, names = pool.outputs, pool.members.names
    assert names

    def choose(rows: Any) -> "Choice":
        return method.choose(rows, seeds.generator(seed, "select"), names=names)

    choice = choose(outputs)
    choice.note_forms(pool.members)
    choice.layout = pool.layout
    rng = seeds.generator(seed, "folds")
    drawn = outputs.samples.given_folds_or_kfold(n_folds, rng)
    scores = cross_validate(choose, outputs, method.resolved_metric, drawn, rng, progress=_progress)
    scores["selected"] |= {"size": len(choice.members), "fusion": choice.fusion}
    scores["all"] |= {"size": len(names)}
    scores["single_best"] |= {
        "size": 1,
        "member": names[strongest_member(outputs, method.resolved_metric)],
    }
    if choice.fitted.cascade:
        steps = choice.fitted.steps(outputs.members(choice.members, choice.weights))
        scores["selected"]["mean_asked"] = float(steps.mean())
    return choice, scores


def _method(given: dict[str, Any]) -> "Method":
    import yaml

    from ensel.selection.method import Method

    try:
        texts = dict(setting.split("=", 1) for setting in given["settings"])
        options = {key: yaml.safe_load(text) for key, text in texts.items()}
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


def _show_choice(choice: Any, members: list[dict[str, Any]], scores: dict[str, Any]) -> None:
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


def _show_scores(scores: dict[str, Any], metric: str, n_rows: int) -> None:
    from ensel.studies.cross_validation import in_words, plain_title

    baselines = {
        "single_best": f"the best single member ({scores['single_best']['member']})",
        "all": plain_title(scores),
    }
    click.echo(f"\nCross-validated {metric} on {n_rows} rows:")
    for key, title in ({"selected": "this selection"} | baselines).items():
        click.echo(f"  {scores[key]['score']:.4f}  {title}")
    for key, title in baselines.items():
        click.echo(in_words(scores[key], title))
