"""Score selected ensembles beside the baselines."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.jackknife import BLOCKS, jackknife
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs, end_to_end
from ensel.core.samples import Samples
from ensel.fusion.auto import fit_fusion, out_of_fold
from ensel.fusion.rule import Fusion, plain_rule
from ensel.parts import registry
from ensel.selection.method import Method, fusion_for
from ensel.selection.rivals import strongest_member

Row = Mapping[str, Any]
"""A row of ``selection.csv``, by column."""

_RANDOM_DRAWS, _RANDOM_DRAWS_IF_TRAINED = 30, 5  # A trained rule is fitted for each draw.
_FOLDS = 5
_CAUTIONS = np.geomspace(0.2, 5, 21).tolist()  # What a cascade's margins are multiplied by.
_PREFIXES = 14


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
        with_probabilities: Collection[str] = (),
    ) -> None:
        optimization, test = splits["optimization"], splits["test"]
        assert optimization and test
        self.optimization, self.test = optimization, test
        self.metrics, self.metric = metrics, metrics[0]
        self._scored = {"validation": splits["validation"] or optimization, "test": test}
        self._rng_for = rng_for
        self._with_probabilities = {*with_probabilities, "mean", "blend"}
        self._cache: dict[tuple[object, ...], dict[str, Any]] = {}
        self._cascades: dict[str, Fusion] = {}
        self._last_fitted: tuple[tuple[object, ...], Fusion] | None = None
        self.plain_rule = plain_rule(self.metric, optimization)

    def adopt(self, cascade: Fusion) -> str:
        """Keep a fitted fusion, such as a cascade's, and return a name to use as its rule."""
        name = json.dumps(cascade.record())
        self._cascades[name] = cascade
        if cascade.uses_probabilities:
            self._with_probabilities.add(name)
        return name

    def or_better_member(
        self, method: Method, members: Sequence[int], rule: str
    ) -> tuple[Sequence[int], str]:
        """Return a search's members and their rule, or a member that does better alone."""
        if not method.is_default:
            return members, rule
        rows = self._own_rows
        if rule not in self._with_probabilities:
            rows = rows.without_probabilities()
        if better := method.better_member(rows, members, self._fusion(members, rule)):
            return better[0].tolist(), self.adopt(better[1])
        return members, rule

    @cached_property
    def _own_rows(self) -> Outputs:
        return end_to_end(list(dict.fromkeys([self.optimization, self._scored["validation"]])))

    def _fusion(self, members: Sequence[int], rule: str) -> Fusion:
        """Fit a rule on the optimization rows, or look up an adopted cascade."""
        if rule in self._cascades:
            return self._cascades[rule]
        if self._last_fitted is None or self._last_fitted[0] != (rule, *members):
            outputs = self._pick(self.optimization, members, rule)
            fusion = fit_fusion(rule, outputs, self.metric, self._rng_for("fusion"))
            self._last_fitted = (rule, *members), fusion
        return self._last_fitted[1]

    def _fused(
        self, outputs: Outputs, members: Sequence[int], rule: str, fusion: Fusion
    ) -> tuple[np.ndarray | slice, np.ndarray]:
        """Return the tested rows and their probabilities, out of fold if fusion saw them."""
        picked = self._pick(outputs, members, rule)
        if outputs is not self.optimization or rule in self._cascades:
            return slice(None), fusion.probabilities(picked)
        folds = outputs.samples.kfold(_FOLDS, self._rng_for("folds"))
        return out_of_fold(fusion.rule, picked, self.metric, folds)

    def scores(self, members: Sequence[int], rule: str) -> dict[str, Any]:
        """Return the columns of ``selection.csv`` that describe one ensemble under one rule."""
        key = (rule, *members)
        if key not in self._cache:
            fusion = self._fusion(members, rule)
            distinct, weights = np.unique(members, return_counts=True)
            row = {"fusion": rule, "fusion_used": fusion.rule, "size": len(distinct)}
            row |= {"members": distinct.tolist(), "weights": weights.tolist()}
            for split, outputs in self._scored.items():
                tested, proba = self._fused(outputs, members, rule, fusion)
                truth = outputs.samples.take(tested)
                row |= score_columns(self.metrics, split, truth, proba, fusion.decide(proba))
            if rule in self._cascades:  # Its size is the mean over rows.
                asked = {
                    split: float(fusion.steps(outputs.ensemble(members)).mean())
                    for split, outputs in self._scored.items()
                }
                row |= {"cascade": rule, "asked": asked["validation"], "size": asked["test"]}
            self._cache[key] = row
        return self._cache[key]

    def by_chance(self, size: int, rule: str) -> dict[str, float]:
        """Return the mean test results of random ensembles of a size."""
        key = ("random", rule, size)
        if key not in self._cache:
            is_trained = rule == "auto" or registry.get("fusion", rule).traits["fit"]
            is_trained = is_trained or (self.metric.is_tuned and rule != "majority")
            rng = self._rng_for("random", size)
            n_draws = _RANDOM_DRAWS_IF_TRAINED if is_trained else _RANDOM_DRAWS
            draws = [rng.permutation(self.optimization.n_members)[:size] for _ in range(n_draws)]
            rows = [self.scores(sorted(members.tolist()), rule) for members in draws]
            self._cache[key] = {
                f"random_{column}": float(np.mean([row[column] for row in rows]))
                for column in rows[0]
                if column.startswith("test_")
            }
        return self._cache[key]

    def baselines(self, rules: Sequence[str]) -> list[dict[str, Any]]:
        """Score the whole pool under each rule, and the best member on the optimization rows."""
        whole_pool = list(range(self.optimization.n_members))
        rows = [{"search": "all"} | self.scores(whole_pool, rule) for rule in rules]
        best = [strongest_member(self.optimization, self.metric)]
        return [*rows, {"search": "single_best"} | self.scores(best, self.plain_rule)]

    def jackknife(self, row: Row) -> list[float]:
        """Return an ensemble's validation loss, and then that without each block in turn.

        All ensembles get the same blocks, so that they can be compared in pairs.
        """
        outputs = self._scored["validation"]
        fusion = self.fusion_of(row)
        tested, proba = self._fused(outputs, _members(row), _rule(row), fusion)
        block = outputs.samples.blocks(BLOCKS, np.random.default_rng(0))[tested]
        truth = outputs.samples.take(tested)
        scores = jackknife(self.metric, truth, proba, fusion.decide(proba), block)
        return self.metric.loss(scores).tolist()

    def brier(self, row: Row) -> float:
        """Return an ensemble's Brier score on the optimization and validation rows.

        Classes count as they do in the metric. In a regression, the mean squared or absolute error
        stands in.
        """
        fusion = self.fusion_of(row)
        losses, weights = [], []
        for outputs in dict.fromkeys([self.optimization, self._scored["validation"]]):
            tested, proba = self._fused(outputs, _members(row), _rule(row), fusion)
            y = outputs.y[tested]
            if residuals := self.metric.residuals:
                losses.append(np.abs(residuals(proba[:, 0], y)) ** self.metric.power)
            else:
                losses.append(np.square(proba - np.eye(proba.shape[1])[y]).sum(axis=1))
            weights.append(self.metric.row_weights(outputs)[tested])
        return float(np.average(np.concatenate(losses), weights=np.concatenate(weights)))

    def fusion_of(self, row: Row) -> Fusion:
        """Return the very fusion that a row was scored with."""
        return self._fusion(_members(row), _rule(row))

    @property
    def validation_rows(self) -> int:
        return self._scored["validation"].n_samples

    def _pick(self, outputs: Outputs, members: Sequence[int], rule: str) -> Outputs:
        """Return an ensemble's outputs, with probabilities only if the rule takes them."""
        if rule not in self._with_probabilities:
            outputs = outputs.without_probabilities()
        return outputs.ensemble(members)


