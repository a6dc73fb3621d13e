"""Cross-validate what ``ensel select`` has chosen, and print the result."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

import click
import numpy as np

from ensel.core import seeds
from ensel.core.outputs import Outputs
from ensel.core.splits import Folds
from ensel.models.choice import Choice
from ensel.models.selection import Selection
from ensel.selection.method import Method
from ensel.selection.rivals import strongest_member
from ensel.studies import cross_validation
from ensel.studies.cross_validation import Comparison, Contribution, Score

_OTHER_BUDGETS = (0.25, 0.5, 2)  # Times the budget or, without one, the choice's cost.


class Findings(TypedDict, total=False):
    """What ``--json`` adds to the choice's record."""

    rows: int
    cross_validated: Comparison
    contributions: list[Contribution]
    other_budgets: list[Score]


def judge(
    method: Method, choice: Choice, outputs: Outputs, names: list[str], options: dict[str, Any]
) -> Findings:
    """Cross-validate the method beside its baselines and, given costs, at other budgets."""
    outputs, metric = method.narrowed(outputs), method.resolved_metric
    rng = seeds.generator(options["seed"], "folds")
    folds = outputs.samples.given_folds_or_kfold(options["folds"], rng)

    def choose(rows: Outputs, method: Method = method) -> Selection:
        return method.choose(rows, seeds.generator(options["seed"], "select"))

    affordable = method.affordable(outputs.n_members)
    try:
        scores = cross_validation.cross_validate(
            choose, outputs, metric, folds, rng, _progress, affordable
        )
    except ValueError:
        if method.imitate is None:
            raise
        return {}  # The folds have too few rows for a guarantee of their own.
    best = strongest_member(outputs, metric, affordable)
    scores["selected"] |= {"size": len(choice.members), "fusion": choice.fusion}
    scores["all"] |= {"size": len(names)}
    scores["single_best"] |= {"size": 1, "member": names[best]}
    if choice.fitted.cascade:
        scores["selected"]["mean_asked"] = sum(choice.fitted.cascade.reached)
    findings: Findings = {"cross_validated": scores}
    findings["contributions"] = cross_validation.contributions(choice, outputs, metric)
    if method.costs is None or choice.mean_cost is None:
        return findings

    costs = np.asarray(method.costs, float)
    scores["selected"]["mean_cost"] = choice.mean_cost
    scores["all"]["mean_cost"], scores["single_best"]["mean_cost"] = costs.sum(), costs[best]
    findings["other_budgets"] = []
    for times in _OTHER_BUDGETS if method.imitate is None else ():
        budget = float(f"{times * (method.budget or choice.mean_cost):.3g}")
        other = partial(choose, method=replace(method, budget=budget))
        with suppress(ValueError):  # That budget is too low.
            score = cross_validation.held_out_score(other, outputs, metric, _progress(folds))
            findings["other_budgets"].append({"budget": budget} | score)
    return findings


def _progress(steps: Folds) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, "Cross-validating", leave=False, delay=0.5, unit="fold")


def show(choice: Choice, findings: Findings, pool_names: list[str]) -> None:
    """Print the members, what they cost, and how well they do."""
    count = f"{len(choice.members)} of {choice.pool_size}"
    click.echo(f"Chosen: {count} members, fused by {choice.fusion}")
    if "contributions" in findings:
        _show_contributions(choice, findings["contributions"])
    if choice.threshold is not None:
        click.echo(f"Threshold: {choice.positive!r} from a probability of {choice.threshold:.4g}")
    if choice.fitted.cascade or choice.costs is not None or choice.guarantee:
        _show_spending(choice)
    if guarantee := choice.guarantee:
        _show_guarantee(guarantee, pool_names)
    if "cross_validated" in findings:
        _show_scores(findings["cross_validated"], choice.metric, findings["rows"])
    if others := findings.get("other_budgets"):
        click.echo(f"\nCross-validated {choice.metric} at other budgets:")
        for other in others:
            click.echo(f"  {other['score']:.4f}  a budget of {other['budget']:g}{_cost(other)}")


def _show_contributions(choice: Choice, members: list[Contribution]) -> None:
    names = choice.schema.names
    width = max(len("member"), *map(len, names))
    click.echo(f"  {'member':<{width}}  weight  {choice.metric} lost without it, on these rows")
    for name, member in zip(names, members, strict=True):
        lost = "" if member["lost_without"] is None else f"{member['lost_without']:+.4f}"
        form = f"  (read as {choice.forms[name]})" if name in choice.forms else ""
        if name in choice.confident:
            form += "  (with its confidence)"
        click.echo(f"  {name:<{width}}  {member['weight']:>6.1%}  {lost}{form}".rstrip())


def _show_spending(choice: Choice) -> None:
    names, reached = choice.schema.names, choice.reached
    assert reached is not None
    if choice.fitted.cascade:
        click.echo(f"Cascade: asks {reached.sum():.1f} for a row, in this order")
    width = max(len("member"), *map(len, names))
    click.echo(f"  {'member':<{width}}  rows asked" + "  price" * (choice.costs is not None))
    for index in np.searchsorted(choice.members, choice.order):
        price = "" if choice.costs is None else f"  {choice.costs[index]:g}"
        click.echo(f"  {names[index]:<{width}}  {reached[index]:>10.1%}{price}")
    if choice.costs is not None:
        click.echo(f"Cost for a row: {choice.mean_cost:.4g}")


def _show_guarantee(guarantee: dict[str, Any], pool_names: list[str]) -> None:
    whom = "the whole pool" if guarantee["imitates"] == "all" else pool_names[guarantee["imitates"]]
    if not (bound := guarantee["disagreement_bound"]):
        click.echo(f"Nothing cheaper could be certified, so every row goes to {whom}.")
        return
    click.echo(
        f"With 95% confidence, it differs from {whom} on at most {bound:.2%} of new rows. "
        f"{guarantee['certifying_rows']} rows certify that."
    )


def _show_scores(scores: Comparison, metric: str, n_rows: int) -> None:
    best = scores["single_best"]["member"]
    baselines = {
        "single_best": f"{cross_validation.member_title(scores)} ({best})",
        "all": cross_validation.plain_title(scores),
    }
    click.echo(f"\nCross-validated {metric} on {n_rows} rows:")
    for key, title in ({"selected": "this selection"} | baselines).items():
        click.echo(f"  {scores[key]['score']:.4f}  {title}{_cost(scores[key])}")
    for key, title in baselines.items():
        click.echo(cross_validation.in_words(scores[key], title))


def _cost(score: Score) -> str:
    return f", at {score['mean_cost']:.4g} for a row" if "mean_cost" in score else ""
