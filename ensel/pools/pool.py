"""A pool of fitted members, and their predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array

from ensel.core import limits
from ensel.core.outputs import Outputs, label_type, make_outputs
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.core.types import Features
from ensel.data.targets import finite_numbers
from ensel.pools.encoder import (
    Encoder,
    Recipes,
    columns_of,
    encoded_columns,
)
from ensel.pools.fitting import count_rows, in_fitted_order, take_rows

_BLOCK = 2**23  # Numbers of an encoded table that are held at once.
PLAIN_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)


def check_gives_probabilities(
    name: str, estimator: BaseEstimator, metric: object, reason: str
) -> None:
    """Refuse a member without probabilities, unless it has scores and the metric is of ranks."""
    ranks = metric in ("roc_auc", "average_precision") and hasattr(estimator, "decision_function")
    if not (ranks or hasattr(estimator, "predict_proba")):
        raise ValueError(
            f"{name} has no predict_proba, which {reason} needs: drop it, or work with labels"
        )


@dataclass
class Member:
    """A fitted classifier, and how it connects to its pool.

    Attributes
    ----------
    columns : the table's columns (names) or the matrix's (positions) that it reads; None for all
    codes : the pool's class code for each of the estimator's ``classes_``; none for a regressor
    drawn : (training rows,) how often it drew each, or None if it saw each once
    """

    name: str
    estimator: BaseEstimator
    columns: Sequence[Any] | None
    codes: np.ndarray
    drawn: np.ndarray | None = None

    def labels(self, X: Features, **options: bool) -> np.ndarray:
        """Predict the pool's class codes, or a regressor's numbers."""
        if not len(self.codes):
            return finite_numbers(self.estimator.predict(X, **options), f"member {self.name}")
        if type(self.estimator) in PLAIN_TREES:
            return self.node_labels()[self.estimator.apply(X, **options)]
        known = np.asarray(self.estimator.classes_)
        order = np.argsort(known)
        y_pred = np.ravel(self.estimator.predict(X, **options))
        return self.codes[order[np.searchsorted(known[order], y_pred)]]

    def node_labels(self) -> np.ndarray:
        """Return the class code that a plain tree predicts at each of its nodes."""
        return self.codes[self.estimator.tree_.value[:, 0].argmax(axis=1)]

    def probabilities(self, X: Features, **options: bool) -> np.ndarray:
        """Predict probabilities, with a column for each class that the member knows."""
        if hasattr(self.estimator, "predict_proba"):
            proba = self.estimator.predict_proba(X, **options)
        else:  # These keep the order of the scores, which is all that AUC asks.
            scores = np.asarray(self.estimator.decision_function(X), dtype=float)
            if scores.ndim == 1:
                scores = np.column_stack([np.zeros(len(scores)), scores])
            proba = softmax(scores, axis=1)
        if not np.isfinite(proba).all():
            raise ValueError(f"member {self.name} gave probabilities that are not numbers")
        return proba


@dataclass
class Pool:
    """Fitted members that predict the same target.

    With ``recipes``, tables are encoded first. With ``forest``, the members are trees and share
    one checked float32 matrix. Otherwise X reaches the members untouched, or through the fitted
    transformers in ``steps``.
    """

    members: list[Member]
    target: Target
    recipes: Recipes | None = None
    forest: bool = False
    steps: Sequence[BaseEstimator] = ()

    @property
    def classes(self) -> np.ndarray:
        return self.target.classes

    def outputs(
        self,
        X: Features,
        samples: Samples | None = None,
        *,
        labels: bool = True,
        probabilities: bool = False,
        threads: int = 1,
    ) -> Outputs:
        """Ask every member about X. Without ``labels``, the likeliest class stands in."""
        count = count_rows(X)
        n_classes = self.target.n_columns
        limits.check_outputs(count, len(self.members), len(self.target.classes), probabilities)
        dtype = float if self.target.is_regression else label_type(n_classes)
        y_pred: np.ndarray = np.zeros((len(self.members), count), dtype)
        proba = np.zeros((count, len(self.members), n_classes)) if probabilities else None

        def ask(rows: slice, block: Features, position: int) -> None:
            member = self.members[position]
            view, options = self.input_of(member, block)
            if proba is not None:
                member_proba = member.probabilities(view, **options)
                proba[rows, position, member.codes] = member_proba
                if not labels:
                    y_pred[position, rows] = member.codes[member_proba.argmax(axis=1)]
            if labels:
                y_pred[position, rows] = member.labels(view, **options)

        with ThreadPoolExecutor(threads) as executor:
            map_members: Callable[..., Iterator[None]] = executor.map if threads > 1 else map
            for rows, block in self.blocks(X):
                list(map_members(partial(ask, rows, block), range(len(self.members))))
        return make_outputs(y_pred.T, samples or Samples.unknown(self.target), proba)

    def ask_one(
        self, block: Features, position: int, rows: np.ndarray, probabilities: bool
    ) -> Outputs:
        """Ask one member about some rows of a block."""
        member = self.members[position]
        samples = Samples.unknown(self.target)
        view, options = self.input_of(member, take_rows(block, rows))
        if not probabilities:
            return Outputs(member.labels(view, **options)[:, None], samples)
        proba = np.zeros((len(rows), 1, len(self.classes)))
        proba[:, 0, member.codes] = member.probabilities(view, **options)
        return Outputs(proba.argmax(axis=2), samples, proba)

    def input_of(self, member: Member, block: Features) -> tuple[Features, dict[str, bool]]:
        """Return a member's columns of a block, and the options with which to ask it."""
        view = self._view(member, block)
        if self.column_indices and type(member.estimator) is DecisionTreeClassifier:
            return view.astype(np.float32), {"check_input": False}
        options = {"check_input": False} if self.forest else {}
        return view, options

    def _view(self, member: Member, block: Any) -> Features:
        """Return the columns of a block that a member reads, in its order."""
        if member.columns is None:
            return in_fitted_order(block, member.estimator)
        if self.column_indices and list(member.columns) == list(self.column_indices):
            return block
        matrix = block.tocsr() if sparse.issparse(block) else np.asarray(block)
        return matrix[:, self.columns_of(member)]

    def columns_of(self, member: Member) -> np.ndarray:
        """Return the positions in a block of the columns that a member reads."""
        if self.column_indices:
            return encoded_columns(self.column_indices, member.columns or ())
        return np.asarray(member.columns)

    @cached_property
    def column_indices(self) -> dict[str, np.ndarray] | None:
        """The encoded columns that each of a table's columns becomes."""
        return None if self.recipes is None else self.encoder.indices

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.recipes or {})

    def blocks(self, X: Any) -> Iterator[tuple[slice, Features]]:
        """Yield the members' input. A table goes in pieces, since categories make it far wider."""
        X = X if hasattr(X, "shape") or hasattr(X, "__len__") else np.asarray(X)
        count = count_rows(X)
        if self.recipes is not None:
            step, table = max(1, _BLOCK // self.encoder.width), columns_of(X, self.recipes)
            for start in range(0, count, step):
                rows = slice(start, start + step)
                yield rows, self.encoder.transform(table.take(rows))
        elif count:
            for transformer in self.steps:
                X = transformer.transform(X)
            if self.steps and self.forest:
                X = check_array(X, "csr", dtype=np.float32, ensure_all_finite="allow-nan")
            yield slice(None), X

    def keep(self, positions: Iterable[int]) -> "Pool":
        """Return a pool of some members, which needs only the columns that they read."""
        members = [self.members[position] for position in positions]
        recipes = self.recipes
        if recipes is not None:
            used = {name for member in members for name in member.columns or ()}
            recipes = {name: recipe for name, recipe in recipes.items() if name in used}
        return replace(self, members=members, recipes=recipes)
