"""Weights, kept members, thresholds and verdicts in a selection."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import ensel
from ensel.parts import registry
from tests.core.test_metrics import REPEATED, WEIGHTS
from tests.helpers.commands import call, predicted
from tests.helpers.made_up import label_pool, proba_pool, rare_pool

PENALIZED = {"log_odds", "auto", "blend", "stacking", "trained", "weighted_mean"}


@pytest.mark.parametrize("scale", [5000, 1 / 7])
@pytest.mark.parametrize("weights", [np.ones(len(WEIGHTS)), WEIGHTS, WEIGHTS**0.5])
@pytest.mark.parametrize("fusion", registry.parts("fusion"))
def test_the_scale_of_the_weights_changes_nothing(fusion, weights, scale):
    proba, y = proba_pool()
    plain, scaled = (
        ensel.select(proba, y, fusion=fusion, sample_weight=weights * factor)
        for factor in (1, scale)
    )
    assert scaled.predict_proba(proba) == pytest.approx(plain.predict_proba(proba), abs=1e-4)


@pytest.mark.parametrize("fusion", sorted(set(registry.parts("fusion")) - PENALIZED))
def test_a_whole_weight_repeats_the_row_in_a_fit(fusion):
    proba, y = proba_pool()
    weighted = ensel.select(proba, y, size=4, fusion=fusion, sample_weight=WEIGHTS)
    repeated = ensel.select(proba[REPEATED], y[REPEATED], size=4, fusion=fusion)
    assert weighted.members.tolist() == repeated.members.tolist()
    assert weighted.predict_proba(proba) == pytest.approx(repeated.predict_proba(proba), abs=2e-3)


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
    proba, y = rare_pool()
    with pytest.raises((ValueError, TypeError), match=message):
        ensel.select(
            {f"m{k}": proba[:, k] for k in range(6)}, y, **{"positive": "fraud"} | settings
        )


def test_a_threshold_is_tuned_and_saved(tmp_path):
    (proba, y), (new, y_new) = rare_pool(), rare_pool(1)
    chosen = ensel.select(proba, y, metric="f1", positive="fraud")
    chosen.save(tmp_path / "c.json")
    loaded = ensel.Choice.load(tmp_path / "c.json")
    assert (loaded.positive, loaded.threshold) == ("fraud", chosen.threshold)
    fraud, said = loaded.predict_proba(new)[:, 0], loaded.predict(new)
    assert ((said == "fraud") == (fraud >= chosen.threshold)).all()
    at_a_half = sk.f1_score(y_new == "fraud", fraud > 0.5)
    assert sk.f1_score(y_new, said, pos_label="fraud") > at_a_half + 0.05


def test_the_blend_drops_idle_members_and_calibrates():
    (proba, new), (y, y_new) = (np.split(part, 2) for part in proba_pool(0, 8000, 3))
    noise = np.random.default_rng(0).dirichlet([1, 1, 1], (4000, 4))

    def timid(given):
        return np.concatenate([given / 10 + 0.3, noise], axis=1)

    chosen = ensel.select(timid(proba), y, metric="log_loss")
    assert set(chosen.members) <= {0, 1, 2} and chosen.fusion == "blend"
    assert sk.log_loss(y_new, chosen.predict_proba(timid(new))) < sk.log_loss(
        y_new, new.mean(axis=1)
    )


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
    proba, y = rare_pool()
    table = (
        pd.DataFrame(proba)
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
        sk.roc_auc_score(y == "fraud", proba.mean(axis=1), sample_weight=table["w"])
    )
    assert 5 in [one["position"] for one in result["contributions"]]
    assert sum(one["weight"] for one in result["contributions"]) == pytest.approx(1)
    shown = call(line + "f1 -o c.json")
    assert "Threshold: 'fraud' from" in shown and "not clearly beat the plain mean" in shown
    assert (
        predicted("predict c.json p.csv")["prediction"].tolist()
        == ensel.Choice.load("c.json").predict(table).tolist()
    )
