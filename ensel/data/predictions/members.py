"""Finding the members among the columns of some sources, and reading each one's values."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from ensel.core import limits
from ensel.core.messages import listing
from ensel.core.outputs import Outputs, open_outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.data.names import name_key
from ensel.data.predictions.answers import OPEN, AnswerCodes
from ensel.data.predictions.coding import encode
from ensel.data.predictions.columns import MemberColumns, group_columns
from ensel.data.predictions.confidence import SUFFIX, as_confidence
from ensel.data.predictions.keys import aligned
from ensel.data.predictions.schema import Kind, MemberSchema
from ensel.data.predictions.sources import NOT_A_MODEL, ArraySource, Source
from ensel.data.predictions.values import (
    all_within_0_to_1,
    are_scores,
    as_floats,
    kind_of_scores,
    outside_0_to_1,
    stack,
    typed,
)

T = TypeVar("T")
_HEAD = 500  # Rows that tell whether an array holds anything but labels or probabilities.
_STAGES = {"oof", "train", "val", "valid", "test", "pred", "preds", "sub", "submission"}


class MemberCells(NamedTuple):
    """Where a member's predictions stand: in one column, or in one for each class."""

    source: Source
    columns: list[str | None]

    def values(self, target: Target, kind: Kind | None) -> np.ndarray:
        """Return them as they stand, in the source's order of rows."""
        if len(self.columns) == 1:
            return self.source.cells(str(self.columns[0]), target, kind)
        scores = {
            name: as_floats(name, self.source.cells(name, target, "probabilities"))
            for name in self.columns
            if name
        }
        zeros = 0 * next(iter(scores.values()))  # And missing where the member abstains.
        return np.column_stack([scores[name] if name else zeros for name in self.columns])

    def confidence(self) -> np.ndarray | None:
        """Return its confidences as they stand, if it gives any."""
        read = self.source.confidence.get(self.columns[0] or "")
        return read() if read else None


def read_members(
    sources: Sequence[Source], target: Target, schema: MemberSchema | None = None
) -> tuple[Outputs, MemberSchema]:
    """Read and code a whole pool, or only the members of a ``schema`` and as it says."""
    outputs, found = _read_outputs(sources, target, schema)
    return outputs, add_confidence(outputs, sources, found, is_settled=schema is not None)


def read_answers(
    sources: Sequence[Source], samples: Samples, schema: MemberSchema | None
) -> tuple[Outputs, MemberSchema]:
    """Read a pool's open answers. The classes of ``samples`` are the different true answers."""
    codes = AnswerCodes()
    members = find_members(sources, OPEN, schema)
    limits.check_outputs(len(samples.y), len(members), classes=2)
    columns = []
    for name, member in members.items():
        values = member.values(OPEN, "labels")
        if values.size != len(values) or len(values) != member.source.n_rows:
            raise ValueError(f"member {name} must give one answer for each row, not {values.shape}")
        coded = codes.encode(values)
        if member.source.repeats is not None:
            coded = np.where(coded < 0, None, coded)  # type: ignore[call-overload]
        columns.append(aligned(member.source, coded, are_labels=True))
    y = codes.encode(samples.target.classes)[samples.y]
    ranks = codes.ranks()
    answers = ranks[np.nan_to_num(np.column_stack(columns).astype(float), nan=-1).astype(int)]
    outputs = open_outputs(answers, replace(samples, y=ranks[y]), len(members))
    found = schema or MemberSchema.of(outputs, list(members))
    if schema is None:
        found.is_named = _has_names(sources[-1])
    return outputs, add_confidence(outputs, sources, found, is_settled=schema is not None)


def add_confidence(
    outputs: Outputs, sources: Sequence[Source], schema: MemberSchema, is_settled: bool
) -> MemberSchema:
    """Read the members' confidences into the outputs, and return a schema that says who gives one.

    If that ``is_settled``, just the schema's members must give one.
    """
    if not (schema.confident if is_settled else any(source.confidence for source in sources)):
        return schema
    if outputs.target.is_regression:
        raise ValueError("a confidence goes with a label, but the metric is of numbers")
    members = find_members(sources, outputs.target, schema if is_settled else None)
    outputs.confidence = np.full(outputs.labels.shape, np.nan)
    for column, (name, member) in zip(outputs.confidence.T, members.items(), strict=True):
        cells = needed_confidence(name, member, schema) if is_settled else member.confidence()
        if cells is not None:
            values = as_confidence(name, cells, member.source.n_rows)
            column[:] = aligned(member.source, values, are_labels=False)
    outputs.confidence[outputs.absent] = np.nan
    if is_settled:
        return schema
    gives_one = ~np.isnan(outputs.confidence).all(axis=0)
    return replace(schema, confident=list(compress(members, gives_one)))


