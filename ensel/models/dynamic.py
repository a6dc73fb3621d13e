"""A standalone model that chooses its members anew for each row."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.types import Features
from ensel.data.codes import as_pandas
from ensel.data.dataset import Dataset
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import SelectionRows, in_blocks
from ensel.models.ensemble import Ensemble
from ensel.pools.encoder import Recipes, transform
from ensel.pools.fitting import in_fitted_order
from ensel.pools.preprocessing import learn_recipes, spread_of


class DynamicEnsemble(Ensemble):
    """A fitted ``DynamicSelector``. Its ``choice`` is only the whole pool's vote.

    Attributes
    ----------
    selection_ : the rows among which neighbours are found
    recipes_ : how features with text or gaps are encoded for their distances
    centre_, spread_ : for other features, what stands in for a gap, and what they are divided by
    """

    selection_: SelectionRows
    method_: DynamicMethod
    recipes_: Recipes | None = None
    centre_: np.ndarray | float = 0.0
    spread_: np.ndarray | float = 1.0
    threads_ = 1

    def _fused(self, X: Features) -> np.ndarray:
        outputs, block = self.ask(X, self.selection_.outputs.probabilities is not None)
        proba = np.eye(len(self.classes_))[outputs.labels[:, 0]]
        # Where all members agree, no choice among them can matter.
        disputed = np.flatnonzero((outputs.labels != outputs.labels[:, :1]).any(axis=1))
        features = None if self.selection_.features is None else self._features(block)[disputed]
        blocks = in_blocks(self.selection_, outputs.rows(disputed), features)
        if answers := [self.method_.predict(regions).probabilities for regions in blocks]:
            proba[disputed] = np.concatenate(answers)
        return proba

    def ask(self, X: Features, with_proba: bool) -> tuple[Outputs, Features]:
        """Return the members' outputs, and the rows between which distances are measured."""
        blocks = [block for _, block in self.pool.blocks(self._checked(X))]
        if not blocks:
            raise ValueError("X has no rows")
        if self._trees:
            outputs = self._trees.outputs(blocks[0], with_proba)
        else:
            bare = replace(self.pool, steps=())
            outputs = bare.outputs(blocks[0], probabilities=with_proba, threads=self.threads_)
        if self.pool.steps:
            return outputs, blocks[0]
        # Members may pick their columns by name, but distances go by position.
        return outputs, in_fitted_order(X, self)

    def learn_features(self, block: Features, scale: bool) -> np.ndarray:
        """Learn from the selection rows how to encode any others, and return their own features."""
        if _needs_encoding(block):
            self.recipes_ = learn_recipes(_as_table(block), scale)
            return self._features(block)
        features = self._features(block)
        self.centre_ = features.mean(axis=0)
        if scale:
            self.spread_ = np.array([spread_of(column) for column in features.T])
        return features / self.spread_

    def _features(self, block: Any) -> np.ndarray:
        """Return the dense numbers, with no gaps, between which distances are measured."""
        if self.recipes_:
            return transform(self.recipes_, _as_table(block))
        dense = block.toarray() if issparse(block) else block
        features = check_array(dense, dtype=float, ensure_all_finite="allow-nan")
        return np.where(np.isnan(features), self.centre_, features) / self.spread_

    def learned(self) -> dict[str, Any]:
        """Return what has been learned besides the members, as arrays and plain data."""
        rows, outputs = self.selection_, self.selection_.outputs
        return {
            "method": [self.method_.name, self.method_.state],
            "encoding": [self.recipes_, self.centre_, self.spread_],
            "rows": [outputs.labels, outputs.y, outputs.probabilities, rows.features, rows.k],
        }

    def restore(self, learned: dict[str, Any]) -> Self:
        """Take back what ``learned`` gave."""
        self.method_ = DynamicMethod(*learned["method"])
        self.recipes_, self.centre_, self.spread_ = learned["encoding"]
        labels, y, proba, features, k = learned["rows"]
        outputs = Outputs(labels, Samples(y, self.pool.target), proba)
        self.selection_ = SelectionRows(outputs, features, k)
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Ensemble({len(self.pool.members)} members, method={self.method_.name!r})"


def _needs_encoding(X: Features) -> bool:
    """Tell whether X holds text or gaps."""
    if issparse(X):
        return False
    table = _as_frame(X)
    return any(dtype.kind not in "biuf" for dtype in table.dtypes) or table.isna().any(axis=None)


def _as_table(X: Features) -> pd.DataFrame:
    """Return X with its columns read as a data set's are."""
    table = _as_frame(X)
    return Dataset(table, np.zeros(len(table))).features


def _as_frame(X: Features) -> pd.DataFrame:
    data = as_pandas(X) if hasattr(X, "shape") else np.asarray(X)
    return pd.DataFrame(data).infer_objects()
