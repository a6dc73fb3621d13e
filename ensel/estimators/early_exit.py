"""``EarlyExitClassifier``: a fitted forest or booster that stops early on easy rows."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ensel.core.guarantee import check_limit, count_to_certify, last_certified
from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs, shares
from ensel.core.samples import Samples
from ensel.core.seeds import from_random_state
from ensel.core.target import Target
from ensel.core.types import Features, RandomState
from ensel.data.codes import as_pandas
from ensel.data.predictions.schema import MemberSchema
from ensel.fusion.rule import Fusion
from ensel.models.choice import make_choice
from ensel.models.ensemble import Ensemble
from ensel.models.examples import note_input
from ensel.models.selection import make_selection
from ensel.pools.fitting import in_fitted_order, take_rows
from ensel.pools.pool import Member, Pool
from ensel.trees import exit_plans
from ensel.trees.early_exit import StagedTrees, Stages
from ensel.trees.reading import library_of, read_trees
from ensel.trees.scikit_learn import check_rows_are_new

_MOST_PLANNED_CELLS = 2**22  # Features or scores of the rows that plan the stages.
_CHECKED_ROWS = 1000


class EarlyExitClassifier(ClassifierMixin, BaseEstimator):
    """Speed up a fitted forest or booster, by stopping on each row once its answer is settled.

    Parameters
    ----------
    estimator : fitted classifier
        A random forest, extra trees or gradient booster of scikit-learn, or the classifier of
        XGBoost, LightGBM or CatBoost. It may end a pipeline. It is never changed or refitted.
    max_disagreement : float
        With 95% confidence, at most this share of new rows get another label than ``estimator``
        gives. With 0, none does.
    random_state : int, Generator or None
        Seeds the split into rows that plan and rows that certify.

    Attributes
    ----------
    mean_members_ : float
        The trees, or a booster's rounds, that are asked about the mean row.
    disagreement_bound_ : float
        The share of other labels that the rows certify. It is at most ``max_disagreement``.
    ensemble_ : Ensemble
        A standalone classifier, which needs no booster's library.
    classes_ : ndarray
        The sorted classes.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = make_classification(3000, random_state=0)
    >>> forest = RandomForestClassifier(random_state=0).fit(X[:500], y[:500])
    >>> fast = ensel.EarlyExitClassifier(forest, max_disagreement=0.01).fit(X[500:])
    >>> fast.mean_members_ < 25
    True
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        max_disagreement: float = 0.005,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.max_disagreement = max_disagreement
        self.random_state = random_state

    def fit(self, X: Features, y: object = None) -> Self:
        """Plan when rows stop on half of these rows, and certify that on the others.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows like those that will be predicted, which the model was not trained on.
        y : ignored

        Returns
        -------
        self
        """
        check_limit(self.max_disagreement)
        steps, model = _steps_and_model(self.estimator)
        X = _as_table(in_fitted_order(X, self.estimator))
        rows = X
        for _, step in steps:
            rows = _as_table(step.transform(rows))
        order = from_random_state(self.random_state).permutation(rows.shape[0])
        n_certifying = self.max_disagreement and count_to_certify(len(order), self.max_disagreement)
        trees = _taken_over(model, rows)
        most = max(_MOST_PLANNED_CELLS // max(rows.shape[1], len(trees.classes_)), 100)
        planning = trees.features(trees.checked(take_rows(rows, order[int(n_certifying) :][:most])))
        planner = exit_plans.ExitPlanner(trees, planning)

        certified = None
        if n_certifying:
            check_rows_are_new(model, rows)
            certifying = take_rows(rows, order[: int(n_certifying)])
            expected = np.ravel(model.predict(certifying))

            def differs(stages: Stages) -> np.ndarray:
                trees.use(stages)
                return trees.predict(certifying) != expected

            settings = planner.from_cautious_to_bold()
            certified = last_certified(settings, differs, self.max_disagreement)
        stages, self.disagreement_bound_ = certified or (
            planner.pruned(exit_plans.exact(trees)),
            0.0,
        )
        trees.use(stages)
        self.mean_members_ = float(stages.rounds[trees.run(rows).steps - 1].mean())
        self.classes_ = trees.classes_
        self._model = Pipeline([*steps, ("early_exit", trees)]) if steps else trees
        self.ensemble_ = _standalone(self._model, self.classes_)
        note_input(self.ensemble_, X)
        self.n_features_in_ = X.shape[1]
        facts = {"mean_members": self.mean_members_, "disagreement_bound": self.disagreement_bound_}
        self.ensemble_.record_["early_exit"] = facts
        return self

    def predict(self, X: Features) -> np.ndarray:
        """Predict a label for each row.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows as ``estimator`` takes them.

        Returns
        -------
        ndarray
            A label for each row.
        """
        return self._fitted().predict(X)

    def predict_proba(self, X: Features) -> np.ndarray:
        """Estimate the whole model's probabilities from the trees that were asked.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            Rows as ``estimator`` takes them.

        Returns
        -------
        ndarray
            Samples by ``classes_``. The likeliest class is the one that ``predict`` gives.
        """
        return self._fitted().predict_proba(X)

    def _fitted(self) -> Any:
        if not hasattr(self, "ensemble_"):  # Asked first, as the check is slow beside one row.
            check_is_fitted(self, "ensemble_")
        return self._model

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # A copy of the model would be unfitted.


def _as_table(X: Any) -> Any:
    X = as_pandas(X)
    if issparse(X):
        return X.tocsr()
    return X if isinstance(X, pd.DataFrame) else np.asarray(X)


def _steps_and_model(estimator: Any) -> tuple[list[tuple[str, Any]], Any]:
    """Return a pipeline's fitted transformers, and the model of trees within any wrappers."""
    if isinstance(estimator, FrozenEstimator):
        return _steps_and_model(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _steps_and_model(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        inner, model = _steps_and_model(estimator[-1])
        steps = [step for _, step in [*estimator.steps[:-1], *inner] if hasattr(step, "transform")]
        return [(f"step_{number}", step) for number, step in enumerate(steps)], model
    name = type(estimator).__name__
    if not (library_of(estimator) and hasattr(type(estimator), "predict_proba")):
        raise TypeError(
            f"{name} cannot stop early. Give a random forest, extra trees or gradient boosting "
            "classifier, or an XGBClassifier, LGBMClassifier or CatBoostClassifier"
        )
    if not len(getattr(estimator, "classes_", ())):
        raise ValueError(f"{name} must be fitted already")
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise ValueError(f"{name} cannot stop early: it has several targets")
    return [], estimator


def _taken_over(model: Any, X: Any) -> StagedTrees:
    """Read a model's trees, and refuse it unless they give its own answers."""
    trees, name = StagedTrees(), type(model).__name__
    trees.classes_ = np.array(np.asarray(model.classes_).tolist())
    if library_of(model) == "catboost" and set(model.feature_names_) <= set(
        getattr(X, "columns", ())
    ):
        X = X[model.feature_names_]
    X = in_fitted_order(X, model)
    sample = take_rows(X, slice(_CHECKED_ROWS))
    with warnings.catch_warnings(action="ignore"):
        expected, labels = model.predict_proba(sample), np.ravel(model.predict(sample))
    trees.n_features_in_ = X.shape[1]
    if isinstance(X, pd.DataFrame) and all(isinstance(column, str) for column in X.columns):
        trees.feature_names_in_ = np.array(X.columns, object)
    try:
        if len(trees.classes_) < 2 or len(labels) != len(expected):
            raise ValueError("it has one class, or several targets")
        trees.take_over(read_trees(model, _categories(model, X), issparse(X)))
        trees.use(exit_plans.whole(trees))
        if not np.allclose(trees.predict_proba(sample), shares(expected), rtol=0, atol=1e-4):
            raise ValueError("its probabilities do not follow from its trees in the usual way")
        second, first = np.sort(expected)[:, -2:].T
        if ((trees.predict(sample) != labels) & (first - second > 1e-4)).any():
            raise ValueError("its answer is not always the likeliest class")
    except (ValueError, LookupError, AttributeError) as error:
        raise ValueError(f"{name} cannot stop early: {error}") from error
    return trees


def _categories(model: Any, X: Any) -> dict[int, list[Any]]:
    """Return the categories that ``read_trees`` needs."""
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame()
    typed = [isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes]
    categories = {
        k: frame.iloc[:, k].cat.categories.tolist() for k in np.flatnonzero(typed).tolist()
    }
    if library_of(model) == "catboost":
        for k in set(model.get_cat_feature_indices()) - set(categories):
            categories[k] = pd.DataFrame(X).iloc[:, k].unique().tolist()
    return categories


def _standalone(model: BaseEstimator, classes: np.ndarray) -> Ensemble:
    """Return an ensemble of this one member, which can be saved like any other."""
    target = Target(classes)
    outputs = Outputs(np.empty((0, 1)), Samples.unknown(target), np.empty((0, 1, len(classes))))
    fusion = Fusion("mean", uses_probabilities=True)
    selection = make_selection(outputs, [0], fusion, METRICS["accuracy"], "none", "none")
    pool = Pool([Member("early_exit", model, None, np.arange(len(classes)))], target)
    return Ensemble(pool, make_choice(selection, MemberSchema.of(outputs)))
