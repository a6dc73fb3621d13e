"""The work of Ko et al.'s experiments, beside stock DEAP, DESlib, scikit-learn and NumPy."""

import os

import numpy as np
from deslib.util import diversity_batch
from sklearn.neighbors import KNeighborsClassifier

import ensel
from benchmarks import made_up, stock
from benchmarks.timing import agree, ours, ratio, ratio_header, timed
from ensel.core import seeds
from ensel.core.splits import split
from ensel.data.catalog.sources import load_source
from ensel.data.predictions.reader import read_for_measuring
from ensel.diversity.names import MEASURES, PAPER
from ensel.pools.training import train_pool
from ensel.selection.problem import random_masks
from ensel.studies.correlation import correlate

AIMS = {"compound_kw": 50, "diff": 250, "mve": 150, "focal": 50}
FIVE = ["compound_kw", "diff", "mve", "en", "cfd"]  # One for each way of scoring.


def knn_pool(name, amounts, size, features):
    """A pool, the table, the labels, and each split's rows."""
    data, rng = load_source(name), np.random.default_rng(0)
    samples = data.samples()
    rows = split(
        samples,
        dict(zip(["train", "optimization", "validation"], amounts, strict=True)),
        rng,
        is_test=data.is_test,
    )
    settings = {"learners": [("knn", {"n_neighbors": 1})], "options": {"features": features}}
    train = data.features.iloc[rows["train"]], samples.take(rows["train"])
    pool = train_pool(*train, rng, generator="random_subspace", size=size, scale=False, **settings)
    return pool, data.features, samples.y, rows


def held_out(pool, table, y, rows):
    parts = rows["optimization"], rows["validation"]
    return [
        (pool.outputs(table.iloc[part], threads=os.cpu_count()).labels, y[part]) for part in parts
    ]


def race(name, seen, checking, generations):
    """Both sides run the same number of generations."""
    theirs, members = timed(lambda: stock.genetic(name, seen, checking, generations))
    settings = {"objective": name, "search": "ga", "fusion": "majority", "generations": generations}
    our, chosen = ours(lambda: ensel.select(*seen, validation=checking, **settings))
    for found in (members, chosen.members):
        value = ensel.measure(name, checking[0][:, found], checking[1])
        agree(abs(stock.fitness(name, *checking)(found) - value) < 1e-9, name)
    return theirs, our


def pair_tables(labels, y):
    peers = {
        "df": diversity_batch.double_fault,
        "q": diversity_batch.Q_statistic,
        "dm": diversity_batch.disagreement_measure,
        "cor": diversity_batch.correlation_coefficient,
    }
    theirs, expected = timed(
        lambda: {n: np.array([f(y, one, labels.T) for one in labels.T]) for n, f in peers.items()}
    )
    our, tables = ours(lambda: ensel.pairwise(list(MEASURES), labels, y))
    pairs = np.triu_indices(labels.shape[1], 1)
    agree(all(np.allclose(tables[n][pairs], expected[n][pairs]) for n in peers), "pair tables")
    ratio("Ten pair tables, 100 x 10,000; DESlib's four", theirs, our, 100)


def neighbours(pool, table, y, rows):
    some, new = pool.keep(range(10)), table.drop(index=rows["train"])

    def predict(member):
        known = table.loc[rows["train"], member.columns].to_numpy()
        model = KNeighborsClassifier(1, algorithm="brute").fit(known, y[rows["train"]])
        return model.predict(new[member.columns].to_numpy())

    theirs, expected = timed(lambda: np.column_stack([predict(member) for member in some.members]))
    our, outputs = ours(lambda: some.outputs(new))
    for row, position in np.argwhere(outputs.labels != expected):
        columns = some.members[position].columns
        gaps = table.loc[rows["train"], columns].to_numpy(float) - new[columns].iloc[row].to_numpy(
            float
        )
        distances = np.square(gaps).sum(axis=1)
        agree(np.isclose(*np.sort(distances)[:2], rtol=1e-9), "nearest neighbours")
    ratio("10 of the neighbour members, 65,000 digits; scikit-learn", theirs, our, 3)


def correlation(labels, y):
    rng = np.random.default_rng(0)

    def one_at_a_time():
        functions, means = [stock.fitness(name, labels, y) for name in PAPER], []
        for size in range(3, 16):
            masks = random_masks(np.full(1500, size), 18, seeds.branch(rng, size))
            values = np.array(
                [[f(members) for f in functions] for members in map(np.flatnonzero, masks)]
            )
            means += list(np.mean([-np.corrcoef(d.T)[1] for d in np.split(values, 30)], axis=0))
        return means

    sizes = {"min_size": 3, "max_size": 15, "ensembles": 50, "replications": 30}
    theirs, expected = timed(one_at_a_time)
    our, tables = ours(
        lambda: correlate({"test": read_for_measuring(labels, y)}, rng, objectives=PAPER, **sizes)
    )
    agree(np.allclose(tables["correlation"]["correlation"], expected, atol=1e-6), "correlations")
    ratio("Correlation stage, 18 x 10,000; NumPy", theirs, our, 20)


def main():
    digits = knn_pool("nist_digits", (5000, 10_000, 10_000), 500, 32)
    wide = held_out(*digits)
    seen, checking = ((np.ascontiguousarray(labels[:, :100]), y) for labels, y in wide)
    ratio_header()
    pair_tables(*seen)
    neighbours(*digits)
    correlation(seen[0][:, :18], seen[1])
    times = {name: race(name, seen, checking, 500) for name in [*PAPER, "focal"]}
    for name, aim in AIMS.items():
        ratio(f"One GA run, {name}; stock DEAP", *times[name], aim)
    all_objectives = np.sum([times[name] for name in PAPER], axis=0)
    ratio("One GA run on each of the 22 objectives; stock DEAP", *all_objectives, 300)

    def first(count):
        return [(np.ascontiguousarray(labels[:, :count]), y) for labels, y in wide]

    two_classes = [(labels % 2, y % 2) for labels, y in (seen, checking)]
    for title, pools, aim in [
        ("30 members", first(30), 25),
        ("65 members", first(65), 25),
        ("500 members", first(500), 100),
        ("2 classes", two_classes, 25),
        ("26 classes", held_out(*knn_pool("letter", (4000, 8000, 8000), 100, 8)), 100),
    ]:
        races = {name: race(name, *pools, 100) for name in FIVE}
        worst = min(races, key=lambda name: races[name][0] / races[name][1])
        ratio(f"100 generations, {title}; worst of five objectives ({worst})", *races[worst], aim)
        if aim == 100:
            ratio("The same; all five together", *np.sum(list(races.values()), axis=0), aim)

    proba, y = made_up.probabilities(20_000, 100, classes=2)
    made_up_halves = [(proba[:10_000], y[:10_000]), (proba[10_000:], y[10_000:])]
    for name, title, pools, generations in [
        ("roc_auc", "votes on 10 classes", [seen, checking], 10),
        ("roc_auc", "made-up probabilities of 2 classes", made_up_halves, 30),
        ("sigma_prime", "10 classes", [seen, checking], 30),
        ("sigma_prime", "2 classes", two_classes, 100),
    ]:
        ratio(f"{generations} generations, {name}, {title}", *race(name, *pools, generations), 50)
