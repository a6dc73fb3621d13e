"""Making sure that rows belong together: finding their key, joining by it, and merging repeats.

A *key* is the column, or the columns, whose values say which sample a row is about.
"""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ensel.core.messages import listing
from ensel.core.target import Target
from ensel.data.names import name_key, named_like_id
from ensel.data.predictions.sources import Source

_FOLD_OR_REPEAT = re.compile(r"(?i)(k|cv)?[_ -]?(fold|(?P<repeat>rep(eat|etition)?))([_ -]?id)?")
_ID_NAME = re.compile(r"(?i)(.*[_ .-])?(id|idx|index|key)|row|(?-i:.*[a-z]I[dD])")
# What pandas, Polars, Arrow and R call the row labels that they wrote out.
_INDEX_NAME = re.compile(
    r"(?i)|unnamed: [\d.]+|level_0|index|__index_level_\d+__|row.?names|\.\.\.1"
)


def is_id(source: Source, name: str, target: Target) -> bool:
    """Tell whether a column is named like an id, and does not hold what a member would predict."""
    is_plain = bool(_ID_NAME.fullmatch(name)) or _is_index(name)
    # In a file of a few rows, a member such as `rf_no` may well have distinct values. R reads a
    # column without a name as X.
    if not (is_plain or (source.n_rows > 20 and (named_like_id(name) or name == "X"))):
        return False
    if name_key(name) == "id":
        return True
    if source.has_fractions(name):
        return False
    if _is_unique(source, [name]):
        return True
    if target.is_regression:  # A `price_index` may be a member that gives whole numbers.
        return _is_index(name) or (is_plain and named_like_id(name, may_repeat=True))
    return is_plain and not _holds_labels(source, name, target)


def ids_like(source: Source, groups: np.ndarray, target: Target) -> list[str]:
    """Return the columns of ids that put the same rows together as ``groups`` does."""
    import pandas as pd

    codes = pd.factorize(groups)[0]
    ids = [name for name in source.columns if is_id(source, name, target)]
    return [name for name in ids if np.array_equal(key_codes([source], [[name]])[0], codes)]


def fold_columns(source: Source) -> list[str]:
    """Return the columns that number the folds or the repeats of a cross-validation."""
    names = filter(_FOLD_OR_REPEAT.fullmatch, source.columns)
    return [name for name in names if not source.has_fractions(name)]


def is_empty(source: Source, name: str) -> np.ndarray:
    """Tell which of a column's cells are empty."""
    cells = source.series(name)
    return (cells.isna() | cells.isin(["", "?"] if cells.dtype.kind in "OU" else [])).to_numpy(bool)


def set_candidates(
    source: Source, claimed: Collection[str], wanted: Collection[str], target: Target
) -> None:
    """Narrow a source's candidates down to the columns that have no other use, or are wanted."""
    free = _free_columns(source, [*claimed, *source.row_columns])
    unclaimed = {name for name in free if name not in wanted and not is_id(source, name, target)}
    source.candidates = [name for name in source.columns if name in unclaimed or name in wanted]


def find_keys(
    sources: Sequence[Source], claimed: Collection[str], target: Target, may_repeat: bool
) -> list[list[str]]:
    """Return each source's key. They are empty if the rows are to be paired by position.

    ``claimed`` names the columns that cannot be part of a key. With ``may_repeat``, a key may stand
    in several rows.
    """
    free = [_free_columns(source, claimed) for source in sources]
    ids = _distinct_ids(sources, free, target)
    are_named = all(key and not _is_index(key[0]) for key in ids)
    # Row numbers are no better than no ids at all, since a file may have been sorted first.
    are_positions = all(map(_counts_rows, sources, ids))
    if are_named and not are_positions and len({name_key(name) for [name] in ids}) == 1:
        return ids
    shared = _shared_keys(sources, free, target)
    if _tells_rows_apart(sources, shared):
        return ids if are_named and _agree(sources, shared) else shared
    if may_repeat and not are_named and _has_repeats(sources, shared, target):
        return shared
    if are_positions and not are_named:
        _check_same_order(sources, free, target)
    if all(ids):
        return ids
    check_arrays_follow(sources, ids)
    return [[] for _ in sources]


def check_no_stray_ids(source: Source, claimed: Collection[str], target: Target) -> None:
    """Refuse a column that says some rows belong together, if nothing keeps them together."""
    taken = set(map(name_key, [*claimed, *source.row_columns, *source.key]))
    folds = fold_columns(source)
    for name in source.columns:
        if name_key(name) in taken or _is_index(name):
            continue
        if name in folds and _is_repeat(name) and not source.key:
            raise ValueError(
                f"{source.path} has the column {name!r}, but no ids by which to average the repeats"
            )
        if name not in folds and is_id(source, name, target) and not _is_unique(source, [name]):
            raise ValueError(
                f"{source.path}: the column {name!r} is an id that repeats, and not a member. "
                "Give it as the `group` of the rows, or drop it"
            )


