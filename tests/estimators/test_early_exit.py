"""A fitted forest or booster that stops early, with a guarantee."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, early_stopping
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRFClassifier

import ensel
from ensel.trees import exit_plans
from tests.helpers.commands import predicted
from tests.helpers.exports import assert_alike

MODELS = {
    "forest": ensemble.RandomForestClassifier(40, random_state=0),
    "extra": ensemble.ExtraTreesClassifier(40, min_samples_leaf=3, random_state=0),
    "gradient": ensemble.GradientBoostingClassifier(n_estimators=40, random_state=0),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=8),
    "xgboost": XGBClassifier(n_estimators=40, max_depth=3, enable_categorical=True, n_jobs=1),
    "lightgbm": LGBMClassifier(
        n_estimators=40, num_leaves=8, min_data_per_group=5, verbose=-1, n_jobs=1
    ),
    "catboost": CatBoostClassifier(
        40, depth=4, verbose=0, thread_count=1, allow_writing_files=False
    ),
}
WITH_CATEGORIES = ["histogram", "xgboost", "lightgbm", "catboost"]


def table(rows=1500, classes=2, seed=0, gaps=False, categories=False):
    """The first 500 rows are for training."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)).round(2), columns=["a", "b c", "d", "e"])
    signal = X["a"] + X["b c"] * X["d"] / 2 + rng.normal(0, 0.3, rows)
    if categories:
        towns = rng.integers(12, size=rows)
        signal += rng.normal(size=12)[towns]
        X.insert(1, "town", pd.Categorical([f"town {town}" for town in towns]))
        X["size"] = pd.Categorical(rng.choice([10, 30], rows))
    if gaps:
        X.loc[rng.random(rows) < 0.1, "a"] = np.nan
    return X, pd.qcut(signal, classes, labels=False).to_numpy()


def fitted(name, X, y, **parameters):
    model = clone(MODELS[name]).set_params(**parameters)
    if name == "catboost" and "town" in getattr(X, "columns", ()):
        return model.fit(X[:500], y[:500], cat_features=["town", "size"])
    return model.fit(X[:500], y[:500])


def whole_scores(model, X):
    """The probabilities of the flat trees, with no row stopped."""
    trees = ensel.EarlyExitClassifier(model, max_disagreement=0).fit(X).ensemble_.estimators_[0]
    trees.use(exit_plans.whole(trees))
    return trees.predict_proba


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.sampled_from([2, 4]), st.booleans(), st.booleans(), st.booleans())
def test_the_flat_trees_give_the_librarys_own_scores(name, seed, classes, gaps, categories, array):
    gaps, categories = gaps and name != "gradient", categories and name in WITH_CATEGORIES
    X, y = table(900, classes, seed, gaps, categories)
    new = X[500:].copy()
    if name != "gradient":  # Gaps where training had none.
        new.iloc[::5, -3] = np.nan
    if categories and name != "catboost":
        new.iloc[::7, 1] = np.nan
    if categories and name != "xgboost":  # Other codes, and a category that is new.
        new["town"] = new["town"].cat.rename_categories({"town 3": "new town"})
        new["town"] = new["town"].cat.reorder_categories(new["town"].cat.categories[::-1])
    if array and not categories:
        X, new = X.to_numpy(), new.to_numpy(np.float32 if seed % 2 else float)
    model = fitted(name, X, y)
    np.testing.assert_allclose(whole_scores(model, X)(new), model.predict_proba(new), atol=2e-6)
    exact = ensel.EarlyExitClassifier(model, max_disagreement=0).fit(X)
    assert exact.predict(new).tolist() == np.ravel(model.predict(new)).tolist()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gradient", {"loss": "exponential"}),
        ("gradient", {"init": "zero", "n_iter_no_change": 2, "learning_rate": 0.5}),
        ("histogram", {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 0.5}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.2}),
        ("xgboost", {"num_parallel_tree": 3, "subsample": 0.6, "missing": 0.5}),
        ("lightgbm", {"zero_as_missing": True}),
        ("lightgbm", {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        ("catboost", {"grow_policy": "Lossguide", "nan_mode": "Max"}),
    ],
)
def test_other_settings_are_followed(name, parameters):
    X, y = table(gaps=name != "gradient")
    model = fitted(name, X.round(1), y, **parameters)
    new = X.round(1)[500:]
    np.testing.assert_allclose(whole_scores(model, new)(new), model.predict_proba(new), atol=2e-6)


def test_best_rounds_sparse_rows_and_other_kinds():
    X, y = table(classes=3)
    X = X.where(X.abs() > 0.3, 0).to_numpy()
    valid, quick = [(X[500:600], y[500:600])], {"learning_rate": 0.9}
    models = [
        clone(MODELS["xgboost"]).set_params(early_stopping_rounds=3, **quick),
        clone(MODELS["lightgbm"]).set_params(**quick),
        clone(MODELS["catboost"]).set_params(**quick),
    ]
    more = [{"verbose": False}, {"callbacks": [early_stopping(3, verbose=False)]}, {}]
    for model, options in zip(models, more, strict=True):
        model.fit(X[:500], y[:500], eval_set=valid, **options)
        assert ensel.EarlyExitClassifier(model, max_disagreement=0).fit(X).mean_members_ < 30
    models += [fitted("lightgbm", X, y, objective="multiclassova"), fitted("forest", X, y)]
    models.append(XGBRFClassifier(n_estimators=20).fit(csr_matrix(X[:500]), y[:500]))
    for model in models:
        for rows in (X, csr_matrix(X)):
            expected = model.predict_proba(rows)
            expected /= expected.sum(axis=1, keepdims=True)
            np.testing.assert_allclose(whole_scores(model, X)(rows), expected, atol=2e-6)


