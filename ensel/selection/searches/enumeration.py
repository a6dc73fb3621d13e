"""Search by trying ensembles, without learning from them."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ensel import register
from ensel.core import limits
from ensel.parts.options import Count
from ensel.selection.problem import Outline, Problem, random_masks

_BATCH = 2048


@register.search("random", sample_weight=True)
def random(problem: Problem, rng: np.random.Generator, *, tries: Count = 1000) -> np.ndarray:
    """The best of some random ensembles."""
    sizes = rng.integers(problem.min_size, problem.max_size + 1, tries)
    batches = np.split(np.sort(sizes), range(_BATCH, tries, _BATCH))
    return _best(problem, (random_masks(batch, problem.n_members, rng) for batch in batches))


def _check_size(outline: Outline, options: object) -> None:
    """Refuse a search that is too large. A few sizes are enough to tell."""
    sizes = range(outline.min_size, min(outline.max_size, outline.min_size + 64) + 1)
    total = sum(math.comb(outline.n_members, size) for size in sizes)
    limits.check("ensembles for an exhaustive search", total)


@register.search("exhaustive", random=False, check=_check_size, sample_weight=True)
def exhaustive(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """The best of all ensembles, and the smallest at a tie."""
    return _best(problem, _all_masks(problem))


def _all_masks(problem: Problem) -> Iterator[np.ndarray]:
    """Yield every ensemble of the allowed sizes in batches, the smallest first."""
    for size in range(problem.min_size, problem.max_size + 1):
        stream = itertools.chain.from_iterable(
            itertools.combinations(range(problem.n_members), size)
        )
        while len(flat := np.fromiter(itertools.islice(stream, _BATCH * size), np.int64)):
            masks = np.zeros((len(flat) // size, problem.n_members), bool)
            np.put_along_axis(masks, flat.reshape(-1, size), True, axis=1)
            yield masks


def _best(problem: Problem, batches: Iterable[np.ndarray]) -> np.ndarray:
    """Return the members of the first ensemble with the lowest loss."""
    lowest = np.inf
    best = np.empty(0)
    for masks in batches:
        losses = problem.loss(masks)
        if losses.min() < lowest:
            lowest = losses.min()
            best = masks[losses.argmin()]
    return np.flatnonzero(best)
