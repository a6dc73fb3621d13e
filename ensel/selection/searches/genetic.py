"""The genetic algorithm of Ko et al., with its validation archive."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from deap import base, tools

from ensel import register
from ensel.core import limits
from ensel.parts.options import Chance, Count, OptionError
from ensel.selection.problem import Found, Outline, Problem, random_masks
from ensel.selection.searches import operators
from ensel.selection.searches.operators import Individual
from ensel.selection.searches.stock import seeded, stock

Operator = str | dict[str, Any] | Callable[..., Any] | None
Options = Mapping[str, Any]
Population = Annotated[int, Ge(2)]


def evolve(toolbox: base.Toolbox, generations: int) -> tools.Logbook:
    """The generational loop. A population is an array of ensembles, with an array of losses."""
    logbook = tools.Logbook()
    logbook.header = ["generation", "optimization", "validation", "archive"]
    population = toolbox.population()
    toolbox.repair(population)
    losses = toolbox.evaluate(population)
    logbook.record(generation=0, **toolbox.archive(population, losses))
    for generation in range(1, generations + 1):
        offspring = toolbox.select(population, losses)
        toolbox.mate(offspring)
        toolbox.mutate(offspring)
        toolbox.repair(offspring)
        population, losses = toolbox.survive(
            population, losses, offspring, toolbox.evaluate(offspring)
        )
        logbook.record(generation=generation, **toolbox.archive(population, losses))
    return logbook


def first_population(problem: Problem, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random ensembles. Under a budget the cheapest is among them, so that one is allowed."""
    population = random_masks(sizes, problem.n_members, rng)
    if problem.costs is not None and problem.budget is not None:
        population[:1] = problem.masks([np.argsort(problem.costs)[: problem.min_size]])
    return population


def variation(
    problem: Problem, rng: np.random.Generator, population: int, crossover: float, mutation: float
) -> base.Toolbox:
    """A toolbox with the default ways to make and vary a population."""
    sizes = rng.binomial(problem.n_members, 0.5, population)
    toolbox = base.Toolbox()
    toolbox.register("population", first_population, problem, sizes, rng)
    toolbox.register("select", operators.tournament, rng=rng)
    toolbox.register("mate", operators.one_point, rate=crossover, rng=rng)
    toolbox.register("mutate", operators.flip, rate=mutation, rng=rng)
    bounds = {"min_size": problem.min_size, "max_size": problem.max_size}
    toolbox.register("repair", operators.repair, rng=rng, **bounds)
    return toolbox


def check_population(outline: Outline, options: Options) -> None:
    limits.check(
        "bits in a population (individuals x members)", options["population"] * outline.n_members
    )


def _check(outline: Outline, options: Options) -> None:
    check_population(outline, options)
    if options["elite"] >= options["population"]:
        raise OptionError("elite", f"must be below population, which is {options['population']}")
    for role in ("select", "mate", "mutate"):
        if options[role] is not None:
            stock(role, options[role], 0.5)


@register.search("ga", check=_check, min_size=3, tables=["convergence"], sample_weight=True)
def genetic(
    problem: Problem,
    rng: np.random.Generator,
    *,
    population: Population = 128,
    generations: Count = 500,
    mutation: Chance = 0.01,
    crossover: Chance = 0.8,
    elite: Annotated[int, Ge(0)] = 1,
    archive: Count = 1,
    select: Operator = None,
    mate: Operator = None,
    mutate: Operator = None,
) -> Found:
    """A genetic algorithm whose result is the best individual ever seen on the validation rows.

    ``select``, ``mate`` and ``mutate`` give DEAP's operators or your own, in place of binary
    tournament, one-point crossover and bit flips. ``archive`` is the size of the hall of fame.
    """
    toolbox = variation(problem, rng, population, crossover, mutation)
    for role, choice, rate in [
        ("select", select, 0),
        ("mate", mate, crossover),
        ("mutate", mutate, mutation),
    ]:
        if choice is not None:
            toolbox.register(role, stock(role, choice, rate, problem.sign))
    best = _Archive(problem, archive)
    toolbox.register("evaluate", problem.loss)
    toolbox.register("survive", _keep_elite, elite)
    toolbox.register("archive", best.update)
    with seeded(int(rng.integers(2**62))):
        logbook = evolve(toolbox, generations)
    return Found(np.flatnonzero(best.hall[0]), logbook, archive=best.hall)


def _keep_elite(
    elite: int, parents: np.ndarray, losses: np.ndarray, offspring: np.ndarray, fresh: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    best = losses.argmin() if elite == 1 else losses.argsort(kind="stable")[:elite]
    offspring[:elite], fresh[:elite] = parents[best], losses[best]
    return offspring, fresh


class _Archive:
    def __init__(self, problem: Problem, size: int) -> None:
        self.hall, self._problem = tools.HallOfFame(size), problem
        self._lowest = self._bar = np.inf

    def update(self, population: np.ndarray, losses: np.ndarray) -> dict[str, float]:
        problem = self._problem
        checked = losses if problem.validation is None else problem.validation_loss(population)
        best = checked.argmin()
        lowest = float(checked[best])
        if lowest < self._bar:
            rows = np.flatnonzero(checked < self._bar) if self.hall.maxsize > 1 else [best]
            self.hall.update(
                [Individual(population[r].tolist(), (float(checked[r]),)) for r in rows]
            )
            self._lowest = self.hall[0].fitness.values[0]
            if len(self.hall) == self.hall.maxsize:
                self._bar = self.hall[-1].fitness.values[0]
        return {
            "optimization": problem.sign * float(losses[losses.argmin()]),
            "validation": problem.sign * lowest,
            "archive": problem.sign * self._lowest,
        }