@pytest.mark.parametrize("name", ["forest", "histogram"])
def test_the_guarantee_holds_in_simulation(name):
    X, y = table(rows=90_500, classes=3)
    X = X.to_numpy()
    model = fitted(name, X, y)
    new, expected = X[-30_000:], model.predict(X[-30_000:])
    differ, asked = [], []
    for rows in np.split(X[500:-30_000], 60):
        fast = ensel.EarlyExitClassifier(model, max_disagreement=0.02).fit(rows)
        assert fast.disagreement_bound_ <= 0.02
        differ.append(np.mean(fast.predict(new) != expected))
        asked.append(fast.mean_members_)
    assert np.sum(np.array(differ) > 0.02) <= 6  # Three are allowed for, and some luck.
    assert np.mean(differ) > 0.003
    assert np.mean(asked) < 20


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("classes", [2, 3])
def test_saved_files_answer_alike(name, classes, tmp_path):
    X, y = table(classes=classes, gaps=name != "gradient", categories=name in WITH_CATEGORIES)
    y = y if name == "xgboost" else np.array(["low", "mid", "high"])[y]
    model = fitted(name, X, y)
    fast = ensel.EarlyExitClassifier(model, max_disagreement=0.03).fit(X[500:])
    assert fast.mean_members_ < 25
    proba = fast.predict_proba(X)
    assert fast.classes_[proba.argmax(axis=1)].tolist() == fast.predict(X).tolist()
    assert np.abs(proba - model.predict_proba(X)).mean() < 0.12
    assert fast.predict(X.iloc[:3, ::-1]).tolist() == fast.predict(X)[:3].tolist()
    assert pickle.loads(pickle.dumps(fast)).predict(X).tolist() == fast.predict(X).tolist()
    assert_alike(fast, X, tmp_path, exact=False)


@pytest.mark.parametrize("name", ["forest", "histogram", "xgboost"])
@pytest.mark.parametrize("limit", [0, 0.03])
def test_a_model_of_arrays_in_onnx(name, limit, tmp_path):
    X, y = table(classes=3)
    X = X.to_numpy(np.float32)
    fast = ensel.EarlyExitClassifier(fitted(name, X, y), max_disagreement=limit).fit(X[500:])
    assert_alike(fast, X, tmp_path, exact=False)


def test_the_file_needs_no_boosters_library(folder):
    X, y = table(categories=True)
    for name in ("xgboost", "lightgbm", "catboost"):
        fast = ensel.EarlyExitClassifier(fitted(name, X, y), max_disagreement=0.03).fit(X[500:])
        ensel.save_model(fast, f"{name}.skops")
        X.assign(y=fast.predict(X)).to_pickle(f"{name}.pickle")
    X.to_csv("X.csv", index=False)
    assert predicted("predict catboost.skops X.csv")["prediction"].tolist() == [*fast.predict(X)]
    script = """
import sys, pandas, ensel
for name in ("xgboost", "lightgbm", "catboost"):
    sys.modules[name] = None
    X = pandas.read_pickle(f"{name}.pickle")
    assert (X.pop("y") == ensel.load_model(f"{name}.skops").predict(X)).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_pipeline_within_a_search(tmp_path):
    X, y = table(categories=True)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["a", "d"]))
    grid = {"randomforestclassifier__max_depth": [6]}
    model = GridSearchCV(make_pipeline(encoder, MODELS["forest"]), grid, cv=2).fit(X[:500], y[:500])
    fast = clone(ensel.EarlyExitClassifier(model, max_disagreement=0.03)).fit(X[500:])
    assert np.mean(fast.predict(X[500:]) != model.predict(X[500:])) < 0.03
    assert_alike(fast, X, tmp_path, exact=False)


def test_refusals():
    X, y = table(classes=3)
    train, forest = (X[:500], y[:500]), fitted("forest", X, y)
    linear = LogisticRegression().fit(*train)
    for model, message in [
        (linear, "LogisticRegression cannot stop early"),
        (ensemble.RandomForestRegressor(2).fit(*train), "RandomForestRegressor cannot stop"),
        (MODELS["forest"], "must be fitted"),
        (fitted("forest", X, np.column_stack([y, y])), "several targets"),
        (fitted("gradient", X, y, init=linear), "its `init`"),
        (
            fitted("lightgbm", X, y, linear_tree=True),
            "LGBMClassifier cannot stop early: its leaves",
        ),
        (XGBClassifier(booster="gblinear").fit(*train), "XGBClassifier cannot stop early"),
        (fitted("xgboost", X, y > 0, objective="binary:logitraw"), "XGBClassifier cannot stop"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ensel.EarlyExitClassifier(model).fit(X[500:])
    with pytest.raises(ValueError, match="at least 698 rows, 598 to certify"):
        ensel.EarlyExitClassifier(forest).fit(X[500:1000])
    with pytest.raises(ValueError, match="rows that the forest was trained on"):
        ensel.EarlyExitClassifier(forest, max_disagreement=0.05).fit(X[:500])
    fast = ensel.EarlyExitClassifier(fitted("gradient", X, y)).fit(X[500:])
    with pytest.raises(ValueError, match="missing values"):
        fast.predict(X.assign(a=np.nan))
    with pytest.raises(ValueError, match="must have 4 columns"):
        fast.predict(np.zeros((2, 3)))
