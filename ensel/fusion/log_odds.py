"""A vote in which each answer counts by the odds that it is right.

Each member adds to the classes' scores, and a softmax of the sums gives the probabilities. What it
adds depends on its own outputs alone, so a cascade can keep a running sum. Its terms are:

1. a vote for its label, whose weight follows its confidence;
2. a row of its table, which knows what this label is confused with;
3. the logarithms of its probabilities, if it gives any.

Open answers, and labels among many classes, have only the first.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ensel import register
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.fusion.softmax_fit import fit_softmax, softmax

FLOOR = 1e-3  # Added to probabilities before their logarithm.
_LEVELS = np.linspace(0, 1, 17)  # The quantiles of a confidence, between which weights are linear.
# A vote's weight is a cubic in the confidence's rank, so the scale of the confidence is no matter.
_CUBIC = np.polynomial.legendre.legvander(2 * _LEVELS - 1, 3)
_LEAST_KEPT, _LEAST_VOTE = 0.02, 1e-3
_IMAGINED_ROWS = 20  # For each label. They smooth a table toward the member's overall accuracy.
_SPREAD = 3.0  # Of the first member's weights. It falls with the square of the members' count.
_FOLDS = 5
_OTHER = 2.0  # The score of "none of these answers", before the rows say otherwise.
_CELLS, _FEWEST_ROWS = 60_000, 2000  # Of the sample on which a step's few weights are fitted.


@dataclass
class Step:
    """One more member multiplies the scores so far by ``kept``, and adds its ``terms``.

    Attributes
    ----------
    count : how many members there are now
    totals : the weights of each feature, summed over those members
    scores, loss : the scores and the Brier score of the fitter's sample afterwards
    """

    kept: float
    terms: dict[str, np.ndarray]
    count: int
    totals: np.ndarray
    scores: np.ndarray
    loss: float


class _Member(NamedTuple):
    """What is learned of one member alone.

    Attributes
    ----------
    knots : the quantiles of its confidence, or zeros if it gives none
    table : (labels, classes) how much likelier each class is than its accuracy alone would suggest
    left_out : the table's row for each row of the sample, as it would be without that row's fold
    """

    knots: np.ndarray
    table: np.ndarray
    left_out: np.ndarray


class OddsFitter:
    """Fits members one after another, each to what those before it have left open.

    Orders that begin alike share their first steps.
    """

    def __init__(self, outputs: Outputs, metric: Metric) -> None:
        self._row_weights = metric.row_weights(outputs)
        self._votes_only = outputs.target.has_many_classes and outputs.probabilities is None
        self._outputs = outputs.narrowed() if self._votes_only else outputs
        self._rows, self._weights = _sample_of_hard_rows(self._outputs, self._row_weights)
        self._sample = self._outputs.rows(self._rows)
        sizes = np.bincount(self._outputs.y, self._row_weights, self._outputs.n_classes) + 1
        self._prior = sizes / sizes.sum()
        groups = outputs.samples.groups
        self._folds = (
            np.arange(outputs.n_samples) if groups is None else groups.astype(int)
        ) % _FOLDS
        self._steps: dict[tuple[int, ...], Step] = {}
        self._members: dict[int, _Member] = {}

    def steps(self, order: list[int]) -> list[Step]:
        """Return the step that each of these members makes."""
        steps: list[Step] = []
        for length, member in enumerate(order, start=1):
            if (start := tuple(order[:length])) not in self._steps:
                self._steps[start] = self._fit_step(member, steps[-1] if steps else None)
            steps.append(self._steps[start])
        return steps

    def state(self, order: list[int]) -> tuple[dict[str, Any], np.ndarray]:
        """Return the rule's state, and what scales the sum to log odds after each member."""
        steps = self.steps(order)
        # In place of shrinking the sum so far, each later member's terms grow.
        scales = np.cumprod([1, *(step.kept for step in steps[1:])])
        state = {
            name: np.array([steps[k].terms[name] / scales[k] for k in np.argsort(order)])
            for name in steps[0].terms
        }
        state["scale"] = scales[-1]
        if (knots := np.array([self._members[member].knots for member in sorted(order)])).any():
            state["knots"] = knots
        return state, scales

    def _fit_step(self, index: int, last: Step | None) -> Step:
        sample = self._sample.members([index])
        member = self._members[index] = self._members.get(index) or self._fit_member(index)
        curves = _CUBIC[:, :1] if sample.confidence is None else _CUBIC
        features = [_vote(sample, curve, member.knots) for curve in curves.T]
        if not self._votes_only:
            features += [member.left_out, np.broadcast_to(np.log(self._prior), features[0].shape)]
        if sample.probabilities is not None:
            features.append(_logarithms(sample))
        last = last or Step(1, {}, 0, np.zeros(len(features)), 0 * features[0], np.inf)
        kept, weights, loss = self._fit_weights(last, features)

        of_curves, others = np.split(weights, [curves.shape[1]])
        terms = {"votes": curves @ of_curves}
        if self._votes_only:  # A score above 0 then shows which answers were given.
            terms["votes"] = np.maximum(terms["votes"], _LEAST_VOTE)
            added = _vote(sample, terms["votes"], member.knots)
        else:
            terms["tables"] = others[0] * member.table + others[1] * np.log(self._prior)
            added = np.tensordot(weights, np.array(features), 1)
        if sample.probabilities is not None:
            terms["log_weights"] = others[2]
        totals, scores = kept * last.totals + weights, kept * last.scores + added
        return Step(kept, terms, last.count + 1, totals, scores, loss)

    def _fit_weights(
        self, last: Step, features: list[np.ndarray]
    ) -> tuple[float, np.ndarray, float]:
        """Return the share of the last scores to keep, the new weights, and the Brier score."""
        # Until the rows say otherwise, a new member counts as much as each of those before it.
        count = last.count + 1
        kept, usual = last.count / count, last.totals / count
        tables = [kept * last.scores + np.tensordot(usual, np.array(features), 1), *features]
        expected = [1.0, *np.zeros(len(features))]
        spreads = [1, *[_SPREAD / count**2] * len(features)]
        y, allowed = self._sample.y, None
        if self._votes_only:  # Class 0, which nobody gives, stands for "none of these answers".
            is_other = np.broadcast_to(np.arange(self._sample.n_classes) == 0, last.scores.shape)
            allowed = is_other | (last.scores > 0) | (features[0] > 0)
            y = np.where(allowed[np.arange(len(y)), y], y, 0)
            tables, expected, spreads = [*tables, is_other], [*expected, _OTHER], [*spreads, 1]
        prior = np.array(expected), np.array(spreads, float)
        weights, proba = fit_softmax(np.array(tables), y, self._weights, *prior, allowed)
        if self._votes_only:  # That chance is spread over too many answers to count.
            proba[:, 0] = 0
        squares = np.square(proba).sum(axis=1) - 2 * proba[np.arange(len(y)), y] + 1
        loss = np.average(squares, weights=self._weights)
        scale = max(weights[0], _LEAST_KEPT)
        return scale * kept, scale * usual + weights[1 : len(features) + 1], loss

    def _fit_member(self, index: int) -> _Member:
        outputs = self._outputs
        knots = np.zeros(len(_LEVELS))
        if outputs.confidence is not None:
            confidence = outputs.confidence[:, index]
            if len(given := confidence[~np.isnan(confidence)]):
                knots = np.quantile(given, _LEVELS)
        if self._votes_only:
            return _Member(knots, np.empty(0), np.empty(0))
        n = outputs.n_classes
        labels = outputs.labels[:, index].astype(np.intp)
        cells = (self._folds * (n + 1) + labels) * n + outputs.y
        by_fold = np.bincount(cells, self._row_weights, _FOLDS * (n + 1) * n).reshape(_FOLDS, -1, n)
        counts = by_fold.sum(axis=0)
        accuracy = (np.trace(counts) + 1) / (counts[:n].sum() + 2)
        usual = np.where(
            np.eye(n), accuracy, (1 - accuracy) * self._prior / (1 - self._prior)[:, None]
        )
        usual = np.vstack([usual, self._prior])  # The last row is for abstaining.
        counts += _IMAGINED_ROWS * usual
        # Rows that were counted in a table would make it look better than it is.
        left_out = _log_ratios(counts - by_fold, usual)[self._folds[self._rows], labels[self._rows]]
        return _Member(knots, _log_ratios(counts, usual), left_out)


