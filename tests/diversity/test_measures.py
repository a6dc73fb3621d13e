import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import ensel
from ensel.core.metrics import METRICS
from ensel.data.predictions.reader import read_for_measuring
from ensel.diversity.names import MEASURES, PAPER
from ensel.selection.objectives.preparing import prepare, value_of_all
from tests.helpers import literal
from tests.helpers.made_up import label_pool, proba_pool

WORKED = """1000001000 0100101000 1011010110 1001110011 1101110001 1111010000 1010001011 0000100001
0010011001 0100100000 0000010011 1011000001 0101100110 1011111010 1111001001"""
OTHERS = [name for name, metric in METRICS.items() if not metric.is_regression]
OTHERS += ["vote_brier", "balanced_vote_brier", "sigma_prime", "sigma"]


def test_worked_example():
    right = np.array([list(row) for row in WORKED.split()], dtype=int)
    expected = {"q": 0.0231, "cor": 0.0156, "dm": 0.4889, "df": 0.3156, "en": 0.72}
    expected |= {"kw": 0.22, "int": 0.0079, "diff": 0.0264, "gd": 0.4365, "cfd": 0.4889}
    found = {name: ensel.measure(name, right, np.ones(15, int)) for name in expected}
    assert found == pytest.approx(expected, abs=5e-5)


@st.composite
def pools(draw):
    shape = draw(st.integers(4, 140)), draw(st.integers(2, 9)), draw(st.integers(2, 4))
    labels, y = label_pool(draw(st.integers(0, 999)), *shape)
    wrong, half = (y + 1) % shape[2], np.arange(len(y)) % 2 == 0
    odd = [y, wrong, labels[:, 0], np.where(half, y, wrong), np.where(half, wrong, y)]
    for member, kind in enumerate(draw(st.lists(st.integers(0, 4), max_size=shape[1]))):
        labels[:, -1 - member] = odd[kind]
    return labels, y


@given(pools())
def test_paper_objectives_match_their_definitions(pool):
    for name in PAPER:
        assert ensel.measure(name, *pool) == pytest.approx(literal.objective(name, *pool), abs=1e-9)


@pytest.mark.parametrize(("members", "classes"), [(33, 2), (64, 26), (65, 3), (300, 5)])
def test_large_pools(members, classes):
    pool = label_pool(members, 70, members, classes)
    for name in PAPER:
        assert ensel.measure(name, *pool) == pytest.approx(literal.objective(name, *pool), abs=1e-9)


@given(
    st.integers(0, 999), st.integers(2, 300), st.sampled_from([2, 3, 10, 300]), st.floats(0, 0.5)
)
def test_populations_near_and_far_from_their_consensus(seed, members, classes, spread):
    labels, y = label_pool(seed, 90, members, classes)
    rng = np.random.default_rng(seed)
    masks = (rng.random(members) < rng.random()) ^ (rng.random((7, members)) < spread)
    masks[:, :2] = True
    outputs = read_for_measuring(labels, y, np.arange(classes))
    for name in ("me", "mve", "en", "cfd", "kw", "int", "diff", "gd"):
        expected = [literal.objective(name, labels[:, mask], y) for mask in masks]
        assert prepare(name, outputs)(masks) == pytest.approx(expected, abs=1e-9), name


@pytest.mark.parametrize(
    "name", ["compound_kw", "diff", "me", "mve", "en", "cfd", "focal", "sigma_prime"]
)
def test_an_ensemble_has_one_value_whatever_was_scored_before_or_beside_it(name):
    labels, y = label_pool(0, 1300, 140)
    rng, scorer = np.random.default_rng(0), prepare(name, read_for_measuring(labels, y))
    for share in (0.5, 0.05, 0.9):
        masks = (rng.random(140) < share) ^ (rng.random((300, 140)) < 0.05)
        masks[:, 63:65] = True
        some = [0, 127, 128, 299]
        expected = [ensel.measure(name, labels[:, mask], y) for mask in masks[some]]
        assert scorer(masks)[some] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", [*PAPER, *OTHERS])
