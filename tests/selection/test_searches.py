import itertools
import random

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, log_loss

import ensel
from ensel.diversity.names import PAPER
from ensel.diversity.populations import Population
from ensel.parts import registry
from ensel.selection.problem import INFEASIBLE
from ensel.selection.searches import operators
from ensel.selection.searches.deap_adapters import seeded, wrap_operator
from tests.helpers import literal
from tests.helpers.made_up import label_pool, proba_pool

SEARCHES = [name for name, part in registry.parts("search").items() if part.built_in]
LABELS, Y = label_pool(3, 150, 9)


def pick(labels=LABELS, y=Y, **settings):
    return ensel.select(labels, y, **{"fusion": "majority", **settings})


def loss(name, members, labels=LABELS, y=Y):
    sign = 1 if registry.get("objective", name).traits["better"] == "lower" else -1
    return round(sign * ensel.measure(name, labels[:, list(members)], y), 11)


def subsets(members, sizes):
    return [s for size in sizes for s in itertools.combinations(range(members), size)]


def quick(search):
    return {"generations": 30, "population": 32} if search in ("ga", "nsga2") else {}


@pytest.mark.parametrize("name", [*PAPER, "sigma_prime"])
def test_ga_and_exhaustive_find_the_optimum(name):
    best = min(loss(name, members) for members in subsets(9, range(3, 10)))
    assert loss(name, pick(objective=name, search="exhaustive", min_size=3).members) == best
    assert (
        loss(name, pick(objective=name, search="ga", generations=80, mutation=0.1).members) == best
    )


def test_the_archive_gives_the_result_and_not_the_last_generation():
    labels, y = label_pool(0, 300, 30)
    # On the validation rows, members that are good on the optimization rows are bad.
    checking = np.where(labels == y[:, None], (y[:, None] + 1) % 3, y[:, None])
    chosen = pick(labels, y, objective="me", search="ga", validation=(checking, y), generations=60)
    seen = [generation["validation"] for generation in chosen.history]
    assert loss("me", chosen.members, checking, y) == pytest.approx(min(seen))
    assert min(seen) < seen[-1] - 0.02
    assert (np.diff([generation["optimization"] for generation in chosen.history]) <= 0).all()


@pytest.mark.parametrize(
    "named",
    [
        {"select": {"name": "selTournament", "tournsize": 3}},
        {"select": "selRoulette"},
        {"mate": "cxUniform"},
        {"select": "selBest", "mate": "cxTwoPoint", "mutate": "mutFlipBit"},
    ],
)
def test_stock_operators_are_seeded_and_leave_global_state_alone(named):
    runs = []
    for disturbance, seed in [(1, 0), (2, 0), (1, 5)]:
        random.seed(disturbance)
        before = random.getstate()
        settings = {"search": "ga", "random_state": seed, **quick("ga"), **named}
        runs.append(pick(*label_pool(members=40), **settings).history)
        assert random.getstate() == before
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("elite", [1, 3])
def test_the_elite_survives_with_its_own_loss(elite):
    labels, y = label_pool(0, 300, 70)
    # So much mutation that only the elite carries anything over.
    settings = {"objective": "me", "search": "ga", "mutation": 0.5, "elite": elite}
    history = pick(labels, y, validation=(labels, y), **settings, **quick("ga")).history
    assert [one["validation"] for one in history] == [one["optimization"] for one in history]


def test_default_operators():
    rng, population = np.random.default_rng(0), Population.of(np.zeros((2000, 100), bool))
    operators.flip(population, 0.01, rng)
    assert population.masks.mean() == pytest.approx(0.01, rel=0.1)
    operators.repair(population, 3, 3, rng)
    assert (population.masks.sum(axis=1) == 3).all()
    assert (np.bitwise_count(population.bits).sum(axis=1) == 3).all()
    assert population.masks.sum(axis=0).min() > 30
    is_odd = np.arange(2000) % 2 == 1
    population = Population.of(np.repeat(is_odd[:, None], 100, axis=1))
    winners = operators.tournament(population, is_odd.astype(float), rng)
    assert winners.masks.mean() == pytest.approx(0.25, abs=0.03)
    operators.one_point(population, 0.8, rng)
    masks = population.masks
    assert (masks[::2] ^ masks[1::2]).all()
    assert np.diff(masks, axis=1).sum(axis=1).mean() == pytest.approx(0.8, abs=0.04)
    assert np.diff(masks, axis=1).any(axis=0).all()  # Every cut occurs, across words too.


