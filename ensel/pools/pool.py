"""A pool of fitted members, and asking them about samples."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array

from ensel.core import limits
from ensel.core.outputs import Outputs, label_type, outputs_of
from ensel.data.targets import as_numbers
from ensel.pools.fitting import count_rows, take_rows
from ensel.pools.preprocessing import Recipes, encoded_columns, slots, transform

_BLOCK = 2**23  # Numbers of an encoded table that are held at once.


def check_gives_probabilities(name: str, estimator: Any, metric: Any, reason: str) -> None:
    """Scores from ``decision_function`` will do only for a metric of ranks."""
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
    estimator: Any
    columns: Sequence[Any] | None
    codes: np.ndarray
    drawn: np.ndarray | None = None

    def labels(self, X: Any, **options: Any) -> np.ndarray:
        """(samples,) class codes, or a regressor's numbers."""
        if not len(self.codes):
            return as_numbers(
                self.estimator.predict(X, **options), f"member {self.name}", flat=True
            )
        if type(self.estimator) in (DecisionTreeClassifier, ExtraTreeClassifier):
            verdicts = self.codes[self.estimator.tree_.value[:, 0].argmax(axis=1)]
            return verdicts[self.estimator.apply(X, **options)]
        known = np.asarray(self.estimator.classes_)
        order = np.argsort(known)
        said = np.ravel(self.estimator.predict(X, **options))
        return self.codes[order[np.searchsorted(known[order], said)]]

    def probabilities(self, X: Any, **options: Any) -> np.ndarray:
        """(samples, the member's own classes)."""
        if hasattr(self.estimator, "predict_proba"):
            soft = self.estimator.predict_proba(X, **options)
        else:  # These keep the order of the scores, which is all that AUC asks.
            scores = np.asarray(self.estimator.decision_function(X), dtype=float)
            soft = softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, 1)
        if not np.isfinite(soft).all():
            raise ValueError(f"member {self.name} gave probabilities that are not numbers")
        return soft


@dataclass
class Pool:
    """Members that share their classes, or regressors if there are none.

    With ``recipes``, tables are encoded first. With ``forest``, the members are trees and share
    one checked float32 matrix. Otherwise X reaches the members untouched, or through the fitted
    transformers in ``steps``.
    """

    members: list[Member]
    classes: np.ndarray
    recipes: Recipes | None = None
    forest: bool = False
    steps: Sequence[Any] = ()

    def outputs(
        self,
        X: Any,
        y: Any = (),
        *,
        labels: bool = True,
        probabilities: bool = False,
        threads: int = 1,
    ) -> Outputs:
        """What every member says about X. Without ``labels``, the likeliest class stands in."""
        count, n_classes = count_rows(X), len(self.classes)
        limits.check_outputs(count, len(self.members), n_classes, probabilities)
        said = np.zeros((len(self.members), count), label_type(n_classes) if n_classes else float)
        soft = np.zeros((count, len(self.members), n_classes)) if probabilities else None

        def ask(rows: slice, block: Any, position: int) -> None:
            member = self.members[position]
            view, options = self.input_of(member, block)
            if soft is not None:
                own = member.probabilities(view, **options)
                soft[rows, position, member.codes] = own
                if not labels:
                    said[position, rows] = member.codes[own.argmax(axis=1)]
            if labels:
                said[position, rows] = member.labels(view, **options)

        with ThreadPoolExecutor(threads) as executor:
            spread: Any = executor.map if threads > 1 else map
            for rows, block in self.blocks(X):
                list(spread(partial(ask, rows, block), range(len(self.members))))
        return outputs_of(said.T, y, self.classes, soft)

    def ask_one(self, block: Any, position: int, rows: np.ndarray, probabilities: bool) -> Outputs:
        """What one member says about some rows of a block."""
        member, count = self.members[position], len(self.classes)
        view, options = self.input_of(member, take_rows(block, rows))
        if not probabilities:
            return Outputs(member.labels(view, **options)[:, None], np.empty(0), count)
        soft = np.zeros((len(rows), 1, count))
        soft[:, 0, member.codes] = member.probabilities(view, **options)
        return Outputs(soft.argmax(axis=2), np.empty(0), count, soft)

    def input_of(self, member: Member, block: Any) -> tuple[Any, dict[str, Any]]:
        """A member's columns of a block, and the options with which to ask it."""
        view = _view(block, member.columns, self.places)
        if self.places and type(member.estimator) is DecisionTreeClassifier:
            return view.astype(np.float32), {"check_input": False}
        return view, {"check_input": False} if self.forest else {}

    @cached_property
    def places(self) -> dict[str, np.ndarray] | None:
        """The encoded columns that each of a table's columns becomes."""
        return None if self.recipes is None else slots(self.recipes)

    def blocks(self, X: Any) -> Iterator[tuple[slice, Any]]:
        """The members' input. A table goes in pieces, since its categories make it far wider."""
        X = X if hasattr(X, "shape") or hasattr(X, "__len__") else np.asarray(X)
        count = count_rows(X)
        if self.recipes is not None:
            step = max(1, _BLOCK // sum(map(len, slots(self.recipes).values())))
            for rows in (slice(start, start + step) for start in range(0, count, step)):
                yield rows, transform(self.recipes, X.iloc[rows])
        elif count:
            for transformer in self.steps:
                X = transformer.transform(X)
            if self.steps and self.forest:
                X = check_array(X, "csr", dtype=np.float32, ensure_all_finite="allow-nan")
            yield slice(None), X

    def keep(self, positions: Iterable[int]) -> "Pool":
        """A pool of some members, which needs only the columns that they read."""
        members = [self.members[position] for position in positions]
        recipes = self.recipes
        if recipes is not None:
            used = {name for member in members for name in member.columns or ()}
            recipes = {name: recipe for name, recipe in recipes.items() if name in used}
        return replace(self, members=members, recipes=recipes)


def _view(X: Any, columns: Sequence[Any] | None, places: dict[str, np.ndarray] | None) -> Any:
    if columns is None:
        return X
    if places is not None:
        return X if list(columns) == list(places) else X[:, encoded_columns(places, columns)]
    if sparse.issparse(X):
        return X.tocsr()[:, columns]
    return X.to_numpy()[:, columns] if isinstance(X, pd.DataFrame) else np.asarray(X)[:, columns]
