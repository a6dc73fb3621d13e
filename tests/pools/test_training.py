import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from ensel.pools import networks
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.encoder import transform
from ensel.pools.neighbours import NearestNeighbours, nearest
from ensel.pools.preprocessing import learn_recipes
from ensel.pools.training import Trainer, train_pool
from tests.helpers.made_up import samples_of

TABLE, Y = (part for part in load_wine(return_X_y=True, as_frame=True))
Y = Y.to_numpy()
LEARNERS = ["knn", "naive_bayes", "qda", "mlp", "tree", "sklearn.linear_model.LogisticRegression"]


def train(table=TABLE, y=Y, learners=("tree",), generator="random_subspace", size=6, **settings):
    named = [(name, {}) if isinstance(name, str) else name for name in learners]
    rng = np.random.default_rng(0)
    return train_pool(
        table, samples_of(y), rng, generator=generator, learners=named, size=size, **settings
    )


@given(
    st.integers(0, 999),
    st.integers(1, 600),
    st.integers(1, 40),
    st.integers(1, 6),
    st.sampled_from(["smooth", "ties", "near ties", "far", "huge"]),
)
def test_nearest_neighbours_are_exact(seed, rows, width, k, kind):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows + 50, width))
    if "ties" in kind:
        points = points.round() + (kind == "near ties") * 1e-9 * rng.normal(size=points.shape)
    points = {"far": points + 1e6, "huge": points * 1e30}.get(kind, points)
    known, queries, k = points[:rows], points[rows:], min(k, rows)
    expected = np.argsort(cdist(queries, known, "sqeuclidean"), axis=1, kind="stable")[:, :k]
    assert (nearest(known, queries, k) == expected).all()


def test_own_learners_agree_with_scikit_learn():
    X = TABLE.to_numpy()
    ours, theirs = (
        kind(3).fit(X[::2], Y[::2]) for kind in (NearestNeighbours, KNeighborsClassifier)
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ours, theirs = QuadraticDiscriminant(0.1), QuadraticDiscriminantAnalysis(reg_param=0.1)
    np.testing.assert_allclose(
        *(one.fit(X, Y).predict_proba(X) for one in (ours, theirs)), atol=0.02
    )


def test_network_gradients():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=(2, 3, 5)), rng.normal(size=(2, 4, 4))]
    inputs = rng.normal(size=(2, 5, 9))
    targets = np.eye(4)[rng.integers(4, size=(2, 9))].transpose(0, 2, 1)

    def loss():
        return -np.sum(targets * np.log(networks._forward(weights, inputs)[1]))

    for layer, gradient in zip(weights, networks.gradients(weights, inputs, targets), strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)
            layer[place] -= 1e-7