@pytest.mark.parametrize("name", ["mve", "vote_brier", "compound_kw", "en", "f1_macro"])
def test_greedy_searches_match_their_definitions(name):
    held = (
        [int((Y[:, None] != LABELS).sum(axis=0).argmin())] if name in ("compound_kw", "en") else []
    )
    while len(held) < 4:
        held.append(min(set(range(9)) - set(held), key=lambda m: (loss(name, [*held, m]), m)))
    assert pick(objective=name, search="forward", size=4).members.tolist() == sorted(held)

    left = set(range(9))
    while len(left) > 4:
        left.remove(min(left, key=lambda m: (loss(name, left - {m}), m)))
    assert set(pick(objective=name, search="backward", size=4).members) == left

    swapped = set(pick(objective=name, search="swap", size=4).members)
    neighbours = [swapped - {old} | {new} for old in swapped for new in set(range(9)) - swapped]
    assert loss(name, swapped) <= min(loss(name, other) for other in [*neighbours, held])


def test_top_and_random():
    best = np.argsort((Y[:, None] != LABELS).sum(axis=0), kind="stable")[:3]
    assert set(pick(objective="mve", search="top", size=3).members) == set(best)
    most_different = np.argsort(-ensel.pairwise("dm", LABELS, Y).sum(axis=0))[:3]
    assert set(pick(objective="dm", search="top", size=3).members) == set(most_different)
    assert set(pick(objective="me", search="random", size=3, tries=3000).members) == set(best)


def test_caruana_picks_with_replacement_and_keeps_the_best_prefix():
    proba, y = proba_pool(members=5)
    order, losses = [], []
    for _ in range(14):
        options = [log_loss(y, proba[:, [*order, m]].mean(axis=1)) for m in range(5)]
        order.append(int(np.argmin(options)))
        losses.append(min(options))
    kept = order[: np.argmin(losses) + 1]
    chosen = ensel.select(proba, y, search="caruana", metric="log_loss", fusion="mean", steps=14)
    assert np.repeat(chosen.members, chosen.weights).tolist() == sorted(kept)
    assert chosen.weights.max() > 1
    np.testing.assert_allclose(chosen.predict_proba(proba), proba[:, kept].mean(axis=1))


@pytest.mark.parametrize("against", ["size", "cost"])
@pytest.mark.parametrize("validated", [False, True])
def test_the_front_equals_the_exhaustive_one(against, validated):
    labels, costs = LABELS[:, :6], np.array([5, 1, 4, 2, 6, 3.5])
    judge = label_pool(8, 150, 6) if validated else (labels, Y)
    price = len if against == "size" else lambda members: costs[list(members)].sum()
    points = {(loss("mve", s, *judge), price(s)) for s in subsets(6, range(1, 7))}
    exact = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)}
    settings = {"against": against, "costs": costs, "validation": judge if validated else None}
    chosen = pick(labels, objective="mve", search="nsga2", generations=40, **settings)
    assert sorted((round(one["mve"], 11), one[against]) for one in chosen.front) == sorted(exact)
    assert loss("mve", chosen.members, *judge) == min(exact)[0]


def test_pruners_match_their_definitions():
    def chosen(search):
        return set(pick(search=search, size=4).members)

    right = Y[:, None] == LABELS
    pairs = sorted(subsets(9, [2]), key=lambda p: cohen_kappa_score(*LABELS[:, p].T))
    assert chosen("kappa") == set(list(dict.fromkeys(itertools.chain(*pairs)))[:4])

    held = [right.sum(axis=0).argmax()]
    while len(held) < 4:
        lost = literal.vote(LABELS[:, held]) != Y
        held.append(max(sorted(set(range(9)) - set(held)), key=lambda m: right[lost, m].sum()))
    assert chosen("complementariness") == set(held)

    signatures = 2.0 * right - 1
    mean = signatures.mean(axis=1)
    reference = 1 - mean.sum() / (mean @ mean) * mean
    assert chosen("orientation") == set(np.argsort(-(reference @ signatures))[:4])

    worth = np.zeros(9)
    for row, truth in zip(LABELS, Y, strict=True):
        votes = np.bincount(row, minlength=3)
        second, most = sorted(votes)[-2:]
        for member, said in enumerate(row):
            if said != truth:
                worth[member] += votes[truth] - votes[said] - most
            else:
                worth[member] += second if votes[said] == most else 2 * most - votes[said]
    assert chosen("individual_contribution") == set(np.argsort(-worth)[:4])
    assert chosen("reduced_error") == set(pick(objective="mve", search="swap", size=4).members)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("objective", ["auto", "compound_q", "cfd"])
