"""Opening files of predictions: one table, an array, or a file for each model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ensel.core import limits
from ensel.core.messages import listing
from ensel.core.samples import ROW_OPTIONS, Samples
from ensel.core.splits import check_groups_within, check_one_order
from ensel.core.target import Target
from ensel.data.names import UNNAMED_INDEX, name_key
from ensel.data.predictions import keys
from ensel.data.predictions.answers import OPEN
from ensel.data.predictions.arrays import holds_a_pool, read_arrays
from ensel.data.predictions.columns import guess_target
from ensel.data.predictions.confidence import SUFFIX, attach, claim_columns
from ensel.data.predictions.long_form import in_common, to_wide
from ensel.data.predictions.paths import member_names
from ensel.data.predictions.reader import Predictions, target_without_truth
from ensel.data.predictions.schema import MemberSchema
from ensel.data.predictions.sources import ArraySource, Source
from ensel.data.predictions.table_source import TableSource
from ensel.data.tables.readers import read_table
from ensel.data.tables.readings import ROW_READERS, read_numbers, read_target
from ensel.data.tables.table import Table
from ensel.data.targets import code_answers, code_target, make_samples


@dataclass
class Layout:
    """The user's options for reading files. ``labels`` is a file, and most others name columns.

    ``row_columns`` holds those of the ``ROW_OPTIONS`` that are set.
    """

    target: str | None = None
    labels: str | None = None
    id: Sequence[str] = ()
    prediction: str | None = None
    member: str | None = None
    confidence: str | None = None
    open_answers: bool = False
    drop: Collection[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    row_columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Pick the layout out of a command's options, a data set's keys or a saved choice."""
        layout = cls(
            **{f.name: options[f.name] for f in fields(cls) if options.get(f.name) is not None}
        )
        layout.id = [layout.id] if isinstance(layout.id, str) else layout.id
        layout.row_columns = {key: options[key] for key in ROW_OPTIONS if options.get(key)}
        return layout


def from_files(
    paths: Sequence[str],
    layout: Layout,
    is_regression: bool,
    needs_truth: bool = True,
    wanted: Collection[str] = (),
) -> Predictions:
    """Line up files of predictions with their true values, and with the rows' further columns."""
    check_one_order(layout.row_columns.get("fold"), layout.row_columns.get("time"))
    needed = [*layout.row_columns.values(), *["y"] * needs_truth]
    arrays = _pool_arrays(paths, [] if layout.labels else needed)
    stated = None if arrays is None or is_regression else arrays.get("classes")
    if arrays is not None and not layout.labels:
        return _from_arrays(arrays, layout, is_regression, stated)

    paths = [] if arrays else paths
    tables = _read_tables(paths, layout, wanted)
    main = tables[0] = tables[0].without_empty_rows()
    if not (needs_truth or layout.target or layout.labels):
        return _without_truth(tables, paths, layout)
    name = _find_target(main, layout)
    if layout.open_answers:
        target, y = code_answers(main.keys(name))
    else:
        true_values = read_target(main, name, is_regression)  # This refuses a continuous one.
        target, y = code_target(true_values, is_regression, stated, trust_whole=True)
        target = replace(target, levels=main.levels.get(name))
    sources = _lined_up(tables, paths, layout, target, name, wanted)
    for source in sources[1:]:
        _check_same_target(source, sources[0], name, is_regression)
    columns = _read_row_columns(sources, layout)
    if main.weights is not None:
        columns.setdefault("weight", main.weights[sources[0].order])
    samples = _samples(y[sources[0].order], target, columns, layout)
    if arrays:
        return Predictions([*sources, _array_source(arrays)], samples, stated)
    return Predictions(list(sources), samples, layout=_to_remember(layout, sources))


def _from_arrays(
    arrays: Mapping[str, np.ndarray], layout: Layout, is_regression: bool, stated: np.ndarray | None
) -> Predictions:
    source = _array_source(arrays)
    if "y" not in arrays:
        target = OPEN if layout.open_answers else target_without_truth(source, stated)
        y = np.zeros(source.n_rows, int)
    elif layout.open_answers:
        target, y = code_answers(arrays["y"])
    else:
        has_class_axis = arrays["predictions"].ndim == 3
        target, y = code_target(arrays["y"], is_regression, stated, trust_whole=has_class_axis)
    columns = {option: arrays[name] for option, name in layout.row_columns.items()}
    samples = _samples(y, target, columns, layout)
    return Predictions([source], samples, stated, has_truth="y" in arrays)


