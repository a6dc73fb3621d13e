"""What users say of the rows and classes besides their labels: weights, and the positive class."""

from typing import Any

import numpy as np

from ensel.core.messages import unknown
from ensel.core.outputs import Outputs


def positive_code(positive: Any, classes: np.ndarray) -> int | None:
    """The place among the classes of the one that the user named, perhaps as text."""
    if positive is None:
        return None
    labels = classes.tolist()
    if positive in labels:
        return labels.index(positive)
    spellings = {str(positive).lower()}
    if isinstance(positive, bool):  # What YAML makes of yes and no.
        spellings.add("yes" if positive else "no")
    for code, label in enumerate(labels):
        if str(label).lower() in spellings:
            return code
    raise ValueError(f"positive: {unknown('class', positive, classes)}")


def weighted(outputs: Outputs, sample_weight: Any, *columns: Any) -> tuple[Any, ...]:
    """The outputs with their weights, and any other columns, all less the rows of weight 0."""
    outputs.sample_weight = weights = checked_weights(sample_weight, outputs.n_samples)
    if weights is None or weights.all():
        return outputs, *columns
    return outputs.rows(weights > 0), *(None if c is None else c[weights > 0] for c in columns)


def checked_weights(sample_weight: Any, n_samples: int) -> np.ndarray | None:
    """(samples,) floats."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, for {n_samples} rows")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("every sample weight must be a number from 0 up, and not all be zero")
    return weights