def test_every_search_keeps_to_sizes_and_budgets(search, objective):
    settings = {"search": search, "objective": objective, **quick(search)}
    for size in (2, 5, 9):
        count = len(pick(size=size, **settings).members)
        assert count == size or (search == "caruana" and count <= size)
    assert (
        3
        <= len(pick(min_size=3, max_size=6, validation=label_pool(1, 50, 9), **settings).members)
        <= 6
    )
    costs = np.arange(9.0, 0, -1)
    for size in (None, 3):
        assert costs[pick(costs=costs, budget=13, size=size, **settings).members].sum() <= 13


def test_the_default_search_spends_a_budget_well():
    labels, y = label_pool(2, 400, 9)
    labels[:, 0] = np.where(np.arange(400) % 4, y, labels[:, 0])  # The best, and it takes it all.
    labels[:, 1:] = np.where(
        np.random.default_rng(0).random((400, 8)) < 0.75, y[:, None], (y[:, None] + 1) % 3
    )
    settings = {"costs": [6] + [1] * 8, "budget": 6}
    found, best = (pick(labels, y, search=s, **settings).members for s in ("swap", "exhaustive"))
    assert loss("vote_brier", found, labels, y) <= 1.02 * loss("vote_brier", best, labels, y)


def hard_problem():
    """Sixty members, of which random ensembles are far from the best."""
    return (*label_pool(members=60), {"objective": "vote_brier", "fusion": "majority", "size": 12})


@pytest.mark.parametrize("select", [None, "selBest", "selRoulette"])
def test_evolution_beats_random_search_on_the_same_budget(select):
    labels, y, settings = hard_problem()

    def value(**search):
        members = ensel.select(labels, y, **settings, **search).members
        return ensel.measure("vote_brier", labels[:, members], y)

    evolving = {"search": "ga", "population": 50, "generations": 40, "elite": 0, "select": select}
    for seed in range(3):
        by_chance = value(search="random", tries=2050, random_state=seed)
        assert value(**evolving, random_state=seed) < by_chance


def test_stock_selection_does_what_its_name_says():
    population, losses = np.eye(100, dtype=bool), np.arange(100.0)
    with seeded(0):
        assert set(wrap_operator("select", "selBest", 0)(population, losses).argmax(axis=1)) == set(
            range(50)
        )
        worst = wrap_operator("select", {"name": "selWorst", "k": 10}, 0)(population, losses)
        assert set(worst.argmax(axis=1)) == set(range(90, 100))
        losses[-1] = 2 * INFEASIBLE  # One ensemble is over the budget.
        spins = [wrap_operator("select", "selRoulette", 0)(population, losses) for _ in range(9)]
        assert np.concatenate(spins).argmax(axis=1).mean() == pytest.approx(33, abs=4)


@pytest.mark.parametrize("rate", [0, 0.3])
def test_inversion_follows_the_mutation_rate(rate):
    before = np.random.default_rng(0).random((500, 200)) < 0.5
    after = before.copy()
    with seeded(0):
        wrap_operator("mutate", "mutInversion", rate)(after)
    assert (after != before).any(axis=1).mean() == pytest.approx(rate, abs=0.06)


def test_timid_probabilities_do_no_worse_than_their_labels():
    """As AdaBoost's are: all near a half, and some members' less near than others'."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    evidence = (2 * y[:, None] - 1) * 0.7 + rng.normal(size=(2000, 30))
    proba = 0.5 + np.tanh(evidence) * np.geomspace(0.002, 0.1, 30)
    scores = [
        np.mean(ensel.select(table[:1000], y[:1000]).predict(table[1000:]) == y[1000:])
        for table in (proba, (proba > 0.5).astype(int))
    ]
    assert scores[0] >= scores[1] - 0.005
