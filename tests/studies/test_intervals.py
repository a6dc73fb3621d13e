"""A short, seeded part of the simulation in ``benchmarks/intervals.py``."""

import pytest

from benchmarks.intervals import claimed, coverage


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        ("independent rows", "accuracy"),
        ("out-of-fold members", "roc_auc"),
        ("rare classes", "roc_auc"),
        ("groups", "accuracy"),
        ("rows in time", "roc_auc"),
    ],
)
def test_noise_is_seldom_called_a_gain(kind, metric):
    assert claimed(kind, metric, signal=0, n_tables=60).any(axis=1).sum() <= 2


def test_a_real_gain_is_found():
    assert claimed("independent rows", "roc_auc", signal=0.8, n_tables=30).mean() > 0.8


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        ("independent rows", "rmse"),
        ("rare classes", "roc_auc"),
        ("rare classes", "balanced_accuracy"),
        ("groups", "log_loss"),
        ("rows in time", "accuracy"),
    ],
)
def test_a_test_interval_holds_the_true_score(kind, metric):
    assert 0.9 <= coverage(kind, metric, n_tables=200) < 1
