"""Ensembles of regressors, through every interface."""

import itertools
import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn import metrics
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensel
from ensel.core.metrics import METRICS
from ensel.data.predictions.reader import read_for_measuring
from ensel.parts import registry
from ensel.pools.learners import make_learner
from ensel.selection.objectives.regression import scorer_for
from ensel.workflow.config.preflight import try_parts
from ensel.workflow.config.validation import validate
from tests.helpers.commands import call, predicted

SKLEARN = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "r2": metrics.r2_score,
    "mape": metrics.mean_absolute_percentage_error,
}


def pool(rows=600, members=10, seed=0):
    """Members share some of their error, and differ in skill and bias."""
    rng = np.random.default_rng(seed)
    y = rng.gamma(4, 5, rows) + 20
    own = rng.normal(rng.normal(0, 0.5, members), rng.uniform(1, 4, members), (rows, members))
    return y[:, None] + rng.normal(size=(rows, 1)) + own, y


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", SKLEARN)
def test_metrics_and_searches_against_scikit_learn(name, weighted):
    P, y = pool()
    weights = np.random.default_rng(0).random(len(y)) if weighted else None

    def score(members):
        return SKLEARN[name](y, P[:, list(members)].mean(axis=1), sample_weight=weights)

    assert ensel.measure(name, P, y, sample_weight=weights) == pytest.approx(score(range(10)))
    best, settings = max if name == "r2" else min, {"metric": name, "fusion": "mean", "size": 3}
    found = ensel.select(P, y, search="exhaustive", sample_weight=weights, **settings)
    assert tuple(found.members) == best(itertools.combinations(range(10), 3), key=score)
    np.testing.assert_allclose(found.predict(P), P[:, found.members].mean(axis=1))
    order = []
    for _ in range(3):
        order.append(best(set(range(10)) - set(order), key=lambda m: score([*order, m])))
    forward = ensel.select(P, y, search="forward", sample_weight=weights, **settings)
    assert forward.members.tolist() == sorted(order)


@pytest.mark.parametrize("metric", ["rmse", "mae", "mape"])
def test_the_weights_are_near_the_best(metric):
    P, y = pool(rows=5000, members=4)
    y = y + np.random.default_rng(1).standard_t(2.5, len(y)).clip(-15, None)
    chosen = ensel.select(P, y, metric=metric, size=4)
    sums_to_one = {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(
        lambda w: 100 * SKLEARN[metric](y, P @ w),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints=sums_to_one,
    )
    assert chosen.shares.min() >= 0
    np.testing.assert_allclose(chosen.predict(P), P @ chosen.shares)
    assert 100 * SKLEARN[metric](y, chosen.predict(P)) < 1.001 * best.fun


@pytest.mark.parametrize(
    "search", [n for n, p in registry.parts("search").items() if p.traits["numbers"]]
)
@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_billion_changes_nothing(search, metric):
    P, y = pool()
    settings = {"metric": metric, "search": search, "costs": np.arange(1, 11), "budget": 20}
    settings |= {"generations": 15} if search in ("ga", "nsga2") else {}
    small, large = (ensel.select(P / 50 + shift, y / 50 + shift, **settings) for shift in (0, 1e9))
    assert small.members.tolist() == large.members.tolist()
    assert (small.members + 1).sum() <= 20
    np.testing.assert_allclose(large.predict(P / 50 + 1e9) - 1e9, small.predict(P / 50), atol=1e-4)


def test_the_measures():
    P, y = pool()
    correlations = np.corrcoef((P - y[:, None]).T)
    np.testing.assert_allclose(ensel.pairwise("error_correlation", P, y), correlations)
    mean = correlations[np.triu_indices(10, 1)].mean()
    assert ensel.measure("error_correlation", P, y) == pytest.approx(mean)
    terms = {"member_error": np.square(P - y[:, None]).mean(), "ambiguity": P.var(axis=1).mean()}
    terms["ensemble_error"] = np.square(P.mean(axis=1) - y).mean()
    assert ensel.ambiguity(P, y) == pytest.approx(terms)
    assert ensel.measure("ambiguity", P, y) == pytest.approx(terms["ambiguity"])


def worst_error(y, predicted):
    return np.abs(y - predicted).max()


@pytest.mark.parametrize(
    "metric",
    ["neg_median_absolute_error", metrics.make_scorer(worst_error, greater_is_better=False)],
)
def test_scorers_names_and_a_saved_choice(metric, tmp_path):
    P, y = pool()
    frame = pd.DataFrame(P).add_prefix("m")
    chosen = ensel.select(frame, y, metric=metric, keep=["m3"], fusion="median", size=3)
    chosen.save(tmp_path / "c.json")
    loaded, expected = ensel.Choice.load(tmp_path / "c.json"), np.median(P[:, chosen.members], 1)
    assert "m3" in loaded.names
    for given in (P, frame[loaded.names[::-1]].assign(note="text"), frame.to_dict("list")):
        np.testing.assert_array_equal(loaded.predict(given), expected)
    np.testing.assert_array_equal(loaded.predict_lazily(lambda m, rows: P[rows, m], 600), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "accuracy"}, "continuous.*rmse, mae, rmsle, r2 or mape"),
        ({"objective": "compound_kw"}, "'compound_kw' needs classes"),
        ({"search": "kappa"}, "'kappa' needs classes"),
        ({"fusion": "majority"}, "'majority' needs classes"),
        ({"cascade": True}, "cascade needs classes"),
        ({"positive": 1}, "positive names a class"),
    ],
)
def test_what_needs_classes_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ensel.select(*pool(), **{"metric": "rmse"} | settings)


