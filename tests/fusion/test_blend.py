"""The blend with gaps, with many classes, and for metrics of ranks."""

import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.metrics import log_loss, roc_auc_score

import ensel
from ensel.fusion import blend, evidence
from tests.helpers.made_up import proba_pool

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rare(seed, gaps=0.0):
    """Five members' probabilities of a class that 4.5% of the rows have."""
    rng = np.random.default_rng(seed)
    y = rng.random(20_000) < 0.045
    scores = (
        1.5 * y[:, None] + 0.8 * rng.normal(size=(len(y), 1)) + 0.6 * rng.normal(size=(len(y), 5))
    )
    proba = expit(1.5 * (scores - 0.75) - 3.05)
    return np.where(rng.random(proba.shape) < gaps, np.nan, proba), y


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_the_members_that_are_present_carry_the_weight(metric):
    proba, y = rare(0)
    chosen = ensel.select(proba, y, metric=metric, size=2)
    rows = np.full((3, 5), 0.02)
    rows[1, chosen.members[0]] = rows[2] = np.nan
    full, with_a_gap, empty = chosen.predict_proba(rows)[:, 1]
    assert with_a_gap == pytest.approx(full) and empty == pytest.approx(y.mean())


def test_gaps_cost_the_blend_no_more_than_the_mean():
    new, y_new = rare(1, gaps=0.3)

    answered = ~np.isnan(new).all(axis=1)
    mean = np.nanmean(new[answered], axis=1)
    for gaps in (0, 0.3):
        chosen = ensel.select(*rare(0, gaps), metric="log_loss", size=5)
        proba = chosen.predict_proba(new)[answered, 1]
        assert roc_auc_score(y_new[answered], proba) > roc_auc_score(y_new[answered], mean) - 0.003
        assert log_loss(y_new[answered], proba) < 1.01 * log_loss(y_new[answered], mean)


def test_a_stored_choice_gets_the_same_treatment(tmp_path):
    record = ensel.select(*rare(0), metric="log_loss", size=2).record()
    del record["class_shares"]
    (tmp_path / "c.json").write_text(json.dumps(record | {"format": 2, "commonest": 0}))
    stored = ensel.Choice.load(tmp_path / "c.json")
    rows = np.full((3, 5), 0.02)
    rows[1, stored.members[0]] = rows[2] = np.nan
    full, with_a_gap, empty = stored.predict_proba(rows)[:, 1]
    assert with_a_gap == pytest.approx(full) and empty == 0


def test_many_classes_reach_the_minimum_of_the_literal_loss():
    proba, y = proba_pool(classes=7, members=3)
    state = ensel.select(proba, y, size=3, fusion="blend").fitted.state
    roots = 8 * proba**0.125

    def loss(params):
        scores = np.einsum("smc,m->sc", roots, params[:3]) + params[3:]
        penalty = 10 * params[:3] @ params[:3] + params[3:] @ params[3:]
        return penalty - log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()

    best = minimize(loss, np.zeros(10), bounds=[(0, None)] * 3 + [(None, None)] * 7)
    assert loss(np.append(state["weights"], state["bias"])) == pytest.approx(best.fun, abs=0.05)


def test_evidence_that_is_not_kept_in_memory_gives_the_same_blend(monkeypatch):
    proba, y = proba_pool(classes=7, members=3)
    proba[::5, 1] = np.nan
    expected = ensel.select(proba, y, size=3).predict_proba(proba)
    for module in (blend, evidence):
        monkeypatch.setattr(module, "MOST_CELLS", proba.size // 3)
    assert ensel.select(proba, y, size=3).predict_proba(proba) == pytest.approx(expected, abs=0.01)


def test_a_metric_of_ranks_keeps_more_members():
    proba, y = rare(0)
    by_ranks, by_loss = (ensel.select(proba, y, metric=m) for m in ("roc_auc", "log_loss"))
    assert len(by_ranks.members) > len(by_loss.members)
