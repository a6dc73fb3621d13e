"""Ensembles in the form that DEAP's tools expect."""

from typing import Any

import numpy as np
from deap import base

from ensel.diversity.populations import Population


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
