"""Cascades match their definition, and read no output that they did not ask for."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ensel
from tests.helpers.commands import call, predicted
from tests.helpers.exports import assert_alike, in_onnx


def pool(proba=False, classes=3, rows=1500, members=40, noise=1.0, seed=0):
    """Rows differ in how hard they are, and members err apart."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    scores = rng.normal(size=(rows, members, classes)) * np.reshape(noise, (-1, 1))
    scores[np.arange(rows), :, y] += rng.normal(2, 1.2, (rows, 1))
    odds = np.exp(2 * scores)
    return odds / odds.sum(axis=2, keepdims=True) if proba else scores.argmax(axis=2), y


def literal(chosen, row):
    """The answer to one row, and who was asked."""
    cascade, total, asked = chosen.fitted.cascade, np.zeros(len(chosen.classes)), []
    for place, margin in zip(cascade.order, cascade.margins, strict=True):
        asked.append(member := chosen.members[place])
        total += chosen.weights[place] * (
            row[member] if row.ndim > 1 else chosen.classes == row[member]
        )
        second, first = np.sort(total * (cascade.factors or 1))[-2:]
        if first - second >= margin:
            break
    return total / total.sum(), sorted(asked)


@pytest.mark.parametrize(
    ("proba", "classes", "metric"), [(False, 3, "accuracy"), (True, 3, "log_loss"), (True, 2, "f1")]
)
def test_the_literal_rule_and_no_other_cell(proba, classes, metric, tmp_path):
    P, y = pool(proba, classes)
    fusion = "mean" if proba else "majority"
    ensel.select(P[:1000], y[:1000], cascade=True, metric=metric, fusion=fusion).save(
        tmp_path / "c.json"
    )
    chosen, P = ensel.Choice.load(tmp_path / "c.json"), P[1000:]
    asked, expected = chosen.asked(P), [literal(chosen, row) for row in P]
    np.testing.assert_allclose(chosen.predict_proba(P), [shares for shares, _ in expected])
    assert [np.flatnonzero(row).tolist() for row in asked] == [who for _, who in expected]
    assert asked.sum(axis=1).mean() < len(chosen.members) / 1.5

    for junk in (np.nan, -7):
        spoilt = P.astype(float)
        spoilt[~asked] = junk
        np.testing.assert_array_equal(chosen.predict(spoilt), chosen.predict(P))
    calls = np.zeros(asked.shape, int)

    def ask(member, rows):
        calls[rows, member] += 1
        return P[rows, member]

    np.testing.assert_array_equal(chosen.predict_lazily(ask, len(P)), chosen.predict(P))
    np.testing.assert_array_equal(calls, asked)


def test_it_keeps_the_pools_accuracy_and_beats_a_fixed_ensemble():
    P, y = pool(rows=12_000, members=60)
    chosen, new = ensel.select(P[:4000], y[:4000], cascade=True), P[4000:]
    cost = chosen.asked(new).sum(axis=1).mean()
    fixed = ensel.select(P[:4000], y[:4000], size=int(np.ceil(cost)), fusion="majority")
    whole = ensel.select(P[:4000], y[:4000], size=60, fusion="majority")
    errors = [np.mean(one.predict(new) != y[4000:]) for one in (chosen, whole, fixed)]
    assert cost < 12
    assert errors[0] < min(1.08 * errors[1], 0.9 * errors[2])


@pytest.mark.parametrize("budget", [1, 2.5, 4])
def test_a_budget_counts_members(budget):
    P, y = pool(rows=4000)
    chosen = ensel.select(P[:2000], y[:2000], cascade=True, budget=budget)
    assert chosen.asked(P[:2000]).sum(axis=1).mean() <= budget
    assert chosen.asked(P[2000:]).sum(axis=1).mean() <= 1.05 * budget


@pytest.mark.parametrize("proba", [False, True])
def test_a_dear_member_is_asked_only_about_hard_rows(proba):
    P, y = pool(proba, rows=6000, members=5, noise=[1.5] * 4 + [0.05])
    costs = np.array([1, 1, 1, 1, 100])
    cascade, fixed = (
        ensel.select(P[:3000], y[:3000], costs=costs, budget=40, cascade=flag)
        for flag in (True, False)
    )
    asked = cascade.asked(P[3000:])
    assert (asked @ costs).mean() < 42
    assert 0.05 < asked[:, 4].mean() < 0.4
    errors = [np.mean(one.predict(P[3000:]) != y[3000:]) for one in (cascade, fixed)]
    assert errors[0] < 0.85 * errors[1]


def test_a_fixed_ensemble_is_taken_where_it_is_as_good():
    P, y = pool(members=8, noise=[3] * 7 + [0.1])
    chosen = ensel.select(P, y, cascade=True, budget=1)
    assert (chosen.members.tolist(), chosen.fitted.cascade) == ([7], None)
    assert chosen.predict_lazily(lambda member, rows: P[rows, member], 9).tolist() == [*P[:9, 7]]
    assert chosen.asked(P[:2]).tolist() == [[False] * 7 + [True]] * 2


