"""Plugins' metrics and scikit-learn's scorers."""

import numpy as np
import pytest
from sklearn import metrics as sk

import ensel
from tests.helpers.made_up import proba_pool, rare_pool


def profit(y, predicted, sample_weight=None):
    return np.average((predicted == "fraud") * np.where(y == "fraud", 9, -1), weights=sample_weight)


@pytest.mark.parametrize("interface", ["plugin", "scorer"])
def test_a_custom_metric_gets_own_labels_and_few_calls(interface, own_parts):
    calls = []

    def counted(y, predicted, sample_weight=None):
        calls.append(set(y))
        return profit(y, predicted, sample_weight)

    ensel.register.metric("profit", better="higher")(counted)
    metric = "profit" if interface == "plugin" else sk.make_scorer(counted)
    (proba, y), (new, y_new) = rare_pool(), rare_pool(1)
    chosen = ensel.select(proba, y, metric=metric, positive="fraud")
    assert len(calls) < 200 and calls[0] == {"fraud", "good"}
    assert chosen.threshold == pytest.approx(0.1, abs=0.05)  # Where an alarm breaks even.
    assert profit(y_new, chosen.predict(new)) > 0.3


def test_a_scorer_by_name_equals_the_built_in_metric():
    proba, y = rare_pool()
    ours, theirs = (
        ensel.select(proba, y, metric=m, positive="fraud") for m in ("mcc", "matthews_corrcoef")
    )
    assert ours.threshold == theirs.threshold


def test_a_scorer_and_the_positive_class_tell_each_other():
    proba, y = rare_pool()
    ours = ensel.select(proba, y, metric="f1", positive="fraud")
    named = ensel.select(proba, y, metric=sk.make_scorer(sk.f1_score, pos_label="fraud"))
    told = ensel.select(proba, y, metric=sk.make_scorer(sk.f1_score), positive="fraud")
    assert {(c.positive, c.threshold) for c in (named, told)} == {("fraud", ours.threshold)}
    expected = sk.average_precision_score(y == "fraud", proba.mean(axis=1))
    assert ensel.measure("average_precision", proba, y, positive="fraud") == pytest.approx(expected)


def test_a_metric_of_ranks_leaves_the_classes_weights_alone():
    proba, y = proba_pool()
    ranked, plain = (ensel.select(proba, y, metric=m) for m in ("top_k_accuracy", "log_loss"))
    assert ranked.predict_proba(proba) == pytest.approx(plain.predict_proba(proba))


def test_the_blend_weighs_classes_as_a_custom_metric_does(own_parts):
    @ensel.register.metric("costly", better="lower", probabilities=True)
    def costly(y, predicted):
        return sk.log_loss(y, predicted, sample_weight=np.where(y == 2, 9, 1))

    proba, y = proba_pool(rows=3000)
    custom = ensel.select(proba, y, metric="costly")
    weighted = ensel.select(proba, y, metric="log_loss", sample_weight=np.where(y == 2, 4.5, 0.5))
    assert custom.predict_proba(proba) == pytest.approx(weighted.predict_proba(proba), abs=1e-4)
