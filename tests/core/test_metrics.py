"""Metrics, sample weights, thresholds and members that must stay."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import ensel
from ensel.core.metrics import METRICS
from ensel.parts import registry
from tests.helpers.commands import call, predicted
from tests.helpers.made_up import label_pool, soft_pool

WEIGHTS = np.random.default_rng(0).integers(0, 4, 200)
REPEATED = np.repeat(np.arange(200), WEIGHTS)


def rare_pool(seed=0, rows=3000):
    """Each member's probability of fraud, which is one row in ten."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.1
    scores = 1.4 * y[:, None] + rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 6)) - 3
    return 1 / (1 + np.exp(-scores)), np.where(y, "fraud", "good")


def profit(y, predicted, sample_weight=None):
    return np.average((predicted == "fraud") * np.where(y == "fraud", 9, -1), weights=sample_weight)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("weights", [None, WEIGHTS + 0.25])
def test_metrics_agree_with_scikit_learn(classes, weights):
    soft, y = soft_pool(classes=classes)
    soft[:40, :, :] = 1 / classes  # Ties.
    mean, w = soft.mean(axis=1), {"sample_weight": weights}
    said, ranked = mean.argmax(axis=1), mean[:, 1] if classes == 2 else mean
    expected = {
        "accuracy": sk.accuracy_score(y, said, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, said, **w),
        "f1_macro": sk.f1_score(y, said, average="macro", **w),
        "mcc": sk.matthews_corrcoef(y, said, **w),
        "quadratic_kappa": sk.cohen_kappa_score(y, said, weights="quadratic", **w),
        "roc_auc": sk.roc_auc_score(y, ranked, multi_class="ovr", **w),
        "average_precision": sk.average_precision_score(y, ranked, **w),
        "log_loss": sk.log_loss(y, mean, **w),
        "brier": sk.brier_score_loss(y, ranked, **w),
    } | ({"f1": sk.f1_score(y, said, **w)} if classes == 2 else {})
    assert {name for name, one in METRICS.items() if not one.is_regression} - set(expected) <= {
        "f1"
    }
    assert {name: ensel.measure(name, soft, y, **w) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", registry.parts("objective"))
def test_a_whole_weight_repeats_the_row_in_an_objective(name):
    soft, y = soft_pool(members=5, classes=2)
    if registry.get("objective", name).traits.get("numbers") == "only":
        soft, y = 1 + soft[:, :, 1], 1.0 + y
    expected = ensel.measure(name, soft[REPEATED], y[REPEATED])
    assert ensel.measure(name, soft, y, sample_weight=WEIGHTS) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("fusion", sorted(set(registry.parts("fusion")) - {"auto"}))
def test_a_whole_weight_repeats_the_row_in_a_fit(fusion):
    soft, y = soft_pool()
    weighted = ensel.select(soft, y, size=4, fusion=fusion, sample_weight=WEIGHTS)
    repeated = ensel.select(soft[REPEATED], y[REPEATED], size=4, fusion=fusion)
    assert weighted.members.tolist() == repeated.members.tolist()
    assert weighted.predict_proba(soft) == pytest.approx(repeated.predict_proba(soft), abs=2e-3)


@pytest.mark.parametrize("search", registry.parts("search"))
def test_every_search_heeds_weights_and_kept_members(search):
    labels, y = label_pool()
    labels[:, 9] = (y + 1) % 3  # Always wrong.
    settings = {"search": search, "fusion": "majority", "size": 4, "keep": [9]}
    weighted = ensel.select(labels, y, sample_weight=WEIGHTS, **settings).members.tolist()
    assert 9 in weighted and len(weighted) <= 4
    assert weighted == ensel.select(labels[REPEATED], y[REPEATED], **settings).members.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": ["nobody"]}, "nobody"),
        ({"keep": ["m0", "m1"], "size": 1}, "keep"),
        ({"positive": "frud"}, "fraud"),
        ({"sample_weight": [1]}, "1 values for"),
        ({"sample_weight": -np.ones(3000)}, "from 0 up"),
        ({"metric": sk.f1_score}, "make_scorer"),
        ({"metric": "f2"}, "f1"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    soft, y = rare_pool()
    with pytest.raises((ValueError, TypeError), match=message):
        ensel.select({f"m{k}": soft[:, k] for k in range(6)}, y, **{"positive": "fraud"} | settings)


def test_a_threshold_is_tuned_and_saved(tmp_path):
    (soft, y), (new, y_new) = rare_pool(), rare_pool(1)
    chosen = ensel.select(soft, y, metric="f1", positive="fraud")
    chosen.save(tmp_path / "c.json")
    loaded = ensel.Choice.load(tmp_path / "c.json")
    assert (loaded.positive, loaded.threshold) == ("fraud", chosen.threshold)
    fraud, said = loaded.predict_proba(new)[:, 0], loaded.predict(new)
    assert ((said == "fraud") == (fraud >= chosen.threshold)).all()
    at_a_half = sk.f1_score(y_new == "fraud", fraud > 0.5)
    assert sk.f1_score(y_new, said, pos_label="fraud") > at_a_half + 0.05


@pytest.mark.parametrize("door", ["plugin", "scorer"])
def test_a_custom_metric_gets_own_labels_and_few_calls(door, own_parts):
    calls = []

    def counted(y, predicted, sample_weight=None):
        calls.append(set(y))
        return profit(y, predicted, sample_weight)

    ensel.register.metric("profit", better="higher")(counted)
    metric = "profit" if door == "plugin" else sk.make_scorer(counted)
    (soft, y), (new, y_new) = rare_pool(), rare_pool(1)
    chosen = ensel.select(soft, y, metric=metric, positive="fraud")
    assert len(calls) < 50 and calls[0] == {"fraud", "good"}
    assert chosen.threshold == pytest.approx(0.1, abs=0.05)  # Where an alarm breaks even.
    assert profit(y_new, chosen.predict(new)) > 0.3


def test_a_scorer_by_name_equals_the_built_in_metric():
    soft, y = rare_pool()
    ours, theirs = (
        ensel.select(soft, y, metric=m, positive="fraud") for m in ("mcc", "matthews_corrcoef")
    )
    assert ours.threshold == theirs.threshold


def test_a_scorer_and_the_positive_class_tell_each_other():
    soft, y = rare_pool()
    ours = ensel.select(soft, y, metric="f1", positive="fraud")
    named = ensel.select(soft, y, metric=sk.make_scorer(sk.f1_score, pos_label="fraud"))
    told = ensel.select(soft, y, metric=sk.make_scorer(sk.f1_score), positive="fraud")
    assert {(c.positive, c.threshold) for c in (named, told)} == {("fraud", ours.threshold)}
    expected = sk.average_precision_score(y == "fraud", soft.mean(axis=1))
    assert ensel.measure("average_precision", soft, y, positive="fraud") == pytest.approx(expected)


def test_a_metric_of_ranks_leaves_the_classes_weights_alone():
    soft, y = soft_pool()
    ranked, plain = (ensel.select(soft, y, metric=m) for m in ("top_k_accuracy", "log_loss"))
    assert ranked.predict_proba(soft) == pytest.approx(plain.predict_proba(soft))


def test_pandas_orders_are_not_lost():
    labels, y = label_pool()
    with pytest.raises(ValueError, match="sample_weight have the same index"):
        ensel.select(pd.DataFrame(labels), y, sample_weight=pd.Series(WEIGHTS)[::-1])


def test_the_blend_drops_idle_members_and_calibrates():
    (soft, new), (y, y_new) = (np.split(part, 2) for part in soft_pool(0, 8000, 3))
    noise = np.random.default_rng(0).dirichlet([1, 1, 1], (4000, 4))

    def timid(given):
        return np.concatenate([given / 10 + 0.3, noise], axis=1)

    chosen = ensel.select(timid(soft), y, metric="log_loss")
    assert set(chosen.members) <= {0, 1, 2} and chosen.fusion == "blend"
    assert sk.log_loss(y_new, chosen.predict_proba(timid(new))) < sk.log_loss(
        y_new, new.mean(axis=1)
    )


def test_the_blend_weighs_classes_as_a_custom_metric_does(own_parts):
    @ensel.register.metric("costly", better="lower", probabilities=True)
    def costly(y, predicted):
        return sk.log_loss(y, predicted, sample_weight=np.where(y == 2, 9, 1))

    soft, y = soft_pool(rows=3000)
    custom = ensel.select(soft, y, metric="costly")
    weighted = ensel.select(soft, y, metric="log_loss", sample_weight=np.where(y == 2, 4.5, 0.5))
    assert custom.predict_proba(soft) == pytest.approx(weighted.predict_proba(soft), abs=1e-4)


def test_the_estimator_takes_a_metric_weights_and_kept_members():
    X, y = make_classification(600, weights=[0.1], random_state=0)
    pool = [
        ("bayes", GaussianNB()),
        ("idle", LogisticRegression(C=1e-9)),
        ("linear", LogisticRegression()),
    ]
    model = ensel.EnsembleSelector(pool, metric="f1", positive=0, keep=["idle"], random_state=0)
    weights = np.where(y, 1, 20)
    plain = np.mean(model.fit(X, y).predict(X) == 0)
    assert 1 in model.members_
    assert np.mean(model.fit(X, y, sample_weight=weights).predict(X) == 0) > plain


def test_the_command_gives_a_verdict(folder):
    soft, y = rare_pool()
    table = (
        pd.DataFrame(soft)
        .add_prefix("m")
        .assign(y=y, w=1 + np.arange(3000) % 2, k=np.arange(3000) % 3)
    )
    table.to_csv("p.csv", index=False)
    line = "select p.csv --target y --weight w --fold k --positive fraud --keep m5 --metric "
    result = json.loads(call(line + "roc_auc --json"))
    best, everyone = (result["cross_validated"][key] for key in ("single_best", "all"))
    assert best["verdict"] == "better" and 0 < best["interval"][0] < best["gain"]
    assert everyone["verdict"] != "better"
    assert everyone["score"] == pytest.approx(
        sk.roc_auc_score(y == "fraud", soft.mean(axis=1), sample_weight=table["w"])
    )
    assert 5 in [one["position"] for one in result["contributions"]]
    assert sum(one["weight"] for one in result["contributions"]) == pytest.approx(1)
    shown = call(line + "f1 -o c.json")
    assert "Threshold: 'fraud' from" in shown and "not clearly beat the plain mean" in shown
    assert (
        predicted("predict c.json p.csv")["prediction"].tolist()
        == ensel.Choice.load("c.json").predict(table).tolist()
    )