def test_a_checkpoint_equals_training_alone_for_that_long():
    pool = train(learners=[("mlp", {"epochs": 8, "checkpoints": [3]})], generator="restarts")
    X, network = transform(pool.recipes, TABLE), pool.members[4].estimator
    alone = networks.Network(epochs=3, random_state=network.random_state).fit(X, Y)
    np.testing.assert_allclose(network.at(3).predict_proba(X), alone.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("learner", LEARNERS)
def test_constant_columns_text_gaps_and_a_class_of_one_row(learner):
    table = TABLE.assign(flat=1.0, empty=np.nan, kind=np.array(["x", "y", None], object)[Y])
    y = np.where(np.arange(len(Y)) == 0, 3, Y)
    outputs = train(table, y, [learner]).outputs(table, samples_of(y), probabilities=True)
    np.testing.assert_allclose(outputs.probabilities.sum(axis=2), 1)
    assert outputs.errors.mean() < 0.2
    flat = table[["flat", "empty"]]
    assert (train(flat, y, [learner]).outputs(flat).labels == 1).all()


def test_preprocessing_learns_from_training_rows_alone():
    recipes = learn_recipes(pd.DataFrame({"n": [1, 3, np.nan], "c": ["a", "b", None]}), scale=True)
    new = pd.DataFrame({"n": [np.nan, 1000], "c": ["b", "unseen"]})
    expected = [[0, 0, 0, 1], [998 / np.std([1, 3, 2]), 0, 0, 0]]
    np.testing.assert_allclose(transform(recipes, new), expected)


def test_a_subspace_draws_original_columns():
    table = pd.DataFrame(
        {"wide": np.array(list("abcdef"), object)[np.arange(178) % 6], "n": TABLE["ash"]}
    )
    members = train(table, options={"features": 1}, size=12).members
    assert {(*m.columns, m.estimator.n_features_in_) for m in members} == {("wide", 6), ("n", 1)}


@pytest.mark.parametrize(
    ("generator", "rows", "distinct", "columns"),
    [
        ("random_subspace", None, None, 6),
        ("bagging", 178, 112, None),
        ("random_forest", 178, 112, None),
        ("random_patches", 89, 89, 6),
    ],
)
def test_what_generators_draw(generator, rows, distinct, columns, monkeypatch):
    draws, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda self, d, **k: draws.extend(d) or fit(self, d, **k))
    pool = train(generator=generator)
    for drawn_rows, drawn_columns in draws:
        assert (None if drawn_columns is None else len(set(drawn_columns))) == columns
        assert (None if drawn_rows is None else len(drawn_rows)) == rows
        assert rows is None or len(set(drawn_rows)) == pytest.approx(distinct, abs=14)
    assert pool.members[0].estimator.max_features == (
        "sqrt" if generator == "random_forest" else None
    )


def test_boosting_turns_to_the_rows_that_were_missed(monkeypatch):
    draws, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda self, d: draws.extend(d) or fit(self, d))
    pool = train(generator="boosting", learners=[("tree", {"max_depth": 1})])
    missed = ~pool.outputs(TABLE, samples_of(Y)).oracle[:, 0]
    assert missed[draws[1][0]].mean() == pytest.approx(2 / 3, abs=0.1)  # SAMME's share: 1 - 1/C.


def test_mixed_pools_are_the_same_on_any_number_of_threads():
    pools = [train(learners=LEARNERS, size=12, threads=threads) for threads in (1, 2)]
    assert [member.name for member in pools[0].members[4:7]] == [
        "tree_4",
        "LogisticRegression_5",
        "knn_6",
    ]
    one, two = (
        p.outputs(TABLE, probabilities=True, threads=t) for p, t in zip(pools, (1, 2), strict=True)
    )
    assert (one.probabilities == two.probabilities).all()


def test_class_weights_are_by_label():
    settings = {
        "generator": "restarts",
        "learners": [("tree", {"class_weight": {1: 9}})],
        "size": 1,
    }
    pool = train_pool(TABLE, samples_of(Y + 1), np.random.default_rng(0), **settings)
    assert pool.members[0].estimator.class_weight == {0: 9}


def test_weak_members_are_redrawn():
    settings = {"learners": ["naive_bayes"], "options": {"features": 1}}
    assert train(min_accuracy=0.65, **settings).outputs(TABLE, samples_of(Y)).errors.max() < 0.35
    with pytest.raises(ValueError, match="min_accuracy"):
        train(min_accuracy=0.99, **settings)


def test_a_table_is_asked_about_in_pieces_with_the_same_answers(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300), "c": rng.choice(list("abcde"), 300)})
    y = (table["x"] + (table["c"] == "a") > 0).to_numpy(int)
    settings = {"generator": "bagging", "learners": [("tree", {}), ("qda", {})], "size": 4}
    pool = train_pool(table, samples_of(y), rng, **settings)
    whole = pool.outputs(table, probabilities=True)
    monkeypatch.setattr("ensel.pools.pool._BLOCK", 42)
    pieces = pool.outputs(table, probabilities=True)
    assert (pieces.labels == whole.labels).all()
    np.testing.assert_allclose(pieces.probabilities, whole.probabilities)
