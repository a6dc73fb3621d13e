"""Scoring selected ensembles beside the baselines."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core.jackknife import BLOCKS, jackknife
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.data.splits import Folds, folds
from ensel.fusion.auto import fit_fusion, out_of_fold
from ensel.fusion.rule import Fusion, plain_rule
from ensel.parts import registry
from ensel.selection.method import fusion_for
from ensel.studies.cross_validation import strongest_member

_RANDOM_DRAWS, _RANDOM_DRAWS_IF_TRAINED = 30, 5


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
        groups: Mapping[str, np.ndarray | None],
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

    def _fusion(self, members: Sequence[int], rule: str) -> Fusion:
        outputs, groups = self._pick(self.fit, members, rule), self._groups["optimization"]
        return fit_fusion(rule, outputs, self.metric, self._rng_for("fusion"), groups)

    def _fused(
        self, outputs: Outputs, members: Sequence[int], rule: str, fusion: Fusion
    ) -> tuple[Any, np.ndarray]:
        """The rows that are judged, and their probabilities: out of fold where fusion saw them."""
        picked = self._pick(outputs, members, rule)
        if outputs is not self.fit:
            return slice(None), fusion.probabilities(picked)
        rng, groups = self._rng_for("folds"), self._groups["optimization"]
        drawn = Folds.draw(outputs.y, 5, rng, groups, outputs.times)
        return out_of_fold(fusion.rule, picked, self.metric, drawn)

    def scores(self, members: Sequence[int], rule: str) -> dict[str, Any]:
        """The columns of ``selection.csv`` that describe one ensemble under one rule."""
        key = (rule, *members)
        if key not in self._known:
            fusion = self._fusion(members, rule)
            distinct, weights = np.unique(members, return_counts=True)
            row = {"fusion": rule, "fusion_used": fusion.rule, "size": len(distinct)}
            row |= {"members": distinct.tolist(), "weights": weights.tolist()}
            for split, outputs in self._scored.items():
                judged, soft = self._fused(outputs, members, rule, fusion)
                truth, said = outputs.truth().rows(judged), fusion.decide(soft)
                judges = {m.name: m for m in [METRICS["accuracy"], self.metric, *self._others]}
                values = {name: judge.score(truth, soft, said) for name, judge in judges.items()}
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

    def jackknife(self, row: Mapping[str, Any]) -> list[float]:
        """A row's validation loss, and that without each block. All rows get the same blocks."""
        outputs, fusion = self._scored["validation"], self.fusion_of(row)
        judged, soft = self._fused(outputs, _members(row), _rule(row), fusion)
        groups = self._groups["optimization" if outputs is self.fit else "validation"]
        block = folds(outputs.y, BLOCKS, np.random.default_rng(0), groups)[judged]
        scores = jackknife(
            self.metric, outputs.truth().rows(judged), soft, fusion.decide(soft), block
        )
        return self.metric.loss(scores).tolist()

    def brier(self, row: Mapping[str, Any]) -> float:
        """On the optimization and validation rows, with classes counting as in the metric."""
        squares, weights, fusion = [], [], self.fusion_of(row)
        for outputs in dict.fromkeys([self.fit, self._scored["validation"]]):
            judged, soft = self._fused(outputs, _members(row), _rule(row), fusion)
            squares.append(np.square(soft - np.eye(outputs.n_classes)[outputs.y[judged]]).sum(1))
            weights.append(self.metric.row_weights(outputs)[judged])
        return float(np.average(np.concatenate(squares), weights=np.concatenate(weights)))

    def fusion_of(self, row: Mapping[str, Any]) -> Fusion:
        """The very fusion that a row was scored with."""
        return self._fusion(_members(row), _rule(row))

    @property
    def validation_rows(self) -> int:
        return self._scored["validation"].n_samples

    def _pick(self, outputs: Outputs, members: Sequence[int], rule: str) -> Outputs:
        return (outputs if rule in self._soft else outputs.without_probabilities()).ensemble(
            members
        )


def _members(row: Mapping[str, Any]) -> list[int]:
    return np.repeat(row["members"], row["weights"]).tolist()


def _rule(row: Mapping[str, Any]) -> str:
    return fusion_for(row["fusion"], row["objective_used"])