def needed_confidence(name: str, member: MemberCells, schema: MemberSchema) -> np.ndarray | None:
    """Return a member's confidences as they stand, if it was chosen with them."""
    if name not in schema.confident:
        return None
    if (cells := member.confidence()) is None:
        raise ValueError(
            f"member {name} was chosen with its confidence, but {member.source.path} has none: "
            f"give `confidence`, or a column named {name + SUFFIX!r}"
        )
    return cells


def _has_names(source: Source) -> bool:
    return not isinstance(source, ArraySource) or bool(source.names)


def _read_outputs(
    sources: Sequence[Source], target: Target, schema: MemberSchema | None
) -> tuple[Outputs, MemberSchema]:
    expect_proba = schema is not None and schema.pool_kind == "probabilities"
    source = sources[-1]
    if isinstance(source, ArraySource):
        array = _chosen_part(source, schema)
        if not _needs_converting(array, target, schema):  # Most arrays are coded as they are.
            names = (
                schema.names if schema else source.names or list(map(str, range(array.shape[1])))
            )
            outputs = encode(array, target, names, expect_proba)
            return outputs, schema or MemberSchema.of(outputs, source.names)

    members = find_members(sources, target, schema)
    limits.check_outputs(source.n_rows, len(members), len(target.classes))
    values, kinds = {}, {}
    for name, member in members.items():
        values[name], kinds[name] = _read(
            name, member, target, schema.kinds[name] if schema else None
        )
    as_proba = expect_proba or not set(kinds.values()) <= {"labels", "numbers"}
    outputs = encode(stack(values, kinds, target, as_proba), target, list(members))
    if schema is None:
        schema = MemberSchema.of(outputs, list(members))
        schema.kinds = kinds
        schema.is_named = _has_names(source)
    return outputs, schema


def find_members(
    sources: Sequence[Source], target: Target, schema: MemberSchema | None
) -> dict[str, MemberCells]:
    """Find all the members, or those of a ``schema`` by name or else by position."""
    last = sources[-1]
    if isinstance(last, ArraySource):
        array = _chosen_part(last, schema)
        names = schema.names if schema else last.names or map(str, range(array.shape[1]))
        columns = Source(dict(zip(names, array.swapaxes(0, 1), strict=True)))
        for name, position in zip(columns.columns, _positions(last, schema), strict=True):
            if read := last.confidence.get(last.names[position] if last.names else str(position)):
                columns.confidence[name] = read
        return {name: MemberCells(columns, [name]) for name in columns.columns}
    wanted = schema.names if schema and schema.is_named else []
    sources = [source for source in sources if source.candidates]
    found: dict[str, MemberCells] = {}
    for source in sources:
        members = _grouped(source, target, wanted)
        is_wanted = set(map(name_key, members)) & set(map(name_key, wanted))
        # A file that holds one member gives it its own name.
        if source.member_name and (len(sources) > 1 or (len(members) == 1 and not is_wanted)):
            members = {source.member_name: _sole_member(source, members)}
        found |= {name: MemberCells(source, columns) for name, columns in members.items()}
    if schema is None:
        return found
    where = listing(source.path for source in sources)
    return _chosen(found, schema, f"the predictions in {where}" if last.member_name else last.path)


def _grouped(source: Source, target: Target, wanted: Collection[str]) -> MemberColumns:
    if target.is_regression or target.is_open or not source.has_class_columns:
        return {name: [name] for name in source.candidates}
    try:
        return group_columns(source.candidates, source.numbers, target.classes, alone=wanted)
    except ValueError as error:
        raise ValueError(f"{source.path}: {error}") from None


def _sole_member(source: Source, members: MemberColumns) -> list[str | None]:
    """Return the columns of a model's own file. Probabilities for each class go before others."""
    full = [columns for columns in members.values() if len(columns) > 1] or list(members.values())
    if len(full) > 1:
        raise ValueError(
            f"{source.path} has the columns {listing(members)}, but a model's file holds one "
            "column of predictions, or one named after each class. Name it with `prediction`"
        )
    return full[0]


