"""Names for the kinds of value that users and libraries pass in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

Features: TypeAlias = "np.ndarray | pd.DataFrame | sparse.spmatrix"
"""scikit-learn's ``X``, with a row for each sample."""

Label: TypeAlias = str | int | float | bool
"""A class, as the user writes it."""

Rows: TypeAlias = np.ndarray | slice | Sequence[int]
"""Picks rows, by their positions or by a mask."""

RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None