def test_named_members_text_and_abstaining(folder):
    P, y = pool()
    names = np.array(["a", "b", "c"], dtype=object)
    frame = pd.DataFrame(names[P]).add_prefix("m").mask(np.eye(1500, 40, dtype=bool))
    frame.assign(y=names[y]).to_csv("p.csv", index=False)
    assert "Cascade: asks" in call("select p.csv --target y --cascade --save c.json")
    chosen = ensel.Choice.load("c.json")
    answers = chosen.predict(frame.iloc[:, ::-1])
    assert predicted("predict c.json p.csv")["prediction"].tolist() == answers.tolist()
    assert chosen.predict(frame.where(chosen.asked(frame), "junk").to_dict("list")).tolist() == [
        *answers
    ]
    with pytest.warns(UserWarning, match="counts as abstaining"):
        chosen.predict(frame.assign(**{chosen.names[0]: "d"}))
    with pytest.raises(ValueError, match="both as text, or both as numbers"):
        chosen.predict(P)
    with pytest.raises(ValueError, match="was asked about 5 rows"):
        chosen.predict_lazily(lambda member, rows: ["a"], 5)
    with pytest.raises(ValueError, match="not by stacking"):
        ensel.select(P, y, cascade=True, fusion="stacking")


class Counting(ClassifierMixin, BaseEstimator):
    """It reads its answer from a column of X."""

    def __init__(self, column):
        self.column, self.classes_, self.rows = column, np.arange(3), 0

    def fit(self, X, y):
        return self

    def predict(self, X):
        self.rows += len(X)
        return X[:, self.column]


def test_the_estimator_skips_the_work():
    (P, y), members = pool(), [Counting(column) for column in range(40)]
    model = ensel.EnsembleSelector(members, prefit=True, cascade=True).fit(P, y)
    np.testing.assert_array_equal(model.predict(P), model.choice_.predict(P))
    assert [one.rows - len(P) for one in members] == model.choice_.asked(P).sum(axis=0).tolist()


@pytest.mark.parametrize(
    "forest",
    [RandomForestClassifier(60), BaggingClassifier(DecisionTreeClassifier(), 30, max_features=0.4)],
)
def test_a_cascade_of_trees(forest, folder):
    X, y = load_digits(return_X_y=True)
    X[::4, 20] = np.nan
    forest.set_params(random_state=0).fit(X[:600], y[:600])
    model = ensel.EnsembleSelector(forest, prefit=True, cascade=True).fit(X[600:1200], y[600:1200])
    columns = getattr(forest, "estimators_features_", [slice(None)] * 60)
    P = np.column_stack(
        [t.predict(X[:, c]) for t, c in zip(forest.estimators_, columns, strict=True)]
    )
    ensel.save_model(model, "m.skops")
    assert model.choice_.fitted.cascade
    for one in (model, ensel.load_model("m.skops")):
        np.testing.assert_array_equal(one.predict_proba(X), model.choice_.predict_proba(P))
    assert_alike(model, X, folder)


@pytest.mark.parametrize(
    ("fusion", "metric"),
    [("auto", "accuracy"), ("auto", "f1"), ("mean", "f1"), ("majority", "accuracy")],
)
def test_a_cascade_skips_the_work_in_onnx(fusion, metric, tmp_path):
    X, y = make_classification(2000, n_informative=6, random_state=0)
    members = [make_pipeline(StandardScaler(), LogisticRegression()), GaussianNB()]
    members += [
        DecisionTreeClassifier(max_depth=6, max_features=6, random_state=k) for k in range(6)
    ]
    members = [member.fit(X[:700], y[:700]) for member in members]
    settings = {"prefit": True, "cascade": True, "fusion": fusion, "metric": metric, "size": 7}
    model = ensel.EnsembleSelector(members, **settings).fit(X[700:], y[700:])
    assert_alike(model, X, tmp_path)
    assert in_onnx(tmp_path / "m.onnx", X[:1])[0] == model.predict(X[:1])

    # The runtime's profile says how many rows each tree was given.
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx", options)
    session.run(None, {"X": X[700:].astype(np.float32)})
    calls = [
        event.get("args", {}) for event in json.loads(Path(session.end_profiling()).read_text())
    ]
    trees = [call for call in calls if call.get("op_name") == "TreeEnsembleRegressor"]
    given = [call["input_type_shape"][0]["float"][0] for call in trees]
    reached = 1300 * model.choice_.reached[model.members_ > 1]
    assert sorted(given) == pytest.approx(sorted(reached[reached > 0]), abs=2)
    assert min(given) < 650


def test_lazy_answers_follow_the_names_of_class_columns():
    (P, y), names = pool(proba=True, members=8), np.array(["cat", "dog", "emu"])
    frames = [pd.DataFrame(P[:, m], columns=names).iloc[:, [2, 0, 1]] for m in range(8)]
    chosen = ensel.select(dict(enumerate(frames)), names[y], cascade=True)
    lazily = chosen.predict_lazily(lambda member, rows: frames[member].iloc[rows], len(y))
    assert lazily.tolist() == chosen.predict(dict(enumerate(frames))).tolist()


def test_a_budget_too_small_for_a_cascade_keeps_no_idle_members():
    P, y = pool(members=12, noise=2.0)
    chosen = ensel.select(P, y, cascade=True, budget=1.5)
    assert (len(chosen.members), chosen.fitted.cascade) == (1, None)
    with pytest.raises(ValueError, match="no cascade of these sizes keeps to the budget"):
        ensel.select(P, y, cascade=True, budget=1.5, min_size=9)
