"""Define the ten diversity measures of Kuncheva and Whitaker (2003), as Ko et al. use them.

Four are defined on pairs. The other six are defined on an ensemble; taking the ensemble of two
gives their pairwise form, so each formula stands once.

For a pair, ``a`` is the share of samples that both get right, ``b`` only the first, ``c`` only the
second, and ``d`` neither.
"""

from collections.abc import Callable

import numpy as np

from ensel import register
from ensel.core.outputs import Outputs
from ensel.diversity.bits import common_errors
from ensel.diversity.counting import ExcessWrong, SamplesWithErrors
from ensel.diversity.pairs import add_objectives
from ensel.diversity.populations import Population
from ensel.diversity.scorers import BitScorer, Scorer, TableScorer
from ensel.parts import registry

Array = np.ndarray
_Size = Array | int  # Each ensemble's, or 2 for pairs.
_Counter = type[ExcessWrong | SamplesWithErrors]

registry.when_added("pairwise measure", add_objectives)


def _ratio(numerator: Array, denominator: Array, undefined: Array | float) -> Array:
    """Divide, and give ``undefined`` where the denominator is 0."""
    if np.count_nonzero(denominator) == np.size(denominator):
        return numerator / denominator
    defined = denominator != 0
    return np.where(defined, numerator / np.where(defined, denominator, 1), undefined)


@register.pairwise_measure("dm", better="higher", range=(0, 1))
def disagreement(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Disagreement: the share of samples that only one member gets right."""
    return b + c


@register.pairwise_measure("df", better="lower", range=(0, 1))
def double_fault(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Double fault: the share of samples that both members get wrong."""
    return d


@register.pairwise_measure("q", better="lower", range=(-1, 1))
def yule_q(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Yule's Q statistic."""
    return _ratio(a * d - b * c, a * d + b * c, b + c == 0)


@register.pairwise_measure("cor", better="lower", range=(-1, 1))
def correlation(a: Array, b: Array, c: Array, d: Array) -> Array:
    """The correlation between two members' being right."""
    return _ratio(a * d - b * c, np.sqrt((a + b) * (c + d) * (a + c) * (b + d)), b + c == 0)


# With w of an ensemble's members wrong on a sample, these take the ensemble's size, the number of
# samples, the sum of w, and one more sum over samples: of w squared (`squares`), of
# max(2 w - size, 0) (`excess`), or of w > 0 (`failed`).


def kohavi_wolpert(size: _Size, n: int, wrong: Array, squares: Array) -> Array:
    """Kohavi-Wolpert variance."""
    # The numerator is the sum of w (size - w), the pairs with one right and one wrong.
    return (size * wrong - squares) / (n * size**2)


def interrater(size: _Size, n: int, wrong: Array, squares: Array) -> Array:
    """Interrater agreement."""
    by_chance = (size - 1) * wrong * (n * size - wrong)
    return 1 - _ratio((size * wrong - squares) * n * size, by_chance, 0)


def difficulty(size: _Size, n: int, wrong: Array, squares: Array) -> Array:
    """Difficulty: the variance, over samples, of the share of members that are right."""
    return (squares * n - wrong**2) / (n * size) ** 2


def generalized(size: _Size, n: int, wrong: Array, squares: Array) -> Array:
    """Generalized diversity."""
    # 1 - P(two random members are both wrong) / P(one is wrong).
    return 1 - _ratio(squares - wrong, (size - 1) * wrong, 1)


def entropy(size: _Size, n: int, wrong: Array, excess: Array) -> Array:
    """Entropy: how near the members come to an even split between right and wrong."""
    # The numerator is the sum of min(w, size - w).
    return (wrong - excess) / (n * (size // 2))


def coincident_failure(size: _Size, n: int, wrong: Array, failed: Array) -> Array:
    """Coincident failure diversity."""
    return _ratio(size * failed - wrong, (size - 1) * failed, 0)


class _Counted(BitScorer):
    """Score by a formula whose last sum needs a pass over the samples."""

    def __init__(self, outputs: Outputs, formula: Callable[..., Array], count: _Counter) -> None:
        self._n = outputs.n_samples
        self._formula = formula
        self._count = count(outputs)

    def of_population(self, population: Population) -> Array:
        size, wrong, counted = self._count(population)
        return self._formula(size, self._n, wrong, counted)


def _register(
    name: str,
    formula: Callable[..., Array],
    better: register.Better,
    lowest: int = 0,
    count: _Counter | None = None,
    in_pair: Callable[[Array, Array], Array] = lambda single, both: single + 4 * both,
) -> None:
    """Register a formula both as a pairwise measure and as an objective on ensembles.

    ``count`` makes the last sum, which is that of w squared by default.

    ``in_pair`` gives that sum for a pair, from the shares with one and with both members wrong.
    """

    def on_pair(a: Array, b: Array, c: Array, d: Array) -> Array:
        return formula(2, 1, b + c + 2 * d, in_pair(b + c, d))

    def on_ensemble(outputs: Outputs) -> Scorer:
        if count:
            return _Counted(outputs, formula, count)
        n = outputs.n_samples
        # The block of common errors sums to that of w squared, and its diagonal to that of w.
        return TableScorer(common_errors(outputs), lambda size, *sums: formula(size, n, *sums))

    on_pair.__doc__ = on_ensemble.__doc__ = formula.__doc__
    register.pairwise_measure(name, better=better, range=(lowest, 1))(on_pair)
    register.objective(name, better=better, prepared=True, min_size=2)(on_ensemble)


_register("kw", kohavi_wolpert, "higher")
_register("int", interrater, "lower", lowest=-1)
_register("diff", difficulty, "lower")
_register("gd", generalized, "higher")
_register("en", entropy, "higher", count=ExcessWrong, in_pair=lambda single, both: 2 * both)
_register("cfd", coincident_failure, "higher", count=SamplesWithErrors, in_pair=np.add)