def score_columns(
    metrics: Sequence[Metric], split: str, truth: Samples, proba: np.ndarray, y_pred: np.ndarray
) -> dict[str, float]:
    """Return the columns of ``selection.csv`` for one split. The first metric gives the score."""
    shown = metrics[1:] if truth.target.is_regression else [METRICS["accuracy"], *metrics[1:]]
    by_name = {metric.name: metric for metric in [*shown, metrics[0]]}
    values = {name: metric.score(truth, proba, y_pred) for name, metric in by_name.items()}
    named = {f"{split}_{metric.name}": values[metric.name] for metric in shown}
    return {f"{split}_score": values[metrics[0].name]} | named


def _members(row: Row) -> list[int]:
    """Return a row's members, each repeated by its weight."""
    return np.repeat(row["members"], row["weights"]).tolist()


def _rule(row: Row) -> str:
    """Return the name of the rule or adopted cascade that a row was scored with."""
    return row.get("cascade") or fusion_for(row["fusion"], row["objective_used"])


def cost_curves(
    evaluator: Evaluator, row: Row, costs: ArrayLike | None
) -> Iterator[dict[str, object]]:
    """Yield the rows of ``cascades.csv`` for one ensemble. A fixed one is a single point."""
    members, weights = np.array(row["members"]), np.array(row["weights"], float)
    prices = np.ones(len(members)) if costs is None else np.asarray(costs, float)[members]
    fusion = evaluator.fusion_of(row)
    outputs = evaluator.test.members(members, weights)

    def point(kind: str, fusion: Fusion, chosen: bool = False) -> dict[str, object]:
        proba = fusion.probabilities(outputs)
        cascade = fusion.cascade
        cost = cascade.spent(fusion.steps(outputs), prices).mean() if cascade else prices.sum()
        y_pred = fusion.decide(proba)
        scores = score_columns(evaluator.metrics[:1], "test", outputs.samples, proba, y_pred)
        return {"kind": kind, "chosen": chosen, "mean_cost": float(cost)} | scores

    yield point("cascade" if fusion.cascade else "fixed", fusion, chosen=True)
    if cascade := fusion.cascade:
        for caution in _CAUTIONS:
            cautious = cascade.with_margins(caution * np.array(cascade.margins))
            yield point("cascade", replace(fusion, cascade=cautious))
        for size in np.unique(np.geomspace(1, len(members), _PREFIXES).round()):
            # Margins that no row meets, and then 0, ask exactly the first ``size`` members.
            margins = [np.inf if step + 1 < size else 0.0 for step in range(len(members))]
            yield point("fixed", replace(fusion, cascade=replace(cascade, margins=margins)))
