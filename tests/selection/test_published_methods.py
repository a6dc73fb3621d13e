"""The later objectives, pruners and decomposition against their definitions, and DEAP."""

import itertools
import math
import pickle
import random
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, tools
from sklearn.cluster import AgglomerativeClustering

import ensel
from ensel.data.predictions.reader import read_for_measuring
from ensel.selection.objectives import common_errors
from ensel.selection.objectives.preparing import prepare
from ensel.selection.searches.deap_adapters import Individual
from tests.helpers import literal
from tests.helpers.made_up import label_pool


def by_definition(name, right):
    wrong, (n, size) = ~right, right.shape
    pairs = list(itertools.product(range(size), repeat=2))
    G = {(i, j): np.sum(wrong[:, i] & wrong[:, j]) for i, j in pairs}
    if name == "tandem":
        return np.mean([G[pair] / n for pair in pairs])
    if name == "margin_distance":
        return np.mean((np.where(right, 1, -1).mean(axis=1) - 0.075) ** 2)
    if name == "focal":
        return np.mean([literal.diversity("gd", right[own]) for own in wrong.T if own.any()] or 0)
    share = {(i, j): G[i, j] / G[i, i] if G[i, i] else 0 for i, j in pairs}
    return np.mean([G[i, i] / n if i == j else (share[i, j] + share[j, i]) / 2 for i, j in pairs])