def _log_ratios(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.log(counts / counts.sum(axis=-1, keepdims=True) / usual)


def _sample_of_hard_rows(outputs: Outputs, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows, mostly of those that members get wrong, and return them with unbiased weights."""
    size = max(_CELLS // outputs.n_classes, _FEWEST_ROWS)
    if outputs.n_samples <= size:
        return np.arange(outputs.n_samples), weights
    interest = weights * (1.1 - outputs.oracle.mean(axis=1))
    chances = np.minimum(size * interest / interest.sum(), 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum()), prepend=0))
    return rows, weights[rows] / chances[rows]


def _vote(
    member: Outputs, weights: np.ndarray, knots: np.ndarray | None, into: np.ndarray | None = None
) -> np.ndarray:
    """Return one member's weighted vote, or add it. A missing confidence counts as the median."""
    weight = weights[len(weights) // 2]
    if knots is None or member.confidence is None or knots[-1] == knots[0]:
        return member.without_probabilities().support(np.array([weight]), into)
    by_row = np.nan_to_num(np.interp(member.confidence[:, 0], knots, weights), nan=weight)
    scores = np.zeros((member.n_samples, member.n_classes)) if into is None else into
    rows = np.flatnonzero(~member.absent)
    scores[rows, member.labels[rows, 0]] += by_row[rows]
    return scores


def _logarithms(member: Outputs) -> np.ndarray:
    return np.log(member.proba[:, 0] + FLOOR)


def member_scores(member: Outputs, index: int, state: dict[str, Any]) -> np.ndarray:
    """Return what the ensemble's member at ``index`` adds, given its outputs alone."""
    knots = state["knots"][index] if "knots" in state else None
    scores = state["tables"][index].take(member.labels[:, 0], axis=0) if "tables" in state else None
    scores = _vote(member, state["votes"][index], knots, scores)
    if "log_weights" in state:
        scores += state["log_weights"][index] * _logarithms(member)
    return scores


def probabilities_of(scores: np.ndarray, state: dict[str, Any]) -> np.ndarray:
    """Turn summed scores into probabilities. With votes alone, the given answers share them."""
    return softmax(scores, None if "tables" in state else scores > 0)


def mean_weights(state: dict[str, Any]) -> np.ndarray:
    """Return about how far each member's answer moves its class ahead of the others."""
    weights = state["votes"].mean(axis=1) + state.get("log_weights", 0)
    if "tables" in state:
        tables = state["tables"][:, :-1]
        weights += np.einsum("mcc->m", tables) / tables.shape[1] - tables.mean(axis=(1, 2))
    return np.abs(weights)


def _fit(outputs: Outputs, metric: Metric) -> dict[str, Any]:
    best_first = np.argsort(outputs.errors, kind="stable").tolist()
    return OddsFitter(outputs, metric).state(best_first)[0]


@register.fusion("log_odds", probabilities="optional", fit=_fit, sample_weight=True)
def log_odds(outputs: Outputs, **state: Any) -> np.ndarray:
    """A vote in which each answer counts by its odds of being right, given any confidence."""
    scores = np.zeros((outputs.n_samples, outputs.n_classes))
    for index in range(outputs.n_members):
        scores += member_scores(outputs.members([index]), index, state)
    return probabilities_of(scores * state["scale"], state)