def _chosen(found: Mapping[str, T], schema: MemberSchema, where: str) -> dict[str, T]:
    """Pick a schema's members: by name if both sides have names, and otherwise by position."""
    numbered = list(map(str, range(schema.pool_size)))
    if list(found) == numbered:
        goes_by_name = set(schema.names) <= set(numbered)
    else:
        goes_by_name = schema.is_named or set(found) == set(numbered)
    if not goes_by_name:
        _check_pool_size(len(found), schema)
        everyone = list(found.values())
        return {name: everyone[at] for name, at in zip(schema.names, schema.positions, strict=True)}
    matched: dict[str, str] = {}
    for name in schema.names:
        matches = _matches(name, found, schema.kinds)
        if len(matches) != 1 or matches[0] in matched:
            raise ValueError(
                f"{where} lack the chosen member {name!r}, and hold only {listing(found)}. "
                "A member's column, or its file, must bear its name"
            )
        matched[matches[0]] = name
    return {name: found[match] for match, name in matched.items()}


def _matches(name: str, found: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return the names that could be this one: in another case, or as lgb_test is lgb_oof."""
    if name in found:
        return [name]
    if in_other_case := [other for other in found if name_key(other) == name_key(name)]:
        return in_other_case
    words = _less_stages(name)
    return [
        other for other in found if words and other not in wanted and _less_stages(other) == words
    ]


def _less_stages(name: str) -> list[str]:
    return [word for word in re.split(r"[_./ -]+", name_key(name)) if word not in _STAGES]


def _check_pool_size(n_members: int, schema: MemberSchema) -> None:
    if n_members != schema.pool_size:
        raise ValueError(
            f"predictions have {n_members} members, but the pool had {schema.pool_size}: "
            "pass all the original columns"
        )


def _chosen_part(source: ArraySource, schema: MemberSchema | None) -> np.ndarray:
    """Return an array, or only the columns of a schema's members."""
    return source.array if schema is None else source.array[:, _positions(source, schema)]


def _positions(source: ArraySource, schema: MemberSchema | None) -> Sequence[int]:
    """Return where all the members, or those of a schema, stand in an array."""
    if schema is None:
        return range(source.array.shape[1])
    if source.names:
        by_name = {name: position for position, name in enumerate(source.names)}
        return list(_chosen(by_name, schema, "the arrays").values())
    _check_pool_size(source.array.shape[1], schema)
    return schema.positions


def _needs_converting(array: np.ndarray, target: Target, schema: MemberSchema | None) -> bool:
    """Tell whether an array holds logits or ranks, or lone probabilities of the first class."""
    is_of_first_class = array.ndim == 2 and target.positive == 0
    if schema:
        is_mixed = set(schema.kinds.values()) != {schema.pool_kind}
        return is_mixed or (is_of_first_class and schema.pool_kind == "probabilities")
    head = array[:_HEAD]
    if target.is_regression or head.dtype.kind not in "iuf":
        return False
    if head.ndim == 2 and len(target.classes) != 2:
        return False
    if all_within_0_to_1(head) and not is_of_first_class:
        return False
    columns = head.swapaxes(0, 1).astype(float)
    scores = [column for column in columns if column.ndim > 1 or are_scores(column, target.classes)]
    return any(is_of_first_class or kind_of_scores(column) != "probabilities" for column in scores)


def _read(
    name: str, member: MemberCells, target: Target, kind: Kind | None
) -> tuple[np.ndarray, Kind]:
    """Read one member's values in the joined order of rows, and return their kind too."""
    values, kind = typed(name, member.values(target, kind), target, kind)
    if kind not in ("labels", "numbers") and not all_within_0_to_1(values):
        _check_scores(member, values, kind)
    return aligned(member.source, values, are_labels=kind == "labels"), kind


def _check_scores(member: MemberCells, scores: np.ndarray, kind: Kind) -> None:
    """Refuse a probability outside 0 to 1, and a row with scores for only some of the classes."""
    by_column = scores.reshape(len(scores), len(member.columns), -1)
    is_answered = ~np.isnan(by_column).all(axis=(1, 2))
    for name, values in zip(member.columns, by_column.swapaxes(0, 1), strict=True):
        if not name:
            continue
        is_gap = np.isnan(values).any(axis=1) & is_answered
        member.source.refuse(is_gap, name, "is empty, beside other classes' cells")
        if kind == "probabilities":
            problem = f"is not a probability. {NOT_A_MODEL}"
            member.source.refuse(outside_0_to_1(values).sum(axis=1) > 0, name, problem)
