"""Members and scorers mean what they do in their own libraries."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, ensemble
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, mean_poisson_deviance, precision_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import ensel
from ensel.core.target import Target
from ensel.pools import trees
from ensel.pools.encoder import CategoryCodes, transform
from ensel.pools.fitting import fit_member
from ensel.pools.learners import make_learner
from ensel.pools.preprocessing import learn_recipes
from tests.helpers.exports import assert_alike

X, Y = make_classification(400, 6, n_informative=4, flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).integers(1, 6, 400).astype(float)
HAS_CATEGORIES = (
    "categorical_features" in inspect.signature(ensemble.RandomForestClassifier).parameters
)


@pytest.mark.skipif(not HAS_CATEGORIES, reason="forests take categories from scikit-learn 1.10")
@pytest.mark.parametrize("kind", [ensel.EnsembleSelector, ensel.DynamicSelector])
@pytest.mark.parametrize("forest", [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier])
def test_a_forest_with_categories(kind, forest, folder):
    codes = np.random.default_rng(0).integers(6, size=400)
    features, y = np.column_stack([X[:, 0], 10 * codes + 5]), codes % 2
    model = kind(forest(9, categorical_features=[1], max_features=None)).fit(features, y)
    ensel.save_model(model, "m.skops")
    assert ensel.load_model("m.skops").score(features, y) == 1


def test_a_wrong_reading_of_trees_is_an_error(monkeypatch):
    read = trees.read_scikit_learn

    def swapped(fitted):
        model = read(fitted)
        model.trees = [tree._replace(left=tree.right, right=tree.left) for tree in model.trees]
        return model

    monkeypatch.setattr(trees, "read_scikit_learn", swapped)
    with pytest.raises(ValueError, match="reads RandomForestClassifier wrongly"):
        make_learner("forest", {"n_estimators": 3}).fit(X, Y)


def test_a_forest_that_does_more_than_its_trees_is_refused():
    class Shifting(ensemble.RandomForestClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X + 1)

    with pytest.raises(ValueError, match="reads Shifting wrongly"):
        ensel.EnsembleSelector(Shifting(5).fit(X[:200], Y[:200]), prefit=True).fit(X[200:], Y[200:])


def test_a_fitted_forest_gets_its_columns_in_its_own_order(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    forest = ensemble.RandomForestClassifier(5, random_state=0).fit(frame[:200], Y[:200])
    model = ensel.EnsembleSelector(forest, size=5, fusion="majority", prefit=True)
    model.fit(frame.iloc[200:, ::-1], Y[200:])
    np.testing.assert_array_equal(model.predict(frame), forest.predict(frame))
    assert_alike(model, frame, tmp_path)


@pytest.mark.parametrize(("name", "params"), [("kernel", {}), ("logistic", {"C": 0.1})])
def test_the_penalty_c_gives_no_warning(name, params):
    with warnings.catch_warnings(action="error", category=FutureWarning):
        assert make_learner(name, params).fit(X, Y).score(X, Y) > 0.6


@pytest.mark.parametrize("params", [{"ccp_alpha": 100}, {"min_impurity_decrease": 100}])
def test_pruning_is_in_the_targets_units(params):
    features, y = make_regression(300, 3, random_state=0)
    forest = make_learner("forest_regressor", params | {"n_estimators": 10, "random_state": 0})
    assert forest.fit(features, 10 * y).score(features, 10 * y) > 0.8


@pytest.mark.parametrize(
    ("name", "alias", "main"),
    [
        ("xgboost", {"eta": 0.5, "num_boost_round": 3}, {"learning_rate": 0.5, "n_estimators": 3}),
        (
            "lightgbm",
            {"feature_fraction": 1, "nrounds": 3},
            {"colsample_bytree": 1, "n_estimators": 3},
        ),
        ("catboost", {"num_boost_round": 3, "silent": True}, {"iterations": 3}),
    ],
)
def test_an_alias_beats_a_default(name, alias, main):
    found, expected = (make_learner(name, one).fit(X, Y).predict_proba(X) for one in (alias, main))
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="another name"):
        make_learner(name, alias | main)


def precision_of(y_true, y_pred, pos_label="no"):
    return precision_score(y_true, y_pred, pos_label=pos_label)


@pytest.mark.parametrize(
    "scorer",
    [make_scorer(precision_score, labels=["no"], average="macro"), make_scorer(precision_of)],
)
def test_a_scorer_that_names_classes(scorer):
    y, rows = np.array(["no", "yes"])[Y], np.arange(400)
    members = np.column_stack([np.where(rows % 4, y, always) for always in ("no", "yes")])
    assert ensel.select(members, y, metric=scorer, size=1, fusion="majority").members == [1]


def test_a_scorer_that_reads_features_is_refused_by_name():
    def by_amount(model, X, y):
        return np.average(model.predict(X) == y, weights=np.abs(X[:, 0]))

    def plain(model, X, y):
        return f1_score(y, model.predict(X))

    pool = [GaussianNB(), LogisticRegression()]
    assert ensel.EnsembleSelector(pool, metric=plain).fit(X, Y).choice_.metric == "plain"
    with pytest.raises(ValueError, match=r"by_amount .* reads X"):
        ensel.EnsembleSelector(pool, metric=by_amount).fit(X, Y)


def test_negative_predictions_under_a_deviance():
    rng = np.random.default_rng(0)
    rate = rng.gamma(2, size=400)
    y, members = rng.poisson(rate), np.column_stack([rate, rate + rng.normal(size=400)])
    chosen = ensel.select(members, y, metric="neg_mean_poisson_deviance")
    assert mean_poisson_deviance(y, chosen.predict(members)) < 1.3


def test_weights_do_not_leak_into_a_members_own_folds():
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 41]}, cv=folds)
    fit_member(search, X, Y, Target(np.arange(2)), WEIGHTS)
    assert (search.best_params_, search.cv) == ({"n_neighbors": 41}, folds)


@pytest.mark.parametrize("requested", [False, True])
def test_weights_under_metadata_routing(requested):
    expected = LogisticRegression().fit(MinMaxScaler().fit_transform(X), Y, WEIGHTS)
    with config_context(enable_metadata_routing=True):
        member = make_pipeline(MinMaxScaler(), LogisticRegression())
        if requested:
            member[1].set_fit_request(sample_weight=True)
        fit_member(member, X, Y, Target(np.arange(2)), WEIGHTS)
    np.testing.assert_allclose(member[1].coef_, expected.coef_)


def test_an_unfitted_stack_is_a_member():
    stack = ensemble.StackingClassifier([("a", GaussianNB()), ("b", LogisticRegression())], cv=2)
    model = ensel.EnsembleSelector([stack, GaussianNB()], cv=2).fit(X, Y, sample_weight=WEIGHTS)
    assert model.choice_.fusion == "blend"


def test_dynamic_selection_does_not_depend_on_units():
    def answers(features, **options):
        model = ensel.DynamicSelector(ensemble.RandomForestClassifier(9), method="ola", **options)
        return model.fit(features, Y).predict(features)

    other_units = X * [2**14, 1, 1, 1, 1, 1]
    np.testing.assert_array_equal(answers(X), answers(other_units))
    assert (answers(X, scale=False) != answers(other_units, scale=False)).any()


def test_truth_values_in_either_spelling():
    assert CategoryCodes(["False", "True"])(pd.Series(["1", "0", "2"])).tolist() == [1, 0, -1]
    assert CategoryCodes(["0", "1"])(pd.Series(["True", "False"])).tolist() == [1, 0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_column_that_is_constant_up_to_rounding(dtype):
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 200).astype(dtype)
    recipes = learn_recipes(pd.DataFrame({"sum": shares.sum(axis=1)}), scale=True)
    assert abs(transform(recipes, pd.DataFrame({"sum": [0.999]})).item()) < 0.01
