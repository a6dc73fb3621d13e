"""Saved models predict as they did, from skops and in ONNX Runtime."""

import json
import re
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import ensel
from ensel.data.tables.readers import read_table
from ensel.models.inputs import as_fitted, features_of
from ensel.parts import registry
from ensel.pools.learners import make_learner
from tests.helpers.commands import call, predicted
from tests.helpers.exports import assert_alike, in_onnx

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def data(classes=3):
    X, y = make_classification(500, 8, n_informative=5, n_classes=classes, random_state=0)
    return X.astype(np.float32), np.array(["ant", "bee", "cat"])[y]


OWN = [name for name in registry.parts("learner") if not re.search("linear|_regressor", name)]
OTHERS = [
    ensemble.HistGradientBoostingClassifier(max_iter=10),
    ensemble.GradientBoostingClassifier(n_estimators=10),
    ensemble.RandomForestClassifier(10),
    KNeighborsClassifier(),
    CalibratedClassifierCV(LinearSVC()),
    make_pipeline(StandardScaler(), MLPClassifier(8, max_iter=20)),
    LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    XGBClassifier(n_estimators=10, n_jobs=1),
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("member", [*OWN, *OTHERS], ids=lambda member: str(member)[:20])
def test_every_learner(member, classes, tmp_path):
    X, y = data(classes)
    member = make_learner(member, {}) if isinstance(member, str) else member
    model = ensel.EnsembleSelector([member, GaussianNB()], size=2, fusion="mean", cv=2)
    assert_alike(model.fit(X[:300], y[:300]), X, tmp_path)


@pytest.mark.parametrize("fusion", registry.parts("fusion"))
@pytest.mark.parametrize(
    ("classes", "metric"),
    [(2, "f1"), (2, "roc_auc"), (3, "balanced_accuracy"), (3, "quadratic_kappa")],
)
def test_every_fusion_and_decision(fusion, classes, metric, tmp_path):
    X, y = data(classes)
    y = np.unique(y, return_inverse=True)[1] * 5
    pool = [LogisticRegression(), GaussianNB(), make_learner("qda", {}), make_learner("mlp", {})]
    model = ensel.EnsembleSelector(pool, size=4, fusion=fusion, metric=metric, cv=2)
    assert_alike(model.fit(X[:300], y[:300]), X.astype(float).astype(np.float32), tmp_path, 2e-3)


@pytest.mark.parametrize(
    "pool",
    [
        ensemble.RandomForestClassifier(20),
        ensemble.BaggingClassifier(GaussianNB(), 8, max_features=0.5),
        make_pipeline(SimpleImputer(), ensemble.ExtraTreesClassifier(10)),
        [SVC(), LinearSVC(), GaussianNB(), DecisionTreeClassifier()],
    ],
)
@pytest.mark.parametrize("fusion", ["majority", "stacking"])
def test_pools_of_votes(pool, fusion, tmp_path):
    X, y = data()
    if "Forest" in str(pool) or "Imputer" in str(pool):
        X[::7, 2] = np.nan
    model = ensel.EnsembleSelector(pool, size=4, fusion=fusion, search="caruana")
    assert_alike(model.fit(X[:300], y[:300]).ensemble_, X, tmp_path)


def test_a_data_frame_with_text(folder):
    X, y = data(2)
    table = pd.DataFrame(X[:, :3], columns=["a", "b c", "é"]).astype(float)
    table["kind"] = np.where(X[:, 3] > 0, "up", "down")
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["a", "b c"]))
    pool = [make_pipeline(columns, one) for one in (LogisticRegression(), GaussianNB())]
    model = ensel.EnsembleSelector(pool, size=2, metric="f1").fit(table, y == "bee")
    assert_alike(model, table, folder)
    table.iloc[:, ::-1].assign(more=1).to_csv("t.csv", index=False)
    assert (
        predicted("predict m.skops t.csv")["prediction"].tolist() == model.predict(table).tolist()
    )


def test_commands_take_a_model_of_arrays(folder):
    X, y = data()
    model = ensel.EnsembleSelector(ensemble.RandomForestClassifier(10), size=3).fit(X, y)
    ensel.save_model(model, "m.skops")
    pd.DataFrame(X).add_prefix("x").assign(id=range(len(X))).to_csv("t.csv", index=False)
    assert predicted("predict m.skops t.csv --id id")["prediction"].tolist() == [*model.predict(X)]
    assert "has 9 columns" in call("predict m.skops t.csv", code=1)
    call("convert m.skops m.onnx")
    assert [one.name for one in onnxruntime.InferenceSession("m.onnx").get_inputs()] == ["X"]
    assert in_onnx("m.onnx", X)[0].tolist() == model.predict(X).tolist()
    assert "is for ONNX Runtime" in call("predict m.onnx t.csv", code=1)
    assert "must end in" in call("convert m.skops m.txt", code=1)


def test_a_member_that_cannot_export_is_named(folder):
    X, y = data()
    pool = {"bent": make_pipeline(SplineTransformer(), LogisticRegression()), "plain": GaussianNB()}
    pool["line"] = XGBClassifier(n_estimators=5, booster="gblinear", n_jobs=1)
    model = ensel.EnsembleSelector(pool, size=3, cv=2).fit(X, y)
    with pytest.raises(ValueError, match=r"member bent .*SplineTransformer.*member line "):
        ensel.save_model(model, "m.onnx")
    assert not list(folder.iterdir())
    ensel.save_model(model, "m.skops")
    np.testing.assert_array_equal(ensel.load_model("m.skops").predict(X), model.predict(X))