def _without_truth(tables: list[Table], paths: Sequence[str], layout: Layout) -> Predictions:
    """Line up tables that have no true labels."""
    target = OPEN
    if not layout.open_answers:  # The classes help to tell ids from members.
        last = TableSource(tables[-1].without_empty_rows(), layout.row_columns.values())
        _set_candidates(last, layout, OPEN, "", wanted=())
        target = guess_target([last])
    sources = _lined_up(tables, paths, layout, target, "", wanted=())
    if not layout.open_answers:
        target = guess_target(sources)
    y = np.zeros(sources[0].n_rows, int)[sources[0].order]
    samples = _samples(y, target, _read_row_columns(sources, layout), layout)
    remembered = _to_remember(layout, sources)
    return Predictions(list(sources), samples, layout=remembered, has_truth=False)


def new_from_files(
    paths: Sequence[str], options: Mapping[str, Any], target: Target, schema: MemberSchema
) -> Predictions:
    """Line up files of new predictions, as the schema's were unless ``options`` say otherwise."""
    samples = Samples.unknown(target)
    if arrays := _pool_arrays(paths, needed=[]):
        if not np.array_equal(arrays.get("classes", target.classes), target.classes):
            raise ValueError(f"{paths[0]} has other classes than the choice")
        return Predictions([_array_source(arrays)], samples)
    stated = {key: value for key, value in options.items() if value or value is False}
    layout = Layout.of(schema.layout | stated)
    if not schema.confident and layout.member:  # New files need not have what is not used.
        layout.confidence = None
    wanted = schema.names if schema.is_named else []
    tables = _read_tables(paths, layout, wanted)
    if "drop" not in stated:
        layout.drop = [name for name in layout.drop if any(table.has(name) for table in tables)]
    saved_key = [name for name in layout.id if name not in layout.drop]
    saved_keys = [saved_key if all(map(table.has, saved_key)) else [] for table in tables]
    if "id" not in stated:  # New files need not have the key of the old ones.
        layout.id = saved_key if all(saved_keys) else []
    sources = _lined_up(tables, paths, layout, target, None, wanted)
    if not sources[0].key and any(saved_keys):
        keys.check_arrays_follow(sources, saved_keys)
    return Predictions(list(sources), samples)


def _pool_arrays(paths: Sequence[str], needed: list[str]) -> dict[str, np.ndarray] | None:
    """Read the arrays of a NumPy file that holds the whole pool. Tables give None."""
    limits.check("members", len(paths))
    if not any(map(holds_a_pool, paths)):
        return None
    if len(paths) > 1:
        raise ValueError("an .npz, or an .npy of three axes, holds the whole pool: give it alone")
    return read_arrays(paths[0], needed)


def _array_source(arrays: Mapping[str, np.ndarray]) -> Source:
    source = ArraySource(arrays["predictions"], arrays["members"].tolist())
    attach(source, arrays.get("confidence"))
    return source


def _read_row_columns(sources: Sequence[TableSource], layout: Layout) -> dict[str, np.ndarray]:
    columns = layout.row_columns.items()
    return {option: _read_row_column(sources, option, name) for option, name in columns}


def _read_row_column(sources: Sequence[TableSource], option: str, name: str) -> np.ndarray:
    """Read one of the ``ROW_OPTIONS`` from the first file that has it, in the joined order."""
    source = next((source for source in sources if source.table.has(name)), sources[0])
    table = source.table
    if option != "fold" or not (lacks := keys.is_empty(source, table.find(name))).any():
        return ROW_READERS[option](table, name)[source.order]
    # A row that no member answers will be left out, so it may borrow a neighbour's fold.
    gaps = [keys.is_empty(s, column)[s.order] for s in sources for column in s.candidates]
    is_read = np.ones(source.n_rows, bool)
    is_read[source.order] = ~(lacks[source.order] & np.all(gaps, axis=0))
    return ROW_READERS[option](table.where(is_read), name)[is_read.cumsum() - 1][source.order]


