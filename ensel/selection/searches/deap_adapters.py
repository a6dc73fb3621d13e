"""Turn ensembles into DEAP's individuals, and run DEAP's operators on arrays of masks."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from deap import base, tools

from ensel.core.messages import unknown
from ensel.diversity.populations import Population
from ensel.parts import registry
from ensel.parts.options import OptionError
from ensel.selection.problem import INFEASIBLE

_DEAP_OPERATORS = {
    "select": ("selTournament", "selBest", "selRandom", "selWorst", "selRoulette",
               "selStochasticUniversalSampling", "selDoubleTournament", "selLexicase"),
    "mate": ("cxOnePoint", "cxTwoPoint", "cxUniform"),
    "mutate": ("mutFlipBit", "mutShuffleIndexes", "mutInversion"),
}  # fmt: skip


class Fitness(base.Fitness):
    """A fitness that minimizes each of its losses, however many it is given."""

    weights: tuple[float, ...] = (-1.0,)

    def __init__(self, values: tuple[float, ...] = ()) -> None:
        if len(values) > 1:
            self.weights = (-1.0,) * len(values)
        super().__init__(values)

    def __deepcopy__(self, memo: object) -> "Fitness":
        return type(self)(self.values)


class Individual(list):
    """An ensemble as DEAP's tools expect it: a list of bits with a fitness."""

    def __init__(
        self, bits: Iterable[int], losses: tuple[float, ...] = (), fitness_type: type = Fitness
    ) -> None:
        super().__init__(bits)
        self.fitness = fitness_type(losses)

    def __deepcopy__(self, memo: object) -> "Individual":
        return Individual(self, self.fitness.values, type(self.fitness))


def to_individuals(population: Population, losses: np.ndarray) -> list[Individual]:
    """Return a population as DEAP's individuals. ``losses`` is (ensembles, objectives)."""
    pairs = zip(population.masks.tolist(), losses.tolist(), strict=True)
    return [Individual(bits, tuple(row)) for bits, row in pairs]


class _MaxFitness(base.Fitness):
    """A fitness of one value, where higher is better."""

    weights: tuple[float, ...] = (1.0,)


def operator_name(choice: object) -> str | None:
    """Return the name of an operator, given alone or with its arguments.

    A function that is not DEAP's has none.
    """
    name = choice.get("name") if isinstance(choice, Mapping) else choice
    if not callable(name):
        return str(name).removeprefix("deap.").removeprefix("tools.")
    # DEAP's own functions get their usual arguments, as their names do.
    known = chain.from_iterable(_DEAP_OPERATORS.values())
    return next((deap_name for deap_name in known if getattr(tools, deap_name) is name), None)


def wrap_operator(role: str, choice: Any, rate: float, sign: int = 1) -> Callable[..., Any]:
    """Wrap an operator that is written for DEAP, so that it works on an array of masks.

    ``choice`` is a function, the name of DEAP's or a plugin's, or a mapping of ``name`` and its
    arguments. ``sign`` is -1 where a higher objective is better.
    """
    arguments = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    function = arguments.pop("name", None)
    name = operator_name(choice)
    is_deaps = name in _DEAP_OPERATORS[role]
    if is_deaps:
        function = getattr(tools, str(name))
    elif name in (plugins := registry.parts("operator")):
        function = plugins[name]
    elif name is not None:
        raise OptionError(role, unknown("DEAP operator", name, [*_DEAP_OPERATORS[role], *plugins]))
    defaults: dict[str | None, dict[str, float]] = {
        "selTournament": {"tournsize": 2},
        "cxUniform": {"indpb": 0.5},
        "mutFlipBit": {"indpb": rate},
        "mutShuffleIndexes": {"indpb": rate},
    }
    operator = partial(function, **{**defaults.get(name, {}), **arguments})
    fitness_type = Fitness if sign > 0 else _MaxFitness

    def from_masks(population: np.ndarray) -> list[Individual]:
        return [Individual(bits, (), fitness_type) for bits in population.astype(np.int8).tolist()]

    def select(population: np.ndarray, losses: np.ndarray) -> np.ndarray:
        values = _positive_fitness(losses) if is_deaps else sign * losses
        scored_type = _MaxFitness if is_deaps else fitness_type
        pairs = zip(from_masks(population), values.tolist(), strict=True)
        individuals = [Individual(bits, (value,), scored_type) for bits, value in pairs]
        if name not in ("selBest", "selWorst"):
            return _as_masks(role, operator(individuals, len(individuals)), population.shape)
        # These return each individual once, so k of them fill the population, in random order.
        chosen = operator(individuals, k=arguments.get("k", len(individuals) // 2))
        indices = random.sample(range(len(individuals)), len(individuals))
        return np.array([chosen[index % len(chosen)] for index in indices], dtype=bool)

    def mate(population: np.ndarray, rate: float = rate) -> None:
        for row in range(1, len(population), 2):
            if random.random() < rate:
                pair = population[row - 1 : row + 1]
                pair[:] = _as_masks(role, operator(*from_masks(pair)), pair.shape)

    def mutate(population: np.ndarray) -> None:
        for row, individual in enumerate(from_masks(population)):
            # An operator with no rate for each bit gets DEAP's rate for each individual.
            if name != "mutInversion" or random.random() < rate:
                population[row] = _as_masks(role, operator(individual), (1, len(individual)))

    wrapped: dict[str, Callable[..., Any]] = {"select": select, "mate": mate, "mutate": mutate}
    if not is_deaps:  # A user's own may count on the pool's size.
        return wrapped[role]
    trial = np.eye(4, dtype=bool)  # Wrong arguments should show before any work is done.
    try:
        with seeded(0):
            if role == "select":
                select(trial, np.arange(4.0))
            elif role == "mate":
                mate(trial, rate=1)
            else:
                mutate(trial)
    except (TypeError, AssertionError, ZeroDivisionError) as error:
        raise OptionError(role, str(error)) from None
    return wrapped[role]


def on_population(operator: Callable[..., np.ndarray | None]) -> Callable[..., Population]:
    """Wrap an operator on masks, so that it works on a ``Population``.

    The operator may return new masks, or change them in place.
    """

    def wrapped(population: Population, *losses: np.ndarray) -> Population:
        masks = population.masks
        chosen = operator(masks, *losses)
        if chosen is not None:
            return Population.of(chosen)
        population.bits[:] = Population.of(masks).bits
        return population

    return wrapped


def _as_masks(role: str, individuals: Sequence[Individual], shape: tuple[int, ...]) -> np.ndarray:
    """Return an operator's individuals as masks, and refuse the wrong number or length."""
    count, n_bits = shape
    is_enough = isinstance(individuals, list | tuple) and len(individuals) == count
    if not is_enough or any(np.shape(individual) != (n_bits,) for individual in individuals):
        raise OptionError(role, f"must return {count} individual(s) of {n_bits} bits, as in DEAP")
    return np.array(individuals, dtype=bool)


def _positive_fitness(losses: np.ndarray) -> np.ndarray:
    """Turn losses into a fitness above 0, as roulette wheels need.

    It is the distance from the worst allowed loss. Ensembles over the budget get next to none.
    """
    allowed = losses < INFEASIBLE
    scored = losses[allowed] if allowed.any() else losses
    least = 1e-12 * (np.ptp(scored) or 1)
    over = least * INFEASIBLE / np.maximum(losses, INFEASIBLE)
    return np.where(losses <= scored.max(), scored.max() - losses + 1000 * least, over)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generator that DEAP draws from, and give the caller's state back after."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
