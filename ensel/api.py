"""``ensel.select``: from predictions to a choice of members."""

from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.encoding import Encoded, encode_members, group_codes
from ensel.data.mistakes import check_members
from ensel.data.predictions.in_memory import column_names
from ensel.models.choice import Choice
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
        two classes, a table of fractions holds the probability of the class that sorts last. In a
        data frame, a member may have a column for each class, as in ``rf_cat`` and ``rf_dog``.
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
        size=size,
        metric=metric,
        objective=objective,
        search=search,
        fusion=fusion,
        min_size=min_size,
        max_size=max_size,
        budget=budget,
        options=options,
    ).resolved()
    target = getattr(y, "name", None)
    if target in (column_names(predictions) or ()) and predictions[target].equals(y):
        raise ValueError(f"predictions hold the target column {target!r}: drop it")
    pool, checking = encode_members(predictions, y, classes), None
    if validation is not None:
        pool, checking = _with_validation(pool, (predictions, y), validation, classes)
    check_members(pool.outputs, pool.classes, pool.names)
    method.costs = costs_in_order(costs, pool.names)
    groups = group_codes(groups, pool.outputs.n_samples)
    rng = from_random_state(random_state)
    choice = method.choose(pool.outputs, pool.classes, rng, checking, groups, pool.names)
    choice.label_members = pool.label_members
    return choice


def _with_validation(
    pool: Encoded, given: tuple[Any, Any], validation: Any, classes: Any
) -> tuple[Encoded, Outputs]:
    """The pool and its outputs on the validation rows, both coded with the classes of either."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair: (predictions, y)")
    if classes is None and pool.outputs.probabilities is not None:
        classes = pool.classes
    other = encode_members(validation[0], validation[1], classes, wanted=pool.names or ())
    if other.outputs.n_members != pool.outputs.n_members:
        shapes = f"({other.outputs.n_members},), predictions ({pool.outputs.n_members},)"
        raise ValueError(f"validation has members of shape {shapes}")
    if (pool.outputs.probabilities is None) != (other.outputs.probabilities is None):
        raise ValueError("validation and predictions must both be labels, or both probabilities")
    if not np.array_equal(pool.classes, other.classes):
        classes = np.union1d(pool.classes, other.classes)
        return _with_validation(encode_members(*given, classes), given, validation, classes)
    return pool, other.outputs
