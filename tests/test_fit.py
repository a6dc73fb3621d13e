"""``ensel.fit``, and a table's model on dates, text, many categories and skewed targets."""

import json
import warnings
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml
from mapie.classification import SplitConformalClassifier
from mapie.regression import SplitConformalRegressor
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error

import ensel
from ensel.pools import calendar
from tests.helpers.commands import call, predicted
from tests.helpers.exports import in_onnx
from tests.helpers.runs import snakemake

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def remarks(rng, is_glad):
    """Each has words that tell the mood, and a name that no other has."""
    filler = ["the", "parcel", "came", "on", "Monday", "and", "it", "was", "très", "I", "think"]
    moods = [["awful", "late,", "BROKEN!"], ["great", "Lovely.", "quick"]]
    told = is_glad ^ (rng.random(len(is_glad)) < 0.1)
    return [
        " ".join([*rng.choice(filler, 5), rng.choice(moods[int(mood)]), f"signed Secret{row}x"])
        for row, mood in enumerate(told)
    ]


def everyday(rng, rows=900):
    frame = pd.DataFrame(
        {"day": pd.Timestamp("2022") + pd.to_timedelta(rng.integers(20_000, size=rows), "h")}
    )
    frame["town"] = [f"town {k}" for k in rng.integers(60, size=rows)]
    frame["age"] = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 9, rows).round(1))
    is_glad = rng.random(rows) < 0.3 + 0.4 * (frame["day"].dt.day_of_week > 4)
    return frame.assign(
        remark=remarks(rng, is_glad.to_numpy()), y=np.where(is_glad, "glad", "cross")
    )


def test_the_calendar_is_the_real_one(rng):
    moments = pd.to_datetime(rng.integers(-3 * 10**9, 7 * 10**9, size=5000), unit="s").floor("min")
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    found, tables = calendar.positions(calendar.minutes_of(days)), calendar.learn_calendar(days)
    assert (found["weekday"] == moments.day_of_week).all()
    assert (found["minute"] == 60 * moments.hour + moments.minute).all()
    assert ((tables["day"][found["day"], :12].argmax(axis=1) + 2) % 12 + 1 == moments.month).all()


def test_a_date_alone_gives_a_model_with_its_calendar(rng):
    days = pd.date_range("2020", periods=1200)
    y = (
        100
        - 30 * (days.day_of_week > 4)
        + 10 * np.sin(days.day_of_year / 58)
        + rng.normal(size=1200)
    )
    model = ensel.fit(pd.DataFrame({"day": days.astype(str), "y": y}), "y", time="day")
    assert model.test_score_ < 2
    with pytest.raises(ValueError, match="lacks the model's columns 'day'"):
        model.predict(pd.DataFrame({"other": [1]}))


@pytest.mark.parametrize("time", [pd.date_range("2020", periods=700), np.arange(700)])
def test_a_trend_is_followed(rng, time):
    frame = pd.DataFrame({"t": time, "x": rng.normal(size=700)})
    frame["y"] = 0.1 * np.arange(700) + rng.normal(size=700)
    assert ensel.fit(frame, "y", time="t").test_score_ < 2  # The last level would give 8.


@pytest.mark.parametrize("towns", [49, 50, 200])
def test_categories_have_no_cliff(rng, towns):
    town = rng.integers(towns, size=2000)
    y = rng.normal(0, 30, towns)[town] + rng.normal(size=2000)
    frame = pd.DataFrame({"town": [f"t{k}" for k in town], "x": rng.normal(size=2000), "y": y})
    assert ensel.fit(frame, "y", allow="town").test_score_ < (1.2 if towns < 100 else 1.6)


def test_members_train_for_absolute_errors(rng):
    x = rng.normal(size=1500)
    y = (50 + 10 * x + rng.normal(size=1500)) * np.where(rng.random(1500) < 0.02, 100, 1)
    model = ensel.fit(pd.DataFrame({"x": x, "y": y}), "y", metric="mae")
    assert mean_absolute_error(50 + 10 * x, model.predict(pd.DataFrame({"x": x}))) < 0.5


