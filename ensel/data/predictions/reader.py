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
from ensel.core.outputs import Outputs, make_outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Label
from ensel.data import checks
from ensel.data.codes import positions
from ensel.data.predictions import keys
from ensel.data.predictions.coding import encode
from ensel.data.predictions.columns import all_classes
from ensel.data.predictions.members import find_members, read_members
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import (
    ArraySource,
    PredictionsLike,
    Source,
    as_source,
    member_array,
)
from ensel.data.predictions.values import as_probabilities, typed
from ensel.data.targets import code_target, make_samples


@dataclass
class Predictions:
    """Sources whose rows have been lined up, and what is known of those rows.

    Attributes
    ----------
    stated : the classes as the user listed them, if members may not add any
    layout : what a saved choice must know to read such files again
    """

    sources: list[Source]
    samples: Samples
    stated: np.ndarray | None = None
    layout: dict[str, str | list[str]] = field(default_factory=dict)


def from_python(
    predictions: PredictionsLike,
    y: ArrayLike,
    is_regression: bool,
    classes: ArrayLike | None = None,
    *,
    for_selection: bool = True,
    **columns: ArrayLike | None,
) -> Predictions:
    """Line up predictions with their true values, and with further ``columns`` of ``Samples``.

    Without ``for_selection``, rows that share an id are not merged, and whole numbers in y count as
    classes even if most of them are distinct.
    """
    checks.check_same_order(predictions, y=y, **columns)
    checks.check_same_order(y, **columns)
    source = as_source(predictions)
    checks.check_lacks_target(source.columns, y)
    has_class_axis = isinstance(source, ArraySource) and source.array.ndim == 3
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
    stated = None if classes is None or is_regression else np.asarray(classes)
    return Predictions([source], samples.take(source.order), stated)


def read_pool(
    predictions: Predictions, positive: Label | None = None, schema: MemberSchema | None = None
) -> tuple[Outputs, MemberSchema]:
    """Read and code every member. A ``schema`` says how the same pool was read on other rows."""
    sources, samples, stated = predictions.sources, predictions.samples, predictions.stated
    if not isinstance(sources[-1], ArraySource) and not sources[-1].candidates:
        raise ValueError(f"{sources[-1].path} has no column of predictions")
    target = samples.target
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
    if outputs.n_classes > len(target.classes) > 0:  # Members gave labels that y lacks.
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
    if predictions.stated is None and schema.pool_kind == "labels":
        checks.check_labels(outputs, schema.names, predictions.samples.target.classes)
    checks.check_members(outputs, schema.names)
    checks.mention_abstaining(outputs, schema.names)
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


def read_new(
    predictions: "PredictionsLike | Predictions", target: Target, schema: MemberSchema
) -> Outputs:
    """Read the chosen members on new rows. The result's target has any labels that are new."""
    outputs, _ = read_members(_new_sources(predictions, target, schema), target, schema)
    if outputs.n_classes > target.n_columns:
        checks.check_labels(outputs, schema.names, target.classes)
    checks.mention_abstaining(outputs, schema.names)
    return outputs


class LazyReader:
    """Reads one chosen member at a time, on whichever rows it was asked about.

    A label that selection never met counts as abstaining.
    """

    def __init__(self, target: Target, schema: MemberSchema) -> None:
        self._target = target
        self._schema = schema
        self._names = schema.names
        self._codes = {label: code for code, label in enumerate(target.classes.tolist())}
        self._has_matched = False

    def columns(self, predictions: "PredictionsLike | Predictions") -> list[np.ndarray]:
        """Return each chosen member's raw values. ``read`` checks only those that are needed."""
        sources = _new_sources(predictions, self._target, self._schema)
        columns = []
        for name, member in find_members(sources, self._target, self._schema).items():
            kind = self._schema.kinds[name]
            cells = member.values(self._target, kind)
            columns.append(keys.aligned(member.source, cells, are_labels=kind == "labels"))
        if len(counts := set(map(len, columns))) > 1:
            raise ValueError(f"the members must predict the same rows, not {listing(counts)} rows")
        return columns

    def read(self, index: int, cells: ArrayLike, n_rows: int) -> Outputs:
        """Code what the chosen member at ``index`` gave for ``n_rows`` rows."""
        name, target = self._names[index], self._target
        kind = self._schema.kinds[name]
        values = member_array(cells, target)
        if values.shape[:1] != (n_rows,):
            raise ValueError(
                f"member {name} was asked about {n_rows} rows, but gave {values.shape}"
            )
        if kind != "labels":
            values = typed(name, values, target, kind)[0]
            if not target.is_regression:
                values = as_probabilities(name, values, kind, target)
            return encode(values[:, None], target, [name])
        codes = self._coded(name, values)[:, None]
        proba = None
        if self._schema.pool_kind == "probabilities":
            # One-hot, with an extra row of zeros for a member that abstains.
            proba = np.eye(target.n_columns + 1, target.n_columns)[codes]
        return make_outputs(codes, Samples.unknown(target), proba)

    def _coded(self, name: str, labels: np.ndarray) -> np.ndarray:
        import pandas as pd

        if labels.size != len(labels):
            raise ValueError(f"member {name} was chosen on labels, but gave {labels.shape}")
        inverse, distinct = pd.factorize(labels.ravel())
        distinct, classes = distinct.tolist(), self._target.classes
        self._has_matched |= any(label in self._codes for label in distinct)
        if new := [label for label in distinct if label not in self._codes and label != ""]:
            problem = f"member {name} gave {listing(new)}, not among {listing(classes)}"
            if isinstance(new[0], str) != isinstance(classes[0], str) and not self._has_matched:
                raise ValueError(f"{problem}: give both as text, or both as numbers")
            warnings.warn(f"{problem}, and counts as abstaining there", stacklevel=2)
        codes = [self._codes.get(label, len(classes)) for label in distinct]
        return np.array([*codes, len(classes)])[inverse]  # A missing label has the index -1.


def _new_sources(
    predictions: "PredictionsLike | Predictions", target: Target, schema: MemberSchema
) -> list[Source]:
    if isinstance(predictions, Predictions):
        return predictions.sources
    source = as_source(predictions)
    wanted: Collection[str] = schema.kinds if schema.is_named else ()
    keys.set_candidates(source, (), wanted, target)
    return [source]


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