@pytest.mark.parametrize("name", ["tandem", "quadratic", "margin_distance", "focal", "large focal"])
def test_objectives(name, monkeypatch):
    if name == "large focal":
        monkeypatch.setattr(common_errors, "_MOST_FOR_TRIPLES", 0)
    (labels, y), name, rng = label_pool(), name.split()[-1], np.random.default_rng(0)
    labels[:, :2] = y[:, None]
    scorer = prepare(name, read_for_measuring(labels, y))
    for share in (0.7, 0.3, 0.0):
        masks = rng.random((9, labels.shape[1])) < share
        masks[:, :2] = True
        expected = [by_definition(name, labels[:, mask] == y[:, None]) for mask in masks]
        np.testing.assert_allclose(scorer(masks), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_drep(seed):
    labels, y = label_pool(members=20, seed=seed)
    chosen = [int(np.argmin((labels != y[:, None]).sum(axis=0)))]
    while len(chosen) < 7:
        vote, others = literal.vote(labels[:, chosen]), [m for m in range(20) if m not in chosen]
        least = sorted(others, key=lambda m: np.sum(labels[:, m] == vote))[
            : math.ceil(len(others) / 4)
        ]
        errors = {m: np.sum(literal.vote(labels[:, [*chosen, m]]) != y) for m in sorted(least)}
        chosen.append(min(errors, key=errors.get))
    assert ensel.select(labels, y, search="drep", size=7).members.tolist() == sorted(chosen)


@pytest.mark.parametrize("size", [1, 4, 20])
def test_clustering(size):
    labels, y = label_pool(members=20, rows=3000)
    right = labels == y[:, None]
    distances = (right[:, :, None] != right[:, None]).mean(axis=0)
    groups = AgglomerativeClustering(size, metric="precomputed", linkage="average").fit_predict(
        distances
    )
    best = [np.where(groups == group, right.sum(axis=0), -1).argmax() for group in range(size)]
    assert ensel.select(labels, y, search="clustering", size=size).members.tolist() == sorted(best)


def test_the_decomposition():
    rng = np.random.default_rng(0)
    y, proba = np.arange(30) % 3, rng.dirichlet([1, 1, 1], (4, 30, 5))  # Draws, samples, members.

    def geometric(p, axis):
        mean = np.exp(np.log(p).mean(axis=axis))
        return mean / mean.sum(axis=-1, keepdims=True)

    votes = np.eye(3)[proba.argmax(axis=3)]
    truth = np.eye(3)[y][:, None]
    kinds = {
        "brier": (proba, np.mean, lambda p: np.square(p - truth).sum(axis=-1).mean()),
        "log_loss": (proba, geometric, lambda p: -np.log((p * truth).sum(axis=-1)).mean()),
        "zero_one": (votes, np.mean, lambda p: np.mean(p.argmax(axis=-1) != y[:, None])),
    }
    found = ensel.bias_variance_diversity(proba, y)
    for name, (values, centre, loss) in kinds.items():
        bias, members, ensemble = (
            loss(centre(values, 0)),
            loss(values),
            loss(centre(values, 2)[:, :, None]),
        )
        expected = {"bias": bias, "variance": members - bias, "diversity": members - ensemble}
        assert found[name] == pytest.approx(expected | {"loss": ensemble})
    assert list(ensel.bias_variance_diversity(proba.argmax(axis=3), y)) == ["zero_one"]


GA = {"search": "ga", "objective": "vote_brier", "fusion": "majority", "generations": 30}


def test_operators_that_are_written_for_deap():
    labels, y = label_pool(members=20)
    seen = []

    def swap_one(individual):
        place = random.randrange(len(individual))
        individual[place] = 1 - individual[place]
        del individual.fitness.values
        return (individual,)

    def select(individuals, k):
        seen.append(max(individuals, key=lambda one: one.fitness))
        return tools.selTournament(individuals, k, tournsize=3)

    own = {"select": select, "mate": partial(tools.cxUniform, indpb=0.5), "mutate": swap_one}
    settings = GA | own | {"objective": "dm", "archive": 5}
    first, again = (ensel.select(labels, y, **settings) for _ in range(2))
    assert (
        first.members.tolist()
        == again.members.tolist()
        == np.flatnonzero(first.archive[0]).tolist()
    )
    assert isinstance(first.logbook, tools.Logbook) and isinstance(first.archive, tools.HallOfFame)
    assert [one.fitness.values[0] for one in seen[:30]] == first.logbook.select("optimization")[:30]
    assert len({tuple(one) for one in pickle.loads(pickle.dumps(first)).archive}) == 5
    with pytest.raises(ValueError, match="mutate: must return 1 individual"):
        ensel.select(labels, y, **GA, mutate=lambda individual: individual)


def test_the_archive_of_a_front_with_kept_members():
    chosen = ensel.select(*label_pool(), **GA | {"search": "nsga2"}, keep=[3])
    archive = pickle.loads(pickle.dumps(chosen)).archive
    assert [np.flatnonzero(one).tolist() for one in archive] == [p["members"] for p in chosen.front]


def test_the_ga_does_as_well_as_deaps_simple_algorithm():
    ours, theirs = [], []
    for seed in range(8):
        labels, y = label_pool(members=60, seed=seed)
        scorer, toolbox = prepare("vote_brier", read_for_measuring(labels, y)), base.Toolbox()
        toolbox.register("evaluate", lambda one, s=scorer: tuple(s(np.array([one], bool))))
        toolbox.register("select", tools.selTournament, tournsize=2)
        toolbox.register("mate", tools.cxOnePoint)
        toolbox.register("mutate", tools.mutFlipBit, indpb=0.01)
        random.seed(seed)
        people, hall = (
            [Individual(random.choices([0, 1], k=60)) for _ in range(40)],
            tools.HallOfFame(1),
        )
        algorithms.eaSimple(people, toolbox, 0.8, 1, 30, halloffame=hall, verbose=False)
        theirs.append(hall[0].fitness.values[0])
        ours.append(
            ensel.select(labels, y, **GA, population=40, random_state=seed)
            .archive[0]
            .fitness.values[0]
        )
    assert np.mean(ours) < 1.01 * np.mean(theirs)


def test_deaps_functions_work_as_their_names_do():
    labels, y = label_pool()
    names = {"select": "selTournament", "mutate": "mutFlipBit"}
    functions = {role: getattr(tools, name) for role, name in names.items()}
    by_name, by_function = (
        ensel.select(labels, y, search="ga", generations=5, **own) for own in (names, functions)
    )
    assert by_name.members.tolist() == by_function.members.tolist()
