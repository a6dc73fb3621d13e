"""A forest or a booster as flat trees in stages, which easy rows leave early."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

from ensel.core.outputs import shares
from ensel.core.types import Features
from ensel.data.codes import as_pandas
from ensel.fusion.cascade import CascadeResult, Exits
from ensel.fusion.softmax_fit import softmax
from ensel.pools.fitting import in_fitted_order
from ensel.trees.features import tree_features
from ensel.trees.nodes import Nodes, TreeModel, nodes_of, rounded_down, without_sets
from ensel.trees.walking import Leaves, summed

_DENSE_CELLS = 2**22  # Of a sparse matrix, at one time.


class Stages(NamedTuple):
    """Where rows may stop. The last stage has all the trees, and changes nothing in their sum.

    Attributes
    ----------
    rounds : (stages,) how many rounds have been asked by then. A forest's round is one tree.
    margins : (stages,) the lead that stops a row, once its sum has been shifted
    shifts, divisors : (stages, classes) and (stages,) turn that sum into the likely final scores
    """

    rounds: np.ndarray
    margins: np.ndarray
    shifts: np.ndarray
    divisors: np.ndarray


class StagedTrees(ClassifierMixin, BaseEstimator):
    """What is kept of a fitted model. It needs no library but scikit-learn.

    Attributes
    ----------
    model_ : how rows are read and scores are linked, without the trees
    nodes_, leaves_, stages_ : the fields of ``Nodes``, ``Leaves`` and ``Stages``
    trees_per_round_ : one, or one for each class
    """

    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    stages_: list[np.ndarray]

    def take_over(self, model: TreeModel) -> None:
        """Store a model's trees, in rounds that give every class its turn."""
        order = np.argsort(
            pd.Series(model.columns).groupby(model.columns).cumcount(), kind="stable"
        )
        trees = [without_sets(model.trees[k]) for k in order]
        nodes = nodes_of(trees, np.float32 if model.is_single else np.float64)
        values = np.concatenate([tree.values for tree in trees])
        self.nodes_ = list(nodes)
        self.leaves_ = list(Leaves.of(nodes, values, model.columns[order]))
        self.trees_per_round_ = len(np.unique(model.columns))
        self.model_ = replace(model, trees=[], columns=np.empty(0))

    def fit(self, X: object, y: object) -> "StagedTrees":
        return self

    def predict(self, X: Features) -> np.ndarray:
        return self.classes_[self._scores(self.run(X)).argmax(axis=1)]

    def predict_proba(self, X: Features) -> np.ndarray:
        scores = self._scores(self.run(X))
        if self.model_.link == "softmax":
            return softmax(scores)
        return scores if self.model_.link == "shares" else shares(expit(scores))

    def run(self, X: Features) -> CascadeResult:
        """Return each row's sum, and the number of stages that it took."""
        X = self.checked(X)
        if issparse(X) and X.shape[0] > (step := max(_DENSE_CELLS // X.shape[1], 1)):
            parts = [self.run(X[start : start + step]) for start in range(0, X.shape[0], step)]
            return CascadeResult(*map(np.concatenate, zip(*parts, strict=True)))
        features = self.features(X)
        nodes = self._nodes_for[features.dtype.type]
        return summed(features, nodes, *self._arguments)

    def checked(self, X: Any) -> Any:
        """Return X as a data frame, an array or a sparse matrix, with the fitted columns."""
        if type(X) is not np.ndarray:
            X = as_pandas(in_fitted_order(X, self))
            if issparse(X):
                X = X.tocsr()
            elif not isinstance(X, pd.DataFrame):
                X = np.asarray(X, object if self.model_.derived or self.model_.categories else None)
        if X.shape[1:] != (self.n_features_in_,):
            raise ValueError(
                f"X must have {self.n_features_in_} columns, but its shape is {X.shape}"
            )
        return X

    def features(self, X: Any) -> np.ndarray:
        """Return the matrix that the trees read, and refuse what their library would."""
        features = tree_features(self.model_, X)
        if not self.model_.takes_gaps and np.isnan(features).any():
            raise ValueError("X has missing values, which this model does not take")
        return features

    def _scores(self, run: CascadeResult) -> np.ndarray:
        stages, last = Stages(*self.stages_), run.steps - 1
        return (run.support + stages.shifts.take(last, axis=0)) / stages.divisors[last, None]

    @cached_property
    def _nodes_for(self) -> dict[type, Nodes]:
        """The nodes for each type of features. Narrow ones go twice as fast."""
        nodes = Nodes(*self.nodes_)
        narrow = nodes._replace(thresholds=rounded_down(nodes.thresholds, np.float32))
        return {np.float64: nodes, np.float32: narrow}

    @cached_property
    def _arguments(self) -> tuple[Leaves, np.ndarray, np.ndarray, Exits]:
        stages = Stages(*self.stages_)
        exits = Exits(stages.margins, np.ones(len(self.classes_)), stages.shifts)
        ends = stages.rounds * self.trees_per_round_
        return Leaves(*self.leaves_), self.model_.start, ends, exits

    def use(self, stages: Stages) -> None:
        """Stop at these stages from now on."""
        self.stages_ = list(stages)
        self.__dict__.pop("_arguments", None)

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in super().__getstate__().items()
            if key not in ("_arguments", "_nodes_for")
        }
