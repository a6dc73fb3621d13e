"""A standalone model that holds only the chosen members."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from ensel.core.types import Features
from ensel.models.choice import Choice
from ensel.models.inputs import as_trained, forest_input
from ensel.parts import registry
from ensel.pools.fitting import count_rows, in_fitted_order
from ensel.pools.pool import Pool
from ensel.pools.tree_pool import TreeCascade, TreePool


class BaseEnsemble(BaseEstimator):
    """The members of ``pool``, fused as ``choice`` says. It needs no fitting.

    ``record_`` is what a model file says besides the choice, such as how columns are read.
    """

    record_: dict[str, Any]
    n_features_in_: int
    feature_names_in_: np.ndarray
    # Only a model from ``ensel.fit`` has these.
    test_score_: float
    leaderboard_: pd.DataFrame
    importances_: pd.DataFrame

    def __init__(self, pool: Pool, choice: Choice) -> None:
        self.pool = pool
        self.choice = choice

    @property
    def estimators_(self) -> list[BaseEstimator]:
        """The chosen members' fitted estimators."""
        return [member.estimator for member in self.pool.members]

    def fit(self, X: object, y: object) -> Self:
        """Do nothing, so that a pipeline or a scorer leaves the fitted members as they are.

        Parameters
        ----------
        X, y
            Ignored.

        Returns
        -------
        self
        """
        return self

    def predict(self, X: Features) -> np.ndarray:
        """Predict a label or a number for each row.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those that the members were trained on.

        Returns
        -------
        ndarray
            A label or a number for each row.
        """
        return self.choice.decode(self._fused(X))

    def _fused(self, X: Features) -> np.ndarray:
        """Return (samples, classes) probabilities or, in a regression, one column of numbers."""
        return self.fuse_checked(self._checked(X))

    def fuse_checked(self, X: Features) -> np.ndarray:
        """Do as ``_fused`` does, for rows that are in the form that the pool reads.

        :meta private:
        """
        fusion = self.choice.fitted
        if fusion.cascade:
            return self._cascade_probabilities(X)
        with_proba = fusion.uses_probabilities
        # A built-in rule of probabilities reads no labels, but a plugin's may.
        needs_labels = not with_proba or not registry.get("fusion", fusion.rule).built_in
        return self.choice.fuse(self.pool.outputs(X, labels=needs_labels, probabilities=with_proba))

    def _checked(self, X: Features) -> Features:
        """Check X, and return it as the pool reads it."""
        if self.pool.recipes is not None:
            return as_trained(X, self.pool.encoder, self.record_)
        X = in_fitted_order(X, self)
        if self.record_.get("is_sparse") and not issparse(X):  # XGBoost would read zeros otherwise.
            X = csr_matrix(X)
        if self.pool.steps:  # They check X themselves.
            return in_fitted_order(X, self.pool.steps[0])
        if self.pool.forest:
            return forest_input(self, X)
        if self.pool.members[0].columns is not None:
            return validate_data(
                self, X, reset=False, dtype=None, accept_sparse="csr", ensure_all_finite=False
            )
        return X

    def _cascade_probabilities(self, X: Features) -> np.ndarray:
        """Run a cascade, whose members get only the rows that are still open."""
        fusion, n_classes = self.choice.fitted, len(self.pool.classes)
        parts = [np.empty((0, n_classes))]
        for _, block in self.pool.blocks(X):
            if self._trees and not issparse(block):
                run = self._tree_cascade.run(block)
            else:
                ask = partial(self.pool.ask_one, block, probabilities=fusion.uses_probabilities)
                run = fusion.run_cascade(ask, count_rows(block), n_classes, self.choice.weights)
            parts.append(fusion.cascade_probabilities(*run))
        return np.concatenate(parts)

    @cached_property
    def _trees(self) -> TreePool | None:
        return TreePool.of(self.pool)

    @cached_property
    def _tree_cascade(self) -> TreeCascade:
        assert self._trees
        return TreeCascade(self._trees, self.choice.fitted, self.choice.weights)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Ensemble({len(self.pool.members)} members, fusion={self.choice.fusion!r})"


class Ensemble(ClassifierMixin, BaseEnsemble):
    """A fitted classifier of the chosen members: a selector's ``ensemble_``, or a loaded model.

    Parameters
    ----------
    pool : Pool
        The chosen members.
    choice : Choice
        How they are fused.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.EnsembleSelector(RandomForestClassifier(30), size=5).fit(X, y)
    >>> model.ensemble_
    Ensemble(5 members, fusion='majority')
    """

    @property
    def classes_(self) -> np.ndarray:
        """The sorted classes."""
        return self.pool.classes

    def predict_proba(self, X: Features) -> np.ndarray:
        """Predict each class's probability. Those of a vote are its shares.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those that the members were trained on.

        Returns
        -------
        ndarray
            Samples by ``classes_``.
        """
        return self._fused(X)


class RegressionEnsemble(RegressorMixin, BaseEnsemble):
    """A fitted regressor of the chosen members, in other ways like ``Ensemble``.

    Parameters
    ----------
    pool, choice
        As for ``Ensemble``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ensel.EnsembleSelectorRegressor(RandomForestRegressor(30), size=5).fit(X, y)
    >>> model.ensemble_.predict(X[:2]).shape
    (2,)
    """


def make_ensemble(pool: Pool, choice: Choice) -> BaseEnsemble:
    """Return the classifier or the regressor that suits the pool's target."""
    kind = RegressionEnsemble if pool.target.is_regression else Ensemble
    return kind(pool, choice)