@pytest.mark.parametrize("metric", ["rmsle", "rmse", "mape"])
def test_predictions_stay_sane_far_from_the_training_rows(rng, metric, folder):
    x = rng.normal(size=600)
    y = np.exp(9 + x + rng.normal(0, 0.1, 600))
    model = ensel.fit(pd.DataFrame({"x": x, "y": y}), "y", metric=metric)
    new = pd.DataFrame({"x": [-1000.0, -5, 0, 5, 1000]})
    y_pred = model.predict(new)
    assert y_pred.min() >= 0 and y_pred.max() <= 2 * y.max()
    ensel.save_model(model, "m.onnx")
    np.testing.assert_allclose(in_onnx("m.onnx", new)[0], y_pred, rtol=1e-3, atol=1)


@pytest.mark.parametrize(
    ("y", "metric"),
    [
        (lambda rng: 100 + rng.integers(244, size=2000), "rmse"),
        (lambda rng: rng.lognormal(3, 1.5, 2000), "rmsle"),
        (lambda rng: rng.lognormal(3, 1.5, 2000) - 30, "mae"),
        (lambda rng: np.where(rng.random(2000) < 0.02, "fraud", "good"), "f1"),
        (lambda rng: rng.choice(3, 2000, p=[0.9, 0.05, 0.05]), "f1_macro"),
        (lambda rng: rng.integers(26, size=2000), "accuracy"),
    ],
)
def test_init_proposes_a_metric(rng, folder, y, metric):
    pd.DataFrame({"x": rng.normal(size=2000), "y": y(rng)}).to_csv("t.csv", index=False)
    assert f"Metric: {metric}, since" in call("init t.csv --target y")
    config = (folder / "ensel.yaml").read_text()
    assert f"metric: {metric} " in config
    assert ("positive: fraud" in config) == (metric == "f1")


def test_init_says_how_columns_are_read_and_can_be_told_otherwise(rng, folder):
    everyday(rng).to_csv("t.csv", index=False)
    printed = call("init t.csv --target y")
    for line in ("calendar: 'day'", "categories: 'town'", "numbers: 'age'", "words: 'remark'"):
        assert line in printed
    assert "words: 'town', 'remark'" in call("init t.csv --target y --text town --force")
    assert "words:" not in call("init t.csv --target y --categorical remark --force")


def test_one_call_and_the_workflow_give_the_same_model(rng, folder):
    frame = everyday(rng).assign(customer_id=np.arange(900) + 7000)
    frame.to_csv("data.csv", index=False)
    call("init data.csv --target y --metric roc_auc --refit")
    with pytest.warns(UserWarning, match="'customer_id' is an id"):
        model = ensel.fit(frame, target="y", metric="roc_auc", refit=True)
    assert sorted(path.name for path in folder.iterdir()) == ["data.csv", "ensel.yaml"]
    snakemake(folder, yaml.safe_load((folder / "ensel.yaml").read_text()) | {"export": "onnx"})
    results, saved = ensel.load_results(), ensel.load_model("results/models/data.skops")

    new = everyday(rng, 500)
    proba = model.predict_proba(new)
    np.testing.assert_array_equal(proba, saved.predict_proba(new))
    assert model.test_score_ == results.recommended["data"]["test_score"] > 0.85
    assert roc_auc_score(new["y"], proba[:, 1]) > 0.85
    for ours, theirs in [
        (model.leaderboard_, results.members),
        (model.importances_, results.importances),
    ]:
        pd.testing.assert_frame_equal(ours, theirs[list(ours)], check_dtype=False)
    assert model.importances_["column"][0] == "remark"
    again = ensel.fit(pl.from_pandas(frame), "y", metric="roc_auc", refit=True, n_jobs=1)
    np.testing.assert_array_equal(again.predict_proba(new), proba)

    # No word of a single row is stored.
    with zipfile.ZipFile("results/models/data.skops") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    stored += (folder / "results/models/data.onnx").read_bytes()
    assert b"parcel" in stored and b"secret" not in stored.lower()

    new.loc[:3, "remark"] = [None, "?!", "GREAT great gReAt", "née 17_b 東京"]
    plain = new.assign(day=(new["day"] - pd.Timestamp(0)) / pd.Timedelta(days=1))
    in_graph = in_onnx("results/models/data.onnx", plain)[1]
    np.testing.assert_allclose(in_graph, model.predict_proba(new), atol=1e-4)

    page = (folder / "results/report.html").read_text()
    assert page.index("The model predicts y") < page.index("Which ensemble to use</h2>")
    for text in (
        "180 rows drawn at random",
        "would score 0.500",
        "table-thresholds",
        "table-importances",
    ):
        assert text in page
    assert "<h2>Comparison" not in page and "Do not rely" not in page


