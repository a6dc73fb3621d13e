"""Dynamic selection against its literal definitions, as an estimator and in the workflow."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensel
from ensel.parts import registry
from ensel.workflow.config.validation import validate

METHODS = list(registry.parts("dynamic"))


class Literal:
    """One row and one member at a time."""

    def __init__(self, members, X, y, k=7):
        self.members, self.X, self.y, self.k = members, X, y, k
        self.proba = self.ask(X)
        self.right = self.proba.argmax(axis=2) == y[:, None]

    def ask(self, X):
        return np.stack([member.predict_proba(X) for member in self.members], axis=1)

    def nearest(self, among, point, k, without=None):
        distances = np.square(among - point).reshape(len(among), -1).sum(axis=1)
        return [row for row in np.argsort(distances, kind="stable") if row != without][:k]

    def features(self, x, proba, member, without=None):
        region = self.nearest(self.X, x, self.k, without)
        right, alike = self.right[region, member], self.nearest(self.proba, proba, 5, without)
        own = self.proba[region, member, self.y[region]]
        values = [*right, *own, right.mean(), *self.right[alike, member], proba[member].max()]
        return np.digitize(values, np.linspace(0.1, 1, 10))

    def train(self):
        pairs = list(np.ndindex(self.right.shape))
        features = [
            self.features(self.X[row], self.proba[row], member, row) for row, member in pairs
        ]
        self.meta = MultinomialNB().fit(features, self.right.ravel())

    def weights(self, method, x, proba):
        region, members = self.nearest(self.X, x, self.k), range(len(self.members))
        right = self.right[region]
        if method == "knora_e":
            streaks = np.array([[*right[:, member], False].index(False) for member in members])
            return streaks == streaks.max()
        if method in ("knora_u", "knop"):
            return self.right[
                region if method == "knora_u" else self.nearest(self.proba, proba, self.k)
            ].sum(0)
        if method == "meta_des":
            return (
                self.meta.predict_proba([self.features(x, proba, m) for m in members])[:, 1] > 0.5
            )
        named = [(method == "ola") | (self.y[region] == proba[m].argmax()) for m in members]
        accuracy = [right[rows, m].mean() if rows.any() else 0 for m, rows in enumerate(named)]
        return np.arange(len(members)) == np.argmax(accuracy)

    def answer(self, method, X):
        if method == "meta_des":
            self.train()
        for x, proba in zip(X, self.ask(X), strict=True):
            weights = self.weights(method, x, proba)
            votes = np.bincount(
                proba.argmax(axis=1), weights if weights.any() else None, proba.shape[1]
            )
            yield votes / votes.sum()


def data(classes=3):
    return make_classification(
        400, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=0
    )


@pytest.mark.parametrize("trees", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", METHODS)
def test_the_literal_definition(method, classes, trees):
    X, y = data(classes)
    members = [
        DecisionTreeClassifier(max_depth=4, random_state=0) if trees else GaussianNB()
        for _ in range(8)
    ]
    members = [
        one.fit(X[k * 15 : k * 15 + 50], y[k * 15 : k * 15 + 50]) for k, one in enumerate(members)
    ]
    model = ensel.DynamicSelector(members, method=method, scale=False, prefit=True)
    model.fit(X[200:300], y[200:300])
    expected = list(Literal(members, X[200:300], y[200:300]).answer(method, X[300:]))
    assert np.isclose(model.predict_proba(X[300:]), expected).all(axis=1).mean() >= 0.99


@parametrize_with_checks(
    [
        ensel.DynamicSelector(RandomForestClassifier(8), method="meta_des"),
        ensel.DynamicSelector([LogisticRegression(), GaussianNB()]),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_no_member_is_judged_on_its_own_training_rows():
    X, y = data(2)
    y = np.random.default_rng(0).permutation(y)
    for pool in ([DecisionTreeClassifier()] * 3, RandomForestClassifier(5)):
        seen = ensel.DynamicSelector(pool).fit(X, y).ensemble_.selection_
        assert (len(seen.oracle), seen.oracle.mean() < 0.6) == (200, True)


def test_a_method_of_ones_own(own_parts):
    @ensel.register.dynamic("nearest_only")
    def nearest_only(regions):
        return regions.right[:, 0]

    X, y = data()
    own, usual = (
        ensel.DynamicSelector(RandomForestClassifier(9), method=method, k=k).fit(X, y).predict(X)
        for method, k in [("nearest_only", 7), ("knora_u", 1)]
    )
    np.testing.assert_array_equal(own, usual)


def test_predictions_have_no_features():
    config = {"datasets": {"t": {"predictions": "p.csv", "target": "y"}}}
    validate(config | {"selection": {"dynamic": "knop"}})
    with pytest.raises(ValueError, match="ola needs features"):
        validate(config | {"selection": {"dynamic": "ola"}})


def test_neighbours_are_found_by_the_names_of_columns():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pool = [make_pipeline(make_column_transformer(("passthrough", [c])), GaussianNB()) for c in X]
    model = ensel.DynamicSelector(pool, method="knora_e").fit(X, y)
    assert np.array_equal(model.predict(X.iloc[:, ::-1].assign(id=1)), model.predict(X))
