"""A standalone classifier that holds only the chosen members."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from ensel.core.messages import listing
from ensel.data.dataset import as_category
from ensel.models.choice import Choice
from ensel.parts import registry
from ensel.pools.base import LikeliestClass
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import MAX_CATEGORIES


class Ensemble(LikeliestClass):
    """The members of ``pool``, fused as ``choice`` says. It is born fitted.

    A model that was loaded from a file also has its ``record_``.
    """

    record_: dict[str, Any]

    def __init__(self, pool: Pool, choice: Choice) -> None:
        self.pool = pool
        self.choice = choice

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return self.pool.classes

    @property
    def estimators_(self) -> list[Any]:
        return [member.estimator for member in self.pool.members]

    def fit(self, X: Any, y: Any) -> "Ensemble":
        """Does nothing: the members are fitted already."""
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.pool.recipes is not None:
            X = self._table(X)
        elif self.pool.forest:
            X = forest_input(self, X, reset=False)
        elif self.pool.members[0].columns is not None:
            X = validate_data(
                self, X, reset=False, dtype=None, accept_sparse="csr", ensure_all_finite=False
            )
        soft = self.choice.fitted.uses_probabilities
        labels = not (soft and registry.get("fusion", self.choice.fusion).built_in)
        return self.choice.fuse(self.pool.outputs(X, labels=labels, probabilities=soft))

    def _table(self, X: Any) -> pd.DataFrame:
        recipes, table = self.pool.recipes or {}, pd.DataFrame(X).rename(columns=str)
        if missing := [name for name in recipes if name not in table]:
            raise ValueError(f"X must be a data frame with the columns {listing(missing)}")
        text = {name: as_category(table[name]) for name in recipes if "categories" in recipes[name]}
        for name, column in text.items():
            known = recipes[name]["categories"]
            unseen = column[~column.fillna("").isin(known)]
            if len(known) < MAX_CATEGORIES and len(unseen) > max(10, len(column) / 2):
                warnings.warn(
                    f"most values of {name!r} are new to the model, such as {unseen.iloc[0]!r}. "
                    f"It knows {listing(known)}",
                    stacklevel=3,
                )
        table = pd.DataFrame({name: text.get(name, table[name]) for name in recipes})
        if np.isinf(table.drop(columns=list(text)).to_numpy(dtype=float)).any():
            raise ValueError("X holds an infinite value")
        return table

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "Ensemble":
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Ensemble({len(self.pool.members)} members, fusion={self.choice.fusion!r})"


def forest_input(owner: Any, X: Any, reset: bool) -> Any:
    """X as trees read it, checked once for all of them against ``owner``'s features."""
    X = validate_data(
        owner, X, reset=reset, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    if hasattr(X, "indices") and X.indices.dtype != np.int32:
        raise ValueError("trees do not take a sparse matrix with 64-bit indices")
    return X