def test_bad_numbers_are_refused():
    P, y = pool()
    with pytest.raises(ValueError, match="member '10' equals the true values"):
        ensel.select(np.column_stack([P, y]), y, metric="rmse")
    P[5, 2] = np.inf
    with pytest.raises(ValueError, match="member 2 is infinite or too large in row 5"):
        ensel.select(P, y, metric="rmse")
    with pytest.raises(ValueError, match="needs numbers"):
        ensel.select(P > 40, y > 40, objective="ambiguity")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"correlation": {}}, "correlation: needs classes"),
        ({"selection": {"objectives": "mve"}}, "'mve' needs classes"),
        ({"selection": {"searches": ["drep"]}}, "'drep' needs classes"),
        ({"selection": {"dynamic": "ola"}}, "selection.dynamic: needs classes"),
        ({"pools": {"p": {"learner": "qda"}}}, "qda needs classes"),
        ({"pools": {"p": {"generator": "boosting"}}}, "'boosting' needs classes"),
        ({"studies": ["decomposition"]}, "'decomposition' needs classes"),
        ({"metric": ["rmse", "f1"]}, "mixes"),
    ],
)
def test_a_config_is_refused_before_any_job(config, message):
    with pytest.raises(ValueError, match=message):
        try_parts(validate({"metric": "rmse", "datasets": {"diabetes": {}}} | config))


def test_the_commands(folder):
    P, y = pool()
    table = pd.DataFrame(P).add_prefix("m").assign(id=range(600), y=y)
    table.to_csv("p.csv", index=False, sep=";", decimal=",")
    for name in ("m0", "m1", "m2"):
        table[["id", name, "y"]].sample(frac=1, random_state=0).to_csv(f"{name}.csv", index=False)
    found = json.loads(call("select p.csv --target y --metric mae --json --save c.json"))
    assert found["cross_validated"]["single_best"]["verdict"] == "better"
    expected = ensel.select(P, y, metric="mae").predict(P)
    np.testing.assert_allclose(predicted("predict c.json p.csv")["prediction"], expected)
    table[["id", "y"]][::-1].to_csv("sample.csv", index=False)
    np.testing.assert_allclose(
        predicted("predict c.json p.csv --like sample.csv")["y"], expected[::-1]
    )
    assert "Chosen: 2 of 3" in call("select m0.csv m1.csv m2.csv --target y --metric r2 --size 2")
    assert "rmse, mae" in call("select p.csv --target y", code=1)
    assert "no probabilities" in call("predict c.json p.csv --probabilities", code=1)


UNEVEN = "folds and bootstrap draws take a weighted row as one"