def join(sources: Sequence[Source]) -> None:
    """Put every source's rows in the order of the first one's, by their keys."""
    first = sources[0]
    if not first.key or (len(sources) == 1 and _is_unique(first, first.key)):
        return
    for source in sources:
        for name in source.key:
            source.refuse(is_empty(source, name), name, "is empty. Fill it in, or remove the row")
    all_codes = key_codes(sources, [source.key for source in sources])
    n_rows = all_codes[0].max() + 1  # Codes follow first appearance, so the first source leads.
    for source, codes in zip(sources, all_codes, strict=True):
        _check_has_all(source, first, ~np.isin(all_codes[0], codes, kind="table"))
        _check_has_all(first, source, codes >= n_rows)
        source.order = np.empty(n_rows, np.int64)
        # Written backwards, so that the first row of each key is the one that stays.
        source.order[codes[::-1]] = np.arange(len(codes))[::-1]
        if len(codes) > n_rows:
            source.repeats = codes


def key_codes(sources: Sequence[Source], keys: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """Number the keys in order of appearance, alike in all sources. 17, 017 and 17.0 are equal."""
    import pandas as pd

    from ensel.data.dataset import as_category

    combined = np.zeros(1, np.int64)
    for names in zip(*keys, strict=True):
        cells = pd.concat([s.series(name) for s, name in zip(sources, names, strict=True)])
        codes, distinct = pd.factorize(cells.array, use_na_sentinel=False)
        codes = pd.factorize(as_category(distinct), use_na_sentinel=False)[0][codes]
        combined = pd.factorize(combined * len(distinct) + codes)[0]
    return np.split(combined, np.cumsum([source.n_rows for source in sources])[:-1])


def key_texts(source: Source, rows: np.ndarray) -> list[str]:
    """Return the distinct keys of some rows, for a message."""
    columns = [source.series(name)[rows] for name in source.key]
    return list(dict.fromkeys(" ".join(map(str, cells)) for cells in zip(*columns, strict=True)))


def check_repeats(
    source: Source, ignored: Collection[str], target: Target, beside: Mapping[str, np.ndarray]
) -> None:
    """Refuse rows that share a key, unless they differ only in predictions, fold and repeat.

    ``beside`` holds further columns of the same rows, such as the true values.
    """
    if source.repeats is None:
        return
    first_of_key = np.asarray(source.order)[source.repeats]
    counts = np.bincount(source.repeats)
    differing = []
    for name in _free_columns(source, [*ignored, *source.key]):
        if name in source.candidates:
            # A member varies among the repeats too, but not over the same few values for each key.
            is_few = source.series(name).nunique() <= counts.max()
            tells_apart = is_few or _describes_rows(source, name, target)
            tells_apart = tells_apart and _is_unique(source, [*source.key, name])
        else:
            [codes] = key_codes([source], [[name]])
            tells_apart = (codes != codes[first_of_key]).any() and not _is_index(name)
        if tells_apart:
            differing.append(name)
    differing += [name for name, values in beside.items() if (values != values[first_of_key]).any()]
    if np.mean(counts == 1) > 0.5 and not differing and not fold_columns(source):
        is_again = first_of_key != np.arange(source.n_rows)
        raise ValueError(
            f"{source.path}: row {source.row_numbers[is_again.argmax()]} repeats the id "
            f"{listing(key_texts(source, is_again), 1)}, though most ids stand only once"
        )
    if differing:
        raise ValueError(
            f"{source.path}: several rows have the same {listing(source.key)}, but differ in "
            f"{listing(differing)}, so they are not repeats of one row. Name every column of the "
            "key with `id`, or drop the columns that do not matter"
        )


def mention_repeats(source: Source) -> None:
    """Warn that rows are averaged, unless a column of folds shows that they are repeats."""
    if source.repeats is not None and not fold_columns(source):
        warnings.warn(
            f"{source.path}: {source.n_rows} rows are averaged into {source.repeats.max() + 1} by "
            f"their {listing(source.key)}. If they are different samples, give that as the `group`",
            stacklevel=5,
        )


def aligned(source: Source, values: np.ndarray, are_labels: bool) -> np.ndarray:
    """Put a member's values in the joined order, with the mean or commonest label of repeats."""
    if source.repeats is None:
        return values[source.order]
    import pandas as pd

    if not are_labels:
        means = pd.DataFrame(values).groupby(source.repeats).mean().to_numpy()
        return means.reshape(-1, *values.shape[1:])
    votes = pd.DataFrame({"row": source.repeats, "label": values}).dropna()
    counts = votes.groupby(["row", "label"]).size()  # Sorted, so a tie goes to the first label.
    winners = counts.sort_values(ascending=False, kind="stable").reset_index()
    winners = winners.drop_duplicates("row")
    labels = np.full(source.repeats.max() + 1, None, object)
    labels[winners["row"]] = winners["label"].tolist()
    return labels


def _free_columns(source: Source, claimed: Collection[str]) -> list[str]:
    taken = set(map(name_key, [*claimed, *fold_columns(source)]))
    return [name for name in source.columns if name_key(name) not in taken]


def _shared_columns(free: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Yield each column that all sources have, as its name in each of them."""
    by_key = [{name_key(name): name for name in names} for names in free]
    for key in by_key[0]:
        if all(key in names for names in by_key):
            yield [names[key] for names in by_key]


def _distinct_ids(
    sources: Sequence[Source], free: Sequence[Sequence[str]], target: Target
) -> list[list[str]]:
    """Find a column of distinct ids in each source: under one name, or else under any."""
    ids = [
        [name for name in names if _is_distinct_id(source, name, target)]
        for source, names in zip(sources, free, strict=True)
    ]
    for names in _shared_columns([ids[0], *free[1:]]):
        if not _is_index(names[0]):
            return [[name] for name in names]
    return [sorted(names, key=_is_index)[:1] for names in ids]  # An index comes last.


def _is_distinct_id(source: Source, name: str, target: Target) -> bool:
    is_free = name not in source.row_columns and name not in source.candidates
    return is_free and is_id(source, name, target) and _is_unique(source, [name])


def _shared_keys(
    sources: Sequence[Source], free: Sequence[Sequence[str]], target: Target
) -> list[list[str]]:
    """Find the columns that hold the same combinations of values in every source."""
    first = sources[0]
    shared = [
        names
        for names in _shared_columns(free)
        if not _is_index(names[0]) and not _is_distinct_id(first, names[0], target)
    ]
    if len(sources) == 1:  # With nothing to compare, only a name tells a key from a member.
        return [[name for [name] in shared if is_id(first, name, target)]]
    shared = [names for names in shared if not is_empty(first, names[0]).any()]
    keys: list[list[str]] = [[] for _ in sources]
    for names in sorted(shared, key=lambda names: -first.series(names[0]).nunique()):
        trial = [[*key, name] for key, name in zip(keys, names, strict=True)]
        if all(map(_leaves_a_member, sources, trial)) and _hold_the_same(sources, trial):
            keys = trial
    if not _tells_rows_apart(sources, keys):  # Members' labels hold the same values too.
        keys = [
            [name for name in key if _describes_rows(source, name, target)]
            for source, key in zip(sources, keys, strict=True)
        ]
    position = list(first.columns).index
    order = sorted(range(len(keys[0])), key=lambda index: position(keys[0][index]))
    if order and _is_unique(first, [name := keys[0][order[0]]]) and not first.has_fractions(name):
        order = order[:1]  # A leading column such as `image` needs no others beside it.
    return [[key[index] for index in order] for key in keys]


def _leaves_a_member(source: Source, key: Sequence[str]) -> bool:
    """Tell whether a key would leave the source's predictions alone."""
    if key[-1] not in source.candidates:
        return True
    is_fraction = len(key) > 1 and source.has_fractions(key[-1])
    return not is_fraction and not set(source.candidates) <= set(key)


def _hold_the_same(sources: Sequence[Source], keys: Sequence[Sequence[str]]) -> bool:
    """Tell whether every source has the same distinct keys."""
    if len({s.series(key[-1]).nunique() for s, key in zip(sources, keys, strict=True)}) > 1:
        return False
    first, *others = map(np.unique, key_codes(sources, keys))
    return all(np.array_equal(first, other) for other in others)


def _agree(sources: Sequence[Source], keys: Sequence[Sequence[str]]) -> bool:
    """Tell whether these columns are equal in every source, row by row."""
    first, *others = key_codes(sources, keys)
    return all(np.array_equal(first, other) for other in others)


def _tells_rows_apart(sources: Sequence[Source], keys: Sequence[Sequence[str]]) -> bool:
    """Tell whether a key is distinct in any source, such as the file of labels."""
    return all(keys) and any(map(_is_unique, sources, keys))


def _has_repeats(sources: Sequence[Source], keys: Sequence[Sequence[str]], target: Target) -> bool:
    """Tell whether a key that is not distinct is meant to be: by its name, or a `repeat` column."""
    source, key = sources[-1], keys[-1]
    is_named = any(is_id(source, name, target) and name not in source.row_columns for name in key)
    return all(keys) and (is_named or any(map(_is_repeat, fold_columns(source))))


def _is_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def _is_repeat(name: str) -> bool:
    match = _FOLD_OR_REPEAT.fullmatch(name)
    return bool(match and match["repeat"])


def _is_unique(source: Source, key: Sequence[str]) -> bool:
    if len(key) == 1:
        return source.series(key[0]).is_unique
    return key_codes([source], [key])[0].max() + 1 == source.n_rows


def _counts_rows(source: Source, key: Sequence[str]) -> bool:
    """Tell whether a key is absent, or only numbers the rows one after another."""
    if not key:
        return True
    first, last = map(str, source.series(key[0]).iloc[[0, -1]])  # These spare reading it all.
    if not (first.isdecimal() and last == str(int(first) + source.n_rows - 1)):
        return False
    numbers = source.numbers(key[0])
    return numbers is not None and bool((np.diff(numbers) == 1).all())


def _holds_labels(source: Source, name: str, target: Target) -> bool:
    """Tell whether most of a column's values are classes, or the 0 and 1 of a vote."""
    from ensel.data.dataset import as_category

    labels = {*as_category(target.classes), "0", "1", ""}
    return as_category(source.series(name).head(1000)).isin(labels).mean() > 0.75


def _describes_rows(source: Source, name: str, target: Target) -> bool:
    """Tell whether a column says something of its rows, unlike a model's output or its name."""
    is_output = source.has_fractions(name) or _holds_labels(source, name, target)
    return not is_output and source.series(name).nunique() > 1


def _check_same_order(
    sources: Sequence[Source], free: Sequence[Sequence[str]], target: Target
) -> None:
    """Refuse to pair rows by position if a column that two sources share says otherwise."""
    if len({source.n_rows for source in sources}) > 1:
        return
    first_with: dict[str, tuple[Source, str]] = {}
    for source, names in zip(sources, free, strict=True):
        differing = {}
        for name in names:
            other, other_name = first_with.setdefault(name_key(name), (source, name))
            if other is not source and _differs([other, source], [[other_name], [name]], target):
                differing[name] = other.path
        if differing:
            raise ValueError(
                f"{next(iter(differing.values()))} and {source.path} differ in "
                f"{listing(differing)}, so their rows cannot be paired by position. Name the "
                "columns that identify a row with `id`, or those that do not matter in `drop`"
            )


def _differs(pair: Sequence[Source], keys: Sequence[Sequence[str]], target: Target) -> bool:
    """Tell whether a column shows that two sources do not hold the same rows in one order."""
    if not all(map(_leaves_a_member, pair, keys)):
        return False
    ours, theirs = (source.numbers(key[0]) for source, key in zip(pair, keys, strict=True))
    if pair[0].has_fractions(keys[0][0]) and ours is not None and theirs is not None:
        # Each model may have its own loss, but not the same values in another order.
        are_close = partial(np.allclose, equal_nan=True)
        return are_close(np.sort(ours), np.sort(theirs)) and not are_close(ours, theirs)
    return _describes_rows(pair[0], keys[0][0], target) and not _agree(pair, keys)


def check_arrays_follow(sources: Sequence[Source], ids: Sequence[Sequence[str]]) -> None:
    """Refuse ids that only some sources have, since the others may be in any order.

    A bare array cannot name its rows, so it is taken to follow the one file that does.
    """
    lacking = [source for source, key in zip(sources, ids, strict=True) if not key]
    if len(lacking) == len(sources) - 1 and not any(source.has_header for source in lacking):
        return
    for source, key in zip(sources, ids, strict=True):
        if key and not (_is_index(key[0]) and _counts_rows(source, key)):
            raise ValueError(
                f"{source.path} has the ids {listing(key)} but {lacking[0].path} has none, so "
                "their rows cannot be matched. Add ids to it or, if all files hold the rows in one "
                f"order, name {listing(key)} in `drop`"
            )


def _check_has_all(source: Source, other: Source, is_lacking: np.ndarray) -> None:
    """Refuse a source that lacks some of another's rows."""
    if is_lacking.any():
        lacking = key_texts(other, is_lacking)
        raise ValueError(
            f"{source.path} lacks the ids {listing(lacking)} of {other.path}: "
            "every file must hold the same rows"
        )
