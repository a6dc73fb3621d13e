"""The one way in for predictions, whether they come from Python or from files.

``from_python`` here, and ``from_files`` in ``files``, line up the rows. Then ``read_for_selection``
reads a pool to select from, and ``read_new`` reads the chosen members on new rows.
"""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.messages import listing
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Label
from ensel.data import checks
from ensel.data.codes import positions
from ensel.data.predictions import keys
from ensel.data.predictions.answers import OPEN
from ensel.data.predictions.columns import all_classes, guess_target
from ensel.data.predictions.confidence import attach, claim_columns
from ensel.data.predictions.members import (
    find_members,
    needed_confidence,
    read_answers,
    read_members,
)
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import ArraySource, PredictionsLike, Source, as_source
from ensel.data.targets import code_answers, code_target, make_samples


@dataclass
class Predictions:
    """Sources whose rows have been lined up, and what is known of those rows.

    Attributes
    ----------
    stated : the classes as the user listed them, if members may not add any
    has_truth : whether the true values are known. If not, zeros stand in for them.
    layout : what a saved choice must know to read such files again
    """

    sources: list[Source]
    samples: Samples
    stated: np.ndarray | None = None
    layout: dict[str, str | list[str]] = field(default_factory=dict)
    has_truth: bool = True


def from_python(
    predictions: PredictionsLike,
    y: ArrayLike | None,
    is_regression: bool,
    classes: ArrayLike | None = None,
    *,
    confidence: "PredictionsLike | None" = None,
    open_answers: bool = False,
    for_selection: bool = True,
    **columns: ArrayLike | None,
) -> Predictions:
    """Line up predictions with their true values, and with further ``columns`` of ``Samples``.

    Without ``for_selection``, rows that share an id are not merged, and whole numbers in y count as
    classes even if most of them are distinct.
    """
    checks.check_same_order(predictions, y=y, confidence=confidence, **columns)
    checks.check_same_order(y, **columns)
    source = as_source(predictions)
    checks.check_lacks_target(source.columns, y)
    has_class_axis = isinstance(source, ArraySource) and source.array.ndim == 3
    if y is None:
        target = OPEN if open_answers else target_without_truth(source, classes)
        codes = np.zeros(source.n_rows, int)
    elif open_answers:
        target, codes = code_answers(y)
    else:
        target, codes = code_target(
            y, is_regression, classes, trust_whole=has_class_axis or not for_selection
        )
    if len(codes) != source.n_rows:
        raise ValueError(f"predictions have {source.n_rows} rows but y has {len(codes)}")
    samples = make_samples(codes, target, columns)
    if samples.groups is not None:  # A data frame may still hold the column that they came from.
        source.row_columns = keys.ids_like(source, samples.groups, target)
    keys.set_candidates(source, claimed=(), wanted=(), target=target)
    if for_selection and len(source.candidates) < len(source.columns):
        # The columns that are no members may identify the rows. Joining then finds any repeats.
        [source.key] = keys.find_keys([source], source.row_columns, target, may_repeat=True)
        keys.check_no_stray_ids(source, (), target)
        keys.join([source])
        keys.check_repeats(source, (), target, samples.arrays())
        keys.mention_repeats(source)
    if not is_regression:
        claim_columns(source, wanted=())
    attach(source, confidence)
    if source.stray_confidence:
        raise ValueError(f"confidence names no member in {listing(source.stray_confidence)}")
    stated = None if classes is None or is_regression else np.asarray(classes)
    return Predictions([source], samples.take(source.order), stated, has_truth=y is not None)


def target_without_truth(source: Source, classes: ArrayLike | None) -> Target:
    """Return the stated classes, or else those that the members predict."""
    if classes is not None:
        return code_target(classes, is_regression=False, stated=classes)[0]
    keys.set_candidates(source, claimed=(), wanted=(), target=OPEN)
    claim_columns(source, wanted=())
    return guess_target([source])


def read_pool(
    predictions: Predictions, positive: Label | None = None, schema: MemberSchema | None = None
) -> tuple[Outputs, MemberSchema]:
    """Read and code every member. A ``schema`` says how the same pool was read on other rows."""
    sources, samples, stated = predictions.sources, predictions.samples, predictions.stated
    if not isinstance(sources[-1], ArraySource) and not sources[-1].candidates:
        raise ValueError(f"{sources[-1].path} has no column of predictions")
    target = samples.target
    if target.is_open:
        if stated is not None or positive is not None:
            raise ValueError("open answers have no classes, and so no positive class")
        outputs, schema = read_answers(sources, samples, schema)
        return outputs, replace(schema, layout=predictions.layout)
    if stated is None and not target.is_regression:
        target = target.with_classes(all_classes(sources, target.classes))
    outputs, schema = read_members(sources, target.with_positive(positive), schema)
    if outputs.n_samples != len(samples.y):
        raise ValueError(f"predictions have {outputs.n_samples} rows but y has {len(samples.y)}")
    y = samples.y
    if not target.is_regression:
        _check_classes(outputs, stated)
        if outputs.n_classes > len(samples.target.classes):
            y = positions(samples.target.classes, outputs.classes, "y")[y]
    outputs = outputs.with_samples(replace(samples, y=y, target=outputs.target))
    if outputs.n_classes > len(target.classes) > 0 and predictions.has_truth:
        # Members gave labels that y lacks.
        checks.check_coding(outputs, schema.names)
    return outputs, replace(schema, layout=predictions.layout)