def _samples(
    y: np.ndarray, target: Target, columns: Mapping[str, np.ndarray], layout: Layout
) -> Samples:
    samples = make_samples(y, target, {ROW_OPTIONS[key]: column for key, column in columns.items()})
    if samples.groups is not None and samples.folds is not None:
        names = layout.row_columns["group"], layout.row_columns["fold"]
        check_groups_within(samples.groups, samples.folds, *names)
    return samples


def _read_tables(paths: Sequence[str], layout: Layout, wanted: Collection[str]) -> list[Table]:
    """Read the file of labels, if any, and then the predictions. A long table is made wide."""
    expected = [name for name in (layout.target, *layout.id, layout.prediction, *wanted) if name]
    tables = [
        read_table(path, expected, layout.decimal, layout.day_first, with_index=True)
        for path in filter(None, [layout.labels, *paths])
    ]
    if not layout.member:
        return tables
    if len(paths) != 1 or not (layout.id and layout.prediction):
        raise ValueError("`member` takes one table in long form, with `id` and `prediction`")
    tables = [table.without_empty_rows() for table in tables]
    carried = list(layout.row_columns.values())
    if layout.target and not layout.labels:
        carried.append(layout.target)
    dropped = [*layout.drop, *filter(None, [layout.row_columns.get("fold")])]
    answers = {"": layout.prediction}
    confidence = layout.confidence or layout.prediction + SUFFIX
    if layout.confidence or tables[-1].has(confidence):
        answers[SUFFIX] = confidence
    wide = to_wide(tables[-1], layout.member, layout.id, answers, carried, wanted, dropped)
    return in_common(tables[0], wide, layout.id) if layout.labels else [wide]


def _find_target(table: Table, layout: Layout) -> str:
    if layout.target:
        return table.find(layout.target, "target")
    if not layout.labels or len(table.columns) > 1:
        raise ValueError("name the column of true labels with `target`")
    return next(iter(table.columns))


def _lined_up(
    tables: list[Table],
    paths: Sequence[str],
    layout: Layout,
    target: Target,
    y_column: str | None,
    wanted: Collection[str],
) -> list[TableSource]:
    """Tell each table's columns apart, and join the rows by a key or pair them by position.

    ``y_column`` is None for new predictions, and empty for a pool without true values.
    """
    if layout.confidence and target.is_regression:
        raise ValueError("a confidence goes with a label, but the metric is of numbers")
    # A member may lack a confidence, but some file must have the column.
    for name in [*layout.drop, *filter(None, [None if y_column is None else layout.confidence])]:
        if not layout.member and not any(table.has(name) for table in tables):
            tables[0].find(name)  # Refuses it, and offers the nearest name.
    sources = [
        TableSource(table.without_empty_rows(), layout.row_columns.values()) for table in tables
    ]
    of_members = sources[1:] if layout.labels else sources
    sources[0].candidates = []
    for source, name in zip(of_members, member_names(paths, wanted), strict=True):
        source.member_name = name
        _set_candidates(source, layout, target, y_column, wanted)

    # With no true values to check them by, only a fold column shows that rows are repeats.
    is_selection = y_column is not None
    may_repeat = is_selection or bool(keys.fold_columns(sources[-1]))
    claimed = [*layout.drop, *filter(None, [y_column, layout.target]), *wanted]
    claimed += [name for source in sources for name in source.confidence_columns]
    claimed += [name for key, name in layout.row_columns.items() if key in ("weight", "fold")]
    if layout.id:
        found = [[source.table.find(name, "id") for name in layout.id] for source in sources]
    else:
        predicted = [n for source in of_members for n in source.candidates if layout.prediction]
        found = keys.find_keys(sources, [*claimed, *predicted], target, may_repeat)
    for source, key in zip(sources, found, strict=True):
        source.key = key
        source.candidates = [name for name in source.candidates if name not in key]
    for source in of_members:
        if is_selection and not layout.prediction:
            keys.check_no_stray_ids(source, claimed, target)
        if is_selection and layout.confidence and not layout.member and len(paths) == 1:
            raise ValueError(
                f"`confidence` names a column in a file for each member, or in long form. In one "
                f"table, name each member's NAME{SUFFIX}"
            )

    # One new table keeps all its rows, unless they were made from long form.
    is_joined = bool(found[0]) and (is_selection or len(sources) > 1 or bool(layout.member))
    # Where an empty row has no id or class to lack, it is one on which the members abstain.
    if not is_joined and len({len(table.rows) for table in tables}) == 1:
        for source, table in zip(sources, tables, strict=True):
            source.use(table)
    if not is_joined:
        _check_pair_by_position([source.table for source in sources])
        return sources
    keys.join(sources)
    ignored = [*layout.drop, *filter(None, [layout.row_columns.get("fold")])]
    for source in sources:
        keys.check_repeats(source, ignored, target, beside={})
    if not layout.member:  # Long form has repeats only where it has folds.
        keys.mention_repeats(sources[-1])
    return sources


