"""NSGA-II (Deb et al., 2002): the front of the objective against size, cost or other objectives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from deap import base, tools
from deap.tools.emo import assignCrowdingDist

from ensel import register, registry
from ensel.options import Chance, Count, OptionError
from ensel.selection import operators
from ensel.selection.genetic import Options, Population, check_population, evolve, variation
from ensel.selection.operators import Individual
from ensel.selection.problem import INFEASIBLE, Found, Problem, random_masks


def _check(n_members: int, min_size: int, max_size: int, options: Options) -> None:
    check_population(n_members, min_size, max_size, options)
    if options["population"] > 2000:
        raise OptionError("population", "must be at most 2000, since all pairs are compared")
    for name in _listed(options["against"]):
        if name not in ("size", "cost"):
            registry.get("objective", name)


def _listed(against: str | list[str]) -> list[str]:
    return [against] if isinstance(against, str) else against


@register.search("nsga2", check=_check)
def nsga2(
    problem: Problem,
    rng: np.random.Generator,
    *,
    against: str | list[str] = "size",
    population: Population = 128,
    generations: Count = 200,
    mutation: Chance | None = None,
    crossover: Chance = 0.8,
) -> Found:
    """The front of trade-offs on the validation rows. Its best on the objective is the result.

    ``against`` is ``size``, ``cost``, an objective, or a list of them. ``mutation`` defaults to
    one bit for each individual.
    """
    names = [problem.objective, *_listed(against)]
    others = {name: problem.judged_by(name) for name in names[1:] if name not in ("size", "cost")}
    if "cost" in names and problem.costs is None:
        raise ValueError("a front against cost needs costs")
    needs = [registry.get("objective", name).traits["min_size"] for name in others]
    problem = problem.resized(max([problem.min_size, *needs]), problem.max_size)
    if problem.min_size > problem.max_size:
        raise ValueError(f"a front against {against} needs at least {problem.min_size} members")
    goals = {problem.objective: problem, **others}

    def losses_of(masks: np.ndarray, validated: bool = False) -> np.ndarray:
        columns = [
            (goals[name].validation_loss if validated else goals[name].loss)(masks)
            if name in goals
            else masks.sum(axis=1)
            if name == "size"
            else masks @ problem.costs
            for name in names
        ]
        table = np.column_stack(columns).astype(float)
        return np.where(table[:, :1] >= INFEASIBLE, table[:, :1], table)

    rate = 1 / problem.n_members if mutation is None else mutation
    toolbox = variation(problem, rng, population, crossover, rate)
    sizes = np.geomspace(problem.min_size, problem.max_size, population).round()
    fitness = type("Fitness", (base.Fitness,), {"weights": (-1.0,) * len(names)})
    archive = _Archive(losses_of if problem.validation else None, fitness, problem.sign)
    ranks = np.arange(population, dtype=float)  # Survivors stand in order of merit.
    toolbox.register("population", random_masks, sizes, problem.n_members, rng)
    toolbox.register("select", lambda masks, _: operators.tournament(masks, ranks, rng))
    toolbox.register("evaluate", losses_of)
    toolbox.register("survive", _survive, fitness)
    toolbox.register("archive", archive.update)
    logbook = evolve(toolbox, generations)

    signs = [goals[name].sign if name in goals else 1 for name in names]
    front = [
        {"members": np.flatnonzero(one).tolist(), "size": sum(one)}
        | {
            n: s * v
            for n, s, v in zip(names, signs, one.fitness.values, strict=True)
            if n != "size"
        }
        for one in archive.front
    ]
    return Found(front[0]["members"], list(logbook), front)


def _dominance(losses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(losses, others): whether the first is nowhere worse than the second."""
    table = np.ones((len(losses), len(others)), bool)
    for ours, theirs in zip(losses.T, others.T, strict=True):
        table &= ours[:, None] <= theirs
    return table


def _survive(
    fitness: type, parents: np.ndarray, losses: np.ndarray, offspring: np.ndarray, fresh: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the population front by front, the least crowded first. Ties, then copies, come last."""
    masks, values = np.concatenate([parents, offspring]), np.concatenate([losses, fresh])
    covers = _dominance(values, values)
    repeated = np.triu(covers & covers.T, 1).any(axis=0)
    beats = (covers & ~covers.T).astype(np.float32)
    left, order = ~repeated, list[int]()
    while left.any() and len(order) < len(parents):
        front = np.flatnonzero(left & (left @ beats == 0))
        people = [Individual((), tuple(value), fitness) for value in values[front].tolist()]
        assignCrowdingDist(people)
        order += list(
            front[np.argsort([-one.fitness.crowding_dist for one in people], kind="stable")]
        )
        left[front] = False
    first_copy = {mask.tobytes(): row for row, mask in reversed(list(enumerate(masks)))}
    rest = sorted(np.flatnonzero(repeated), key=lambda row: first_copy[masks[row].tobytes()] != row)
    kept = [*order, *rest][: len(parents)]
    return masks[kept], values[kept]


class _Archive:
    def __init__(
        self, validate: Callable[..., np.ndarray] | None, fitness: type, sign: int
    ) -> None:
        self.front = tools.ParetoFront(similar=lambda one, other: True)
        self._validate, self._fitness, self._sign = validate, fitness, sign
        self._values: np.ndarray | None = None

    def update(self, population: np.ndarray, losses: np.ndarray) -> dict[str, Any]:
        checked = self._validate(population, validated=True) if self._validate else losses
        news: Any = np.ones(len(checked), bool)
        if self._values is not None:
            news = ~_dominance(self._values, checked).any(axis=0)
        if news.any():
            pairs = zip(population[news].tolist(), checked[news].tolist(), strict=True)
            self.front.update([Individual(bits, tuple(v), self._fitness) for bits, v in pairs])
            self._values = np.array([one.fitness.values for one in self.front])
        return {
            "optimization": self._sign * float(losses[:, 0].min()),
            "validation": self._sign * float(checked[:, 0].min()),
            "archive": self._sign * self.front[0].fitness.values[0],
        }
