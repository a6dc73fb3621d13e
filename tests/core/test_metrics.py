"""Metrics, sample weights, thresholds and members that must stay."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import ensel
from ensel.core.metrics import METRICS
from ensel.parts import registry
from tests.helpers.made_up import label_pool, proba_pool

WEIGHTS = np.random.default_rng(0).integers(0, 4, 200)
REPEATED = np.repeat(np.arange(200), WEIGHTS)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("weights", [None, WEIGHTS + 0.25])
def test_metrics_agree_with_scikit_learn(classes, weights):
    proba, y = proba_pool(classes=classes)
    proba[:40, :, :] = 1 / classes  # Ties.
    mean, w = proba.mean(axis=1), {"sample_weight": weights}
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
    assert {name: ensel.measure(name, proba, y, **w) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    "name",
    [name for name in registry.parts("objective") if name not in ("blend", "weighted_error")],
)
def test_a_whole_weight_repeats_the_row_in_an_objective(name):
    proba, y = proba_pool(members=5, classes=2)
    if registry.get("objective", name).traits.get("numbers") == "only":
        proba, y = 1 + proba[:, :, 1], 1.0 + y
    expected = ensel.measure(name, proba[REPEATED], y[REPEATED])
    assert ensel.measure(name, proba, y, sample_weight=WEIGHTS) == pytest.approx(expected, rel=1e-4)


def test_pandas_orders_are_not_lost():
    labels, y = label_pool()
    with pytest.raises(ValueError, match="sample_weight have the same index"):
        ensel.select(pd.DataFrame(labels), y, sample_weight=pd.Series(WEIGHTS)[::-1])
