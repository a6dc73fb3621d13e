"""Regressors' predictions, from an array, a data frame or a dict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ensel.core import limits
from ensel.core.outputs import RegressionOutputs
from ensel.data.predictions.columns import check_are_members, pick
from ensel.data.predictions.in_memory import by_name, frame_columns, member_names
from ensel.data.predictions.values import Assembled
from ensel.data.targets import as_numbers


def assemble_numbers(predictions: Any, wanted: Sequence[str] | None = None) -> Assembled:
    """Samples by members, with any names. Of named members, only the ``wanted`` are read."""
    if isinstance(predictions, Assembled):
        predictions, names = predictions.values, predictions.names
    elif names := member_names(predictions):
        columns = _named_columns(predictions, names, wanted)
        predictions, names = np.array(list(columns.values())).T, list(columns)
    values = as_numbers(predictions, "predictions")
    if values.ndim != 2 or not values.size:
        raise ValueError(f"predictions of numbers must be samples by members, not {values.shape}")
    limits.check_outputs(len(values), values.shape[1], probabilities=True)
    return Assembled(values, names)


def _named_columns(
    predictions: Any, names: list[str], wanted: Sequence[str] | None
) -> dict[str, np.ndarray]:
    if isinstance(predictions, Mapping):
        given = by_name(predictions, np.empty(0), None)
    else:
        given = frame_columns(predictions, names)
    if wanted:
        given = pick(given, wanted, "predictions")
    else:
        check_are_members(names)
    columns = {name: as_numbers(own, f"member {name}", flat=True) for name, own in given.items()}
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("the members must predict the same rows")
    return columns


def with_truth(members: Assembled, y: Any) -> RegressionOutputs:
    outputs = RegressionOutputs(members.values, y=as_numbers(y, "y", flat=True))
    if len(outputs.y) != outputs.n_samples:
        raise ValueError(f"predictions have {outputs.n_samples} rows but y has {len(outputs.y)}")
    return outputs
