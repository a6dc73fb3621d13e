"""A standalone model that holds only the chosen members."""

import warnings
from collections.abc import Collection
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from ensel.core.messages import listing
from ensel.core.outputs import shares
from ensel.data.dataset import as_category
from ensel.data.tables.dialect import key
from ensel.data.tables.frames import from_frame
from ensel.data.tables.readings import NUMBER, TEXT, Reading, read_columns
from ensel.data.tables.table import Table
from ensel.models.choice import Choice
from ensel.parts import registry
from ensel.pools.fitting import count_rows
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import MAX_CATEGORIES, category_codes
from ensel.pools.tree_pool import TreePool


class Fused(BaseEstimator):
    """The members of ``pool``, fused as ``choice`` says. It is born fitted.

    ``record_`` is what a model file says besides the choice, such as how columns are read.
    """

    record_: dict[str, Any]
    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(self, pool: Pool, choice: Choice) -> None:
        self.pool = pool
        self.choice = choice

    @property
    def estimators_(self) -> list[Any]:
        return [member.estimator for member in self.pool.members]

    def fit(self, X: Any, y: Any) -> Self:
        """Does nothing: the members are fitted already."""
        return self

    def _fused(self, X: Any) -> np.ndarray:
        if self.pool.recipes is not None:
            X = self._table(X)
        elif self.pool.steps:
            pass  # They check X themselves.
        elif self.pool.forest:
            X = forest_input(self, X)
        elif self.pool.members[0].columns is not None:
            X = validate_data(
                self, X, reset=False, dtype=None, accept_sparse="csr", ensure_all_finite=False
            )
        soft = self.choice.fitted.uses_probabilities
        if self.choice.fitted.cascade:
            return shares(self._in_turn(X), self.choice.fitted.commonest)
        labels = not (soft and registry.get("fusion", self.choice.fusion).built_in)
        return self.choice.fuse(self.pool.outputs(X, labels=labels, probabilities=soft))

    def predict(self, X: Any) -> np.ndarray:
        return self.choice.answers(self._fused(X))

    def _in_turn(self, X: Any) -> np.ndarray:
        """(samples, classes): a cascade's support. Each member gets only the rows still open."""
        cascade, soft = self.choice.fitted.cascade, self.choice.fitted.uses_probabilities
        assert cascade
        parts = [np.empty((0, len(self.pool.classes)))]
        for _, block in self.pool.blocks(X):
            if not soft and self._trees and not issparse(block):
                parts.append(self._trees.votes(block, cascade, self.choice.weights))
            else:
                ask = partial(self.pool.ask_one, block, probabilities=soft)
                parts.append(cascade.run(ask, count_rows(block), self.choice.weights).support)
        return np.concatenate(parts)

    @cached_property
    def _trees(self) -> TreePool | None:
        return TreePool.of(self.pool)

    def note_features(self, X: Any) -> None:
        """Remember the columns of the rows that a model from Python was fitted on."""
        validate_data(self, X, skip_check_array=True)
        readings = {}
        for name in getattr(self, "feature_names_in_", ()):
            column = pd.Series(X[name])
            values = column.cat.categories if column.dtype == "category" else column
            kinds = {"M": {"kind": "date"}} | dict.fromkeys("biuf", NUMBER)
            readings[name] = kinds.get(values.dtype.kind, TEXT) | {"dtype": str(column.dtype)}
        self.record_ = {"n_features": getattr(self, "n_features_in_", None), "readings": readings}

    def as_fitted(self, table: Table, others: Collection[str] = ()) -> Any:
        """A file's table as the data frame or the array that a model from Python takes."""
        if readings := self.record_["readings"]:
            frame = read_columns(table, readings, readings)[0]
            return pd.DataFrame({name: _as_type(frame[name], readings[name]) for name in readings})
        left_out = {table.index_column, *map(table.find, others)}
        names = [name for name in table.columns if name not in left_out]
        if len(names) != self.record_["n_features"]:
            raise ValueError(
                f"{table.path} has {len(names)} columns, but the model was fitted on an array of "
                f"{self.record_['n_features']}. Name any others in --drop"
            )
        return read_columns(table, names, dict.fromkeys(names, NUMBER))[0].to_numpy()

    def _table(self, X: Any) -> pd.DataFrame:
        """The model's columns of a data frame or of a file's table, read as in training."""
        recipes = self.pool.recipes or {}
        if not isinstance(X, Table):
            frame, wanted = pd.DataFrame(X), set(map(key, recipes))
            X = from_frame("X", frame.loc[:, [key(str(name)) in wanted for name in frame]])
        if missing := [name for name in recipes if not X.has(name)]:
            raise ValueError(f"{X.path} lacks the model's columns {listing(missing)}")
        table = read_columns(X, recipes, self._readings())[0]
        if empty := list(table.columns[table.isna().all()]):
            message = f"{X.path}: every row is empty in {listing(empty)}, and counts as missing"
            warnings.warn(message, stacklevel=3)
        for name, recipe in recipes.items():
            if "categories" in recipe:
                table[name] = column = as_category(table[name])
                _mention_new_categories(column, recipe["categories"])
        return table

    def _readings(self) -> dict[str, Reading]:
        """A record without readings says only whether its file had decimal commas."""
        if "readings" in self.record_:
            return self.record_["readings"]
        number = NUMBER | {"decimal": "," if self.record_["decimal_comma"] else None}
        recipes = self.pool.recipes or {}
        return {name: TEXT if "categories" in recipes[name] else number for name in recipes}

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Ensemble({len(self.pool.members)} members, fusion={self.choice.fusion!r})"


