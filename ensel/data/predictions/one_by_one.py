"""Reading one chosen member's outputs at a time, on whichever rows it was asked about."""

import warnings
from typing import Any

import numpy as np

from ensel.core.messages import listing
from ensel.core.outputs import Outputs, RegressionOutputs
from ensel.data.predictions.coding import encode_new
from ensel.data.predictions.in_memory import as_array, assemble, in_class_order
from ensel.data.predictions.values import Known
from ensel.data.targets import as_numbers


class MemberReader:
    """A few rows say nothing of a member's form, so all follows from how it was chosen."""

    def __init__(self, classes: np.ndarray, known: Known) -> None:
        import pandas as pd

        self._classes = classes
        self._known = known
        self._codes = pd.Index(classes.astype(object))
        self._has_matched = False

    def for_assembled(self) -> "MemberReader":
        """For values that are labels, or probabilities of every class."""
        soft = self._known.names if self._known.soft else ()
        return MemberReader(self._classes, self._known._replace(soft=soft, forms={}))

    def read(self, place: int, given: Any, n_rows: int) -> Outputs:
        name = self._known.names[place]
        n_classes = len(self._classes)
        values = as_array(in_class_order(given, self._classes))
        if values.shape[:1] != (n_rows,):
            raise ValueError(
                f"member {name} was asked about {n_rows} rows, but gave {values.shape}"
            )
        if not n_classes:
            return RegressionOutputs(as_numbers(values, f"member {name}", flat=True)[:, None])
        if name in self._known.soft:
            own = self._known._replace(names=[name])
            said = assemble({name: values.astype(float)}, self._classes, known=own).values
            return encode_new(said, self._classes, expect_probabilities=True)[0]
        codes = self._coded(name, values)[:, None]
        soft = np.eye(n_classes + 1, n_classes)[codes] if self._known.soft else None
        return Outputs(codes, probabilities=soft, n_classes=n_classes)

    def _coded(self, name: str, labels: np.ndarray) -> np.ndarray:
        """A label that selection never met counts as abstaining."""
        import pandas as pd

        if labels.size != len(labels):
            raise ValueError(f"member {name} was chosen on labels, but gave {labels.shape}")
        back, distinct = pd.factorize(labels.ravel())
        codes = self._codes.get_indexer(pd.Index(distinct, dtype=object))
        self._has_matched |= bool((codes >= 0).any())
        if strange := [label for label in distinct[codes < 0].tolist() if label != ""]:
            problem = f"member {name} gave {listing(strange)}, not among {listing(self._classes)}"
            is_other_type = isinstance(strange[0], str) != isinstance(self._codes[0], str)
            if is_other_type and not self._has_matched:
                raise ValueError(f"{problem}: give both as text, or both as numbers")
            warnings.warn(f"{problem}, and counts as abstaining there", stacklevel=2)
        abstains = len(self._codes)
        codes[codes < 0] = abstains
        return np.append(codes, abstains)[back]  # A missing label has the place -1.
