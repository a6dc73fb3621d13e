"""Finding and reading how sure each member says it is of its labels."""

import re
from collections.abc import Collection
from functools import partial

import numpy as np

from ensel.core.messages import listing
from ensel.data.names import name_key
from ensel.data.predictions.sources import ArraySource, PredictionsLike, Source, as_array, as_source

SUFFIX = "_confidence"


def claim_columns(
    source: Source,
    wanted: Collection[str],
    column: str | None = None,
    dropped: Collection[str] = (),
) -> None:
    """Take the columns of confidences out of a source's candidates, and note whose they are.

    ``NAME_confidence`` belongs to ``NAME``. A ``column`` that the user named belongs to any.
    """
    free = [name for name in source.columns if name not in wanted]
    by_owner = {_owner(name): name for name in free if _owner(name) != name_key(name)}
    owned = {name: by_owner.get(name_key(name)) for name in source.columns}
    if column:
        owned = dict.fromkeys(source.columns, column)
    source.confidence_columns = set(filter(None, owned.values()))
    source.candidates = [n for n in source.candidates if n not in source.confidence_columns]
    for name in source.candidates:
        if (own := owned[name]) and name_key(own) not in map(name_key, dropped):
            source.confidence[name] = partial(source.confidence_cells, own)


def _owner(column: str) -> str:
    """Return the key of the member that a column of confidences is named after."""
    return re.sub(r"[_ .-]confidence$", "", name_key(column))


def attach(source: Source, confidence: "PredictionsLike | None") -> None:
    """Give a source the confidences that were passed beside it, by name or else by position."""
    if confidence is None:
        return
    if isinstance(source, ArraySource):
        names = source.names or list(map(str, range(source.array.shape[1])))
    else:
        names = source.candidates
    given = as_source(confidence)
    columns = dict(given.columns)
    if isinstance(given, ArraySource):
        columns = {str(k): column for k, column in enumerate(given.array.swapaxes(0, 1))}
    by_key = {_owner(name): name for name in columns}
    matched = {name: by_key[name_key(name)] for name in names if name_key(name) in by_key}
    is_numbered = list(columns) == list(map(str, range(len(columns))))
    if not given.has_header or (not matched and (is_numbered or not source.has_header)):
        if len(columns) == len(source.columns):  # It is shaped like the whole data frame.
            names = list(source.columns)
        if len(columns) != len(names):
            raise ValueError(f"confidence has {len(columns)} columns for {len(names)} members")
        matched = dict(zip(names, columns, strict=True))
    elif not matched:
        raise ValueError(
            f"confidence names {listing(columns)}, but the members are {listing(names)}"
        )
    source.stray_confidence = [name for name in columns if name not in matched.values()]
    for name, key in matched.items():
        if len(columns[key]) != source.n_rows:
            raise ValueError(f"confidence has {len(columns[key])} rows for {source.n_rows}")
        source.confidence[name] = partial(as_array, columns[key])


def as_confidence(name: str, cells: object, n_rows: int) -> np.ndarray:
    """Return one member's confidences as floats, with NaN where it gives none."""
    try:
        values = as_array(cells)
        if values.dtype.kind in "OU":
            values = np.where(values == "", np.nan, values.astype(object))
        values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the confidence of member {name} must be numbers: {error}") from None
    if values.size != n_rows or np.isinf(values).any():
        raise ValueError(f"member {name} must give a finite confidence for each of {n_rows} rows")
    return values.ravel()
