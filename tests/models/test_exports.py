"""Other libraries' members export as people fit them, and a wrong file is never written."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import ensel
from ensel.models.onnx import trees
from tests.helpers.commands import call, predicted
from tests.helpers.exports import assert_alike, in_onnx

CAT = {"iterations": 15, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_child_samples": 5}
XGB = {"n_estimators": 8, "n_jobs": 1}
NATIVE = ["town", "kind", "floor"]


def table(seed=0, n_classes=2, gaps=0.1):
    """A frame of numbers and categories, with its target. No classes mean a regression."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b c"])
    X["count"] = rng.poisson(0.7, 400)
    town, kind, floor = (rng.integers(count, size=400) for count in (40, 2, 5))
    signal = X["a"] + np.sin(town * 7) + kind * np.cos(floor * 3) + (X["count"] == 0)
    X["town"] = pd.Categorical.from_codes(town, [f"t{40 - k}" for k in range(40)])
    X["kind"] = pd.Categorical.from_codes(kind, ["up", "down"])
    X["floor"] = pd.Categorical(floor * 10)
    X.loc[rng.random(400) < gaps, "a"] = np.nan
    y = pd.qcut(signal, n_classes, labels=False) if n_classes else np.exp(signal / 2)
    return X, y.to_numpy()


def matrix(seed=0, n_classes=2, gaps=0.1):
    X, y = table(seed, n_classes, gaps)
    return X[["a", "b c", "count", "floor"]].to_numpy(np.float32), y


def selected(member, X, y):
    """A selector of one member, which is fitted on the first 300 rows."""
    return alone(member.fit(X[:300], y[:300])).fit(X, y)


def alone(member):
    kind = ensel.EnsembleSelectorRegressor if is_regressor(member) else ensel.EnsembleSelector
    return kind([member] * 2, size=1, prefit=True, fusion="mean")


def forest():
    return ensemble.RandomForestClassifier(5, min_samples_leaf=3, random_state=0)


def one_hot(last):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town", "kind"]), ("passthrough", ["a"])), last
    )


OF_FRAMES = {
    "lightgbm": lambda: LGBMClassifier(**LIGHT, min_data_per_group=5, cat_smooth=1),
    "xgboost": lambda: XGBClassifier(**XGB, enable_categorical=True),
    "catboost": lambda: CatBoostClassifier(
        **CAT | {"iterations": 210, "depth": 3}, cat_features=NATIVE
    ),
    "catboost by depth": lambda: CatBoostClassifier(
        **CAT, cat_features=NATIVE, grow_policy="Depthwise"
    ),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=5),
    "one-hot xgboost": lambda: one_hot(XGBClassifier(**XGB)),
    "scaled xgboost": lambda: make_pipeline(
        make_column_transformer((SimpleImputer(), ["a", "count"])),
        StandardScaler(),
        XGBClassifier(**XGB),
    ),
    "calibrated lightgbm": lambda: CalibratedClassifierCV(LGBMClassifier(**LIGHT), cv=2),
}
OF_MATRICES = {
    "zero as missing": lambda: LGBMClassifier(**LIGHT, zero_as_missing=True),
    "lightgbm forest": lambda: LGBMClassifier(
        boosting_type="rf", **LIGHT, subsample=0.7, subsample_freq=1
    ),
    "dart": lambda: XGBClassifier(**XGB, booster="dart", rate_drop=0.3),
    "own gap": lambda: XGBClassifier(**XGB, missing=1),
    "catboost": lambda: CatBoostClassifier(**CAT, nan_mode="Max"),
    "search": lambda: make_pipeline(
        StandardScaler(),
        GridSearchCV(forest(), {"max_depth": [2, 5]}, cv=KFold(2), scoring="f1_macro"),
    ),
    "sigmoid": lambda: CalibratedClassifierCV(forest(), cv=2),
    "isotonic": lambda: CalibratedClassifierCV(forest(), cv=2, method="isotonic"),
    "bagging": lambda: ensemble.BaggingClassifier(forest(), 3, max_features=0.8),
    "stacking": lambda: ensemble.StackingClassifier(
        [("a", forest()), ("b", XGBClassifier(**XGB))], cv=2
    ),
    "voting": lambda: ensemble.VotingClassifier(
        [("a", forest()), ("b", LGBMClassifier(**LIGHT))], voting="soft", weights=[1, 2]
    ),
    "one against the rest": lambda: OneVsRestClassifier(forest()),
    "neighbours' imputer": lambda: make_pipeline(
        make_column_transformer((KNNImputer(add_indicator=True), [0, 1])), LogisticRegression()
    ),
    "imputer": lambda: make_pipeline(SimpleImputer(), LogisticRegression()),
}
REGRESSORS = {
    "lightgbm": lambda: LGBMRegressor(**LIGHT, objective="tweedie"),
    "xgboost": lambda: XGBRegressor(**XGB, objective="count:poisson", enable_categorical=True),
    "catboost": lambda: CatBoostRegressor(**CAT, cat_features=NATIVE),
    "voting": lambda: ensemble.VotingRegressor(
        [("a", ensemble.HistGradientBoostingRegressor(max_iter=5)), ("b", LGBMRegressor(**LIGHT))]
    ),
}
CASES = [(make, table) for make in OF_FRAMES.values()]
CASES += [(make, matrix) for make in OF_MATRICES.values()]


