"""Genetic operators on a whole population, held as one (individuals, members) boolean array."""

from typing import Any

import numpy as np
from deap import base

from ensel.core.kernels import kernel

Rng = np.random.Generator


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


def tournament(population: np.ndarray, losses: np.ndarray, rng: Rng) -> np.ndarray:
    """Each place goes to the better of two random individuals."""
    return _tournament(population, losses, rng.random(2 * len(population)))


def one_point(population: np.ndarray, rate: float, rng: Rng) -> None:
    """Neighbours exchange their tails, with probability ``rate``."""
    _one_point(population, rate, rng.random(len(population)))


def flip(population: np.ndarray, rate: float, rng: Rng) -> None:
    """Flip each bit with probability ``rate``. Only the gaps between flips are drawn."""
    bits, position = population.reshape(-1), -1
    while rate and position < len(bits):
        gaps = rng.standard_exponential(int(len(bits) * rate * 1.2) + 16)
        position = _flip(bits, position, gaps, rate)


def repair(population: np.ndarray, min_size: int, max_size: int, rng: Rng) -> None:
    """Add or drop random members where an ensemble's size is out of bounds."""
    gaps, needed = _gaps(population, min_size, max_size)
    if needed:
        _repair(population, gaps, rng.random(needed))


@kernel
def _tournament(population: np.ndarray, losses: np.ndarray, draws: np.ndarray) -> np.ndarray:
    chosen, count = np.empty_like(population), len(population)
    for row in range(count):
        first, second = int(draws[2 * row] * count), int(draws[2 * row + 1] * count)
        source, target = (
            population[first if losses[first] <= losses[second] else second],
            chosen[row],
        )
        for member in range(len(source)):
            target[member] = source[member]
    return chosen


@kernel
def _one_point(population: np.ndarray, rate: float, draws: np.ndarray) -> None:
    for row in range(1, len(population), 2):
        if draws[row - 1] < rate:
            cut = 1 + int(draws[row] * (population.shape[1] - 1))
            first, second = population[row - 1, cut:], population[row, cut:]
            for member in range(len(first)):
                first[member], second[member] = second[member], first[member]


@kernel
def _flip(bits: np.ndarray, position: int, gaps: np.ndarray, rate: float) -> int:
    scale = -1 / np.log1p(-rate)
    for gap in gaps:
        position += 1 + int(min(gap * scale, len(bits)))
        if position >= len(bits):
            break
        bits[position] = not bits[position]
    return position


@kernel
def _gaps(population: np.ndarray, min_size: int, max_size: int) -> tuple[np.ndarray, int]:
    gaps, needed = np.empty(len(population), np.int64), 0
    for row, bits in enumerate(population.view(np.uint8)):
        size = 0
        for member in range(len(bits)):
            size += bits[member]
        gaps[row] = min(max(size, min_size), max_size) - size
        needed += abs(gaps[row])
    return gaps, needed


@kernel
def _repair(population: np.ndarray, gaps: np.ndarray, draws: np.ndarray) -> None:
    options, used = np.empty(population.shape[1] + 1, np.int64), 0
    for row in np.flatnonzero(gaps):
        wanted, count = gaps[row] > 0, 0
        for member in range(population.shape[1]):
            options[count] = member
            count += population[row, member] != wanted
        for _ in range(abs(gaps[row])):
            slot = int(draws[used] * count)
            population[row, options[slot]] = wanted
            count, used = count - 1, used + 1
            options[slot] = options[count]
