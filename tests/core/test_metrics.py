"""Metrics, sample weights, thresholds and members that must stay."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import ensel
from ensel.core.metrics import METRICS
from ensel.parts import registry
from tests.helpers.made_up import label_pool, soft_pool

WEIGHTS = np.random.default_rng(0).integers(0, 4, 200)
REPEATED = np.repeat(np.arange(200), WEIGHTS)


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


def test_pandas_orders_are_not_lost():
    labels, y = label_pool()
    with pytest.raises(ValueError, match="sample_weight have the same index"):
        ensel.select(pd.DataFrame(labels), y, sample_weight=pd.Series(WEIGHTS)[::-1])
