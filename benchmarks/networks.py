"""A slice of the Windeatt preset, beside one MLPClassifier for each member and setting."""

import itertools

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.timing import header, ratio, ratio_header, row, timed
from ensel.core import seeds
from ensel.core.splits import split
from ensel.data.catalog.sources import load_source
from ensel.pools.encoder import transform
from ensel.pools.folding import LabelledTable
from ensel.pools.preprocessing import learn_recipes
from ensel.studies.complexity import vary_complexity

GRID = {"hidden": [2, 4, 8, 16], "epochs": [1, 2, 4, 8, 16, 32, 64]}


def race(name):
    """Ours takes every measure and fusion too. The peer only fits and predicts."""
    data = load_source(name)
    table = LabelledTable(data.features, data.samples())
    rows = split(table.samples, {"train": 0.5, "test": 0.5}, np.random.default_rng(0))
    train, test = table[rows["train"]], table[rows["test"]]
    training = {"generator": "restarts", "learners": [("mlp", {})], "size": 100}
    settings = {
        "training": training,
        "grid": GRID,
        "noise": [0],
        "fusions": ["spectral", "weighted", "trained"],
    }
    our, results = timed(
        lambda: vary_complexity(train, test, lambda *n: seeds.generator(0, *n), **settings),
        warm=True,
    )
    seen, unseen = (
        transform(learn_recipes(train.table, True), part.table) for part in (train, test)
    )

    def error(hidden, epochs, seed):
        model = MLPClassifier([hidden], "tanh", solver="lbfgs", max_iter=epochs, random_state=seed)
        model.fit(seen, train.samples.y).predict_proba(seen)
        return np.mean(model.predict_proba(unseen).argmax(axis=1) != test.samples.y)

    theirs, errors = timed(
        lambda: [error(*s) for s in itertools.product(*GRID.values(), range(100))]
    )
    by_setting = (
        np.reshape(errors, (-1, 100)).mean(axis=1),
        [one["member_error"] for one in results],
    )
    return theirs, our, *map(np.mean, by_setting), *map(np.min, by_setting)


def main():
    results = [race(name) for name in ("cancer", "card", "heart", "ionosphere", "vote", "sonar")]
    theirs, our, *errors = np.mean(results, axis=0)
    ratio_header()
    ratio("One repeat of a data set, no noise; MLPClassifier (L-BFGS)", theirs, our, 5)
    header("Mean member's test error", "Peer", "ensel")
    row("Over all settings", *(f"{error:.3f}" for error in errors[:2]))
    row("At the best setting", *(f"{error:.3f}" for error in errors[2:]))
