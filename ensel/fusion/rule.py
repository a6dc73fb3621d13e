"""Fit a fusion rule, apply it, and store what it has learned."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs, shares
from ensel.fusion import log_odds
from ensel.fusion.cascade import Cascade, CascadeResult
from ensel.fusion.decision import Decision, decide
from ensel.parts import registry
from ensel.parts.options import declared_by
from ensel.parts.registry import Part

Ask = Callable[[int, np.ndarray], Outputs]
"""Gives one of the ensemble's members' outputs on some rows."""

FOR_OPEN_ANSWERS = ("majority", "weighted", "log_odds")
"""The rules that can do without knowing which class is which."""


@dataclass
class Fusion:
    """The name of a rule, and the keyword arguments that it is called with.

    Attributes
    ----------
    decision : how probabilities become a label
    class_shares : the probabilities for a sample on which every member abstains
    mean : in a regression, the number for such a sample
    guarantee : if it imitates, what has been certified
    """

    rule: str
    state: dict[str, Any] = field(default_factory=dict)
    uses_probabilities: bool = False
    decision: Decision = field(default_factory=dict)
    class_shares: np.ndarray | None = None
    cascade: Cascade | None = None
    mean: float | None = None
    guarantee: dict[str, Any] | None = None

    @classmethod
    def fit(cls, rule: str, outputs: Outputs, metric: Metric) -> "Fusion":
        """Fit a rule to the outputs of an ensemble's members."""
        part = registry.get("fusion", rule)
        if outputs.target.is_open and rule not in FOR_OPEN_ANSWERS:
            raise ValueError(
                f"{part} needs classes: fuse open answers by {listing(FOR_OPEN_ANSWERS)}"
            )
        outputs = _input(part, outputs, bool(part.traits["probabilities"]))
        state = dict(part.options)
        if fit := part.traits["fit"]:
            declared = declared_by(part)
            defaults = {k: p.default for k, p in declared.items() if p.default is not p.empty}
            fitting = replace(part, function=fit)  # It may take options that the rule does not.
            options = registry.taken_by(fit, defaults | dict(fitting.options))
            rows = outputs if part.traits["sample_weight"] else outputs.repeated()
            learned = fitting(rows, metric, **options)
            if not isinstance(learned, dict):
                raise ValueError(f"{part}: fit must return a dict, not {type(learned).__name__}")
            state |= learned
        fusion = cls(rule, state, outputs.probabilities is not None)
        if outputs.target.is_regression:
            fusion.mean = outputs.samples.mean
        else:
            fusion.class_shares = outputs.class_shares
        return fusion

    @property
    def reads_confidence(self) -> bool:
        """Whether the members' confidences count. A plugin's rule may read them."""
        return "knots" in self.state or not registry.get("fusion", self.rule).built_in

    def saved_state(self) -> dict[str, object]:
        """Return the state as plain data, and refuse what JSON cannot hold."""
        state = {key: _plain(value) for key, value in self.state.items()}
        for key, value in state.items():
            try:
                json.dumps(value)
            except TypeError:
                raise ValueError(
                    f"{registry.get('fusion', self.rule)} cannot be saved: {key!r} is a "
                    f"{type(self.state[key]).__name__}. Keep only arrays, numbers and text"
                ) from None
        return state

    def record(self) -> dict[str, Any]:
        """Return the fusion's part of a choice's record."""
        record = {
            "fusion": self.rule,
            "fusion_uses_probabilities": self.uses_probabilities,
            "fusion_state": self.saved_state(),
            "decision": self.decision,
        }
        if self.class_shares is not None:
            record["class_shares"] = self.class_shares.tolist()
        if self.cascade:
            record["cascade"] = vars(self.cascade)
        if self.mean is not None:
            record["true_mean"] = self.mean
        if self.guarantee:
            record["guarantee"] = self.guarantee
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Fusion":
        """Rebuild a fusion from what ``record`` gave."""
        cascade = Cascade(**record["cascade"]) if "cascade" in record else None
        class_shares = None
        if "class_shares" in record:
            class_shares = np.array(record["class_shares"])
        elif record.get("classes") and record.get("commonest") is not None:  # Format 2.
            class_shares = np.eye(len(record["classes"]))[record["commonest"]]
        return cls(
            record["fusion"],
            {key: _restored(value) for key, value in record["fusion_state"].items()},
            record["fusion_uses_probabilities"],
            record.get("decision", {}),
            class_shares,
            cascade,
            record.get("true_mean"),
            record.get("guarantee"),
        )

    def probabilities(self, outputs: Outputs) -> np.ndarray:
        """Fuse the outputs into (samples, classes) probabilities, or into a column of numbers."""
        part = registry.get("fusion", self.rule)
        inputs = _input(part, outputs, self.uses_probabilities)
        if self.cascade:
            return self.cascade_probabilities(*self._run_on(inputs))
        support = np.asarray(part(inputs, **self.state))
        if support.shape != (outputs.n_samples, outputs.n_classes):
            raise ValueError(f"{part} must return samples by classes, not shape {support.shape}")
        if outputs.abstains and (is_silent := outputs.absent.all(axis=1, keepdims=True)).any():
            support = np.where(is_silent, self._fallback(outputs), support)
        if outputs.target.is_regression and np.isfinite(support).all():
            return support
        if not np.isfinite(support.sum()) or support.min(initial=0) < -1e-6:
            raise ValueError(f"{part} gave NaN, infinite or negative support")
        return shares(support)

    def _fallback(self, outputs: Outputs) -> np.ndarray | float:
        """Return the prediction for a sample on which every member abstains."""
        if not outputs.target.is_regression:
            return shares(np.zeros((1, outputs.n_classes)), self.class_shares)
        if self.mean is None:  # Formats 1 and 2 do not hold it.
            raise ValueError("a row is empty for every chosen member: fill it in, or select again")
        return self.mean

    def steps(self, outputs: Outputs) -> np.ndarray:
        """Count the members that are asked about each sample."""
        if not self.cascade:
            return np.full(outputs.n_samples, outputs.n_members)
        part = registry.get("fusion", self.rule)
        return self._run_on(_input(part, outputs, self.uses_probabilities)).steps

    def member_support(self, member: Outputs, index: int, weight: float) -> np.ndarray:
        """Return what the member at ``index`` adds to a cascade's sum, given its outputs alone."""
        if self.rule == "log_odds":
            return log_odds.member_scores(member, index, self.state)
        weights = np.array([weight])
        return member.support(weights) if self.uses_probabilities else member.votes(weights)

    def run_cascade(
        self, ask: Ask, n_rows: int, n_classes: int, weights: np.ndarray
    ) -> CascadeResult:
        """Ask each member in turn about the rows that are still open."""
        assert self.cascade

        def support_of(index: int, rows: np.ndarray) -> np.ndarray:
            return self.member_support(ask(index, rows), index, weights[index])

        return self.cascade.run(support_of, n_rows, n_classes)

    def cascade_probabilities(self, support: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Turn a cascade's sums, after so many steps, into probabilities."""
        assert self.cascade
        if self.cascade.scales:
            scales = np.array(self.cascade.scales)[steps - 1, None]
            support = log_odds.probabilities_of(support * scales, self.state)
        return shares(support, self.class_shares)

    def _run_on(self, outputs: Outputs) -> CascadeResult:
        """Run the cascade on the outputs of all the ensemble's members."""

        def ask(index: int, rows: np.ndarray) -> Outputs:
            return outputs.cells(rows, index)

        return self.run_cascade(ask, outputs.n_samples, outputs.n_classes, outputs.counts)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn what ``probabilities`` gives into class codes, or into numbers."""
        return decide(probabilities, self.decision)


def _restored(value: object) -> object:
    """Undo ``_plain``."""
    if isinstance(value, dict) and "array" in value:
        return np.array(value["array"])
    return value


def _plain(value: object) -> object:
    """Turn a NumPy array or scalar into what JSON can hold."""
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    return value.item() if isinstance(value, np.generic) else value


def plain_rule(metric: Metric, outputs: Outputs) -> str:
    """Return the simplest rule that suits the metric. For one of labels, that is the vote."""
    is_of_labels = not (metric.needs_probabilities or metric.is_tuned or metric.is_regression)
    return "majority" if is_of_labels else outputs.plain_rule


def _input(part: Part, outputs: Outputs, with_proba: bool) -> Outputs:
    """Return the outputs as a rule gets them, and refuse labels where it needs more."""
    if outputs.plain_rule == "majority" and part.traits["probabilities"] is True:
        raise ValueError(f"{part} needs probabilities, but the members give only labels")
    return outputs if with_proba else outputs.without_probabilities()