@parametrize_with_checks(
    [
        ensel.EnsembleSelectorRegressor(RandomForestRegressor(8)),
        ensel.EnsembleSelectorRegressor([Ridge(), DecisionTreeRegressor(max_depth=3)]),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": UNEVEN for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


REGRESSORS = [n for n in registry.parts("learner") if n.endswith("_regressor") and "cat" not in n]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("member", "fusion"),
    [
        *zip([*REGRESSORS, "linear"], itertools.cycle(["auto", "mean", "median"])),
        (HistGradientBoostingRegressor(max_iter=10), "mean"),
        (RandomForestRegressor(10), None),
        (BaggingRegressor(Ridge(), 6, max_features=0.7), None),
    ],
    ids=str,
)
def test_saved_models(member, fusion, folder):
    X, y = make_friedman1(400, noise=1, random_state=0)
    X, member = (
        X.astype(np.float32),
        make_learner(member, {}) if isinstance(member, str) else member,
    )
    members = [member, Ridge(), DecisionTreeRegressor()] if fusion else member
    model = ensel.EnsembleSelectorRegressor(members, size=3, fusion=fusion or "auto", cv=2).fit(
        X, y
    )
    ensel.save_model(model, "m.skops")
    call("convert m.skops m.onnx")
    np.testing.assert_array_equal(ensel.load_model("m.skops").predict(X), model.predict(X))
    (said,) = onnxruntime.InferenceSession("m.onnx").run(["prediction"], {"X": X})
    np.testing.assert_allclose(said, model.predict(X), atol=1e-3)


def test_the_wrong_estimator_is_named():
    X, y = make_friedman1(100, random_state=0)
    with pytest.raises(ValueError, match="EnsembleSelectorRegressor"):
        ensel.EnsembleSelector([Ridge(), Ridge()]).fit(X, y)
    with pytest.raises(TypeError, match="is a classifier"):
        ensel.EnsembleSelectorRegressor([Ridge(), LogisticRegression()]).fit(X, y)


def test_rmsle_is_of_the_mean_and_not_of_the_logarithms():
    rng = np.random.default_rng(0)
    y = np.exp(rng.normal(5, 1, 1000))
    P = y[:, None] * np.exp(rng.normal([1, -1, 0], 0.1, (1000, 3)))
    chosen = ensel.select(P, y, metric="rmsle")
    assert SKLEARN["rmsle"](y, chosen.predict(P)) < SKLEARN["rmsle"](y, P[:, 2])
    assert chosen.predict(-P[:2]).tolist() == [0, 0]


def test_a_scorer_of_another_shape_is_followed():
    rng = np.random.default_rng(0)
    y, P = rng.normal(size=1000), rng.normal([0, 1.28, -1.28], 0.05, (1000, 3))
    scorer = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    assert ensel.select(P, y, metric=scorer).members.tolist() == [1]


@pytest.mark.parametrize("fusion", ["mean", "weighted_mean", "median"])
def test_the_members_that_are_present_answer_a_row(fusion, folder):
    P, y = pool()
    ensel.select(P[:, :3], y, metric="rmse", size=3, fusion=fusion).save("c.json")
    with pytest.warns(UserWarning, match="abstain"):
        found = ensel.Choice.load("c.json").predict(
            [[np.nan, 7, np.nan], [5, None, 5], [np.nan] * 3]
        )
    assert found == pytest.approx([7, 5, y.mean()])


@pytest.mark.filterwarnings("ignore:members abstain")
@pytest.mark.parametrize("metric", ["rmse", "mae", "r2", "neg_median_absolute_error"])
@pytest.mark.parametrize("share", [0.003, 0.3])
def test_a_member_with_gaps_is_kept_but_not_left_alone(metric, share):
    rng = np.random.default_rng(0)
    y = rng.normal(500, 100, 1000)
    P = y[:, None] + rng.normal(size=(1000, 4)) * [1, 10, 10, 300]
    P[: int(share * 1000), 0] = np.nan
    chosen = ensel.select(P, y, metric=metric)
    errors = np.abs(chosen.predict(P) - y)
    assert 0 in chosen.members
    assert np.median(errors) < 3
    assert metric.startswith("neg_") or errors.max() < 50


def test_a_metric_is_never_taken_for_another():
    outputs = read_for_measuring(*pool(), is_regression=True)
    halved = replace(
        METRICS["rmse"], name="halved", function=lambda *given: METRICS["rmse"].function(*given) / 2
    )
    everyone = np.ones((1, outputs.n_members), bool)
    expected = scorer_for(outputs, METRICS["rmse"])(everyone) / 2
    assert scorer_for(outputs, halved)(everyone) == pytest.approx(expected)
