"""Run the genetic algorithm of Ko et al., with its validation archive."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from deap import base, tools

from ensel import register
from ensel.core import limits
from ensel.diversity.populations import Population
from ensel.parts.options import Chance, Count, OptionError
from ensel.selection.problem import Found, Outline, Problem, random_masks
from ensel.selection.searches import operators
from ensel.selection.searches.deap_adapters import (
    on_population,
    seeded,
    to_individuals,
    wrap_operator,
)

Operator = str | dict[str, Any] | Callable[..., Any] | None
Options = Mapping[str, Any]
PopulationSize = Annotated[int, Ge(2)]
Generation = tuple[Population, np.ndarray]
"""The individuals, and their losses on the optimization rows."""

_BATCH = 24  # Generations that are validated in one call. The archive does not steer the search.


def evolve(toolbox: base.Toolbox, generations: int) -> Iterator[Generation]:
    """Yield the first generation, and each that follows.

    Each step handles the whole population at once.
    """
    population = toolbox.population()
    toolbox.repair(population)
    losses = toolbox.evaluate(population)
    yield population, losses
    for _ in range(generations):
        offspring = toolbox.select(population, losses)
        toolbox.mate(offspring)
        toolbox.mutate(offspring)
        toolbox.repair(offspring)
        new_losses = toolbox.evaluate(offspring)
        population, losses = toolbox.survive(population, losses, offspring, new_losses)
        yield population, losses


class History:
    """Record each generation's best in DEAP's ``logbook``.

    ``sign`` turns losses back into the objective's values.
    """

    def __init__(self, sign: int) -> None:
        self.logbook = tools.Logbook()
        self.logbook.header = ["generation", "optimization", "validation", "archive"]
        self._sign = sign

    def add(self, optimization: float, validation: float, archive: float) -> None:
        self.logbook.append(
            {
                "generation": len(self.logbook),
                "optimization": self._sign * optimization,
                "validation": self._sign * validation,
                "archive": self._sign * archive,
            }
        )


def first_population(problem: Problem, sizes: np.ndarray, rng: np.random.Generator) -> Population:
    """Draw random ensembles. Under a budget the cheapest is among them, so that one is allowed."""
    masks = random_masks(sizes, problem.n_members, rng)
    if problem.costs is not None and problem.budget is not None:
        masks[:1] = problem.masks([np.argsort(problem.costs)[: problem.min_size]])
    return Population.of(masks)


def variation(
    problem: Problem, rng: np.random.Generator, population: int, crossover: float, mutation: float
) -> base.Toolbox:
    """Return a toolbox with the default ways to make and vary a population."""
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
    """Refuse a population with too many bits."""
    n_bits = options["population"] * outline.n_members
    limits.check("bits in a population (individuals x members)", n_bits)


def _check(outline: Outline, options: Options) -> None:
    """Refuse bad options, and try any operators, before the search starts."""
    check_population(outline, options)
    if options["elite"] >= options["population"]:
        raise OptionError("elite", f"must be below population, which is {options['population']}")
    for role in ("select", "mate", "mutate"):
        if options[role] is not None:
            wrap_operator(role, options[role], 0.5)


@register.search("ga", check=_check, min_size=3, tables=["convergence"], sample_weight=True)
def genetic(
    problem: Problem,
    rng: np.random.Generator,
    *,
    population: PopulationSize = 128,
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
            toolbox.register(role, on_population(wrap_operator(role, choice, rate, problem.sign)))
    best = _Archive(problem, archive)
    toolbox.register("evaluate", problem.loss)
    toolbox.register("survive", operators.keep_elite, elite)
    with seeded(int(rng.integers(2**62))):
        evolution = evolve(toolbox, generations)
        while batch := list(islice(evolution, _BATCH)):
            best.update(batch)
    return Found(np.flatnonzero(best.hall[0]), best.history.logbook, archive=best.hall)


class _Archive:
    """The best individuals on the validation rows so far."""

    def __init__(self, problem: Problem, size: int) -> None:
        self.hall = tools.HallOfFame(size)
        self.history = History(problem.sign)
        self._problem = problem
        self._lowest = np.inf
        self._threshold = np.inf  # The loss that a newcomer to the hall must beat.

    def update(self, generations: list[Generation]) -> None:
        """Offer some generations to the hall, and record each."""
        joined = Population.join([population for population, _ in generations])
        losses = np.array([values for _, values in generations])
        validated = losses
        if self._problem.validation is not None:
            validated = self._problem.validation_loss(joined).reshape(losses.shape)
        self._admit(joined, validated.ravel())
        bests = zip(losses.min(axis=1).tolist(), validated.min(axis=1).tolist(), strict=True)
        for lowest, lowest_validated in bests:
            self._lowest = min(self._lowest, lowest_validated)
            self.history.add(lowest, lowest_validated, self._lowest)

    def _admit(self, population: Population, losses: np.ndarray) -> None:
        """Offer the hall of fame those individuals that could enter it."""
        rows = np.flatnonzero(losses < self._threshold)
        if not len(rows):
            return
        if self.hall.maxsize == 1:
            rows = rows[[losses[rows].argmin()]]
        self.hall.update(to_individuals(population.take(rows), losses[rows, None]))
        if len(self.hall) == self.hall.maxsize:
            self._threshold = self.hall[-1].fitness.values[0]
