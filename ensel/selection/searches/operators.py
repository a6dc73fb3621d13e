"""Apply genetic operators to a whole population at once. All but ``tournament`` work in place."""

import numpy as np

from ensel.core.kernels import kernel
from ensel.core.simd import popcount
from ensel.diversity.populations import ONE, Population, list_members, toggle

Rng = np.random.Generator


def tournament(population: Population, losses: np.ndarray, rng: Rng) -> Population:
    """Return a new population, in which each is the better of two random individuals."""
    winners = np.empty_like(population.bits)
    _tournament(population.bits, losses, rng.random(2 * len(winners)), winners)
    return Population(winners, population.n_members)


def one_point(population: Population, rate: float, rng: Rng) -> None:
    """Cross each pair of neighbours at one random point, with probability ``rate``."""
    _one_point(population.bits, population.n_members, rate, rng.random(len(population.bits)))


def flip(population: Population, rate: float, rng: Rng) -> None:
    """Flip each bit with probability ``rate``. Only the gaps between flips are drawn."""
    bits, n_members = population
    length = len(bits) * n_members
    position = -1
    while rate and position < length:
        gaps = rng.standard_exponential(int(length * rate * 1.2) + 16)  # Nearly always enough.
        position = _flip(bits, n_members, position, gaps, rate)


def repair(population: Population, min_size: int, max_size: int, rng: Rng) -> None:
    """Add or drop random members where an ensemble's size is out of bounds."""
    missing = np.empty(len(population.bits), np.int64)
    n_changes = _count_missing(population.bits, min_size, max_size, missing)
    if n_changes:
        _repair(population.bits, population.n_members, missing, rng.random(n_changes))


def keep_elite(
    elite: int, old: Population, old_losses: np.ndarray, new: Population, new_losses: np.ndarray
) -> tuple[Population, np.ndarray]:
    """Overwrite the first ``elite`` new individuals with the best old ones, losses included."""
    _keep_elite(elite, old.bits, old_losses, new.bits, new_losses)
    return new, new_losses


@kernel
def _keep_elite(
    elite: int, old: np.ndarray, old_losses: np.ndarray, new: np.ndarray, new_losses: np.ndarray
) -> None:
    remaining = old_losses.copy()
    for row in range(elite):
        best = remaining.argmin()
        remaining[best] = np.inf
        new_losses[row] = old_losses[best]
        for word in range(old.shape[1]):
            new[row, word] = old[best, word]


@kernel
def _tournament(
    bits: np.ndarray, losses: np.ndarray, draws: np.ndarray, winners: np.ndarray
) -> None:
    count = len(bits)
    for row in range(count):
        first = int(draws[2 * row] * count)
        second = int(draws[2 * row + 1] * count)
        winner = first if losses[first] <= losses[second] else second
        for word in range(bits.shape[1]):
            winners[row, word] = bits[winner, word]


@kernel
def _one_point(bits: np.ndarray, n_members: int, rate: float, draws: np.ndarray) -> None:
    for row in range(1, len(bits), 2):
        if draws[row - 1] < rate:
            cut = 1 + int(draws[row] * (n_members - 1))
            # Exchange the bits from the cut on: part of its word, and all of each later one.
            tail = ~np.uint64(0) << np.uint64(cut % 64)
            for word in range(cut // 64, bits.shape[1]):
                differ = (bits[row - 1, word] ^ bits[row, word]) & tail
                bits[row - 1, word] ^= differ
                bits[row, word] ^= differ
                tail = ~np.uint64(0)


@kernel
def _flip(bits: np.ndarray, n_members: int, position: int, gaps: np.ndarray, rate: float) -> int:
    """Flip a bit after each gap, and return the position at which the gaps ended.

    ``position`` runs through all the individuals' members.
    """
    length = len(bits) * n_members
    # Scaled by this and rounded down, an exponential draw is a geometric one.
    scale = -1 / np.log1p(-rate)
    for gap in gaps:
        position += 1 + int(min(gap * scale, length))
        if position >= length:
            break
        row, member = divmod(np.uint64(position), np.uint64(n_members))
        bits[row, member >> np.uint64(6)] ^= ONE << (member & np.uint64(63))
    return position


@kernel
def _count_missing(bits: np.ndarray, min_size: int, max_size: int, missing: np.ndarray) -> int:
    """Fill in how many members each lacks, or below 0 has too many. Returns the total of both."""
    n_changes = 0
    for row in range(len(bits)):
        size = 0
        for word in range(bits.shape[1]):
            size += popcount(bits[row, word])
        missing[row] = min(max(size, min_size), max_size) - size
        n_changes += abs(missing[row])
    return n_changes


@kernel
def _repair(bits: np.ndarray, n_members: int, missing: np.ndarray, draws: np.ndarray) -> None:
    """Flip as many distinct random bits as each ensemble is ``missing``, or has too many."""
    candidates = np.empty(n_members + 64, np.int64)
    free = np.empty(bits.shape[1], np.uint64)
    used = 0
    for row in range(len(bits)):
        if missing[row] == 0:
            continue
        for word in range(len(free)):
            free[word] = ~bits[row, word] if missing[row] > 0 else bits[row, word]
        count = list_members(free, candidates)
        while candidates[count - 1] >= n_members:  # The last word's spare bits.
            count -= 1
        # Draw without replacement: the last candidate fills the gap.
        for _ in range(abs(missing[row])):
            slot = int(draws[used] * count)
            toggle(bits[row], candidates[slot])
            used += 1
            count -= 1
            candidates[slot] = candidates[count]
