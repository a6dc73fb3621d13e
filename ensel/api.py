"""``ensel.select``: from predictions to a choice of members."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.outputs import Outputs
from ensel.core.seeds import from_random_state
from ensel.core.types import Label, RandomState
from ensel.data.predictions.reader import answered_rows, from_python, read_for_selection, read_pool
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import PredictionsLike
from ensel.models.choice import Choice, make_choice
from ensel.parts.metrics import MetricLike, get_metric
from ensel.selection.method import DEFAULT_SEARCH, Costs, Keep, Method


def select(
    predictions: PredictionsLike,
    y: ArrayLike | None = None,
    *,
    size: int | None = None,
    metric: MetricLike = "accuracy",
    objective: str = "auto",
    search: str = DEFAULT_SEARCH,
    fusion: str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    validation: tuple[Any, ...] | None = None,
    costs: Costs = None,
    budget: float | None = None,
    keep: Keep = None,
    cascade: bool = False,
    confidence: "PredictionsLike | None" = None,
    open_answers: bool = False,
    imitate: str | int | None = None,
    max_disagreement: float | None = None,
    sample_weight: ArrayLike | None = None,
    positive: Label | None = None,
    groups: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    random_state: RandomState = 0,
    **options: object,
) -> Choice:
    """Pick an ensemble from the predictions of a pool on rows that it was not trained on.

    Parameters
    ----------
    predictions : array, DataFrame or dict
        Labels, samples by members; or probabilities, samples by members by sorted classes. With
        two classes, a table of fractions holds the probability of the ``positive`` class. In a
        data frame, a member may have a column for each class, as in ``rf_cat`` and ``rf_dog``. A
        dict holds each member's array. Logits or ranks may stand for probabilities, and a member
        abstains with NaN or None. Rows on which all members abstain are left out. Columns of ids,
        row labels and fold numbers are not members, and rows that repeat an id are averaged.
    y : array
        The true labels or numbers. Ordered categories give ``quadratic_kappa`` its order. Only
        ``imitate`` can do without them.
    size : int, optional
        How many members to keep. Without it, the search finds a size.
    metric : str or scikit-learn scorer
        The score to select for. It decides what ``auto`` means for the objective and the fusion.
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
        search picks among the ensembles that it has found. A fourth item is their ``confidence``.
    costs : array or dict, optional
        Each member's cost, in order or by name.
    budget : float, optional
        The most that the chosen members may cost together.
    keep : list, optional
        Members that must stay, by name or position.
    cascade : bool
        Ask the members in order, and stop on a row once its answer is settled. ``budget`` is then
        for the mean cost of a row, and without ``costs`` it counts members. No member may give
        ranks.
    confidence : array, DataFrame or dict, optional
        How sure each member is of its labels, shaped like them. Any scale will do, and higher is
        surer. In a data frame of predictions, the column ``NAME_confidence`` does the same.
    open_answers : bool
        Whether any text or number may be an answer, so that new rows bring new ones.
    imitate : str or int, optional
        A member's name or position, or ``"all"`` for the pool's plain vote or mean. The result is
        the cheapest cascade that is certified to answer as that does.
    max_disagreement : float, optional
        With 95% confidence, an imitation differs on at most this share of new rows. The default is
        0.01.
    sample_weight : array, optional
        How often each row counts.
    positive : label, optional
        The positive class. Of two, it is by default the one that sorts last.
    groups : array, optional
        Rows that share a value stay in one fold wherever the selection cross-validates.
    classes : array, optional
        All the classes, sorted. Give them if ``y`` lacks some, or if its numbers would otherwise
        be refused as continuous.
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
        metric=get_metric(metric, _looks_like_numbers(y)) if callable(metric) else metric,
        objective=objective,
        search=search,
        fusion=fusion,
        min_size=min_size,
        max_size=max_size,
        costs=costs,
        budget=budget,
        keep=keep,
        cascade=cascade,
        imitate=imitate,
        max_disagreement=max_disagreement,
        options=options,
    ).resolved()
    if y is None and imitate is None:
        raise TypeError("give the true values in y, or name a member to imitate")
    if positive is None:
        positive = method.resolved_metric.positive
    is_regression = method.resolved_metric.is_regression
    if validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) in (2, 3, 4)
    ):
        raise TypeError("validation must be a pair: (predictions, y)")

    def load(classes: ArrayLike | None) -> tuple[Outputs, MemberSchema, Outputs | None]:
        rows = from_python(
            predictions,
            y,
            is_regression,
            classes,
            confidence=confidence,
            open_answers=open_answers,
            sample_weight=sample_weight,
            groups=groups,
        )
        outputs, schema = read_for_selection(rows, positive)
        if validation is None:
            return outputs, schema, None
        further = _validation_outputs(validation, outputs, schema, classes, positive)
        if not np.array_equal(outputs.classes, further.classes):  # Both need the same codes.
            return load(np.union1d(outputs.classes, further.classes))
        return outputs, schema, further

    outputs, schema, further = load(classes)
    method = method.for_pool(schema.names if schema.is_named else None, schema.forms)
    selection = method.choose(
        outputs.without_zero_weights(), from_random_state(random_state), further
    )
    return make_choice(selection, schema)


def _looks_like_numbers(y: ArrayLike | None) -> bool:
    """Guess whether a user's own scorer is one of numbers, since it does not say."""
    y = np.asarray(y)
    return y.dtype.kind == "f" and len(np.unique(y)) > 20 and bool((y[np.isfinite(y)] % 1).any())


def _validation_outputs(
    validation: Sequence[Any],
    pool: Outputs,
    schema: MemberSchema,
    classes: ArrayLike | None,
    positive: Label | None,
) -> Outputs:
    """Read the same members on the validation rows, as they were read on the pool's."""
    predictions, y, sample_weight, confidence = (*validation, None, None)[:4]
    if pool.probabilities is not None:
        classes = pool.classes
    rows = from_python(
        predictions,
        y,
        pool.target.is_regression,
        classes,
        confidence=confidence,
        open_answers=pool.target.is_open,
        for_selection=False,
        sample_weight=sample_weight,
    )
    try:
        outputs = read_pool(rows, positive, schema)[0]
    except ValueError as error:
        raise ValueError(
            f"validation has members that cannot be read as the pool's: {error}"
        ) from None
    if outputs.plain_rule != pool.plain_rule:
        raise ValueError("validation and predictions must both be labels, or both probabilities")
    return answered_rows(outputs).without_zero_weights()
