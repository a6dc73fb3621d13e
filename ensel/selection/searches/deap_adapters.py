"""Ensembles as DEAP's individuals, and DEAP's operators on an array of masks."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools

from ensel.core.messages import unknown
from ensel.diversity.populations import Population
from ensel.parts import registry
from ensel.parts.options import OptionError
from ensel.selection.problem import INFEASIBLE

_STOCK = {
    "select": ("selTournament", "selBest", "selRandom", "selWorst", "selRoulette",
               "selStochasticUniversalSampling", "selDoubleTournament", "selLexicase"),
    "mate": ("cxOnePoint", "cxTwoPoint", "cxUniform"),
    "mutate": ("mutFlipBit", "mutShuffleIndexes", "mutInversion"),
}  # fmt: skip


class Fitness(base.Fitness):
    """Losses, as many as it is given."""

    weights: Any = (-1.0,)

    def __init__(self, values: tuple[float, ...] = ()) -> None:
        if len(values) > 1:
            self.weights = (-1.0,) * len(values)
        super().__init__(values)

    def __deepcopy__(self, memo: Any) -> "Fitness":
        return type(self)(self.values)


class Individual(list):
    """An ensemble as DEAP's tools expect it: a list of bits with a fitness."""

    def __init__(self, bits: Any, losses: tuple[float, ...] = (), kind: type = Fitness) -> None:
        super().__init__(bits)
        self.fitness = kind(losses)

    def __deepcopy__(self, memo: Any) -> "Individual":
        return Individual(self, self.fitness.values, type(self.fitness))


def individuals(population: Population, losses: np.ndarray) -> list[Individual]:
    """``losses`` is (ensembles, objectives)."""
    pairs = zip(population.masks.tolist(), losses.tolist(), strict=True)
    return [Individual(bits, tuple(own)) for bits, own in pairs]


class _Merit(base.Fitness):
    weights: Any = (1.0,)


def operator_name(choice: Any) -> str | None:
    """The name by which an operator is given, alone or with its arguments."""
    name = choice.get("name") if isinstance(choice, Mapping) else choice
    if not callable(name):
        return str(name).removeprefix("deap.").removeprefix("tools.")
    # DEAP's own functions get their usual arguments, as their names do.
    return next(
        (own for names in _STOCK.values() for own in names if getattr(tools, own) is name), None
    )


def stock(role: str, choice: Any, rate: float, sign: int = 1) -> Callable[..., Any]:
    """An operator that is written for DEAP, wrapped to work on an array of masks.

    ``choice`` is a function, the name of DEAP's or a plugin's, or a mapping of ``name`` and its
    arguments. ``sign`` is -1 where a higher objective is better.
    """
    arguments = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    function = arguments.pop("name", None)
    name = operator_name(choice)
    is_stock = name in _STOCK[role]
    if is_stock:
        function = getattr(tools, str(name))
    elif name in (own := registry.parts("operator")):
        function = own[name]
    elif name is not None:
        raise OptionError(role, unknown("DEAP operator", name, [*_STOCK[role], *own]))
    usual: Any = {"selTournament": {"tournsize": 2}, "cxUniform": {"indpb": 0.5}}.get(str(name), {})
    if name in ("mutFlipBit", "mutShuffleIndexes"):
        usual = {"indpb": rate}
    operator = partial(function, **{**usual, **arguments})
    kind = Fitness if sign > 0 else _Merit

    def people_of(population: np.ndarray) -> list[Individual]:
        return [Individual(bits, (), kind) for bits in population.astype(np.int8).tolist()]

    def select(population: np.ndarray, losses: np.ndarray) -> np.ndarray:
        values, own = (_merits(losses), _Merit) if is_stock else (sign * losses, kind)
        pairs = zip(people_of(population), values.tolist(), strict=True)
        people = [Individual(bits, (value,), own) for bits, value in pairs]
        if name not in ("selBest", "selWorst"):
            return _as_masks(role, operator(people, len(people)), population.shape)
        # These return each individual once, so k of them share all the places, in random pairs.
        chosen = operator(people, k=arguments.get("k", len(people) // 2))
        places = random.sample(range(len(people)), len(people))
        return np.array([chosen[place % len(chosen)] for place in places], dtype=bool)

    def mate(population: np.ndarray, rate: float = rate) -> None:
        for row in range(1, len(population), 2):
            if random.random() < rate:
                pair = population[row - 1 : row + 1]
                pair[:] = _as_masks(role, operator(*people_of(pair)), pair.shape)

    def mutate(population: np.ndarray) -> None:
        for row, one in enumerate(people_of(population)):
            # An operator with no rate for each bit gets DEAP's rate for each individual.
            if name != "mutInversion" or random.random() < rate:
                population[row] = _as_masks(role, operator(one), (1, len(one)))

    wrapped: dict[str, Callable[..., Any]] = {"select": select, "mate": mate, "mutate": mutate}
    if not is_stock:  # A user's own may count on the pool's size.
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


def on_population(operator: Callable[..., Any]) -> Callable[..., Population]:
    """An operator on masks, as one on a ``Population``. It may return them or change them."""

    def wrapped(population: Population, *losses: np.ndarray) -> Population:
        masks = population.masks
        chosen = operator(masks, *losses)
        if chosen is not None:
            return Population.of(chosen)
        population.bits[:] = Population.of(masks).bits
        return population

    return wrapped


def _as_masks(role: str, people: Any, shape: tuple[int, ...]) -> np.ndarray:
    count, n_bits = shape
    is_enough = isinstance(people, list | tuple) and len(people) == count
    if not is_enough or any(np.shape(one) != (n_bits,) for one in people):
        raise OptionError(role, f"must return {count} individual(s) of {n_bits} bits, as in DEAP")
    return np.array(people, dtype=bool)


def _merits(losses: np.ndarray) -> np.ndarray:
    """A fitness above 0, as roulette wheels need. Ensembles over the budget get next to none."""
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
