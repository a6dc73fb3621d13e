"""Choosing 25 of 100 members on 10,000 rows, beside AutoGluon and NumPy."""

import numpy as np

import ensel
from benchmarks import autogluon
from benchmarks.timing import agree, ours, ratio, ratio_header, timed
from ensel.data.catalog.sources import load_source
from ensel.pools.training import train_pool


def digit_probabilities():
    data, rng = load_source("nist_digits"), np.random.default_rng(0)
    samples = data.samples()
    learners = [("knn", {}), ("naive_bayes", {}), ("qda", {}), ("mlp", {"epochs": 30})]
    settings = {"generator": "random_subspace", "learners": learners, "options": {"features": 32}}
    pool = train_pool(data.features[:2000], samples.take(slice(2000)), rng, size=100, **settings)
    return pool.outputs(data.features[-10_000:], probabilities=True).probabilities, samples.y[
        -10_000:
    ]


def numpy_forward(labels, y, size):
    ballots = np.ascontiguousarray(np.eye(y.max() + 1, dtype=np.uint8)[labels.T])
    votes, chosen = np.zeros_like(ballots[0]), []
    for _ in range(size):
        left = [member for member in range(len(ballots)) if member not in chosen]
        chosen.append(
            min(left, key=lambda m: np.count_nonzero((votes + ballots[m]).argmax(axis=1) != y))
        )
        votes += ballots[chosen[-1]]
    return sorted(chosen)


def against_autogluon(proba, y, metric, caruana=False):
    members = autogluon.layout(proba)
    theirs, peer = timed(lambda: autogluon.select(members, y, metric))
    if caruana:
        our, chosen = ours(
            lambda: ensel.select(proba, y, size=25, metric=metric, search="caruana", fusion="mean")
        )
        if metric == "log_loss":
            agree(
                np.repeat(chosen.members, chosen.weights).tolist() == sorted(peer.indices_), "picks"
            )
        else:  # AutoGluon breaks ties at random.
            agree(abs(np.mean(chosen.predict(proba) != y) - peer.train_score_) < 0.003, metric)
        ratio(f"caruana, {metric}; AutoGluon", theirs, our, 50)
    our, _ = ours(lambda: ensel.select(proba, y, metric=metric))
    ratio(f"Default, {metric}, {proba.shape[2]} classes; AutoGluon", theirs, our, 5)


def main():
    proba, y = digit_probabilities()
    labels = proba.argmax(axis=2)
    ratio_header()
    theirs, expected = timed(lambda: numpy_forward(labels, y, 25))
    settings = {"size": 25, "search": "forward", "objective": "mve", "fusion": "majority"}
    our, chosen = ours(lambda: ensel.select(labels, y, **settings))
    agree(chosen.members.tolist() == expected, "forward selection")
    ratio("forward on mve; NumPy with running counts", theirs, our, 20)
    for metric in ("accuracy", "log_loss"):
        against_autogluon(proba, y, metric, caruana=True)
    against_autogluon(proba, y, "roc_auc")
    odd = proba[:, :, 1::2].sum(axis=2).clip(0, 1)
    for metric in ("accuracy", "log_loss", "roc_auc", "f1", "mcc", "average_precision"):
        against_autogluon(np.stack([1 - odd, odd], axis=2), y % 2, metric)
