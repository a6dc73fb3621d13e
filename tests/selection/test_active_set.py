"""Updated weights equal those that are solved for anew."""

import numpy as np
import pytest

import ensel
from ensel.fusion.blend import best_weights
from ensel.selection.objectives.active_set import ActiveSet


def test_any_walk_among_the_members():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(90, 80)) + rng.normal(size=(90, 1))
    hessian, linear_term = errors.T @ errors / 90 + 0.05 * np.eye(80), np.ones(80)
    solver, is_member = ActiveSet(linear_term, hessian), rng.random(80) < 0.7
    for _ in range(200):
        is_member[rng.integers(80, size=rng.choice([1, 1, 2, 30]))] ^= True
        members = np.flatnonzero(is_member)
        active, weights, product = solver.moved_to(members)
        block = hessian[members][:, members]
        expected = best_weights(block, linear_term[members], np.ones(len(members), bool))[0]
        assert np.bincount(active, weights, 80)[members] == pytest.approx(expected, abs=1e-6)
        assert hessian[active][:, active] @ product == pytest.approx(hessian[active], abs=1e-8)


@pytest.mark.parametrize("n_members", [400, 1100])
def test_members_that_all_help_are_kept_in_numbers(n_members):
    rng = np.random.default_rng(0)
    y = rng.normal(size=2000)
    predictions = y[:, None] + rng.normal(size=(2000, n_members))
    chosen = ensel.select(predictions[:1000], y[:1000], metric="rmse")
    assert np.std(chosen.predict(predictions[1000:]) - y[1000:]) < 0.075


def test_too_many_numbers_are_refused_by_the_limit():
    predictions = np.broadcast_to(np.float32(1), (400_000, 5000))
    with pytest.raises(ValueError, match="too many predicted numbers"):
        ensel.select(predictions, np.arange(400_000.0), metric="rmse")