class Ensemble(ClassifierMixin, Fused):
    @property
    def classes_(self) -> np.ndarray:
        return self.pool.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._fused(X)


class RegressionEnsemble(RegressorMixin, Fused):
    pass


def fused(pool: Pool, choice: Choice) -> Fused:
    return Ensemble(pool, choice) if len(pool.classes) else RegressionEnsemble(pool, choice)


def _as_type(column: pd.Series, reading: Reading) -> pd.Series:
    if reading["kind"] == "date":
        return pd.to_datetime(column, unit="D")
    column = column.where(column.notna(), np.nan)
    is_whole = reading["kind"] == "number" and not (column % 1).ne(0).any()
    column = column.astype(np.int64) if is_whole and "float" not in reading["dtype"] else column
    keeps = reading["dtype"] in ("category", "float32") or (is_whole and reading["dtype"] == "bool")
    return column.astype(reading["dtype"]) if keeps else column


def _mention_new_categories(column: pd.Series, known: list[str]) -> None:
    values = column.to_numpy()
    if len(known) >= MAX_CATEGORIES or set(values) <= {*known, None}:
        return
    unseen = values[(category_codes(known, column) < 0) & pd.notna(values)]
    if len(unseen) > max(10, len(column) / 2):
        warnings.warn(
            f"most values of {column.name!r} are new to the model, such as {unseen[0]!r}. "
            f"It knows {listing(known)}",
            stacklevel=4,
        )


def forest_input(owner: Any, X: Any) -> Any:
    """X as trees read it, checked once for all of them against ``owner``'s features."""
    is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
    if (
        is_plain
        and X.shape[1:] == (owner.n_features_in_,)
        and not hasattr(owner, "feature_names_in_")
    ):
        with np.errstate(over="ignore"):  # scikit-learn's checks take longer than a few rows do.
            if not np.isinf(narrow := X.astype(np.float32, copy=False)).any():
                return narrow
    X = validate_data(
        owner, X, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
    )
    if hasattr(X, "indices") and X.indices.dtype != np.int32:
        raise ValueError("trees do not take a sparse matrix with 64-bit indices")
    return X