@pytest.mark.parametrize(("make", "rows"), CASES, ids=[*OF_FRAMES, *OF_MATRICES])
def test_classifiers(make, rows, tmp_path):
    assert_alike(selected(make(), *rows()), rows(1)[0], tmp_path)


@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors(name, tmp_path):
    assert_alike(selected(REGRESSORS[name](), *table(n_classes=0)), table(1)[0], tmp_path)


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(CASES), st.integers(0, 99), st.integers(2, 4), st.sampled_from([0, 0.3]))
def test_any_member_gives_one_answer_everywhere(tmp_path, case, seed, n_classes, gaps):
    make, rows = case
    model = selected(make(), *rows(seed, n_classes, gaps))
    assert_alike(model, rows(seed + 1, gaps=0.2)[0], tmp_path)


def test_xgboost_on_a_sparse_matrix_and_up_to_its_best_round(tmp_path):
    X, y = matrix(gaps=0)
    X = csr_matrix(X)
    member = XGBClassifier(n_estimators=60, n_jobs=1, early_stopping_rounds=2)
    member.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
    model = alone(member).fit(X, y)
    assert_alike(model, X, tmp_path)
    np.testing.assert_allclose(model.predict_proba(X.toarray()), member.predict_proba(X), atol=1e-6)


def test_unix_seconds_are_refused_as_an_array_and_exact_as_a_frame(folder):
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + rng.integers(10**7, size=400), rng.integers(100, size=400)
    X, y = np.column_stack([start, start + duration]), duration + rng.normal(size=400)
    model = pickle.loads(pickle.dumps(selected(Ridge(), X, y)))
    with pytest.raises(ValueError, match="float32, which is too coarse"):
        ensel.save_model(model, "m.onnx")
    del model.ensemble_.record_["summary"]  # As in a model of format 2.
    with pytest.raises(ValueError, match="Unix seconds"):
        ensel.save_model(model, "m.onnx", X)
    unknown = pickle.loads(pickle.dumps(selected(LGBMRegressor(**LIGHT), X, y)))
    del unknown.ensemble_.record_["summary"]
    with pytest.raises(ValueError, match="too large for float32"):
        ensel.save_model(unknown, "m.onnx")
    assert not list(folder.iterdir())
    frame = pd.DataFrame({"start": start % 300 + 1.7e9})
    assert_alike(selected(LGBMRegressor(**LIGHT), frame, start % 300), frame, folder)


def test_a_converter_that_errs_is_caught_and_its_member_named(folder, monkeypatch):
    X, y = matrix()
    pool = {"right": forest(), "wrong": LGBMClassifier(**LIGHT, zero_as_missing=True)}
    model = ensel.EnsembleSelector(pool, size=2, fusion="mean", cv=2).fit(X, y)
    monkeypatch.setattr(trees, "zero_limits", lambda model, width: np.full(width, 1.5))
    with pytest.raises(ValueError, match=r"differ from Python's .* member 'wrong' cannot"):
        ensel.save_model(model, "m.onnx")
    assert not list(folder.iterdir())


def test_no_row_is_stored_for_the_proof(folder):
    X, y = matrix(gaps=0)
    X = X.astype(float)
    X[0, 0] = 7.654321
    model = selected(LogisticRegression(), X, y)
    ensel.save_model(model, "m.skops")
    assert X[0, 0].tobytes() not in pickle.dumps(model)
    assert "7.654321" not in str(ensel.load_model("m.skops").record_)


def test_catboost_needs_every_category_that_it_knows(folder):
    X, y = table()
    X = X[["a", "town"]].astype({"town": object})
    member = CatBoostClassifier(**CAT, cat_features=["town"]).fit(X, y)
    model = alone(member).fit(X[:30], y[:30])
    ensel.save_model(model, "m.skops")
    assert "categories of 'town' that ensel has not seen" in call("convert m.skops m.onnx", code=1)
    X.to_csv("t.csv", index=False)
    call("convert m.skops m.onnx --rows t.csv")
    np.testing.assert_allclose(in_onnx("m.onnx", X)[1], model.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("method", ["knora_e", "meta_des"])
def test_a_dynamic_selector_is_saved(method, folder):
    X, y = table(gaps=0)
    X = X[["a", "b c", "count"]]
    model = ensel.DynamicSelector(forest(), method=method).fit(X, y)
    ensel.save_model(model, "m.skops")
    np.testing.assert_array_equal(
        ensel.load_model("m.skops").predict_proba(X), model.predict_proba(X)
    )
    X.iloc[:, ::-1].to_csv("t.csv", index=False)
    assert predicted("predict m.skops t.csv")["prediction"].tolist() == model.predict(X).tolist()
    with pytest.raises(ValueError, match="no ONNX form"):
        ensel.save_model(model, "m.onnx")


def test_splines_load_without_trust(folder):
    X, y = matrix(gaps=0)
    model = selected(make_pipeline(SplineTransformer(), LogisticRegression()), X, y)
    ensel.save_model(model, "m.skops")
    np.testing.assert_array_equal(ensel.load_model("m.skops").predict(X), model.predict(X))
