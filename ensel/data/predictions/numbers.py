"""Regressors' predictions, from an array, a data frame or a dict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core import limits
from ensel.core.outputs import NO_CLASSES, Numbers
from ensel.data.predictions.in_memory import by_name, member_names
from ensel.data.predictions.members import FOLD, pick
from ensel.data.predictions.values import Assembled
from ensel.data.targets import as_numbers


def assemble_numbers(predictions: Any, wanted: Sequence[str] | None = None) -> Assembled:
    """Samples by members, with any names. Of named members, only the ``wanted`` are read."""
    names = None
    if isinstance(predictions, Assembled):
        predictions, names = predictions.values, predictions.names
    elif names := member_names(predictions):
        if not wanted and (fold := next(filter(FOLD.fullmatch, names), None)):
            raise ValueError(f"the column {fold!r} is not a member: drop it")
        if isinstance(predictions, Mapping):
            columns = by_name(predictions, NO_CLASSES, None)
        else:
            columns = dict(zip(names, (column for _, column in predictions.items()), strict=True))
        columns = pick(columns, wanted, "predictions") if wanted else columns
        parts = [
            as_numbers(column, f"member {name}", flat=True) for name, column in columns.items()
        ]
        if len({len(part) for part in parts}) > 1:
            raise ValueError("the members must predict the same rows")
        predictions, names = np.array(parts).T, list(columns)
    values = as_numbers(predictions, "predictions")
    if values.ndim != 2 or not values.size:
        raise ValueError(f"predictions of numbers must be samples by members, not {values.shape}")
    limits.check_outputs(len(values), values.shape[1], probabilities=True)
    return Assembled(values, names)


def with_truth(members: Assembled, y: Any) -> Numbers:
    outputs = Numbers(members.values, as_numbers(y, "y", flat=True), 1)
    if len(outputs.y) != outputs.n_samples:
        raise ValueError(f"predictions have {outputs.n_samples} rows but y has {len(outputs.y)}")
    return outputs
