"""A pool of fitted members, and asking them about samples."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array

from ensel.core import limits
from ensel.core.outputs import Outputs, label_type, outputs_of
from ensel.data.targets import as_numbers
from ensel.pools.fitting import count_rows, take_rows
from ensel.pools.preprocessing import Recipes, encoded_columns, places_of, total_width, transform

_BLOCK = 2**23  # Numbers of an encoded table that are held at once.
PLAIN_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)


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
        if type(self.estimator) in PLAIN_TREES:
            return self.verdicts()[self.estimator.apply(X, **options)]
        known = np.asarray(self.estimator.classes_)
        order = np.argsort(known)
        said = np.ravel(self.estimator.predict(X, **options))
        return self.codes[order[np.searchsorted(known[order], said)]]

    def verdicts(self) -> np.ndarray:
        """(nodes,): the class code that a plain tree gives at each node."""
        return self.codes[self.estimator.tree_.value[:, 0].argmax(axis=1)]

    def probabilities(self, X: Any, **options: Any) -> np.ndarray:
        """(samples, the member's own classes)."""
        if hasattr(self.estimator, "predict_proba"):
            soft = self.estimator.predict_proba(X, **options)
        else:  # These keep the order of the scores, which is all that AUC asks.
            scores = np.asarray(self.estimator.decision_function(X), dtype=float)
            if scores.ndim == 1:
                scores = np.column_stack([np.zeros(len(scores)), scores])
            soft = softmax(scores, axis=1)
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
        count = count_rows(X)
        n_classes = len(self.classes)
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
        member = self.members[position]
        n_classes = len(self.classes)
        view, options = self.input_of(member, take_rows(block, rows))
        if not probabilities:
            return Outputs(member.labels(view, **options)[:, None], np.empty(0), n_classes)
        soft = np.zeros((len(rows), 1, n_classes))
        soft[:, 0, member.codes] = member.probabilities(view, **options)
        return Outputs(soft.argmax(axis=2), np.empty(0), n_classes, soft)

    def input_of(self, member: Member, block: Any) -> tuple[Any, dict[str, Any]]:
        """A member's columns of a block, and the options with which to ask it."""
        view = self._view(member, block)
        if self.places and type(member.estimator) is DecisionTreeClassifier:
            return view.astype(np.float32), {"check_input": False}
        options = {"check_input": False} if self.forest else {}
        return view, options

    def _view(self, member: Member, block: Any) -> Any:
        if member.columns is None or (self.places and list(member.columns) == list(self.places)):
            return block
        matrix = block.tocsr() if sparse.issparse(block) else np.asarray(block)
        return matrix[:, self.columns_of(member)]

    def columns_of(self, member: Member) -> np.ndarray:
        """The positions in a block of the columns of a member that names some."""
        if self.places:
            return encoded_columns(self.places, member.columns or ())
        return np.asarray(member.columns)

    @cached_property
    def places(self) -> dict[str, np.ndarray] | None:
        """The encoded columns that each of a table's columns becomes."""
        return None if self.recipes is None else places_of(self.recipes)

    def blocks(self, X: Any) -> Iterator[tuple[slice, Any]]:
        """The members' input. A table goes in pieces, since its categories make it far wider."""
        X = X if hasattr(X, "shape") or hasattr(X, "__len__") else np.asarray(X)
        count = count_rows(X)
        if self.recipes is not None:
            step = max(1, _BLOCK // total_width(self.recipes))
            for start in range(0, count, step):
                rows = slice(start, start + step)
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
