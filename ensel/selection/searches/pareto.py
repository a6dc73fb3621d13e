"""Run NSGA-II (Deb et al., 2002), to trade the objective against size, cost or other ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from deap import tools
from deap.tools.emo import assignCrowdingDist

from ensel import register
from ensel.diversity.populations import Population
from ensel.parts import registry
from ensel.parts.options import Chance, Count, OptionError
from ensel.selection.problem import INFEASIBLE, Found, Outline, Problem
from ensel.selection.searches import genetic, operators
from ensel.selection.searches.deap_adapters import Individual, to_individuals
from ensel.selection.searches.genetic import History, Options, PopulationSize


def _check(outline: Outline, options: Options) -> None:
    """Refuse options that the pool or the sizes rule out."""
    genetic.check_population(outline, options)
    if options["population"] > 2000:
        raise OptionError("population", "must be at most 2000, since all pairs are compared")
    if "cost" in _listed(options["against"]) and not outline.has_costs:
        raise OptionError("against", "a front against cost needs costs")
    for name in _other_objectives(options):
        if (needed := registry.get("objective", name).traits["min_size"]) > outline.max_size:
            raise OptionError("against", f"{name} needs a size of at least {needed}")


def _other_objectives(options: Options) -> list[str]:
    return [name for name in _listed(options["against"]) if name not in ("size", "cost")]


def _listed(against: str | list[str]) -> list[str]:
    return [against] if isinstance(against, str) else against


@register.search(
    "nsga2",
    check=_check,
    uses=_other_objectives,
    tables=["convergence", "fronts"],
    sample_weight=True,
)
def nsga2(
    problem: Problem,
    rng: np.random.Generator,
    *,
    against: str | list[str] = "size",
    population: PopulationSize = 128,
    generations: Count = 200,
    mutation: Chance | None = None,
    crossover: Chance = 0.8,
) -> Found:
    """The front of trade-offs on the validation rows. Its best on the objective is the result.

    ``against`` is ``size``, ``cost``, an objective, or a list of them. ``mutation`` defaults to
    one bit for each individual.
    """
    names = [problem.objective, *_listed(against)]
    others = {name: problem.judged_by(name) for name in _other_objectives({"against": against})}
    needs = [registry.get("objective", name).traits["min_size"] for name in others]
    problem = problem.resized(max([problem.min_size, *needs]), problem.max_size)
    goals = {problem.objective: problem, **others}
    costs = np.zeros(problem.n_members) if problem.costs is None else problem.costs

    def losses_of(ensembles: Population, validated: bool = False) -> np.ndarray:
        masks = ensembles.masks
        columns = {"size": masks.sum(axis=1), "cost": masks @ costs}
        for name, goal in goals.items():
            columns[name] = goal.validation_loss(ensembles) if validated else goal.loss(ensembles)
        table = np.column_stack([columns[name] for name in names]).astype(float)
        # An ensemble over the budget is as bad in every column, so any allowed one beats it.
        return np.where(table[:, :1] >= INFEASIBLE, table[:, :1], table)

    rate = 1 / problem.n_members if mutation is None else mutation
    toolbox = genetic.variation(problem, rng, population, crossover, rate)
    sizes = np.geomspace(problem.min_size, problem.max_size, population).round()
    archive = _Archive(losses_of if problem.validation else None, problem.sign)
    ranks = np.arange(population, dtype=float)  # Survivors stand in order of merit.
    toolbox.register("population", genetic.first_population, problem, sizes, rng)
    toolbox.register("select", lambda ensembles, _: operators.tournament(ensembles, ranks, rng))
    toolbox.register("evaluate", losses_of)
    toolbox.register("survive", _survive)
    for ensembles, losses in genetic.evolve(toolbox, generations):
        archive.update(ensembles, losses)

    signs = [goals[name].sign if name in goals else 1 for name in names]
    front = []
    for individual in archive.front:
        point = {"members": np.flatnonzero(individual).tolist(), "size": sum(individual)}
        for name, sign, loss in zip(names, signs, individual.fitness.values, strict=True):
            point.setdefault(name, sign * loss)
        front.append(point)
    return Found(front[0]["members"], archive.history.logbook, front, archive=archive.front)


def _always_similar(individual: Individual, other: Individual) -> bool:
    """Call any two ensembles with equal losses similar, so that the front keeps only one."""
    return True


def _dominance(losses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (losses, others): whether the first is nowhere worse than the second."""
    table = np.ones((len(losses), len(others)), bool)
    for column, other_column in zip(losses.T, others.T, strict=True):
        table &= column[:, None] <= other_column
    return table


def _survive(
    parents: Population, losses: np.ndarray, offspring: Population, new_losses: np.ndarray
) -> tuple[Population, np.ndarray]:
    """Fill the population front by front, the least crowded first. Ties, then copies, come last."""
    bits = np.concatenate([parents.bits, offspring.bits])
    values = np.concatenate([losses, new_losses])
    covers = _dominance(values, values)
    # Whether an earlier row has just the same losses.
    repeated = np.triu(covers & covers.T, 1).any(axis=0)
    beats = (covers & ~covers.T).astype(np.float32)
    remaining = ~repeated
    order = list[int]()
    while remaining.any() and len(order) < len(losses):
        # The next front is those that no remaining one beats.
        front = np.flatnonzero(remaining & (remaining @ beats == 0))
        order += list(front[_least_crowded_first(values[front])])
        remaining[front] = False
    first_copy = {words.tobytes(): row for row, words in reversed(list(enumerate(bits)))}
    rest = sorted(
        np.flatnonzero(repeated).tolist(), key=lambda row: first_copy[bits[row].tobytes()] != row
    )
    kept = [*order, *rest][: len(losses)]
    return Population(bits[kept], parents.n_members), values[kept]


def _least_crowded_first(losses: np.ndarray) -> np.ndarray:
    """Return the order of a front's points by falling crowding distance."""
    points = [Individual((), tuple(row)) for row in losses.tolist()]
    assignCrowdingDist(points)
    return np.argsort([-point.fitness.crowding_dist for point in points], kind="stable")


class _Archive:
    """The front on the validation rows so far."""

    def __init__(self, validate: Callable[..., np.ndarray] | None, sign: int) -> None:
        self.front = tools.ParetoFront(similar=_always_similar)
        self.history = History(sign)
        self._validate = validate
        self._values: np.ndarray | None = None

    def update(self, population: Population, losses: np.ndarray) -> None:
        """Offer the front those individuals that it does not cover, and record the generation."""
        validated = self._validate(population, validated=True) if self._validate else losses
        is_new: Any = np.ones(len(validated), bool)
        if self._values is not None:
            is_new = ~_dominance(self._values, validated).any(axis=0)
        if is_new.any():
            self.front.update(to_individuals(population.take(is_new), validated[is_new]))
            self._values = np.array([individual.fitness.values for individual in self.front])
        lowest = self.front[0].fitness.values[0]
        self.history.add(float(losses[:, 0].min()), float(validated[:, 0].min()), lowest)
