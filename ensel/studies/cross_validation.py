"""Cross-validate a whole selection, beside the best member and the plain rule."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypedDict

import numpy as np

from ensel.core.jackknife import BLOCKS, interval, jackknife, standard_error
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.splits import Folds
from ensel.fusion.rule import Fusion
from ensel.models.selection import Selection
from ensel.selection.rivals import fit_plain_rule, loss_of, strongest_member

# The variance factor at chance and far from it, and the standard errors at which it is halfway.
# They were set on other seeds than those that ``benchmarks/intervals.py`` reports.
_CHANCE_FACTOR, _CLEAR_FACTOR, _HALFWAY = 3.0, 1.4, 4.0
_MOST_WEIGHED = 50  # Members for which the loss without them is worked out.


class Score(TypedDict, total=False):
    """How one ensemble did out of fold. A baseline also has the selection's gain over it."""

    score: float
    accuracy: float
    gain: float | None
    interval: list[float] | None
    verdict: str
    fusion: str
    size: int
    member: str
    mean_asked: float
    mean_cost: float
    budget: float
    within_budget: bool


Comparison = dict[str, Score]
"""The scores of ``selected``, and of the baselines ``all`` and ``single_best``."""


class Contribution(TypedDict):
    """A chosen member's share of the weight, and what the metric loses without it."""

    position: int
    weight: float
    lost_without: float | None


def cross_validate(
    choose: Callable[[Outputs], Selection],
    outputs: Outputs,
    metric: Metric,
    folds: Folds,
    rng: np.random.Generator,
    progress: Callable[[Folds], Iterable[tuple[np.ndarray, np.ndarray]]] = iter,
    affordable: np.ndarray | None = None,
) -> Comparison:
    """Score the selection, the plain mean or vote of all, and the best ``affordable`` member.

    Members, fusion, the best member and every threshold are all chosen anew in each fold. Each
    baseline also has the selection's ``gain`` over it, with a paired 95% ``interval``.
    """
    if not len(folds):
        raise ValueError("cross-validation needs at least two rows, in two groups, folds or times")
    keys = ("selected", "all", "single_best")
    proba = {key: np.empty((outputs.n_samples, outputs.n_classes)) for key in keys}
    y_pred = {key: np.empty_like(outputs.y) for key in keys}
    for train, test in progress(folds):
        train_outputs, test_outputs = outputs.rows(train), outputs.rows(test)
        choice = choose(train_outputs)
        best = np.array([strongest_member(train_outputs, metric, affordable)])
        ensembles = {
            "selected": (np.repeat(choice.members, choice.weights), choice.fitted),
            "all": (np.arange(outputs.n_members), fit_plain_rule(train_outputs, metric)),
            "single_best": (best, fit_plain_rule(train_outputs.members(best), metric)),
        }
        for key, (members, fusion) in ensembles.items():
            proba[key][test] = fusion.probabilities(test_outputs.ensemble(members))
            y_pred[key][test] = fusion.decide(proba[key][test])

    tested = folds.tested
    truth = outputs.samples.take(tested)
    block = truth.independent_blocks(BLOCKS, rng)
    proba = {key: proba[key][tested] for key in keys}
    y_pred = {key: y_pred[key][tested] for key in keys}
    scores = {key: jackknife(metric, truth, proba[key], y_pred[key], block) for key in keys}
    factor = _variance_factor(scores["selected"], outputs, truth, metric, block)
    results: Comparison = {}
    for key in keys:
        results[key] = {"score": float(scores[key][0])}
        if not outputs.target.is_regression:
            results[key]["accuracy"] = METRICS["accuracy"].score(truth, proba[key], y_pred[key])
        if key != "selected":
            gains = metric.loss(scores[key]) - metric.loss(scores["selected"])
            results[key] |= verdict(gains, factor)
    results["all"]["fusion"] = outputs.plain_rule
    if affordable is not None and len(affordable) < outputs.n_members:
        results["single_best"]["within_budget"] = True
    return results


