"""Choose the ensemble to recommend, without looking at any test row.

A *candidate* is a row of ``selection.csv`` with two more keys: ``losses``, a jackknife of its loss
on the validation rows, and ``smooth``, its Brier score on those and the optimization rows. A
cascade has ``asked`` too, since its size is that on the test rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ensel.core.jackknife import standard_error
from ensel.core.metrics import METRICS, Metric
from ensel.studies.cross_validation import verdict
from ensel.studies.evaluation import Evaluator, Row

_NEAR = 0.02  # Within this share of the best loss, ensembles count as equally good.
_STANDARD_ERRORS = 2


def finalist(evaluator: Evaluator, rows: Sequence[Row]) -> Row:
    """Return the candidate that one pool puts forward."""
    metric = evaluator.metric
    noise = standard_error(evaluator.jackknife(min(rows, key=lambda row: _sort_key(row, metric))))
    near = _near(rows, metric, evaluator.validation_rows, noise)
    best = _smallest_of_the_best([{**row, "smooth": evaluator.brier(row)} for row in near], metric)
    return {**best, "losses": evaluator.jackknife(best)}


def recommend(candidates: Sequence[Row], metric: Metric, n_rows: int) -> Row:
    """Return the smallest of the candidates that are about as good as the best.

    Of many searches, the best on a few rows is mostly the luckiest. So the metric only rules out
    what is clearly worse. Among the rest the Brier score decides, to which every row contributes,
    and of near equals the smallest wins.
    """
    noise = standard_error(min(candidates, key=lambda row: _sort_key(row, metric))["losses"])
    return _smallest_of_the_best(_near(candidates, metric, n_rows, noise), metric)


def overruling(
    chosen: Row, baselines: Sequence[Row], cross_validated: Mapping[str, Row], metric: Metric
) -> Row | None:
    """Return the best baseline that clearly beats ``chosen``, validated or cross-validated."""

    def is_better(baseline: Row) -> bool:
        comparison = cross_validated.get(baseline["search"], {})
        if baseline["pool"] == chosen["pool"] and comparison.get("verdict") == "worse":
            return True
        pairs = zip(baseline["losses"], chosen["losses"], strict=False)
        return verdict(np.array([theirs - ours for theirs, ours in pairs]))["verdict"] == "worse"

    return min(filter(is_better, baselines), key=lambda row: _sort_key(row, metric), default=None)


def _near(rows: Sequence[Row], metric: Metric, n_rows: int, noise: float) -> list[Row]:
    """Keep the rows whose validation loss is not clearly above the lowest.

    ``noise`` is the standard error of that loss.
    """
    lowest = min(_sort_key(row, metric)[0] for row in rows)
    is_smooth = metric.needs_probabilities or metric.is_regression
    if metric.name in METRICS:
        one_row = 0 if is_smooth else 1 / n_rows
        slack = max(_NEAR * abs(lowest), one_row)
    else:  # A user's metric has a scale of its own, on which 1 need not be perfect.
        slack = _NEAR * min(abs(lowest), abs(metric.loss(lowest)))
    limit = lowest + np.fmax(slack, _STANDARD_ERRORS * noise) + 1e-12
    return [row for row in rows if _sort_key(row, metric)[0] <= limit]


def _smallest_of_the_best(rows: Sequence[Row], metric: Metric) -> Row:
    """Return the smallest ensemble among those with nearly the lowest Brier score."""
    limit = (1 + _NEAR) * min(row["smooth"] for row in rows)
    near = [row for row in rows if row["smooth"] <= limit]
    return min(near, key=lambda row: (row.get("asked", row["size"]), _sort_key(row, metric)))


def _sort_key(row: Row, metric: Metric) -> tuple[float, bool, str, str, str, int]:
    """Order by validation loss, the plainer rule, then names, so that no tie depends on order."""
    loss = metric.loss(row["validation_score"])
    if np.isnan(loss):  # The validation rows hold one class, which leaves AUC undefined.
        loss = 1 - row.get("validation_accuracy", 0)
    is_trained = row["fusion_used"] not in ("majority", "mean")
    return loss, is_trained, row["search"], row["objective"], row["fusion"], row["replication"]
