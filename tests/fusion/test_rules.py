import numpy as np
import pytest
from scipy.optimize import check_grad
from sklearn.naive_bayes import CategoricalNB

import ensel
from ensel.parts import registry
from tests.helpers import literal
from tests.helpers.made_up import label_pool, proba_pool

RULES = [name for name, part in registry.parts("fusion").items() if part.built_in]


def fuse(predictions, y, rule, **settings):
    return ensel.select(predictions, y, size=predictions.shape[1], fusion=rule, **settings)


def shares(support):
    return support / support.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("one_hot", [False, True])
def test_predict_is_the_argmax_and_survives_saving(rule, one_hot, tmp_path):
    proba, y = proba_pool(members=6)
    proba = np.eye(3)[proba.argmax(axis=2)] if one_hot else proba
    chosen = ensel.select(proba, np.array(list("abc"))[y], size=4, fusion=rule)
    probabilities = chosen.predict_proba(proba)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (chosen.predict(proba) == chosen.classes[probabilities.argmax(axis=1)]).all()
    chosen.save(tmp_path / "choice.json")
    assert (ensel.Choice.load(tmp_path / "choice.json").predict_proba(proba) == probabilities).all()


@pytest.mark.parametrize("members", [4, 5])
def test_fixed_rules(members):
    proba, y = proba_pool(members=members)
    combine = {
        "mean": np.mean,
        "product": np.prod,
        "min": np.min,
        "max": np.max,
        "median": np.median,
    }
    for rule, function in combine.items():
        np.testing.assert_allclose(
            fuse(proba, y, rule).predict_proba(proba), shares(function(proba, 1))
        )
    assert (fuse(proba, y, "majority").predict(proba) == literal.vote(proba.argmax(axis=2))).all()


def test_weighted_votes():
    labels, y = label_pool(classes=2, rows=60)
    accuracy = (labels == y[:, None]).mean(axis=0)
    excitatory, inhibitory = literal.sensitivity(labels, y, 2)
    weights = {
        "weighted": np.log(accuracy / (1 - accuracy)),
        "spectral": sum(excitatory - inhibitory),
    }
    for rule, values in weights.items():
        expected = shares(np.maximum(values, 0) @ np.eye(2)[labels])
        np.testing.assert_allclose(fuse(labels, y, rule).predict_proba(labels), expected)


def test_naive_bayes_combination():
    labels, y = label_pool(rows=300)
    expected = CategoricalNB(alpha=1 / 3).fit(labels, y).predict_proba(labels)
    np.testing.assert_allclose(fuse(labels, y, "naive_bayes").predict_proba(labels), expected)


def test_weighted_mean_recovers_a_mixture():
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.3] * 3, (5000, 3))
    y = np.sum((np.array([0.7, 0.3, 0]) @ proba).cumsum(axis=1) < rng.random((5000, 1)), axis=1)
    weights = fuse(proba, y, "weighted_mean").fitted.state["weights"]
    assert weights == pytest.approx([0.7, 0.3, 0], abs=0.04)


@pytest.mark.parametrize("rule", ["stacking", "trained"])
@pytest.mark.parametrize("make", [label_pool, proba_pool])
def test_logistic_rules_follow_their_gradient(rule, make, monkeypatch):
    from scipy import optimize

    errors, minimize = [], optimize.minimize

    def checking(function, start, **options):
        point = start + np.random.default_rng(0).normal(size=len(start))
        error = check_grad(lambda x: function(x)[0], lambda x: function(x)[1], point)
        errors.append(error / np.linalg.norm(function(point)[1]))
        return minimize(function, start, **options)

    monkeypatch.setattr(optimize, "minimize", checking)
    fuse(*make(members=4), rule)
    assert max(errors) < 1e-4


def test_auto_stacks_only_where_that_helps():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    honest = np.where(rng.random((1500, 5)) < 0.7, y[:, None], rng.integers(3, size=(1500, 5)))
    assert fuse(honest[:60], y[:60], "auto").fusion == "majority"
    confused = np.column_stack([honest[:, :2], (honest[:, 2:] + 1) % 3])
    chosen = fuse(confused, y, "auto")
    assert chosen.fusion == "stacking"
    assert np.mean(chosen.predict(confused) == y) > 0.9


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "brier"])
def test_auto_never_votes_for_a_metric_of_probabilities(metric):
    chosen = ensel.select(*proba_pool(classes=2), metric=metric, size=5)
    assert chosen.fitted.uses_probabilities


def test_auto_keeps_groups_together():
    """Copies of a row make memorizing look good, unless they stay in one fold."""
    rng = np.random.default_rng(1)
    y = rng.integers(8, size=60)
    labels = np.where(rng.random((60, 9)) < 0.25, y[:, None], rng.integers(8, size=(60, 9)))
    groups = np.repeat(np.arange(60), 10)
    assert fuse(labels[groups], y[groups], "auto").fusion == "stacking"
    assert fuse(labels[groups], y[groups], "auto", groups=groups).fusion == "majority"


def test_a_blend_of_more_rows_than_it_fits_on():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=120_000)
    second = 1 / (1 + np.exp(1 - 2 * y[:, None] - rng.normal(0, [1, 2, 40], (len(y), 3))))
    assert ensel.select(second, y, size=2).members.tolist() == [0, 1]