def _set_candidates(
    source: TableSource,
    layout: Layout,
    target: Target,
    y_column: str | None,
    wanted: Collection[str],
) -> None:
    """Find the columns of a model's file that may hold predictions."""
    table = source.table
    source.candidates = list(table.columns)
    if layout.member:  # The long form has named them as members.
        taken = set(map(name_key, [*layout.id, *source.row_columns]))
        source.candidates = [name for name in table.columns if name_key(name) not in taken]
    elif layout.prediction:  # It is a column's name, or the start of one for each class.
        start = name_key(layout.prediction)
        source.candidates = [name for name in table.columns if name_key(name).startswith(start)]
        if table.has(start) or not source.candidates:
            source.candidates = [table.find(layout.prediction)]
    else:
        keys.set_candidates(source, [*layout.id, *layout.drop], wanted, target)
    if not target.is_regression:
        column = None
        if layout.confidence and not layout.member and table.has(layout.confidence):
            column = table.find(layout.confidence)
        claim_columns(source, wanted, column, layout.drop)
    true = name_key(y_column or layout.target or "")
    others = [name for name in source.candidates if name_key(name) != true or name in wanted]
    # Away from the true values, a lone column is the prediction even under the target's name.
    is_apart = layout.labels or y_column is None
    if not (is_apart and (not others or not table.has_header)):
        source.candidates = others
    if not source.candidates:
        raise ValueError(f"{table.path} has no column of predictions")


def _check_pair_by_position(tables: Sequence[Table]) -> None:
    """Refuse tables of different lengths, or whose empty rows were in different places."""
    for table in tables:
        if len(table.rows) != len(tables[0].rows):
            raise ValueError(
                f"{table.path} has {len(table.rows)} rows but {tables[0].path} has "
                f"{len(tables[0].rows)}: every model must predict the same rows"
            )
    gaps = {tuple(np.flatnonzero(np.diff(table.rows) > 1)) for table in tables}
    if len(gaps) > 1 and () not in gaps:
        raise ValueError(
            f"{listing(table.path for table in tables)} have empty rows in different places, so "
            "their rows cannot be paired by position. Remove those rows, or join with `id`"
        )


def _check_same_target(
    source: TableSource, main: TableSource, name: str, is_regression: bool
) -> None:
    """Refuse a file whose copy of the target differs. Numbers may be rounded differently."""
    table = source.table
    if not table.has(name) or table.find(name) in source.candidates:
        return
    if is_regression:
        true = read_numbers(main.table, name)[main.order]
        copy = read_numbers(table, name)[source.order]
        differ = ~np.isclose(copy, true, rtol=1e-6, atol=1e-3 * true.std())
    else:
        differ = table.ids(name)[source.order] != main.table.ids(name)[main.order]
    if differ.any():
        raise ValueError(
            f"{table.path}: row {table.rows[source.order][differ.argmax()]} has another {name!r} "
            f"than {main.path}, so the rows are misaligned. Join the files by a true `id`"
        )


def _to_remember(layout: Layout, sources: Sequence[Source]) -> dict[str, str | list[str]]:
    """Return the options with which ``ensel predict`` is to read new files of this layout."""
    key = [name for name in sources[-1].key if name != UNNAMED_INDEX]
    is_found_again = not layout.id and len(sources) == 1  # By its name, in any one table.
    options = {
        "prediction": layout.prediction,
        "member": layout.member,
        "confidence": layout.confidence,
        "id": None if is_found_again else key,
        "drop": list(layout.drop),
        "target": layout.target,  # For `ensel score`, and since new files may hold a copy of it.
    }
    return {key: value for key, value in options.items() if value}
