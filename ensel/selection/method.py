"""Run a selection. Python, the command line, the estimator and the workflow all come here."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.guarantee import check_limit
from ensel.core.messages import listing
from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs, end_to_end, shares
from ensel.fusion.auto import can_be_narrowed, fit_fusion
from ensel.fusion.rule import Fusion
from ensel.models.selection import Selection, make_selection
from ensel.parts import options as part_options
from ensel.parts import registry
from ensel.parts.metrics import MetricLike, check_suits, get_metric
from ensel.selection.cascading import find_cascade
from ensel.selection.constraints import (
    check_kept,
    checked_costs,
    checked_members,
    costs_in_order,
    member_positions,
    search_around,
    size_bounds,
)
from ensel.selection.imitation import imitate
from ensel.selection.objectives.preparing import find_objective
from ensel.selection.problem import SLACK, Found, Outline, Problem
from ensel.selection.rivals import (
    fit_plain_rule,
    loss_of,
    plain_loss,
    strongest_member,
    with_confidence,
)

Costs = ArrayLike | Mapping[str, float] | str | None
"""Each member's cost, in order or by name; or the unit in which costs are to be measured."""

Keep = Sequence[str | int] | str | int | None
"""Members by name or by position."""

DEFAULT_SEARCH = "swap"
DEFAULT_DISAGREEMENT = 0.01
_CLEAR_GAIN = 0.1  # A share of the loss. Smaller gains on the searched rows are mostly overfitting.


def takes_probabilities(kind: str, name: str, metric: MetricLike, available: bool = False) -> bool:
    """Tell whether an objective or a fusion rule is given probabilities.

    A part that can do without them gets them if they are ``available``, or the metric needs them.
    """
    metric = get_metric(metric)
    if metric.is_regression:
        return False
    part = find_objective(name, metric) if kind == "objective" else registry.get(kind, name)
    if part.traits["probabilities"] != "optional":
        return part.traits["probabilities"]
    if available or metric.needs_probabilities:
        return True
    is_other_metric = "metric" in part.traits and name != metric.name
    return is_other_metric and get_metric(name).needs_probabilities


def fusion_for(fusion: str, objective: str) -> str:
    """Return the rule to fit. For ``auto``, an objective that weights members implies its own."""
    rules = {"blend": "blend", "weighted_error": "weighted_mean"}
    return rules.get(objective, fusion) if fusion == "auto" else fusion


