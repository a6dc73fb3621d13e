"""``ensel.select``: from predictions to a choice of members."""

from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.data.checks import check_members, check_same_order, check_sorted_categories
from ensel.data.encoding import NO_CLASSES, Encoded, encode_members, with_columns
from ensel.data.predictions.in_memory import column_names, member_names
from ensel.data.predictions.values import Known
from ensel.data.targets import is_continuous
from ensel.models.choice import Choice
from ensel.parts.metrics import get_metric
from ensel.selection.method import DEFAULT_SEARCH, Method


def select(
    predictions: Any,
    y: Any,
    *,
    size: int | None = None,
    metric: Any = "accuracy",
    objective: str = "auto",
    search: str = DEFAULT_SEARCH,
    fusion: str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    validation: tuple[Any, ...] | None = None,
    costs: Any = None,
    budget: float | None = None,
    keep: Any = None,
    cascade: bool = False,
    sample_weight: Any = None,
    positive: Any = None,
    groups: Any = None,
    classes: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Choice:
    """Pick an ensemble from the predictions of a pool on rows that it was not trained on.

    Parameters
    ----------
    predictions : array, DataFrame or dict
        Labels, samples by members; or probabilities, samples by members by sorted classes. With
        two classes, a table of fractions holds the probability of the ``positive`` class. In a
        data frame, a member may have a column for each class, as in ``rf_cat`` and ``rf_dog``. A
        dict holds each member's array. Logits or ranks may stand for probabilities, and a member
        abstains with NaN or None.
    y : array
        The true labels.
    size : int, optional
        How many members to keep. Without it, the search finds a size.
    metric : str or scikit-learn scorer
        What you are judged by. It decides what ``auto`` means for the objective and the fusion.
        A metric of numbers, such as ``rmse``, makes the task a regression: ``predictions`` is then
        samples by members, and ``y`` the true values.
    objective : str
        What the search optimizes, from ``ensel list objective``.
    search : str
        How it looks for members, from ``ensel list search``.
    fusion : str
        How the chosen members' outputs are combined, from ``ensel list fusion``.
    min_size, max_size : int, optional
        Bounds on the size that the search finds.
    validation : tuple, optional
        ``(predictions, y)`` or ``(predictions, y, sample_weight)`` of more rows, on which the
        search picks among the ensembles that it has found.
    costs : array or dict, optional
        Each member's cost, in order or by name.
    budget : float, optional
        The most that the chosen members may cost together.
    keep : list, optional
        Members that must stay, by name or position.
    cascade : bool
        Ask the members in order, and stop on a row once its answer is settled. ``budget`` is then
        for the mean cost of a row, and without ``costs`` it counts members.
    sample_weight : array, optional
        How often each row counts.
    positive : label, optional
        The positive class. Of two, it is by default the one that sorts last.
    groups : array, optional
        Rows that share a value stay together when the fusion is cross-validated.
    classes : array, optional
        All the classes, sorted, if ``y`` lacks some.
    random_state : int, Generator or None
        Seeds the search and the folds.
    **options
        The search's options, such as ``generations`` for ``ga``.

    Returns
    -------
    Choice
        The chosen members and their fitted fusion.

    Examples
    --------
    >>> predictions = [[0, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1]]
    >>> chosen = ensel.select(predictions, [0, 1, 1, 0], size=1)
    >>> chosen.members, chosen.predict([[1, 0, 0]])
    (array([0]), array([1]))
    """
    method = Method(
        size=size,
        metric=get_metric(metric, is_continuous(y)) if callable(metric) else metric,
        objective=objective,
        search=search,
        fusion=fusion,
        min_size=min_size,
        max_size=max_size,
        costs=costs,
        budget=budget,
        keep=keep,
        cascade=cascade,
        options=options,
    ).resolved()
    if positive is None:
        positive = method.resolved_metric.positive
    if method.resolved_metric.is_regression:
        classes = NO_CLASSES
    check_same_order(y, sample_weight=sample_weight, groups=groups)
    check_same_order(predictions, sample_weight=sample_weight, groups=groups)
    if method.resolved_metric.is_ordinal:
        check_sorted_categories(y)
    _check_lacks_target(predictions, y)

    (outputs, members), validation_outputs = _encoded(predictions, y, validation, classes, positive)
    check_members(outputs, members.names)
    outputs = with_columns(
        outputs, sample_weight=sample_weight, groups=groups
    ).without_zero_weights()
    choice = method.among(members.names).choose(
        outputs,
        from_random_state(random_state),
        validation=validation_outputs,
        names=members.names,
    )
    choice.note_forms(members)
    return choice


def _check_lacks_target(predictions: Any, y: Any) -> None:
    target = getattr(y, "name", None)
    if target in (column_names(predictions) or ()) and predictions[target].equals(y):
        raise ValueError(f"predictions hold the target column {target!r}: drop it")


def _encoded(
    predictions: Any, y: Any, validation: Any, classes: Any, positive: Any
) -> tuple[Encoded, Outputs | None]:
    """The pool, and its outputs on any validation rows. Both are coded with the same classes."""
    pool = encode_members(predictions, y, classes, positive)
    if validation is None:
        return pool, None
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise TypeError("validation must be a pair: (predictions, y)")
    theirs = _read_alike(pool, validation[0], validation[1], classes, positive)
    our_classes, their_classes = pool.outputs.classes, theirs.classes
    assert our_classes is not None and their_classes is not None
    if not np.array_equal(our_classes, their_classes):
        all_classes = np.union1d(our_classes, their_classes)
        return _encoded(predictions, y, validation, all_classes, positive)
    weights = validation[2] if len(validation) == 3 else None
    return pool, with_columns(theirs, sample_weight=weights).without_zero_weights()


def _read_alike(pool: Encoded, predictions: Any, y: Any, classes: Any, positive: Any) -> Outputs:
    """The same members' outputs on further rows, read as the pool's were."""
    ours, members = pool
    has_probabilities = ours.probabilities is not None
    if classes is None and has_probabilities:
        classes = ours.classes
    known = None
    if members.names and member_names(predictions):
        soft = set(members.names) - set(members.label_members) if has_probabilities else set()
        known = Known(names=members.names, soft=soft, forms=members.forms, positive=ours.positive)
    theirs = encode_members(predictions, y, classes, positive, known).outputs
    if theirs.n_members != ours.n_members:
        shapes = f"({theirs.n_members},), predictions ({ours.n_members},)"
        raise ValueError(f"validation has members of shape {shapes}")
    if (theirs.probabilities is not None) != has_probabilities:
        raise ValueError("validation and predictions must both be labels, or both probabilities")
    return theirs