@pytest.mark.parametrize("make", [label_pool, proba_pool])
@pytest.mark.parametrize("classes", [2, 4])
def test_populations_and_additions_agree_with_single_ensembles(name, make, classes):
    predictions, y = make(1, 80, 7, 2 if name == "f1" else classes)
    scorer = prepare(name, read_for_measuring(predictions, y))
    for held in ([2], [0, 3], [1, 4, 5]):
        others = [member for member in range(7) if member not in held]
        expected = [ensel.measure(name, predictions[:, [*held, one]], y) for one in others]
        counts = np.bincount(held, minlength=7)
        assert scorer.additions(counts)[others] == pytest.approx(expected, abs=1e-9)
        assert scorer(np.eye(7, dtype=bool)[others] | (counts > 0)) == pytest.approx(
            expected, abs=1e-9
        )
        if scorer.repeats:
            twice = ensel.measure(name, predictions[:, [*held, held[0]]], y)
            assert scorer.additions(counts)[held[0]] == pytest.approx(twice, abs=1e-9)


@given(pools())
def test_pair_tables(pool):
    labels, y = pool
    for name, table in ensel.pairwise(list(MEASURES), labels, y).items():
        for pair in itertools.product(range(labels.shape[1]), repeat=2):
            assert table[pair] == pytest.approx(
                literal.objective(name, labels[:, pair], y), abs=1e-9
            )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("kind", ["votes", "smooth", "tied", "saturated", "constant"])
@pytest.mark.parametrize("classes", [2, 3])
def test_rankings_of_populations_match_scikit_learn(name, kind, classes):
    proba, y = proba_pool(0, 900, 12, classes)
    votes = np.eye(classes)[proba.argmax(axis=2)]
    proba = {
        "votes": votes,
        "smooth": proba,
        "tied": (votes + np.roll(votes, 1, axis=1)) / 2,
        "saturated": votes * (1 - 1e-7) + proba * 1e-7,
        "constant": np.full(proba.shape, 1 / classes),
    }[kind]
    given = proba.argmax(axis=2) if kind == "votes" else proba
    masks = np.random.default_rng(0).random((140, 12)) < 0.4
    masks[:, 0] = True
    function = roc_auc_score if name == "roc_auc" else average_precision_score
    labels = [1] if classes == 2 else range(classes)

    def expected(mask):
        return np.mean([function(y == k, proba[:, mask, k].sum(axis=1)) for k in labels])

    scorer = prepare(name, read_for_measuring(given, y))
    assert scorer(masks)[::20] == pytest.approx([expected(mask) for mask in masks[::20]], abs=1e-9)
    held = np.arange(12) < 3
    assert scorer.additions(held.astype(int))[3] == pytest.approx(expected(np.arange(12) < 4))


def test_brier_scores_of_vote_shares():
    labels, y = label_pool(rows=100)
    squares = np.square(np.eye(3)[labels].mean(axis=1) - np.eye(3)[y]).sum(axis=1)
    assert ensel.measure("vote_brier", labels, y) == pytest.approx(squares.mean())
    balanced = np.mean([squares[y == label].mean() for label in range(3)])
    assert ensel.measure("balanced_vote_brier", labels, y) == pytest.approx(balanced)


def test_a_pair_with_no_common_error_is_very_diverse_but_finite():
    y, rows = np.zeros(100, int), np.arange(100)
    apart, together = (np.column_stack([rows < 10, second]) for second in (rows >= 90, rows < 10))
    low, high = (ensel.measure("compound_df", pool.astype(int), y) for pool in (apart, together))
    assert (low, high) == pytest.approx((2 * 0.1 / 200, 2 * 0.1 * 0.1))


def test_counts_stay_exact_past_float32():
    n = 2**24 + 3
    labels = np.ones((n, 3), np.uint8)
    labels[:1, 1] = labels[:2, 2] = 0
    y = np.zeros(n, np.uint8)
    assert ensel.pairwise("df", labels, y)[0].tolist() == [1, (n - 1) / n, (n - 2) / n]
    assert ensel.measure("kw", labels, y) * 9 * n == pytest.approx(4)


@pytest.mark.parametrize("name", ["disagreements", "common_errors"])
def test_a_measure_named_like_a_table_of_counts_has_its_own_value(name, own_parts):
    ensel.register.pairwise_measure(name, better="higher")(lambda a, b, c, d: b + c)
    outputs = read_for_measuring(*label_pool())
    value_of_all("vote_brier", outputs)
    assert value_of_all(name, outputs) == pytest.approx(value_of_all("dm", outputs))
