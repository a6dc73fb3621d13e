"""Arrays, dicts and data frames of predictions, each seen as a set of named columns.

Files have a ``Source`` too, in ``files``. All that follows then works alike on any of them.
"""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ensel.core import limits
from ensel.core.target import Target
from ensel.core.types import Rows
from ensel.data.codes import as_pandas, with_gaps
from ensel.data.predictions.schema import Kind

if TYPE_CHECKING:
    import pandas as pd

PredictionsLike: TypeAlias = "ArrayLike | pd.DataFrame | Mapping[str, ArrayLike]"
"""The forms in which predictions are passed in Python."""

NOT_A_MODEL = (
    "If the column is not a model's, name it in `drop`, or name the model's with `prediction`"
)


class Source:
    """Named columns with one value for each row. This base class reads them from a dict.

    Attributes
    ----------
    path : what messages call the source
    has_header : whether the columns came with names
    has_class_columns : whether several columns may be one member's probabilities
    row_columns : the columns that hold the rows' groups, times and so on
    candidates : the columns that may hold predictions
    confidence : for each column whose member gives a confidence, a function that reads it
    confidence_columns : the columns that hold those
    stray_confidence : the names of confidences that were passed for no such column
    member_name : the name of its member, if it turns out to hold only one
    key : the columns that identify a row
    order : where each of the joined rows first stands in this source
    repeats : the joined row that each of its rows belongs to, if any stands several times
    """

    path = "predictions"
    has_header = True
    has_class_columns = False
    row_columns: Collection[str] = ()
    confidence_columns: Collection[str] = ()
    stray_confidence: Collection[str] = ()
    member_name: str | None = None
    order: Rows = slice(None)
    repeats: np.ndarray | None = None

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.columns = columns
        self.candidates = list(columns)
        self.key: list[str] = []
        self.confidence: dict[str, Callable[[], np.ndarray]] = {}

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def row_numbers(self) -> np.ndarray:
        """What messages call each row."""
        return np.arange(self.n_rows)

    def cells(self, name: str, target: Target, kind: Kind | None) -> np.ndarray:
        """Return a member's column as it stands. Its ``kind`` is given if that is known."""
        return member_array(self.columns[name], target)

    def confidence_cells(self, name: str) -> np.ndarray:
        """Return a column of confidences as it stands."""
        return as_array(self.columns[name])

    def numbers(self, name: str) -> np.ndarray | None:
        """Return a column of numbers with NaN in its gaps, or None if it holds anything else."""
        values = as_array(self.columns[name])
        return values if values.dtype.kind in "iuf" else None

    def has_fractions(self, name: str) -> bool:
        numbers = self.numbers(name)
        return numbers is not None and bool((numbers % 1 > 0).any())

    def series(self, name: str) -> "pd.Series":
        """Return a column for comparing rows."""
        import pandas as pd

        return pd.Series(as_array(self.columns[name]).ravel())

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        """If any row is ``bad``, stop with a message that points at the first."""
        if bad.any():
            raise ValueError(f"{self.path}: row {bad.argmax()}, column {name!r} {problem}")


class FrameSource(Source):
    """The columns of a data frame."""

    has_class_columns = True


class ArraySource(Source):
    """An array of samples by members, or by members by classes, which is usually coded whole."""

    has_header = False

    def __init__(self, predictions: ArrayLike, names: list[str] | None = None) -> None:
        super().__init__({})
        self.array = _checked_array(predictions)
        self.names = names

    @property
    def n_rows(self) -> int:
        return len(self.array)


def as_source(predictions: PredictionsLike) -> Source:
    """Wrap predictions that were passed in Python."""
    frame = as_pandas(predictions)
    if isinstance(frame, Mapping):
        indexes = [column.index for column in frame.values() if hasattr(column, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ValueError("the members' indexes differ: put their rows in one order")
        if not frame:
            raise ValueError("predictions are empty: the dict has no member")
        return Source({str(name): column for name, column in frame.items()})
    if not _is_frame(frame) or not frame.size:
        return ArraySource(frame)
    limits.check_outputs(*frame.shape)
    names = _column_names(frame)
    if len(set(names)) == len(names):
        return FrameSource(dict(zip(names, (column for _, column in frame.items()), strict=True)))
    if any(dtype.kind == "f" for dtype in frame.dtypes):  # They might be one member's classes.
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"two columns are named {twice!r}: name each after its member")
    return ArraySource(frame)


def member_array(values: Any, target: Target) -> np.ndarray:
    """Return one member's outputs as an array, with any columns of classes in sorted order."""
    values = as_pandas(values)
    if _is_frame(values):
        names, labels = _column_names(values), list(map(str, target.classes))
        if sorted(names) == sorted(labels):
            values = values.iloc[:, list(map(names.index, labels))]
    return as_array(values)


def as_array(values: Any) -> np.ndarray:
    """Convert to an array, in which NaN or None stands for a gap of any kind."""
    is_series = hasattr(values, "iloc") and values.ndim == 1
    if is_series and not (isinstance(values.dtype, np.dtype) and values.dtype != object):
        if values.dtype.kind in "iuf":
            return values.to_numpy(float, na_value=np.nan)
        return values.to_numpy(object, na_value=None)
    try:
        return values.to_numpy() if is_series else with_gaps(values)
    except ValueError:
        raise ValueError("predictions are ragged: every row needs one for each member") from None


def _is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def _column_names(frame: "pd.DataFrame") -> list[str]:
    """Return a data frame's column names as text. The levels of a name are joined by ``_``."""
    return ["_".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]


def _checked_array(predictions: ArrayLike) -> np.ndarray:
    """Convert to an array of two or three axes, and refuse one past the limits."""
    array = as_array(predictions)
    if array.ndim not in (2, 3):
        raise ValueError(
            "predictions must be samples by members (labels or numbers) or samples by members by "
            f"classes (probabilities), not of shape {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"predictions are empty: their shape is {array.shape}")
    n_classes = array.shape[2] if array.ndim == 3 else 1
    limits.check_outputs(len(array), array.shape[1], n_classes, probabilities=array.ndim == 3)
    return array