def held_out_score(
    choose: Callable[[Outputs], Selection],
    outputs: Outputs,
    metric: Metric,
    folds: Iterable[tuple[np.ndarray, np.ndarray]],
) -> Score:
    """Return the out-of-fold score of a selection alone, and its mean cost for a row."""
    tested, proba, y_pred, costs = [], [], [], []
    for train, test in folds:
        choice = choose(outputs.rows(train))
        tested.append(np.arange(outputs.n_samples)[test])
        proba.append(choice.fuse(outputs.rows(test).members(choice.members)))
        y_pred.append(choice.fitted.decide(proba[-1]))
        costs.append(choice.mean_cost or 0)
    truth = outputs.samples.take(np.concatenate(tested))
    score = metric.score(truth, np.concatenate(proba), np.concatenate(y_pred))
    return {"score": score, "mean_cost": float(np.mean(costs))}


def _variance_factor(
    selected: np.ndarray, outputs: Outputs, truth: Samples, metric: Metric, block: np.ndarray
) -> float:
    """Return by how much a gain's variance exceeds that of a jackknife over the rows.

    The jackknife takes each row's result as independent. But every row also helps to choose for
    the other folds, and may have helped to train their members. That counts most where all that
    was learned is luck, so the factor falls as the selection draws clear of a constant answer.
    """
    constant = [truth.mean] if outputs.target.is_regression else outputs.class_shares
    proba = np.broadcast_to(constant, (len(truth.y), outputs.n_classes))
    leads = metric.loss(jackknife(metric, truth, proba, None, block)) - metric.loss(selected)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.nan_to_num(np.divide(leads[0], standard_error(leads))).clip(0, 1000)
    return _CLEAR_FACTOR + (_CHANCE_FACTOR - _CLEAR_FACTOR) / (1 + (z / _HALFWAY) ** 4)


def verdict(gains: np.ndarray, variance_factor: float = 1) -> Score:
    """Say from a jackknife of a gain whether it is clearly above or below 0."""
    if (ends := interval(gains, variance_factor)) is None:
        return {"gain": None, "interval": None, "verdict": "unclear"}
    word = "unclear"
    if ends[0] > 0:
        word = "better"
    elif ends[1] < 0:
        word = "worse"
    return {"gain": float(gains[0]), "interval": ends, "verdict": word}


def contributions(choice: Selection, outputs: Outputs, metric: Metric) -> list[Contribution]:
    """Find each member's share of the weight, and what the metric loses on these rows without it.

    The fusion is fitted again to the others, and the decision stays as it is.
    """
    members = np.repeat(choice.members, choice.weights)
    whole = replace(choice.fitted, cascade=None)
    if outputs.target.is_open:  # They may have been narrowed since.
        whole.class_shares = outputs.class_shares
    loss = loss_of(whole, outputs.ensemble(members), metric)
    rows: list[Contribution] = []
    for member, share in zip(choice.members.tolist(), choice.shares.tolist(), strict=True):
        lost = None
        if 1 < len(choice.members) <= _MOST_WEIGHED:
            rest = outputs.ensemble(members[members != member])
            rest = rest if choice.fitted.uses_probabilities else rest.without_probabilities()
            refitted = Fusion.fit(choice.fusion, rest, metric)
            lost = loss_of(replace(refitted, decision=choice.fitted.decision), rest, metric) - loss
        rows.append({"position": member, "weight": share, "lost_without": lost})
    return rows


def member_title(scores: Comparison, title: str = "the best single member") -> str:
    """Return what to call the baseline ``single_best``."""
    return title + " within the budget" * scores["single_best"].get("within_budget", False)


def plain_title(scores: Comparison) -> str:
    """Return what to call the baseline ``all``."""
    rule = "mean" if scores["all"]["fusion"] == "mean" else "vote"
    return f"the plain {rule} of all"


def in_words(result: Score, baseline: str) -> str:
    """Say in one sentence how the selection compares with a baseline."""
    if result["interval"] is None:
        return f"There are too few rows to compare the selection with {baseline}."
    gain = result["gain"]
    low, high = result["interval"]
    claim = {"better": "beats", "worse": "is worse than", "unclear": "does not clearly beat"}
    ends = f"95% interval {low:+.4f} to {high:+.4f}"
    return f"The selection {claim[result['verdict']]} {baseline}: gain {gain:+.4f}, {ends}."
