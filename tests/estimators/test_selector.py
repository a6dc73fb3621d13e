import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_wine
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensel import EnsembleSelector

X, CODES = load_wine(return_X_y=True)
Y = np.array(["c", "a", "b"])[CODES]


def trees():
    return [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 2, 4)]


@parametrize_with_checks(
    [
        EnsembleSelector(RandomForestClassifier(8), size=3),
        EnsembleSelector(BaggingClassifier(n_estimators=6), size=3),
        EnsembleSelector([LogisticRegression(), GaussianNB(), DecisionTreeClassifier()], size=2),
    ],
    expected_failed_checks=lambda model: {
        f"check_sample_weight_equivalence_on_{kind}_data": "draws and penalties count the rows"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("prefit", [False, True])
@pytest.mark.parametrize(
    "pool",
    [
        RandomForestClassifier(12, random_state=0),
        ExtraTreesClassifier(12, random_state=0),
        BaggingClassifier(GaussianNB(), 12, max_features=0.5, random_state=0),
        BaggingClassifier(GaussianNB(), 12, max_features=0.5, bootstrap=False, random_state=0),
    ],
)
def test_keeping_every_member_reproduces_the_ensemble(pool, prefit):
    frame = pd.DataFrame(X).add_prefix("x")
    fitted = clone(pool).fit(frame, Y)
    model = EnsembleSelector(fitted if prefit else pool, size=12, fusion="mean", prefit=prefit)
    np.testing.assert_allclose(
        model.fit(frame, Y).predict_proba(frame * 1.05), fitted.predict_proba(frame * 1.05)
    )
    assert (model.predict(frame.iloc[:, ::-1]) == model.predict(frame)).all()


def test_a_forest_cut_to_a_tenth_is_a_tenth_the_size():
    features, y = load_digits(return_X_y=True)
    forest = RandomForestClassifier(100, random_state=0)
    model = EnsembleSelector(forest, size=10).fit(features[:1200], y[:1200])
    forest.fit(features[:1200], y[:1200])
    assert len(pickle.dumps(model.ensemble_)) < 0.12 * len(pickle.dumps(forest))
    assert pickle.loads(pickle.dumps(model.ensemble_)).score(features[1200:], y[1200:]) > 0.82


@pytest.mark.parametrize("cv", [None, 3, ShuffleSplit(3, test_size=0.3, random_state=0)])
def test_no_member_is_judged_on_its_training_rows(cv):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 6))
    y = features[:, 0] + rng.normal(size=400) > 0
    pool = [KNeighborsClassifier(1), LogisticRegression()]
    assert EnsembleSelector(pool, size=1, cv=cv).fit(features, y).members_.tolist() == [1]
    forest = EnsembleSelector(RandomForestClassifier(30), size=9, objective="me", cv=cv)
    assert forest.fit(features, rng.permutation(y)).choice_.history[-1]["optimization"] > 0.4


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_groups_stay_in_one_fold(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 4)
    features = rng.normal(size=(150, 6))
    y = features[:, 0] + rng.normal(size=150) > 0
    model = EnsembleSelector([KNeighborsClassifier(1), LogisticRegression()], size=1, cv=cv)
    assert model.fit(features[groups], y[groups], groups=groups).members_.tolist() == [1]


def test_pipelines_get_their_table_untouched():
    frame = pd.DataFrame({"colour": np.array(["red", "green", None])[CODES], "size": X[:, 0]})
    frame.loc[::7, "size"] = np.nan
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (SimpleImputer(), ["size"]))
    pool = [make_pipeline(columns, tree) for tree in trees()]
    assert EnsembleSelector(pool, size=2).fit(frame, Y).score(frame, Y) == 1


def test_a_member_that_never_saw_a_class():
    members = [GaussianNB().fit(X[Y != "a"], Y[Y != "a"]), GaussianNB().fit(X, Y)]
    model = EnsembleSelector(members, size=2, prefit=True, fusion="mean").fit(
        X[Y != "b"], Y[Y != "b"]
    )
    partial = np.insert(members[0].predict_proba(X), 0, 0, axis=1)
    np.testing.assert_allclose(model.predict_proba(X), (partial + members[1].predict_proba(X)) / 2)


def test_a_member_without_probabilities():
    pool = [("bayes", GaussianNB()), ("ridge", RidgeClassifier())]
    assert EnsembleSelector(pool, size=2).fit(X, Y).score(X, Y) > 0.9
    with pytest.raises(ValueError, match="member ridge has no predict_proba"):
        EnsembleSelector(pool, fusion="mean").fit(X, Y)


class Sealed(GaussianNB):
    calls = 0

    def fit(self, X, y):
        raise AssertionError("refitted")

    def predict(self, X):
        self.calls += 1
        return super().predict(X)


def test_prefit_members_are_never_refitted_and_only_chosen_ones_are_called():
    members = [GaussianNB.fit(Sealed(), X[start::4], Y[start::4]) for start in range(4)]
    selector = EnsembleSelector(members, prefit=True, fusion="majority")
    model = GridSearchCV(selector, {"size": [1, 2]}, cv=3, error_score="raise").fit(X, Y)
    before = np.array([member.calls for member in members])
    model.predict(X)
    called = np.flatnonzero([member.calls for member in members] - before)
    assert called.tolist() == model.best_estimator_.members_.tolist()


def test_size_bounds_among_the_search_options():
    options = {"min_size": 6, "max_size": 7}
    model = EnsembleSelector(RandomForestClassifier(12), search_options=options).fit(X, Y)
    assert len(model.members_) in (6, 7)
    assert options == {"min_size": 6, "max_size": 7}


def test_in_a_pipeline_with_nested_parameters():
    pipeline = make_pipeline(StandardScaler(), EnsembleSelector(RandomForestClassifier(12), size=5))
    search = GridSearchCV(pipeline, {"ensembleselector__pool__max_depth": [1, 5]}, cv=3).fit(X, Y)
    assert search.best_score_ > 0.8


@pytest.mark.parametrize(
    ("pool", "settings", "message"),
    [
        (trees(), {"prefit": True}, r"member 0 \(DecisionTreeClassifier\) is not fitted"),
        (RandomForestClassifier(), {"prefit": True}, "the pool is not fitted"),
        (trees()[:1], {}, "one member"),
        (trees(), {"size": 0}, "size must be from 1"),
        (trees(), {"size": 4}, "size must be from 1"),
        (GaussianNB(), {}, "pool must be a list"),
    ],
)
def test_bad_pools(pool, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        EnsembleSelector(pool, **settings).fit(X, Y)


def test_a_forest_is_not_judged_out_of_bag_on_groups():
    """A row that is out of a tree's bag has its copies in it."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 4)
    features, y = rng.normal(size=(200, 6))[groups], rng.integers(2, size=200)[groups]
    forest = EnsembleSelector(RandomForestClassifier(30), size=9, objective="me", random_state=0)
    assert forest.fit(features, y, groups=groups).choice_.history[-1]["optimization"] > 0.3