def read_for_selection(
    predictions: Predictions, positive: Label | None = None
) -> tuple[Outputs, MemberSchema]:
    """Read a pool to select from, check it, and leave out the rows that no member answers."""
    for source in predictions.sources:
        checks.check_no_weights(source.candidates, source.path)
    outputs, schema = read_pool(predictions, positive)
    first = predictions.sources[0]
    if first.repeats is not None:
        outputs.samples.positions = np.asarray(first.order)
    outputs = answered_rows(outputs)
    checks.check_each_answers(outputs, schema.names)
    if predictions.stated is None and schema.pool_kind == "labels" and not outputs.target.is_open:
        checks.check_labels(outputs, schema.names, predictions.samples.target.classes)
    if predictions.has_truth:
        checks.check_members(outputs, schema.names)
    checks.mention_abstaining(outputs, schema.names)
    if predictions.has_truth:
        checks.mention_chance(outputs, schema.names)
    return outputs, schema


def read_for_measuring(
    predictions: PredictionsLike,
    y: ArrayLike,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    positive: Label | None = None,
    is_regression: bool = False,
) -> Outputs:
    """Read a pool without the checks of its members, and leave out the rows of no weight."""
    rows = from_python(
        predictions, y, is_regression, classes, for_selection=False, sample_weight=sample_weight
    )
    return read_pool(rows, positive)[0].without_zero_weights()


def read_new(predictions: Predictions, target: Target, schema: MemberSchema) -> Outputs:
    """Read the chosen members on new rows. The result's target has any labels that are new."""
    outputs, _ = read_members(predictions.sources, target, schema)
    if outputs.n_classes > target.n_columns:
        checks.check_labels(outputs, schema.names, target.classes)
    checks.mention_abstaining(outputs, schema.names)
    return outputs


def raw_replies(
    predictions: Predictions, target: Target, schema: MemberSchema
) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Return each chosen member's values and confidences, which are checked as they are read."""
    replies = []
    for name, member in find_members(predictions.sources, target, schema).items():
        kind = schema.kinds[name]
        values = keys.aligned(member.source, member.values(target, kind), kind == "labels")
        if (confidence := needed_confidence(name, member, schema)) is not None:
            confidence = keys.aligned(member.source, confidence, are_labels=False)
        replies.append((values, confidence))
    if len(counts := {len(values) for values, _ in replies}) > 1:
        raise ValueError(f"the members must predict the same rows, not {listing(counts)} rows")
    return replies


def new_from_python(
    predictions: "PredictionsLike | Predictions",
    confidence: "PredictionsLike | None",
    target: Target,
    schema: MemberSchema,
) -> Predictions:
    """Line up new predictions with their confidences, unless they came from files and are so."""
    if isinstance(predictions, Predictions):
        return predictions
    checks.check_same_order(predictions, confidence=confidence)
    source = as_source(predictions)
    wanted: Collection[str] = schema.kinds if schema.is_named else ()
    keys.set_candidates(source, (), wanted, target)
    claim_columns(source, wanted)
    attach(source, confidence if schema.confident else None)
    return Predictions([source], Samples.unknown(target))


def _check_classes(outputs: Outputs, stated: np.ndarray | None) -> None:
    """Refuse too few classes, and any that the user's list leaves out or leaves in doubt."""
    if stated is not None:
        positions(outputs.classes, stated, "predictions")  # Refuses a class that is not listed.
        if outputs.probabilities is not None and (stated != outputs.classes).any():
            raise ValueError(
                "classes, like the probabilities' columns, must be distinct and sorted"
            )
    if outputs.n_classes < 2:
        raise ValueError(
            f"there is only one class, {listing(outputs.classes)}: nothing to tell apart"
        )


def answered_rows(outputs: Outputs) -> Outputs:
    """Leave out the rows on which every member abstains, such as the first period in time."""
    if not outputs.abstains:
        return outputs
    is_answered = ~outputs.absent.all(axis=1)
    if is_answered.all():
        return outputs
    if not is_answered.any():
        raise ValueError("every prediction is empty")
    warnings.warn(
        f"{np.sum(~is_answered)} of the {outputs.n_samples} rows are empty for every member, and "
        "are left out",
        stacklevel=4,
    )
    if outputs.samples.positions is None:
        outputs.samples.positions = np.arange(outputs.n_samples)
    return outputs.rows(np.flatnonzero(is_answered))
