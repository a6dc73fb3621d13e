"""A pool of fitted members, and asking them about samples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from ensel.core import limits
from ensel.core.outputs import Outputs, label_type
from ensel.pools.preprocessing import Recipes, encoded_columns, slots, transform


@dataclass
class Member:
    """A fitted classifier, and how it connects to its pool.

    Attributes
    ----------
    columns : the table's columns (names) or the matrix's (positions) that it reads; None for all
    codes : the pool's class code for each of the estimator's ``classes_``
    """

    name: str
    estimator: Any
    columns: Sequence[Any] | None
    codes: np.ndarray

    def labels(self, X: Any, **options: Any) -> np.ndarray:
        """(samples,) class codes."""
        if type(self.estimator) in (DecisionTreeClassifier, ExtraTreeClassifier):
            verdicts = self.codes[self.estimator.tree_.value[:, 0].argmax(axis=1)]
            return verdicts[self.estimator.apply(X, **options)]
        known = np.asarray(self.estimator.classes_)
        order = np.argsort(known)
        said = np.ravel(self.estimator.predict(X, **options))
        return self.codes[order[np.searchsorted(known[order], said)]]

    def probabilities(self, X: Any, **options: Any) -> np.ndarray:
        """(samples, the member's own classes)."""
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                f"member {self.name} has no predict_proba, but the metric, objective or fusion "
                "rule needs probabilities: drop that member, or work with labels"
            )
        soft = self.estimator.predict_proba(X, **options)
        if not np.isfinite(soft).all():
            raise ValueError(f"member {self.name} gave probabilities that are not numbers")
        return soft


@dataclass
class Pool:
    """Members that share their classes.

    With ``recipes``, tables are encoded first. With ``forest``, the members are trees and share
    one checked float32 matrix. Otherwise X reaches the members untouched.
    """

    members: list[Member]
    classes: np.ndarray
    recipes: Recipes | None = None
    forest: bool = False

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
        X = X if hasattr(X, "shape") or hasattr(X, "__len__") else np.asarray(X)
        count, n_classes = X.shape[0] if hasattr(X, "shape") else len(X), len(self.classes)
        limits.check_outputs(count, len(self.members), n_classes, probabilities)
        places = None if self.recipes is None else slots(self.recipes)
        if self.recipes is not None:
            X = transform(self.recipes, X)
        said = np.zeros((len(self.members), count), label_type(n_classes))
        soft = np.zeros((count, len(self.members), n_classes)) if probabilities else None

        def ask(position: int) -> None:
            member = self.members[position]
            view = _view(X, member.columns, places)
            options = {}
            if self.forest:
                options["check_input"] = False
            elif places and type(member.estimator) is DecisionTreeClassifier:
                view, options["check_input"] = view.astype(np.float32), False
            if soft is not None:
                own = member.probabilities(view, **options)
                soft[:, position, member.codes] = own
                if not labels:
                    said[position] = member.codes[own.argmax(axis=1)]
            if labels:
                said[position] = member.labels(view, **options)

        if count and threads > 1:
            with ThreadPoolExecutor(threads) as executor:
                list(executor.map(ask, range(len(self.members))))
        elif count:
            for position in range(len(self.members)):
                ask(position)
        return Outputs(said.T, y, n_classes, soft)

    def keep(self, positions: Sequence[int] | np.ndarray) -> "Pool":
        """A pool of some members, which needs only the columns that they read."""
        members = [self.members[position] for position in positions]
        recipes = self.recipes
        if recipes is not None:
            used = {name for member in members for name in member.columns or ()}
            recipes = {name: recipe for name, recipe in recipes.items() if name in used}
        return Pool(members, self.classes, recipes, self.forest)


def _view(X: Any, columns: Sequence[Any] | None, places: dict[str, np.ndarray] | None) -> Any:
    if columns is None:
        return X
    if places is not None:
        return X if list(columns) == list(places) else X[:, encoded_columns(places, columns)]
    if sparse.issparse(X):
        return X.tocsr()[:, columns]
    return X.to_numpy()[:, columns] if isinstance(X, pd.DataFrame) else np.asarray(X)[:, columns]
