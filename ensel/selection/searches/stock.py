"""DEAP's own operators, wrapped to work on the population array."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools

from ensel.core.messages import unknown
from ensel.parts.options import OptionError
from ensel.selection.problem import INFEASIBLE
from ensel.selection.searches.operators import Individual

_STOCK = {
    "select": ("selTournament", "selBest", "selRandom", "selWorst", "selRoulette",
               "selStochasticUniversalSampling", "selDoubleTournament", "selLexicase"),
    "mate": ("cxOnePoint", "cxTwoPoint", "cxUniform"),
    "mutate": ("mutFlipBit", "mutShuffleIndexes", "mutInversion"),
}  # fmt: skip


class _Merit(base.Fitness):
    weights: Any = (1.0,)


def stock(role: str, choice: str | Mapping[str, Any], rate: float) -> Callable[..., Any]:
    """One of DEAP's operators, wrapped to work on the population array.

    ``choice`` is its name, or a mapping of ``name`` and its arguments.
    """
    arguments = {"name": choice} if isinstance(choice, str) else dict(choice)
    name = str(arguments.pop("name", None)).removeprefix("deap.").removeprefix("tools.")
    if name not in _STOCK[role]:
        raise OptionError(role, unknown("DEAP operator", name, _STOCK[role]))
    usual: Any = {"selTournament": {"tournsize": 2}, "cxUniform": {"indpb": 0.5}}.get(name, {})
    if name in ("mutFlipBit", "mutShuffleIndexes"):
        usual = {"indpb": rate}
    operator = partial(getattr(tools, name), **{**usual, **arguments})

    def select(population: np.ndarray, losses: np.ndarray) -> np.ndarray:
        pairs = zip(population.tolist(), _merits(losses).tolist(), strict=True)
        people = [Individual(bits, (merit,), _Merit) for bits, merit in pairs]
        if name not in ("selBest", "selWorst"):
            return np.array(operator(people, len(people)), dtype=bool)
        # These return each individual once, so k of them share all the places, in random pairs.
        chosen = operator(people, k=arguments.get("k", len(people) // 2))
        places = random.sample(range(len(people)), len(people))
        return np.array([chosen[place % len(chosen)] for place in places], dtype=bool)

    def mate(population: np.ndarray) -> None:
        for row in range(1, len(population), 2):
            if random.random() < rate:
                population[row - 1 : row + 1] = operator(*population[row - 1 : row + 1].tolist())

    def mutate(population: np.ndarray) -> None:
        for row, bits in enumerate(population.tolist()):
            # An operator with no rate for each bit gets DEAP's rate for each individual.
            if name != "mutInversion" or random.random() < rate:
                population[row] = operator(bits)[0]

    wrapped: dict[str, Callable[..., Any]] = {"select": select, "mate": mate, "mutate": mutate}
    trial = np.eye(4, dtype=bool)
    try:
        with seeded(0):
            if role == "mate":
                operator(*trial[:2].tolist())
            else:
                wrapped[role](*([trial, np.arange(4.0)] if role == "select" else [trial]))
    except (TypeError, AssertionError, ZeroDivisionError) as error:
        raise OptionError(role, str(error)) from None
    return wrapped[role]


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
