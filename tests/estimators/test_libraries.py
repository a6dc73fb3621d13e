"""Any scikit-learn classifier works as a member, and the members that are kept are those judged."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import ensel
from ensel import EnsembleSelector
from ensel.pools.training import train_pool
from tests.helpers.made_up import samples_of

X, CODES = load_wine(return_X_y=True)
X, Y = scale(X), np.array(["c", "a", "b"])[CODES]
CATBOOST = {"iterations": 8, "depth": 3, "verbose": 0, "thread_count": 1}


def libraries():
    return [
        XGBClassifier(n_estimators=8, n_jobs=1),
        LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1),
        CatBoostClassifier(**CATBOOST, allow_writing_files=False),
        make_pipeline(StandardScaler(), XGBClassifier(n_estimators=8, n_jobs=1)),
    ]


@pytest.mark.parametrize("y", [Y, CODES + 1, CODES == 1, CODES * 2.0], ids=lambda y: y.dtype.kind)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_boosting_libraries_take_any_labels(y):
    model = EnsembleSelector(libraries(), size=4, fusion="majority", cv=2).fit(X, y)
    assert model.score(X, y) > 0.95
    assert np.mean(model.ensemble_.estimators_[0].predict(X) == y) > 0.95


def test_a_fold_that_lacks_a_class():
    y = np.where(np.arange(len(Y)) == 0, 1, CODES * 2)
    weighted = DecisionTreeClassifier(class_weight={1: 5, 2: 2})
    assert EnsembleSelector([libraries()[0], weighted], size=2).fit(X, y).score(X, y) > 0.9


def pool_of(learner, params, y, generator="bagging"):
    table, rng = pd.DataFrame(X).rename(columns=str), np.random.default_rng(0)
    samples = samples_of(y)
    settings = {"generator": generator, "learners": [(learner, params)], "size": 8}
    return train_pool(table, samples, rng, **settings).outputs(table, samples, probabilities=True)


@pytest.mark.parametrize(
    ("learner", "params"),
    [("xgboost.XGBClassifier", {"n_estimators": 5}), ("tree", {"class_weight": {"ab": 9, "c": 2}})],
)
def test_a_bag_that_lacks_a_class(learner, params):
    outputs = pool_of(learner, params, np.where(np.arange(len(Y)) == 0, "ab", Y))
    assert outputs.errors.max() < 0.15
    assert not outputs.probabilities[:, :, 1].any(axis=0).all()


def test_catboost_members_are_seeded(folder):
    first, again = (pool_of("catboost.CatBoostClassifier", CATBOOST, Y, "restarts") for _ in "12")
    assert (first.probabilities == again.probabilities).all()
    assert len(np.unique(first.probabilities[0, :, 0])) == 8
    assert not list(folder.iterdir())


NOISY = make_classification(
    3000, 20, n_informative=3, n_redundant=0, n_clusters_per_class=1, random_state=0
)


@pytest.mark.parametrize(
    ("pool", "settings"),
    [
        (RandomForestClassifier, {}),
        (ExtraTreesClassifier, {}),
        (RandomForestClassifier, {"cv": 3}),
        (RandomForestClassifier, {"groups": np.arange(2000) // 4}),
    ],
)
def test_the_kept_trees_are_the_good_ones(pool, settings):
    """Most stumps on one random column know nothing, and a few know much."""
    features, y = NOISY
    forest = pool(200, max_depth=1, max_features=1, random_state=0)
    model = EnsembleSelector(forest, size=3, search="top", objective="me", cv=settings.get("cv"))
    model.fit(features[:2000], y[:2000], groups=settings.get("groups"))
    assert np.mean([t.score(features[2000:], y[2000:]) for t in model.ensemble_.estimators_]) > 0.6


@pytest.mark.parametrize(
    ("pool", "cv", "groups"),
    [
        (ExtraTreesClassifier(9), None, None),
        (RandomForestClassifier(9, bootstrap=False), 4, None),
        (RandomForestClassifier(9, bootstrap=False), None, np.arange(400) // 2),
    ],
)
def test_the_kept_tree_has_the_error_that_it_was_chosen_for(pool, cv, groups):
    """A full-grown tree errs only on the 100 rows that were held out."""
    features, y = (part[:400] for part in NOISY)
    model = EnsembleSelector(pool, size=1, objective="me", fusion="majority", cv=cv)
    errors = np.sum(model.fit(features, y, groups).predict(features) != y)
    assert errors / 100 == pytest.approx(model.choice_.history[0]["optimization"])


def test_trees_of_a_forest_among_other_members_are_refused():
    y = np.where(CODES == 1, 1, -1)
    members = [*RandomForestClassifier(3).fit(X, y).estimators_, GaussianNB().fit(X, y)]
    with pytest.raises(ValueError, match=r"member 0 \(DecisionTreeClassifier\) has the classes"):
        EnsembleSelector(members, prefit=True).fit(X, y)


def test_frozen_members_stay_as_they_are():
    fitted = [DecisionTreeClassifier().fit(X[start::4], Y[start::4]) for start in (0, 1)]
    pool = [*map(FrozenEstimator, fitted), GaussianNB()]
    model = EnsembleSelector(pool, size=3).fit(X[2::4], Y[2::4])
    assert [member.estimator for member in model.ensemble_.estimators_[:2]] == fitted
    forest = RandomForestClassifier(9).fit(X[::2], Y[::2])
    model = EnsembleSelector(FrozenEstimator(forest), size=3).fit(X[1::2], Y[1::2])
    assert set(model.ensemble_.estimators_) < set(forest.estimators_)


def test_members_of_distances():
    pool = [KNeighborsClassifier(k, metric="precomputed") for k in (1, 5, 9)]
    assert cross_val_score(EnsembleSelector(pool), pairwise_distances(X), Y, cv=3).mean() > 0.85


@pytest.mark.parametrize("pool", [[GaussianNB(), LogisticRegression()], ExtraTreesClassifier(9)])
def test_an_arrow_table(pool):
    table = pa.table({f"x{k}": column for k, column in enumerate(X.T)})
    assert EnsembleSelector(pool, size=2).fit(table, Y).score(table, Y) > 0.8


def other_ensemble(kind):
    if kind == "pipeline":
        return make_pipeline(StandardScaler(), RandomForestClassifier(12))
    imblearn = pytest.importorskip("imblearn")  # It lags behind the newest scikit-learn.
    sampler = imblearn.under_sampling.RandomUnderSampler()
    return {
        "forest": imblearn.ensemble.BalancedRandomForestClassifier(
            12, bootstrap=True, replacement=True, sampling_strategy="all"
        ),
        "bagging": imblearn.ensemble.BalancedBaggingClassifier(n_estimators=12),
        "sampler": imblearn.pipeline.make_pipeline(
            StandardScaler(), sampler, RandomForestClassifier(12)
        ),
    }[kind]


@pytest.mark.parametrize("kind", ["pipeline", "forest", "bagging", "sampler"])
@pytest.mark.parametrize("prefit", [False, True])
def test_other_ensembles(kind, prefit):
    pool = other_ensemble(kind)
    raw = load_wine(as_frame=True).data
    pool = clone(pool).fit(raw[::2], Y[::2]) if prefit else pool
    model = EnsembleSelector(pool, size=5, prefit=prefit).fit(raw[1::2], Y[1::2])
    assert len(model.ensemble_.estimators_) == 5
    assert model.score(raw, Y) > 0.8


def test_a_member_with_only_scores_serves_for_auc():
    model = EnsembleSelector([LinearSVC(), GaussianNB()], metric="roc_auc", size=2, fusion="mean")
    assert roc_auc_score(Y == "a", model.fit(X, Y == "a").predict_proba(X)[:, 1]) > 0.99


@pytest.mark.parametrize("kind", [list, dict])
def test_a_named_members_parameters(kind):
    pool = kind([("lr", LogisticRegression()), ("stump", DecisionTreeClassifier(max_depth=1))])
    search = GridSearchCV(EnsembleSelector(pool, size=1), {"pool__lr__C": [1e-9, 1]}, cv=3)
    assert search.fit(X, Y).best_estimator_.get_params()["pool__lr__C"] == 1
    other = clone(search.estimator).set_params(pool__lr=GaussianNB(), pool__lr__priors=[1, 0, 0])
    assert other.get_params()["pool__lr"].priors == [1, 0, 0]


@pytest.mark.parametrize("prefit", [False, True])
@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.from_pandas])
def test_columns_are_matched_by_name(prefit, frame_type, folder):
    frame = pd.DataFrame(X).add_prefix("column ")
    y = (X[:, 0] > np.median(X[:, 0])) ^ (np.arange(len(X)) % 20 == 0)
    pool = [LGBMClassifier(n_estimators=n, verbose=-1) for n in (5, 10, 20)]
    if prefit:  # In another order than selection sees.
        pool = [member.fit(frame.iloc[::2, ::-1], y[::2]) for member in pool]
    model = ensel.EnsembleSelector(pool, size=2, prefit=prefit).fit(frame[1::2], y[1::2])
    expected = model.predict(frame)
    assert np.mean(expected == y) > 0.85
    ensel.save_model(model, "m.skops")
    for fitted in (model, ensel.load_model("m.skops")):
        assert (fitted.predict(frame_type(frame.iloc[:, ::-1].assign(extra=1))) == expected).all()
        with pytest.raises(ValueError, match="lacks the columns 'column 0'"):
            fitted.predict(frame.rename(columns={"column 0": "other"}))


def test_a_member_that_was_trained_on_the_selection_rows_is_refused():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 3))
    y = features[:, 0] + rng.normal(size=300) > 0
    tree, line = DecisionTreeClassifier().fit(features, y), LogisticRegression().fit(features, y)
    with pytest.raises(ValueError, match="equals the true labels"):
        ensel.DynamicSelector([line, tree], prefit=True).fit(features, y)
    for pool, prefit in [([line, tree], True), ([line, FrozenEstimator(tree)], False)]:
        with pytest.raises(ValueError, match=r"equals the true labels.*trained on these rows"):
            ensel.EnsembleSelector(pool, prefit=prefit).fit(features, y)
    # Out of fold, a member may be faultless.
    features[:, 1] = y
    pool = [DecisionTreeClassifier(), DummyClassifier()]
    assert ensel.EnsembleSelector(pool, size=1).fit(features, y).members_.tolist() == [0]


@pytest.mark.parametrize(
    "pool", [RandomForestClassifier(10), [LogisticRegression(), DecisionTreeClassifier()]]
)
@pytest.mark.parametrize("metric", ["accuracy", "f1_weighted"])
def test_classes_may_be_fractions(pool, metric):
    y = 0.5 + 0.5 * np.digitize(X[:, 0], np.quantile(X[:, 0], [0.33, 0.66]))
    model = ensel.EnsembleSelector(pool, size=2, metric=metric).fit(X, y)
    assert model.classes_.tolist() == [0.5, 1.0, 1.5]
    assert np.mean(model.predict(X) == y) > 0.7


def test_fitted_members_keep_a_boolean_target():
    features = np.random.default_rng(0).normal(size=(100, 2))
    y = pd.Series(features[:, 0] > 0, dtype="boolean")
    pool = [LogisticRegression(C=c).fit(features, y) for c in (1, 2)]
    assert (
        ensel.EnsembleSelector(pool, prefit=True).fit(features, y).predict(features).dtype == bool
    )