def test_what_cannot_be_saved_is_refused(folder, monkeypatch):
    X, y = data()
    model = ensel.EnsembleSelector([GaussianNB(), LogisticRegression()], size=2)
    with pytest.raises(TypeError, match="takes a fitted"):
        ensel.save_model(model, "m.skops")
    model.pool[0] = make_pipeline(FunctionTransformer(lambda X: X), GaussianNB())
    with pytest.raises(ValueError, match="cannot be stored"):
        ensel.save_model(model.fit(X, y), "m.skops")
    monkeypatch.setitem(sys.modules, "ensel.models.onnx.export", None)
    with pytest.raises(ValueError, match=r"\[onnx\]"):
        ensel.save_model(model, "m.onnx")


@pytest.mark.parametrize("unit", ["latency", "bytes"])
def test_a_budget_in_measured_units(unit):
    X, y = data()
    pool = [ensemble.RandomForestClassifier(60), GaussianNB(), DecisionTreeClassifier(max_depth=2)]
    pool = [one.fit(X[:300], y[:300]) for one in pool]
    model = ensel.EnsembleSelector(pool, prefit=True, costs=unit).fit(X[300:], y[300:])
    assert 0 in model.members_
    model.set_params(budget=model.costs_[0] / 3).fit(X[300:], y[300:])
    assert model.costs_[model.members_].sum() <= model.budget


def test_costs_are_measured_only_in_known_units_and_on_models():
    X, y = data()
    with pytest.raises(ValueError, match="latency"):
        ensel.EnsembleSelector([GaussianNB()] * 2, costs="latncy").fit(X, y)
    with pytest.raises(ValueError, match="cannot be measured"):
        ensel.select(np.column_stack([y[::-1], np.roll(y, 1)]), y, costs="bytes")
    forest = ensel.EnsembleSelector(ensemble.RandomForestClassifier(20), costs="bytes", budget=3e4)
    assert 0 < forest.fit(X, y).costs_[forest.members_].sum() <= 3e4


@pytest.mark.parametrize(
    ("values", "exports"),
    [
        (["a", "b", np.nan], True),
        (["a", "b", None], True),
        ([1, 2, 3], True),
        ([True, False, np.nan], False),
        (["01", "a ", "TRUE"], True),
    ],
)
@pytest.mark.parametrize("imputes", [False, True])
def test_categories_of_any_type_and_gaps(values, exports, imputes, folder):
    table = pd.DataFrame({"c": pd.Series(values * 40, dtype=int if values[-1] == 3 else object)})
    steps = [
        SimpleImputer(
            strategy="constant", missing_values=values[2] if values[2] is None else np.nan
        )
    ]
    if imputes and not exports:
        steps[0].set_params(strategy="most_frequent")
    encoder = make_pipeline(*steps[:imputes], OneHotEncoder(handle_unknown="ignore"))
    pool = [
        make_pipeline(make_column_transformer((encoder, ["c"])), LogisticRegression(C=C))
        for C in (1, 9)
    ]
    model = ensel.EnsembleSelector(pool).fit(table, [0, 1, 2] * 40)
    ensel.save_model(model, "m.skops")
    table.assign(id=range(120)).to_csv("t.csv", index=False)
    assert (
        predicted("predict m.skops t.csv")["prediction"].tolist() == model.predict(table).tolist()
    )
    if exports:
        assert_alike(model, table, folder)
    else:
        with pytest.raises(ValueError, match="'c' holds other objects than text"):
            ensel.save_model(model, "m.onnx")


def seen_in_file(table, rows):
    """Some rows of a table, as ``ensel predict`` hands them to a model that was fitted on it."""
    record = json.loads(json.dumps(features_of(GaussianNB(), table)))
    table.iloc[rows].to_csv("t.csv", index=False)
    return as_fitted(read_table("t.csv"), record)


def test_categories_keep_their_codes_in_a_file_that_lacks_some(folder):
    """XGBoost 3.0 reads the codes, as does any pipeline that takes ``cat.codes``."""
    table = pd.DataFrame(
        {
            "size": pd.Categorical(["S", "M", "L", None], ["S", "M", "L"], ordered=True),
            "floor": pd.Categorical([1, 2, 3, None]),
            "paid": pd.Categorical([False, True, True, None]),
        }
    )
    pd.testing.assert_frame_equal(seen_in_file(table, [2, 3]), table[2:].reset_index(drop=True))
    pd.DataFrame({"size": ["XL", "M"], "floor": 2, "paid": True}).to_csv("t.csv", index=False)
    found = as_fitted(read_table("t.csv"), features_of(GaussianNB(), table))["size"]
    assert (found.tolist(), found.cat.codes.tolist()) == (["XL", "M"], [3, 1])


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "UTC+05:30"])
def test_a_model_gets_the_very_times_of_a_file(zone, folder):
    table = pd.DataFrame({"when": pd.date_range("2024-03-30", periods=72, freq="h", tz=zone)})
    found = seen_in_file(table, slice(None))["when"]
    assert list(map(str, found)) == list(map(str, table["when"]))


def test_ordered_categories_set_kappas_distances(folder):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 3)).astype(np.float32)
    grades = np.digitize(features[:, 0] + rng.normal(size=900), [-1.2, -0.4, 0.4, 1.2])
    words = np.array(["none", "low", "mid", "high", "all"])
    pool = [LogisticRegression(C=0.01), LogisticRegression(C=0.02)]
    fit = ensel.EnsembleSelector(pool, size=2, fusion="mean", metric="quadratic_kappa").fit
    by_number = fit(features, grades).predict(features)
    model = fit(features, pd.Categorical(words[grades], words, ordered=True))
    assert model.classes_.tolist() == sorted(words)
    assert model.choice_.fitted.decision["order"] == [4, 2, 3, 1, 0]
    assert np.mean(model.predict(features) == words[by_number]) > 0.9
    assert_alike(model, features, folder)
