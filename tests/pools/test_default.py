"""The pool of whole learners that ``ensel init`` proposes, from a table to a deployed model."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification

from ensel.pools.default import default_members
from ensel.pools.encoder import transform
from ensel.pools.features import learn_features
from ensel.pools.folding import LabelledTable, refit
from ensel.pools.training import train_pool
from ensel.pools.trees import FlatTrees
from ensel.workflow.config.validation import validate
from tests.helpers.made_up import samples_of


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["logistic"], "pools.p.members: name two or more"),
        (["logistic", "forrest"], "pools.p.members.forrest: .*forest"),
        ({"a": {"learner": "booster", "rounds": 3}, "qda": {}}, "pools.p.members.a.rounds"),
        (3, "pools.p.members: should be a section"),
    ],
)
def test_faults_in_the_members(members, message):
    with pytest.raises(ValueError, match=message):
        validate({"datasets": {"wine": {}}, "pools": {"p": {"members": members}}})


def test_learners_that_do_not_scale_are_left_out():
    assert set(default_members(200, 20, 2)) > set(default_members(300_000, 20, 2)) > {"booster"}
    assert not {"booster", "forest"} & set(default_members(20_000, 20, 500))
    assert "qda" not in default_members(1000, 5000, 2)


def test_a_rows_own_class_does_not_rate_its_category():
    y = np.random.default_rng(0).integers(2, size=3000)
    table = pd.DataFrame({"c": [f"c{k % 1000}" for k in range(3000)]}, dtype=object)
    recipes, matrix = learn_features(table, samples_of(y))
    assert abs(np.corrcoef(matrix[:, 0], y)[0, 1]) < 0.06
    assert np.corrcoef(transform(recipes, table)[:, 0], y)[0, 1] > 0.4
    assert not transform(recipes, pd.DataFrame({"c": ["new"]})).any()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "kind", [ensemble.ExtraTreesClassifier, ensemble.HistGradientBoostingClassifier]
)
def test_flat_trees_predict_as_the_originals(kind, classes):
    X, y = make_classification(300, 8, n_informative=5, n_classes=classes, random_state=0)
    X = X.round(1).astype(np.float32)
    X[::5, 1] = np.nan
    original = kind(random_state=0).fit(X[:200], y[:200])
    flat = FlatTrees(kind(random_state=0)).fit(X[:200], y[:200])
    np.testing.assert_allclose(flat.predict_proba(X), original.predict_proba(X), atol=1e-6)


def test_a_refitted_member_keeps_its_columns_and_its_draw():
    X, y = make_classification(300, 8, random_state=0)
    rows, rng = (
        LabelledTable(pd.DataFrame(X).add_prefix("x"), samples_of(y)),
        np.random.default_rng(0),
    )
    old = np.arange(0, 300, 2)
    settings = {"generator": "random_patches", "learners": [("tree", {})], "size": 3}
    pool = train_pool(rows[old].table, rows[old].samples, rng, **settings)
    for before, after in zip(pool.members, refit(pool, rows, old, True, rng).members, strict=True):
        assert (after.columns, after.drawn[old].tolist()) == (before.columns, before.drawn.tolist())
        assert 130 < after.estimator.tree_.n_node_samples[0] < 170
