"""Explain a model to its user: beside a constant, member by member, and column by column."""

from typing import Any

import numpy as np

from ensel.core.jackknife import BLOCKS, jackknife
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.models.selection import Selection
from ensel.selection.rivals import fit_plain_rule
from ensel.studies.cross_validation import verdict

_THRESHOLDS = (0.1, 0.25, 0.5, 0.75, 0.9)
_PERCENTILES = np.linspace(0, 1, 101)


def against_constant(
    known: Samples, test: Samples, proba: np.ndarray, y_pred: np.ndarray, metric: Metric
) -> dict[str, Any]:
    """Compare a model on the test rows with the best constant answer for the ``known`` rows."""

    def repeated(answer: tuple[np.ndarray, Any], rows: Samples) -> tuple[np.ndarray, np.ndarray]:
        count = len(rows.y)
        return np.broadcast_to(answer[0], (count, len(answer[0]))), np.full(count, answer[1])

    answers: list[tuple[np.ndarray, Any]]
    if known.target.is_regression:
        numbers = np.unique([known.mean, *np.quantile(known.y, _PERCENTILES)])
        answers = [(np.array([number]), number) for number in numbers.tolist()]
    else:
        sizes = np.bincount(known.y, known.sample_weight, proba.shape[1])[: proba.shape[1]]
        labels = {int(sizes.argmax()), known.target.positive_or_last or 0}
        answers = [
            (sizes / sizes.sum(), label) for label in sorted(labels, key=lambda k: -sizes[k])
        ]
    losses = [metric.loss(metric.score(known, *repeated(answer, known))) for answer in answers]
    best = answers[np.nan_to_num(losses, nan=np.inf).argmin()]

    block = test.independent_blocks(BLOCKS, np.random.default_rng(0))
    theirs = jackknife(metric, test, *repeated(best, test), block)
    ours = jackknife(metric, test, proba, y_pred, block)
    shown = (
        None if metric.needs_probabilities else known.target.decode(np.array([best[1]])).tolist()[0]
    )
    return {"answer": shown, "score": theirs[0], **verdict(metric.loss(theirs) - metric.loss(ours))}


def leaderboard(
    names: list[str], chosen: Selection, known: Outputs, test: Outputs, metric: Metric
) -> list[dict[str, Any]]:
    """Score each member alone, on the rows that chose and on the test rows, best first."""
    weights = dict(zip(chosen.members.tolist(), chosen.shares.tolist(), strict=True))
    rows = []
    for position, name in enumerate(names):
        fusion = fit_plain_rule(known.members([position]), metric)
        row: dict[str, Any] = {"member": name, "weight": weights.get(position, 0.0)}
        for column, outputs in [("out_of_fold_score", known), ("test_score", test)]:
            proba = fusion.probabilities(outputs.members([position]))
            row[column] = metric.score(outputs, proba, fusion.decide(proba))
        rows.append(row)
    return sorted(rows, key=lambda row: metric.loss(row["out_of_fold_score"]))


def thresholds(test: Samples, proba: np.ndarray, own: float | None) -> list[dict[str, float]]:
    """Return the positive class's precision and recall at a few thresholds, and the model's own."""
    is_positive, weights = test.y == test.target.positive_or_last, test.row_weights
    rows = []
    for threshold in sorted({*_THRESHOLDS, 0.5 if own is None else own}):
        flagged = weights * (proba[:, test.target.positive_or_last] >= threshold)
        with np.errstate(invalid="ignore"):
            hits = flagged @ is_positive
            found = {"precision": hits / flagged.sum(), "recall": hits / (weights @ is_positive)}
        rows.append({"threshold": threshold, "flagged": flagged.sum() / weights.sum()} | found)
    return rows
