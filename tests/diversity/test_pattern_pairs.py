import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

import ensel
from ensel.diversity import pattern_pairs
from tests.helpers import literal
from tests.helpers.made_up import label_pool


@given(st.integers(0, 999), st.integers(4, 30), st.integers(1, 7), st.booleans())
def test_measures_match_their_definitions(seed, rows, members, perfect):
    labels, y = label_pool(seed, rows, members, 2)
    labels[:, 0] = y if perfect else labels[:, 0]
    for name, terms in [("sigma_prime", literal.sigma_prime_terms), ("sigma", literal.sigma_terms)]:
        assert ensel.per_sample(name, labels, y) == pytest.approx(terms(labels, y), abs=1e-9)
        assert ensel.measure(name, labels, y) == pytest.approx(terms(labels, y).mean(), abs=1e-9)


@pytest.mark.parametrize("k", [0, 1, 2])
def test_sensitivity_in_blocks(k, monkeypatch):
    monkeypatch.setattr(pattern_pairs, "_BLOCK", 7)
    pool = label_pool(classes=2, rows=50)
    np.testing.assert_allclose(ensel.sensitivity(*pool, k=k), literal.sensitivity(*pool, k))


def test_more_classes_average_over_one_against_rest():
    labels, y = label_pool(rows=40)
    for name in ("sigma_prime", "sigma"):
        each = [ensel.measure(name, labels == label, y == label) for label in range(3)]
        assert ensel.measure(name, labels, y) == pytest.approx(np.mean(each))


@pytest.mark.parametrize("members", [2, 3, 5, 8])
def test_spectral_coefficients_are_the_walsh_transform(members):
    table = np.array(list(itertools.product([0, 1], repeat=members)))
    for seed in range(10):
        truth = np.random.default_rng(seed).integers(2, size=len(table))
        truth[:2] = 0, 1
        walsh = hadamard(len(table)) @ (1 - 2 * truth)
        spectral = ensel.sensitivity(table, truth, k=math.inf).spectral
        assert spectral.tolist() == walsh[2 ** np.arange(members)[::-1]].tolist()


def test_mislabelled_rows_score_lowest():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    labels = y[:, None] ^ (rng.random((200, 25)) < 0.05)
    y[:5] ^= 1
    assert set(np.argsort(ensel.per_sample("sigma_prime", labels, y))[:5]) == set(range(5))


def test_margins():
    labels, y = [[0, 0, 1, 2], [1, 1, 1, 2]], [0, 2]
    assert ensel.margins(labels, y).tolist() == [0.25, -0.5]
    assert ensel.margins(labels, y, weights=[1, 1, 1, 5]).tolist() == [-0.375, 0.25]


@given(st.integers(0, 999), st.integers(2, 5))
def test_bias_and_variance_add_up_to_the_error(seed, classes):
    labels, y = label_pool(seed, 60, 7, classes)
    error = np.mean(labels != y[:, None])
    for bayes in (None, labels[:, 0]):
        terms = ensel.bias_variance(labels, y, bayes=bayes)
        assert terms["kw_bias"] + terms["kw_variance"] == pytest.approx(error)
        breiman = terms["bayes_error"] + terms["breiman_bias"] + terms["breiman_variance"]
        assert breiman == pytest.approx(error)
    lost = literal.vote(labels) != y
    assert ensel.bias_variance(labels, y)["breiman_bias"] == pytest.approx(
        np.mean((labels != y[:, None]) * lost[:, None])
    )
    if classes == 2:
        assert terms["kw_variance"] == pytest.approx(ensel.measure("kw", labels, y))
