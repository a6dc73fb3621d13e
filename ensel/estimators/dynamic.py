"""``DynamicSelector``: members that are chosen anew for each row."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.core.seeds import from_random_state
from ensel.core.types import Features, RandomState
from ensel.data.predictions.schema import MemberSchema
from ensel.dynamic.answering import DynamicMethod
from ensel.dynamic.regions import Regions, SelectionRows
from ensel.estimators.base import PoolEstimator, PoolLike
from ensel.fusion.rule import Fusion
from ensel.models.choice import Choice, make_choice
from ensel.models.dynamic import DynamicEnsemble
from ensel.models.inputs import features_of
from ensel.models.selection import Selection
from ensel.parts import registry
from ensel.pools.fitting import take_rows
from ensel.pools.held_out import CrossFitter
from ensel.pools.pool import Pool


class DynamicSelector(ClassifierMixin, PoolEstimator):
    """Answer each row with the members that do well on its nearest selection rows.

    Parameters
    ----------
    pool : list of classifiers, random forest, extra trees or bagging ensemble
        As for ``EnsembleSelector``.
    method : str
        A name from ``ensel list dynamic``.
    k : int
        Neighbours in a region. Distances are Euclidean, in X as it is or as the pool's pipeline
        leaves it. A table with text or gaps is first encoded.
    scale : bool
        Whether to standardize the features on the selection rows, so that their units do not
        matter. With False the distances are raw, as in DESlib.
    prefit : bool
        Whether the pool is fitted already. The rows given to ``fit`` must then be new to it.
        Otherwise a copy is trained on half of them, and the other half are the selection rows.
    n_jobs : int, optional
        How many members are trained or asked at once.
    random_state : int, Generator or None
        Seeds the split into halves, and any member that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    ensemble_ : Ensemble
        The model alone, as ``save_model`` stores it. It holds the selection rows.
    classes_ : ndarray
        The sorted classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ensel.DynamicSelector(RandomForestClassifier(30), method="knora_e").fit(X, y)
    >>> model.predict(X[:2])
    array([0, 0])
    """

    classes_: np.ndarray
    ensemble_: DynamicEnsemble

    def __init__(
        self,
        pool: PoolLike,
        *,
        method: str = "knora_u",
        k: int = 7,
        scale: bool = True,
        prefit: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.pool = pool
        self.method = method
        self.k = k
        self.scale = scale
        self.prefit = prefit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Features, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the pool unless it is ``prefit``, and keep the selection rows.

        Parameters
        ----------
        X : array or DataFrame
            Whatever the members take.
        y : array
            The true labels.
        groups : array, optional
            Rows that share a value stay in one half.

        Returns
        -------
        self
        """
        part = registry.get("dynamic", self.method)
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k must be a whole number from 1, not {self.k!r}")
        X, samples = self._validate(X, y, groups=groups)
        self.classes_ = samples.target.classes
        user_pool = self._user_pool()
        if user_pool.prefit:
            pool = user_pool.fitted(samples.target, X)
        else:
            rng = from_random_state(self.random_state)
            halves = CrossFitter(X, samples, Pool.outputs, cv=2, n_jobs=self.n_jobs, rng=rng)
            pool, test = halves.without_last_fold(user_pool.pool, user_pool.learners)
            X, samples = take_rows(X, test), samples.take(test)
        self.estimators_ = [member.estimator for member in pool.members]
        model = DynamicEnsemble(pool, _whole_pool(pool, self.method))
        model.record_, model.threads_ = features_of(model, user_pool.in_order(X)), self._threads
        outputs, block = model.ask(X, _asks_for_probabilities(part, self.estimators_))
        outputs = outputs.with_samples(samples)
        user_pool.check_unseen(outputs)
        features = model.learn_features(block, self.scale) if part.traits["features"] else None
        k = min(self.k, max(outputs.n_samples - 1, 1))
        model.selection_ = SelectionRows(outputs, features, k)
        model.method_ = DynamicMethod.fit(self.method, Regions(model.selection_))
        self.ensemble_ = model
        return self

    def predict_proba(self, X: Features) -> np.ndarray:
        """Predict each class's share of the vote among the members chosen for the row.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            Samples by ``classes_``.
        """
        check_is_fitted(self, "ensemble_")
        return self.ensemble_.predict_proba(X)

    def predict(self, X: Features) -> np.ndarray:
        """Predict the class that wins the vote among the members chosen for the row.

        Parameters
        ----------
        X : array or DataFrame
            Rows like those given to ``fit``.

        Returns
        -------
        ndarray
            A label for each row.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _whole_pool(pool: Pool, method: str) -> Choice:
    """Return the choice of every member, which gives a model file its classes and its names."""
    count = len(pool.members)
    selection = Selection(
        members=np.arange(count),
        weights=np.ones(count, int),
        target=pool.target,
        fitted=Fusion("majority", {}, uses_probabilities=False),
        pool_size=count,
        metric="accuracy",
        metric_needs_proba=False,
        search=method,
        objective="none",
    )
    no_rows = Outputs(np.empty((0, count), np.uint8), Samples.unknown(pool.target))
    return make_choice(selection, MemberSchema.of(no_rows))


def _asks_for_probabilities(method: registry.Part, members: list[BaseEstimator]) -> bool:
    """Tell whether the method takes probabilities, and every member has some."""
    all_have_some = all(hasattr(member, "predict_proba") for member in members)
    if method.traits["probabilities"] is True and not all_have_some:
        raise ValueError(f"{method} needs probabilities, but a member has no predict_proba")
    return all_have_some and bool(method.traits["probabilities"])
