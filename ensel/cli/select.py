"""``ensel select``."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    from ensel.core.outputs import Outputs
    from ensel.core.splits import Folds
    from ensel.models.choice import Choice
    from ensel.models.selection import Selection
    from ensel.selection.method import Method
    from ensel.studies.cross_validation import Comparison, Contribution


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
def select(files: Sequence[str], as_json: bool, save: str | None, **options: Any) -> None:
    """Pick an ensemble from models' predictions on rows that they were not trained on.

    FILES is one table with a column for each model, an .npz or .npy, a file or folder for each
    model, or a folder of those. Scores come from cross-validating the whole selection; the final
    choice then uses all rows.
    """
    from ensel.data.predictions.files import Layout, from_files
    from ensel.data.predictions.paths import prediction_files
    from ensel.data.predictions.reader import read_for_selection
    from ensel.models.choice import make_choice
    from ensel.studies.cross_validation import contributions

    others = [options["labels"], options["costs"]]
    files = prediction_files(files, others)
    shared.check_output(save, [*files, *others])
    method = _method(options)
    metric = method.resolved_metric
    predictions = from_files(files, Layout.of(options), metric.is_regression)
    outputs, schema = read_for_selection(predictions, options["positive"])
    outputs = outputs.without_zero_weights()
    if options["costs"]:
        method.costs = _costs(options["costs"], options["decimal"])
    method = method.for_pool(schema.names, schema.forms)
    selection, scores = _choose_and_score(
        method, outputs, schema.names, options["folds"], options["seed"]
    )
    choice = make_choice(selection, schema)
    members = contributions(choice, outputs, metric)
    if save:
        choice.save(save)
    if as_json:
        found = {"rows": outputs.n_samples, "cross_validated": scores, "contributions": members}
        click.echo(json.dumps(choice.record() | found, ensure_ascii=False))
    else:
        _show_choice(choice, members, scores)
        _show_scores(scores, choice.metric, outputs.n_samples)


def _choose_and_score(
    method: "Method", outputs: "Outputs", names: list[str], n_folds: int, seed: int
) -> tuple["Selection", "Comparison"]:
    """Select on all rows, and cross-validate the method beside its baselines."""
    from ensel.core import seeds
    from ensel.studies.cross_validation import cross_validate, strongest_member

    def choose(rows: "Outputs") -> "Selection":
        return method.choose(rows, seeds.generator(seed, "select"))

    selection = choose(outputs)
    metric = method.resolved_metric
    rng = seeds.generator(seed, "folds")
    folds = outputs.samples.given_folds_or_kfold(n_folds, rng)
    scores = cross_validate(choose, outputs, metric, folds, rng, progress=_progress)
    scores["selected"] |= {"size": len(selection.members), "fusion": selection.fusion}
    scores["all"] |= {"size": len(names)}
    scores["single_best"] |= {"size": 1, "member": names[strongest_member(outputs, metric)]}
    if selection.fitted.cascade:
        steps = selection.fitted.steps(outputs.members(selection.members, selection.weights))
        scores["selected"]["mean_asked"] = float(steps.mean())
    return selection, scores


def _method(options: dict[str, Any]) -> "Method":
    """Build the method from the command's options."""
    import yaml

    from ensel.selection.method import Method

    try:
        texts = dict(setting.split("=", 1) for setting in options["settings"])
        of_search = {key: yaml.safe_load(text) for key, text in texts.items()}
    except (ValueError, yaml.YAMLError):
        raise click.BadParameter("expected KEY=VALUE", param_hint="--set") from None
    keys = ("size", "metric", "objective", "search", "fusion", "budget", "keep", "cascade")
    return Method(**{key: options[key] for key in keys}, options=of_search).resolved()


def _costs(path: str, decimal: str | None) -> dict[str, float]:
    from ensel.data.tables.readers import read_table
    from ensel.data.tables.readings import read_numbers

    table = read_table(path, ["cost"], decimal).without_empty_rows()
    values = read_numbers(table, "cost")
    return dict(zip(table.keys(table.find("member")), values, strict=True))


def _progress(steps: "Folds") -> Iterable[Any]:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, "Cross-validating", leave=False, delay=0.5, unit="fold")


def _show_choice(choice: "Choice", members: list["Contribution"], scores: "Comparison") -> None:
    names = choice.schema.names
    click.echo(
        f"Chosen: {len(choice.members)} of {choice.pool_size} members, fused by {choice.fusion}"
    )
    width = max(len("member"), *map(len, names))
    click.echo(f"  {'member':<{width}}  weight  {choice.metric} lost without it, on these rows")
    for name, member in zip(names, members, strict=True):
        lost = "" if member["lost_without"] is None else f"{member['lost_without']:+.4f}"
        form = f"  (read as {choice.forms[name]})" if name in choice.forms else ""
        click.echo(f"  {name:<{width}}  {member['weight']:>6.1%}  {lost}{form}".rstrip())
    if choice.fitted.cascade:
        order = ", ".join(names[index] for index in choice.fitted.cascade.order)
        click.echo(
            f"Cascade: asks {scores['selected']['mean_asked']:.1f} for a row, in the order {order}"
        )
    if choice.threshold is not None:
        click.echo(f"Threshold: {choice.positive!r} from a probability of {choice.threshold:.4g}")


def _show_scores(scores: "Comparison", metric: str, n_rows: int) -> None:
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