@dataclass
class Method:
    """The settings of one selection, and the steps that carry it out.

    The fields are the arguments of ``ensel.select``. ``options`` are the search's.
    """

    size: int | None = None
    metric: MetricLike = "accuracy"
    objective: str = "auto"
    search: str = DEFAULT_SEARCH
    fusion: str = "auto"
    min_size: int | None = None
    max_size: int | None = None
    costs: Any = None
    budget: float | None = None
    keep: Any = None
    cascade: bool = False
    imitate: str | int | None = None
    max_disagreement: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cascade = self.cascade or self.imitate is not None

    def resolved(self) -> Self:
        """Check the names of the parts, and validate and fill in the search's options.

        ``min_size`` and ``max_size`` may stand among the options.
        """
        registry.get("fusion", self.fusion)
        if self.cascade and self.fusion not in ("auto", "log_odds", "majority", "mean"):
            raise ValueError(f"a cascade fuses by log_odds, majority or mean, not by {self.fusion}")
        find_objective(self.objective_for(has_probabilities=False), self.resolved_metric)
        options = dict(self.options)
        sizes = {key: options.pop(key) for key in ("min_size", "max_size") if key in options}
        other_keys = tuple(key for key in vars(self) if key != "options")
        options = part_options.resolve(self._search, options, also=other_keys)
        return replace(self, options=options, **sizes)

    def for_pool(self, names: list[str] | None, forms: Mapping[str, str] = {}) -> Self:
        """Put costs and members to keep that are given by name in the pool's order.

        ``forms`` says which members give logits or ranks.
        """
        if self.cascade and (ranked := [name for name in forms if forms[name] == "ranks"]):
            raise ValueError(
                "a cascade cannot use ranks, which are known only for all rows at once: drop "
                + listing(ranked)
            )
        costs, keep = costs_in_order(self.costs, names), member_positions(self.keep, names, "keep")
        imitated = self.imitate
        if imitated is not None and (imitated != "all" or "all" in (names or ())):
            if not isinstance(imitated, str | Integral):
                raise TypeError(f"imitate must be one member's name or position, not {imitated!r}")
            [imitated] = member_positions(imitated, names, "imitate")
        return replace(self, costs=costs, keep=keep, imitate=imitated)

    @cached_property
    def resolved_metric(self) -> Metric:
        return get_metric(self.metric)

    @property
    def further_objectives(self) -> list[str]:
        """The objectives that the search scores besides its own."""
        uses = self._search.traits["uses"]
        return uses(self.options) if uses else []

    def searches_on_probabilities(self, available: bool = False) -> bool:
        """Tell whether the search is given probabilities. For ``auto``, the fusion has a say."""
        with_proba = takes_probabilities("fusion", self.fusion, self.metric, available)
        if self.objective == "auto" and with_proba:
            return True
        names = [self.objective_for(with_proba), *self.further_objectives]
        return any(takes_probabilities("objective", name, self.metric, available) for name in names)

    @property
    def needs_probabilities(self) -> bool:
        """Whether labels alone will not do."""
        metric = self.resolved_metric
        parts = [*self._objectives_on_labels(), self._fusion]
        demanded = any(part.traits["probabilities"] is True for part in parts)
        return metric.needs_probabilities or (demanded and not metric.is_regression)

    def objective_for(self, has_probabilities: bool) -> str:
        """Return the objective's name, with ``auto`` resolved.

        ``auto`` is mostly a smooth stand-in for the metric, since counting errors overfits. It
        scores what will be fused: probabilities, or votes. A search may ask for the metric itself.
        """
        if self.objective != "auto":
            return self.objective
        metric = self.resolved_metric
        auto = self._search.traits["auto"]  # What this search prefers, such as "blend" or "metric".
        with_proba = has_probabilities and self._fusion.traits["probabilities"]
        if auto == "metric":
            return metric.name
        if metric.is_regression:
            is_weighted = auto == "blend" and self.fusion in ("auto", "weighted_mean")
            return "weighted_error" if is_weighted and metric.is_of_residuals else metric.name
        if with_proba and auto == "blend" and self.fusion in ("auto", "blend") and not self.cascade:
            return "blend"
        if metric.balance == 1:  # Every class counts alike.
            return "balanced_vote_brier"
        if not with_proba:
            return "vote_brier"
        if metric.needs_probabilities and self.metric != "brier":
            return "log_loss"
        return "brier"

    def size_bounds(self, n_members: int) -> tuple[int, int]:
        """Return the fewest and the most members that the search may return."""
        name = self.objective_for(has_probabilities=False)
        objective = find_objective(name, self.resolved_metric)
        sizes = (self.size, self.min_size, self.max_size)
        return size_bounds(n_members, objective, self._search, *sizes)

    def check(self, n_members: int) -> None:
        """Refuse what cannot work for this task, or on a pool of this size."""
        metric = self.resolved_metric
        for part in [self._search, *self._objectives_on_labels(), self._fusion]:
            check_suits(part, metric)
        if self.cascade and metric.is_regression:
            raise ValueError(f"a cascade needs classes, but {metric.name} is a metric of numbers")
        self._check_imitation()
        fewest, most = self.size_bounds(n_members)
        costs = self.costs
        if isinstance(costs, str):  # A unit, in which they will be measured.
            costs = np.zeros(n_members)
        if self.cascade and costs is None:
            costs = np.ones(n_members)
        # A cascade's budget is for the mean row, and may buy as little as one member.
        costs = checked_costs(costs, self.budget, n_members, 1 if self.cascade else fewest)
        outline = Outline(n_members, fewest, most, costs is not None)
        if self.keep:
            check_kept(self.keep, outline, costs, None if self.cascade else self.budget)
        if check := self._search.traits["check"]:
            check(outline, self.options)

    def _check_imitation(self) -> None:
        if self.imitate is None:
            if self.max_disagreement is not None:
                raise ValueError("max_disagreement needs imitate, which says whom to agree with")
            return
        for name in ("size", "min_size", "max_size", "budget", "keep"):
            if getattr(self, name):
                raise ValueError(f"imitate finds the cheapest cascade itself, and takes no {name}")
        if self.max_disagreement is not None:
            check_limit(self.max_disagreement)

    def permits(self, members: list[int]) -> bool:
        """Tell whether an ensemble respects ``max_size``, ``budget`` and ``keep``.

        ``size`` and ``min_size`` only steer the search, so they do not rule out a baseline. A
        guarantee rules out every one.
        """
        if self.imitate is not None:
            return False
        cost = len(members) if self.costs is None else np.asarray(self.costs, float)[members].sum()
        is_too_large = self.max_size is not None and len(members) > self.max_size
        is_over_budget = self.budget is not None and cost > self.budget * SLACK
        return not (is_too_large or is_over_budget) and set(self.keep or ()) <= set(members)

    def problem(self, outputs: Outputs, validation: Outputs | None = None) -> Problem:
        """Build the problem that the search is to solve. One serves any number of searches."""
        if isinstance(self.costs, str):
            raise ValueError("costs cannot be measured from predictions: give each member's cost")
        self.check(outputs.n_members)
        fewest, most = self.size_bounds(outputs.n_members)
        objective = self.objective_for(outputs.probabilities is not None)
        if outputs.confidence is not None and self.objective == self.fusion == "auto":
            objective = objective.replace("blend", "brier")  # A blend would not read it.
        costs = None if self.costs is None else np.asarray(self.costs, dtype=float)
        return Problem(
            outputs,
            objective,
            min_size=fewest,
            max_size=most,
            validation=validation,
            costs=costs,
            budget=self.budget,
            metric=self.resolved_metric,
        )

    def solve(self, problem: Problem, rng: np.random.Generator) -> Found:
        """Run the search, and return its checked result with the members in order."""
        if self.cascade:
            return self._find_cascade(problem, rng)
        if self._heeds_confidence(problem):
            return self._search_with_confidence(problem, rng)
        found = self._search_once(problem, rng)
        rival = self._rival_objective(problem)
        if rival is None or rival == problem.objective:
            return found
        other = self._search_once(problem.judged_by(rival), rng)
        rows = problem.validation or problem.outputs
        loss = plain_loss(rows.ensemble(found.members), self.resolved_metric)
        other_loss = plain_loss(rows.ensemble(other.members), self.resolved_metric)
        # The rival must win by a share of the loss and, in classification, by two rows' worth.
        margin = _CLEAR_GAIN * abs(loss)
        if not rows.target.is_regression:
            margin = max(_CLEAR_GAIN * loss, 2 / rows.n_samples)
        return other if other_loss < loss - margin else found

    def _heeds_confidence(self, problem: Problem) -> bool:
        has_confidence = problem.outputs.confidence is not None
        return has_confidence and self.is_default and self.fusion in ("auto", "log_odds")

    def _search_with_confidence(self, problem: Problem, rng: np.random.Generator) -> Found:
        found = self._search_once(problem, rng)
        return replace(found, members=with_confidence(problem, found.members))

    def _find_cascade(self, problem: Problem, rng: np.random.Generator) -> Found:
        rule = {"auto": "log_odds", "log_odds": "log_odds", "majority": "majority"}.get(
            self.fusion, problem.outputs.plain_rule
        )
        if self.imitate is None:
            heeds = self._heeds_confidence(problem)
            search = partial(self._search_with_confidence if heeds else self._search_once, rng=rng)
            return find_cascade(problem, search, rule, self.keep or (), rng)
        limit = DEFAULT_DISAGREEMENT if self.max_disagreement is None else self.max_disagreement
        return imitate(
            problem, None if self.imitate == "all" else int(self.imitate), limit, rule, rng
        )

    @property
    def is_default(self) -> bool:
        """Whether the search, the objective and the members are all left to ensel."""
        is_steered = self.size or self.min_size or self.keep or self.imitate is not None
        return self.search == DEFAULT_SEARCH and self.objective == "auto" and not is_steered

    def affordable(self, n_members: int) -> np.ndarray:
        """Return the members that keep to the budget alone."""
        if self.costs is None or self.budget is None:
            return np.arange(n_members)
        return np.flatnonzero(np.asarray(self.costs, float) <= self.budget * SLACK)

    def better_member(
        self, rows: Outputs, members: ArrayLike, fusion: Fusion
    ) -> tuple[np.ndarray, Fusion] | None:
        """Return the best affordable member with its fusion, if it beats the default's ensemble.

        The objective only stands in for the metric. It likes two voters, who then tie.
        """
        if not self.is_default:
            return None
        metric = self.resolved_metric
        if self.fusion == "majority":
            rows = rows.without_probabilities()
        best = np.array([strongest_member(rows, metric, self.affordable(rows.n_members))])
        alone = rows.members(best)
        if self.fusion == "majority":
            plain = Fusion.fit("majority", alone, metric)
        else:
            plain = fit_plain_rule(alone, metric)
        is_better = loss_of(plain, alone, metric) < loss_of(fusion, rows.ensemble(members), metric)
        return (best, plain) if is_better else None

    def narrowed(self, outputs: Outputs) -> Outputs:
        """Return labels among many classes as open answers, if that is all the same to it."""
        is_of_votes = self.objective == "auto" and self.fusion in ("auto", "majority", "log_odds")
        is_plain = is_of_votes and self.search == DEFAULT_SEARCH
        if is_plain and can_be_narrowed(outputs, self.resolved_metric):
            return outputs.narrowed()
        return outputs

    def _rival_objective(self, problem: Problem) -> str | None:
        """Name a second objective for ``auto``, whose result wins if it is clearly better."""
        if problem.objective == "blend":  # It rescales under-confident members, and needs none.
            return None
        # A weighted error sees the gaps filled, and so misses rows that no chosen member answers.
        has_filled_gaps = problem.objective == "weighted_error" and problem.outputs.abstains
        if self.objective == "auto" and has_filled_gaps:
            return self.resolved_metric.name
        # A mean of under-confident probabilities scores best with its sharpest member alone, so
        # the members' votes are searched too.
        return self.objective_for(has_probabilities=False)

    def _search_once(self, problem: Problem, rng: np.random.Generator) -> Found:
        """Run the search on one objective, around any members that must be kept."""

        def search(problem: Problem) -> Found:
            found = self._search(problem, rng, **self.options)
            found = found if isinstance(found, Found) else Found(found)
            members = checked_members(self._search, problem, np.asarray(found.members))
            return replace(found, members=members, objective=problem.objective)

        if not self._search.traits["sample_weight"]:
            problem = problem.repeated()
        if self.keep:
            return search_around(np.array(self.keep), problem, search)
        return search(problem)

    def choose(
        self, outputs: Outputs, rng: np.random.Generator, validation: Outputs | None = None
    ) -> Selection:
        """Search for members, then fit their fusion."""
        if self._fusion.traits["probabilities"] is True and outputs.plain_rule == "majority":
            raise ValueError(f"fusion {self.fusion!r} needs probabilities, but these are labels")
        self._check_metric(outputs)
        narrow = self.narrowed(outputs)
        validation = validation and self.narrowed(validation)
        found = self.solve(self.problem(narrow, validation), rng)
        members, objective, fusion = found.members, found.objective, found.fusion
        metric = self.resolved_metric
        if fusion is None:
            rule = fusion_for(self.fusion, objective)
            fusion = fit_fusion(rule, narrow.ensemble(members), metric, rng)
        rows = end_to_end([narrow, validation]) if validation and self.is_default else narrow
        members, fusion = self.better_member(rows, members, fusion) or (members, fusion)
        if narrow is not outputs:
            fusion.class_shares = outputs.class_shares
        selection = make_selection(
            outputs, members, fusion, metric, self.search, objective, self.costs
        )
        return replace(selection, history=found.history, front=found.front, archive=found.archive)

    def _check_metric(self, outputs: Outputs) -> None:
        """Try the metric on these rows, and warn if the classes lack an order that it needs.

        The search may never call the metric, so an error in it would otherwise show only later.
        """
        metric = self.resolved_metric
        if outputs.target.is_open and metric.name != "accuracy":
            raise ValueError("open answers are right or wrong, so their metric must be accuracy")
        if self.metric == "roc_auc" and not np.ptp(outputs.y):
            raise ValueError("roc_auc needs samples of two classes")
        if metric.is_ordinal and outputs.n_classes > 2 and outputs.target.order is None:
            warnings.warn(
                f"{metric.name} takes the order {listing(outputs.classes)}. For "
                "another, number the classes or make them ordered categories",
                stacklevel=2,
            )
        # Of the built-in metrics only f1 can fail, for lack of a positive class.
        if self.metric == "f1" or metric not in METRICS.values():
            alone = outputs.members([0]).support()
            if not outputs.target.is_regression:
                alone = shares(alone)
            metric.score(outputs, alone)

    def _objectives_on_labels(self) -> list[registry.Part]:
        """Return the objectives that the search would use without probabilities."""
        names = [self.objective_for(has_probabilities=False), *self.further_objectives]
        return [find_objective(name, self.resolved_metric) for name in names]

    @property
    def _fusion(self) -> registry.Part:
        return registry.get("fusion", self.fusion)

    @property
    def _search(self) -> registry.Part:
        return registry.get("search", self.search)
