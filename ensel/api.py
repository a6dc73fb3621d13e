"""``ensel.select``: from predictions to a choice of members."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ensel.core.metrics import get_metric
from ensel.core.outputs import Outputs
from ensel.data.encoding import as_table, encode, group_codes
from ensel.data.mistakes import check_orientation
from ensel.fusion.auto import fit_fusion
from ensel.models.choice import Choice, column_names
from ensel.parts import options as part_options
from ensel.parts import registry
from ensel.selection.method import (
    DEFAULT_SEARCH,
    costs_in_order,
    default_objective,
    ensemble_outputs,
    make_problem,
    run_search,
)


@dataclass
class Method:
    """A way to select, with its names checked. The fields are those of ``select``.

    ``min_size`` and ``max_size`` may also stand among the ``options``.
    """

    size: int | None = None
    metric: str = "accuracy"
    objective: str = "auto"
    search: str = DEFAULT_SEARCH
    fusion: str = "auto"
    min_size: int | None = None
    max_size: int | None = None
    costs: Any = None
    budget: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        get_metric(self.metric)
        registry.get("fusion", self.fusion)
        if self.objective != "auto":
            registry.get("objective", self.objective)
        search, options = registry.get("search", self.search), dict(self.options)
        self.min_size = options.pop("min_size", self.min_size)
        self.max_size = options.pop("max_size", self.max_size)
        self.options = part_options.resolve(
            search, options, also=tuple(key for key in vars(self) if key != "options")
        )

    @property
    def needs_probabilities(self) -> bool:
        parts = [registry.get("fusion", self.fusion)]
        if self.objective != "auto":
            parts.append(registry.get("objective", self.objective))
        asked = any(part.traits["probabilities"] is True for part in parts)
        return asked or get_metric(self.metric).needs_probabilities

    def choose(
        self,
        outputs: Outputs,
        classes: np.ndarray,
        rng: np.random.Generator,
        validation: Outputs | None = None,
        groups: np.ndarray | None = None,
        names: list[str] | None = None,
    ) -> Choice:
        """Search for members, then fit their fusion."""
        metric, objective = get_metric(self.metric), self.objective
        has_probabilities = outputs.probabilities is not None
        fusion_takes = registry.get("fusion", self.fusion).traits["probabilities"]
        if fusion_takes is True and not has_probabilities:
            raise ValueError(f"fusion {self.fusion!r} needs probabilities, but these are labels")
        if objective == "auto":
            soft = has_probabilities and bool(fusion_takes)
            objective = default_objective(metric, self.search, soft)
        if self.metric == "roc_auc" and not np.ptp(outputs.y):
            raise ValueError("roc_auc needs samples of two classes")
        bounds = {key: getattr(self, key) for key in ("size", "min_size", "max_size", "budget")}
        problem = make_problem(
            outputs, objective, self.search, validation=validation, costs=self.costs, **bounds
        )
        found = run_search(problem, self.search, rng, self.options)
        fusion = fit_fusion(
            self.fusion, ensemble_outputs(outputs, found.members), metric, rng, groups
        )
        members, weights = np.unique(found.members, return_counts=True)
        return Choice(
            members,
            weights,
            classes,
            fusion,
            outputs.n_members,
            has_probabilities,
            self.metric,
            self.search,
            objective,
            names and [names[member] for member in members],
            found.history,
            found.front,
        )


def select(
    predictions: Any,
    y: Any,
    *,
    size: int | None = None,
    metric: str = "accuracy",
    objective: str = "auto",
    search: str = DEFAULT_SEARCH,
    fusion: str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    validation: tuple[Any, Any] | None = None,
    costs: Any = None,
    budget: float | None = None,
    groups: Any = None,
    classes: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Choice:
    """Pick an ensemble from the predictions of a pool on rows that it was not trained on.

    Parameters
    ----------
    predictions : array or DataFrame
        Labels, samples by members; or probabilities, samples by members by sorted classes. With
        two classes, a table of fractions holds the probability of the class that sorts last.
    y : array
        The true labels.
    size : int, optional
        How many members to keep. Without it, the search finds a size from ``min_size`` to
        ``max_size``.
    metric : str
        What you are judged by. It decides what ``auto`` means for the objective and the fusion.
    objective, search, fusion : str
        Names from ``ensel list``.
    validation : (predictions, y), optional
        More rows, on which the search picks among the ensembles that it has found.
    costs, budget : array and float, optional
        Each member's cost, and the most that the chosen ones may cost together.
    groups : array, optional
        Rows that share a value stay together when the fusion is cross-validated.
    classes : array, optional
        All the classes, sorted, if ``y`` lacks some.
    random_state : int, Generator or None
    **options
        The search's options, such as ``generations`` for ``ga``.

    Examples
    --------
    >>> predictions = [[0, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1]]
    >>> chosen = select(predictions, [0, 1, 1, 0], size=1)
    >>> chosen.members, chosen.predict([[1, 0, 0]])
    (array([0]), array([1]))
    """
    method = Method(
        size, metric, objective, search, fusion, min_size, max_size, costs, budget, options
    )
    names = column_names(predictions)
    method.costs = costs_in_order(costs, names)
    if names and getattr(y, "name", None) in names and predictions[y.name].equals(y):
        raise ValueError(f"predictions hold the target column {y.name!r}: drop it")
    if validation is None:
        (outputs, classes), checking = encode(predictions, y, classes), None
    else:
        outputs, checking, classes = _encode_both((predictions, y), validation, classes)
    check_orientation(outputs, classes)
    groups = group_codes(groups, outputs.n_samples)
    return method.choose(outputs, classes, generator(random_state), checking, groups, names)


def generator(random_state: Any) -> np.random.Generator:
    """A generator from any of the forms that NumPy and scikit-learn take."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def _encode_both(
    first: tuple[Any, Any], second: Any, classes: Any
) -> tuple[Outputs, Outputs, np.ndarray]:
    if not isinstance(second, tuple | list) or len(second) != 2:
        raise TypeError("validation must be a pair: (predictions, y)")
    names, other_names = column_names(first[0]), column_names(second[0])
    if names and other_names:
        if set(names) != set(other_names):
            raise ValueError("validation must have the same members as predictions")
        second = (second[0][names], second[1])
    if (shapes := [as_table(pair[0]).shape[1:] for pair in (first, second)])[0] != shapes[1]:
        raise ValueError(f"validation has members of shape {shapes[1]}, predictions {shapes[0]}")
    outputs, found = encode(*first, classes)
    if classes is None and outputs.probabilities is not None:
        classes = found
    checking, also_found = encode(second[0], second[1], classes)
    if not np.array_equal(found, also_found):
        return _encode_both(first, second, np.union1d(found, also_found))
    if (outputs.probabilities is None) != (checking.probabilities is None):
        raise ValueError("validation and predictions must both be labels, or both probabilities")
    return outputs, checking, found
