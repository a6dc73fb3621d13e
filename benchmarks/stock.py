"""The usual way: a good NumPy fitness for one ensemble, and DEAP's lists and operators."""

import random

import numpy as np
from deap import algorithms, base, creator, tools
from sklearn.metrics import roc_auc_score

import ensel
from ensel.parts import registry

creator.create("Fitness", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.Fitness)


def fitness(name, labels, y):
    """A function of member positions. Pair tables come ready-made, and samples stay narrow."""
    if name == "roc_auc":
        return _area(labels, y)
    if name == "sigma_prime":
        return _sigma_prime(labels, y)
    wrong = np.ascontiguousarray((labels != y[:, None]).T).view(np.uint8)
    errors, n = wrong.mean(axis=1), len(y)
    if name == "me":
        return lambda members: errors[members].mean()
    if name == "mve":
        ballots = np.ascontiguousarray(np.eye(y.max() + 1, dtype=np.uint8)[labels.T])
        narrow = np.uint8 if len(wrong) < 256 else np.uint16
        return lambda members: np.mean(
            ballots[members].sum(axis=0, dtype=narrow).argmax(axis=1) != y
        )
    if name == "focal":
        return _focal(wrong.astype(np.float32))
    if name.startswith("compound_") or name in ("dm", "df", "q", "cor"):
        return _pairwise(name, labels, y, np.log(np.maximum(errors, 0.5 / n)))

    def whole(members):
        size = len(members)
        w = wrong[members].sum(axis=0, dtype=np.uint16).astype(float)
        r = size - w
        match name:
            case "kw":
                return r @ w / n / size**2
            case "int":
                p = r.mean() / size
                return 1 - r @ w / n / (size * (size - 1) * p * (1 - p))
            case "en":
                return np.minimum(r, w).mean() / (size // 2)
            case "diff":
                return r.var() / size**2
            case "gd":
                return 1 - w @ (w - 1) / ((size - 1) * w.sum())
            case "cfd":
                return r[w > 0].mean() / (size - 1)

    return whole


def _area(predictions, y):
    """scikit-learn's AUC of the vote shares, or of the mean of two classes' probabilities."""
    if predictions.ndim == 3:
        scores = np.ascontiguousarray(predictions[:, :, 1].T)
        return lambda members: roc_auc_score(y, scores[members].mean(axis=0))
    ballots = np.ascontiguousarray(np.eye(y.max() + 1, dtype=np.uint8)[predictions.T])
    return lambda members: roc_auc_score(
        y, ballots[members].sum(axis=0, dtype=np.uint16) / len(members), multi_class="ovr"
    )


def _sigma_prime(labels, y):
    """In linear time, with each side's counts ready-made."""
    problems = []
    for label in np.unique(y)[1 if y.max() == 1 else 0 :]:
        right = (labels == label) == (y == label)[:, None]
        sides = [np.ascontiguousarray(right[rows].T, float) for rows in (y == label, y != label)]
        problems.append([(side, side.sum(axis=1), (1 - side).sum(axis=1)) for side in sides])

    def value(members):
        total = 0
        for sides in problems:
            a, d = [], []
            for (right, _, _), (_, hits, misses) in zip(sides, sides[::-1], strict=True):
                sums = np.stack([hits[members], misses[members]]) @ right[members]
                a.append(sums[0])
                d.append(misses[members].sum() - sums[1])
            p, q = (counts / max(counts.sum(), 1) for counts in map(np.concatenate, (a, d)))
            total += np.mean(np.maximum(p - q, 0) / np.maximum(p + q, 1e-300))
        return total / len(problems)

    return value


def _focal(wrong):
    def value(members):
        own = wrong[members]
        w = own.sum(axis=0)
        sums, pairs = (own @ np.column_stack([w, w * (w - 1)])).T.astype(float)
        return np.mean(1 - pairs[sums > 0] / ((len(members) - 1) * sums[sums > 0]))

    return value


def _pairwise(name, labels, y, log_errors):
    measure = name.removeprefix("compound_")
    table = ensel.pairwise(measure, labels, y)
    if measure != name:
        signed, as_is = measure in ("q", "cor", "int"), measure in ("df", "diff")
        table = np.log(
            np.maximum((1 + table) / 2 if signed else table if as_is else 1 - table, 0.5 / len(y))
        )
    np.fill_diagonal(table, 0)

    def value(members):
        size = len(members)
        mean = table[members][:, members].sum() / (size * (size - 1))
        return (
            mean
            if measure == name
            else size / (size - 1) * np.exp(log_errors[members].mean() + mean)
        )

    return value


def genetic(name, optimization, validation, generations, seed=0):
    """The paper's search. Unchanged individuals are not scored again, on either set of rows."""
    random.seed(seed)
    sign = 1 if registry.get("objective", name).traits["better"] == "lower" else -1
    search, check = fitness(name, *optimization), fitness(name, *validation)
    members = optimization[0].shape[1]
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.01)
    population = [creator.Individual(random.choices([0, 1], k=members)) for _ in range(128)]
    archive = (np.inf, None)
    for generation in range(generations + 1):
        if generation:
            parents = tools.selTournament(population, 127, tournsize=2)
            population = tools.selBest(population, 1) + algorithms.varAnd(parents, toolbox, 0.8, 1)
        for one in population:
            if not one.fitness.valid:
                while sum(one) < 3:
                    one[random.randrange(members)] = 1
                chosen = np.flatnonzero(one)
                one.fitness.values = (sign * search(chosen),)
                archive = min(archive, (sign * check(chosen), chosen), key=lambda pair: pair[0])
    return archive[1]