def test_nothing_to_learn_is_said_first(rng, folder):
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"])
    frame["y"] = np.where(rng.random(600) < 0.2, "yes", "no")
    frame.to_csv("t.csv", index=False)
    call("init t.csv --target y")
    snakemake(folder, yaml.safe_load((folder / "ensel.yaml").read_text()))
    page = (folder / "results/report.html").read_text()
    assert page.index("a constant answer") < page.index("The model predicts y")
    share = np.mean(ensel.load_results().oracle("t").y == "no")
    assert f"would score {share:.1%}" in page
    assert "Why it works" not in page and ">, use <" not in page
    with pytest.warns(UserWarning, match="does not clearly beat a constant"):
        ensel.fit("t.csv", "y")


def test_one_row_with_a_gap_gives_no_warning_and_the_same_answer(rng):
    frame = everyday(rng)
    model = ensel.fit(frame, "y", metric="log_loss")
    frame.loc[0, "age"], frame.loc[1, "town"], frame.loc[2, "day"] = np.nan, None, pd.NaT
    frame.loc[3, "town"], frame.loc[4, "remark"] = " TOWN 7", None
    with warnings.catch_warnings(action="error"):
        singly = np.vstack([model.predict_proba(frame[row : row + 1]) for row in range(8)])
    np.testing.assert_allclose(singly, model.predict_proba(frame)[:8], atol=1e-6)


def test_score_and_threshold(rng, folder):
    ensel.save_model(model := ensel.fit(everyday(rng), "y", metric="roc_auc"), "m.skops")
    (new := everyday(rng, 400)).to_csv("new.csv", index=False)
    proba = model.predict_proba(new)[:, 1]
    found = json.loads(call("score m.skops new.csv --json"))
    assert found["score"] == pytest.approx(roc_auc_score(new["y"], proba))
    assert found["interval"][0] < found["score"] < found["interval"][1]
    accuracy = np.mean(model.predict(new) == new["y"])
    assert f"accuracy on 400 rows: {accuracy:.4f}" in call(
        "score m.skops new.csv --metric accuracy"
    )
    flagged = predicted("predict m.skops new.csv --threshold 0.2")
    assert list(flagged) == ["prediction"]
    assert (flagged["prediction"] == "glad").tolist() == (proba >= 0.2).tolist()


def test_score_of_a_choice(rng, folder):
    y = rng.normal(size=400)
    frame = pd.DataFrame({name: y + rng.normal(size=400) for name in "abc"}).assign(price=y)
    frame[:200].to_csv("p.csv", index=False)
    frame[200:].to_csv("new.csv", index=False)
    call("select p.csv --target price --metric rmse --save c.json")
    y_pred = ensel.Choice.load("c.json").predict(frame[200:])
    found = json.loads(call("score c.json new.csv --json"))
    assert found["score"] == pytest.approx(root_mean_squared_error(y[200:], y_pred))
    assert found["constant"]["score"] == pytest.approx(y[200:].std())


def test_mapie_can_wrap_a_fitted_model(rng):
    frame = everyday(rng, 2400)
    frame["size"] = 3 * frame["day"].dt.day_of_week + rng.normal(size=2400)
    train, known, new = frame[:800], frame[800:1600], frame[1600:]
    numbers = SplitConformalRegressor(ensel.fit(train.drop(columns="y"), "size"), prefit=True)
    low, high = numbers.conformalize(known, known["size"]).predict_interval(new)[1][:, :, 0].T
    assert np.mean((low <= new["size"]) & (new["size"] <= high)) == pytest.approx(0.9, abs=0.04)
    classes = SplitConformalClassifier(ensel.fit(train, "y", metric="log_loss"), prefit=True)
    sets = classes.conformalize(known, known["y"]).predict_set(new)[1][:, :, 0]
    is_covered = sets[np.arange(800), (new["y"] == "glad").to_numpy(int)]
    assert is_covered.mean() == pytest.approx(0.9, abs=0.04)


def test_mistakes(rng):
    frame = everyday(rng, 100)
    with pytest.raises(ValueError, match="gruop"):
        ensel.fit(frame, "y", gruop="town")
    with pytest.raises(ValueError, match="no target 'z'"):
        ensel.fit(frame, "z")
    with pytest.raises(TypeError, match="a data frame or a file's path"):
        ensel.fit(frame.to_numpy(), "y")
