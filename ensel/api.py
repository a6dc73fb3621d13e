"""``ensel.select``: from predictions to a choice of members."""

from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import as_table, encode, group_codes
from ensel.data.mistakes import check_orientation
from ensel.models.choice import Choice, column_names
from ensel.selection.bounds import costs_in_order
from ensel.selection.method import DEFAULT_SEARCH, Method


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
    names = column_names(predictions)
    method = Method(
        size=size,
        metric=metric,
        objective=objective,
        search=search,
        fusion=fusion,
        min_size=min_size,
        max_size=max_size,
        costs=costs_in_order(costs, names),
        budget=budget,
        options=options,
    ).resolved()
    if names and getattr(y, "name", None) in names and predictions[y.name].equals(y):
        raise ValueError(f"predictions hold the target column {y.name!r}: drop it")
    if validation is None:
        (outputs, classes), checking = encode(predictions, y, classes), None
    else:
        outputs, checking, classes = _encode_both((predictions, y), validation, classes)
    check_orientation(outputs, classes)
    groups = group_codes(groups, outputs.n_samples)
    return method.choose(outputs, classes, from_random_state(random_state), checking, groups, names)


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
