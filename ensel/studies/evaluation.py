"""Scoring selected ensembles beside the baselines, and recommending one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.data.splits import Folds
from ensel.fusion.auto import fit_fusion, out_of_fold
from ensel.fusion.rule import Fusion, plain_rule
from ensel.parts import registry
from ensel.studies.cross_validation import strongest_member

_RANDOM_DRAWS, _RANDOM_DRAWS_IF_TRAINED = 30, 5
_NEAR = 0.02  # Within this share of the best loss, or one row, ensembles count as equally good.


class Evaluator:
    """Fits fusion on the optimization rows, and scores ensembles on the validation and test rows.

    Without validation rows, the optimization rows stand in, with fusion out of fold. The first of
    the ``metrics`` gives the ``score`` columns.
    """

    def __init__(
        self,
        splits: Mapping[str, Outputs | None],
        metrics: Sequence[Metric],
        rng_for: Callable[..., np.random.Generator],
        groups: np.ndarray | None = None,
        with_probabilities: Collection[str] = (),
    ) -> None:
        fit, test = splits["optimization"], splits["test"]
        assert fit and test
        self.fit, self.metric, self._others = fit, metrics[0], metrics[1:]
        self._scored = {"validation": splits["validation"] or fit, "test": test}
        self._rng_for, self._groups = rng_for, groups
        self._soft = {*with_probabilities, "mean", "blend"}
        self._known: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.plain = plain_rule(self.metric, fit.probabilities is not None)

    def fusion(self, members: Sequence[int], rule: str) -> Fusion:
        outputs = self._pick(self.fit, members, rule)
        return fit_fusion(rule, outputs, self.metric, self._rng_for("fusion"), self._groups)

    def scores(self, members: Sequence[int], rule: str) -> dict[str, Any]:
        """The columns of ``selection.csv`` that describe one ensemble under one rule."""
        key = (rule, *members)
        if key not in self._known:
            fusion = self.fusion(members, rule)
            distinct, weights = np.unique(members, return_counts=True)
            row = {"fusion": rule, "fusion_used": fusion.rule, "size": len(distinct)}
            row |= {"members": distinct.tolist(), "weights": weights.tolist()}
            for split, outputs in self._scored.items():
                picked = self._pick(outputs, members, rule)
                if outputs is self.fit:
                    rng = self._rng_for("folds")
                    drawn = Folds.draw(outputs.y, 5, rng, self._groups, outputs.times)
                    judged, soft = out_of_fold(fusion.rule, picked, self.metric, drawn)
                    outputs = outputs.truth().rows(judged)
                else:
                    soft = fusion.probabilities(picked)
                said = fusion.decide(soft)
                judges = {m.name: m for m in [METRICS["accuracy"], self.metric, *self._others]}
                values = {name: judge.score(outputs, soft, said) for name, judge in judges.items()}
                row[f"{split}_score"] = values[self.metric.name]
                for name in ["accuracy", *(other.name for other in self._others)]:
                    row[f"{split}_{name}"] = values[name]
            self._known[key] = row
        return self._known[key]

    def by_chance(self, size: int, rule: str) -> dict[str, float]:
        """The mean test results of random ensembles of a size."""
        key = ("random", rule, size)
        if key not in self._known:
            is_trained = rule == "auto" or registry.get("fusion", rule).traits["fit"]
            is_trained = is_trained or (self.metric.is_tuned and rule != "majority")
            rng = self._rng_for("random", size)
            rows = [
                self.scores(sorted(rng.permutation(self.fit.n_members)[:size].tolist()), rule)
                for _ in range(_RANDOM_DRAWS_IF_TRAINED if is_trained else _RANDOM_DRAWS)
            ]
            self._known[key] = {
                f"random_{column}": float(np.mean([row[column] for row in rows]))
                for column in ("test_accuracy", "test_score")
            }
        return self._known[key]

    def baselines(self, rules: Sequence[str]) -> list[dict[str, Any]]:
        """The whole pool under each rule, and the member that is best on the optimization rows."""
        everyone = list(range(self.fit.n_members))
        rows = [{"search": "all"} | self.scores(everyone, rule) for rule in rules]
        best = [strongest_member(self.fit, self.metric)]
        return [*rows, {"search": "single_best"} | self.scores(best, self.plain)]

    def recommend(self, rows: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        """The rows that could be recommended, whatever other pools offer: the best of each size."""
        best: dict[int, Mapping[str, Any]] = {}
        for row in sorted(rows, key=lambda row: _merit(row, self.metric)):
            best.setdefault(row["size"], row)
        return near_best(list(best.values()), self.metric, self.validation_rows)

    @property
    def validation_rows(self) -> int:
        return self._scored["validation"].n_samples

    def _pick(self, outputs: Outputs, members: Sequence[int], rule: str) -> Outputs:
        return (outputs if rule in self._soft else outputs.without_probabilities()).ensemble(
            members
        )


def near_best(
    rows: Sequence[Mapping[str, Any]], metric: Metric, n_rows: int
) -> list[Mapping[str, Any]]:
    """The rows that are about as good as the best on the validation rows, smallest first."""
    lowest = min(_merit(row, metric)[0] for row in rows)
    if metric.name in METRICS:
        slack = max(_NEAR * abs(lowest), 0 if metric.needs_probabilities else 1 / n_rows)
    else:  # A user's metric has a scale of its own, on which 1 need not be perfect.
        slack = _NEAR * min(abs(lowest), abs(metric.loss(lowest)))
    reach = lowest + slack + 1e-12
    near = [row for row in rows if _merit(row, metric)[0] <= reach]
    return sorted(near, key=lambda row: (row["size"], _merit(row, metric)))


def _merit(row: Mapping[str, Any], metric: Metric) -> tuple[Any, ...]:
    """Validation loss, then the plainer rule, then names, so that no tie depends on order."""
    loss = metric.loss(row["validation_score"])
    if np.isnan(loss):  # The validation rows hold one class, which leaves AUC undefined.
        loss = 1 - row["validation_accuracy"]
    is_trained = row["fusion_used"] not in ("majority", "mean")
    return loss, is_trained, row["search"], row["objective"], row["fusion"], row["replication"]
