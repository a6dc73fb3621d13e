"""Define objectives from later papers, which follow from the errors that members share."""

import numpy as np

from ensel import register
from ensel.core.kernels import kernel
from ensel.core.outputs import Outputs
from ensel.diversity.bits import common_errors
from ensel.diversity.populations import Population
from ensel.diversity.scorers import Scorer, TableScorer

_AIMED_MARGIN = 0.075  # As Martínez-Muñoz and Suárez set it.
_MOST_FOR_TRIPLES = 320  # Members. Their table then takes 131 MB.


def _mean_of_block(table: np.ndarray) -> Scorer:
    """Return a scorer of the mean over all ordered pairs, each member with itself included."""
    return TableScorer(table, lambda size, _, block: block / size**2)


@register.objective("tandem", better="lower", prepared=True)
def tandem(outputs: Outputs) -> Scorer:
    """How often two members drawn at random both err (Masegosa et al., 2020)."""
    return _mean_of_block(common_errors(outputs) / outputs.n_samples)


@register.objective("quadratic", better="lower", prepared=True)
def quadratic(outputs: Outputs) -> Scorer:
    """Errors, and common errors as a share of each member's own (Zhang et al., 2006)."""
    common = common_errors(outputs)
    shares = common / np.maximum(common.diagonal(), 1)
    table = (shares + shares.T) / 2
    np.fill_diagonal(table, outputs.errors)
    return _mean_of_block(table)


@register.objective("margin_distance", better="lower", prepared=True)
def margin_distance(outputs: Outputs) -> Scorer:
    """The distance from a small, even margin on every sample (Martínez-Muñoz, Suárez, 2004)."""
    # A member's signature is +1 where it is right, and -1 where it is wrong.
    # A signature less the aim is `top - 2 * wrong`, and the table holds their mean products.
    top = 1 - _AIMED_MARGIN
    errors = outputs.errors
    both = common_errors(outputs) / outputs.n_samples
    return _mean_of_block(top**2 - 2 * top * (errors[:, None] + errors) + 4 * both)


@register.objective("focal", better="higher", prepared=True, min_size=2)
def focal(outputs: Outputs) -> Scorer:
    """The mean over members of gd on the samples that the member gets wrong (Wu et al., 2021)."""
    return _Focal(outputs)


class _Focal(Scorer):
    """Score by the mean of generalized diversity (gd) over each member's errors.

    With w members wrong on a sample, gd needs the sums of w and of its square.
    """

    def __init__(self, outputs: Outputs) -> None:
        self._common = common_errors(outputs).astype(float)
        wrong = ~outputs.oracle
        self._wrong = wrong[wrong.any(axis=1)].astype(np.float32)
        self._triples = None
        if outputs.n_members <= _MOST_FOR_TRIPLES and outputs.n_samples < 2**24:
            # triples[i, j, k] counts the samples that all three get wrong, exactly in float32.
            by_member = (self._wrong[column > 0] for column in self._wrong.T)
            self._triples = np.array([rows.T @ rows for rows in by_member], np.int32)
            self._base = np.zeros(outputs.n_members, bool)
            self._pairs = np.zeros(self._common.shape, np.int64)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        float_masks = masks.astype(float)
        if self._triples is None:
            squares = np.square(float_masks @ self._wrong.T) @ self._wrong
        else:
            majority = Population.of(masks).consensus().masks[0]
            squares = _squares(masks, majority, self._triples, self._base, self._pairs)
        return _mean_diversity(masks, float_masks @ self._common, squares)


@kernel
def _squares(
    masks: np.ndarray, target: np.ndarray, triples: np.ndarray, base: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return (ensembles, members): the sum of w squared over each member's errors.

    ``pairs`` is ``triples`` summed over the members in ``base``. Both are brought up to the
    population's ``target`` members, and each ensemble then costs only its differences from those.
    """
    for moved in np.flatnonzero(target != base):
        pairs += (1 if target[moved] else -1) * triples[moved]
        base[moved] = target[moved]
    start = np.zeros(len(base), np.int64)
    squares = np.empty(masks.shape, np.int64)
    for base_member in np.flatnonzero(base):
        start += pairs[base_member]
    # With w = w_base + the signed differences, its square is w_base squared, twice each difference
    # times w_base, each difference squared, and twice each pair of differences.
    for row in range(len(masks)):
        total = squares[row]
        changed = np.flatnonzero(masks[row] != base)
        total[:] = start
        for slot, first in enumerate(changed):
            sign = -2 if base[first] else 2
            with_base = pairs[first]
            alone = triples[first, first]
            for member in range(len(total)):
                total[member] += sign * with_base[member] + alone[member]
            for second in changed[:slot]:
                both = 2 if base[first] == base[second] else -2
                line = triples[first, second]
                for member in range(len(total)):
                    total[member] += both * line[member]
    return squares


@kernel
def _mean_diversity(masks: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return each ensemble's mean gd, over those of its members that make any error.

    On one member's errors, gd is 1 - (sum of w squared / sum of w - 1) / (size - 1).
    """
    values = np.zeros(len(masks))
    for row in range(len(masks)):
        size = masks[row].sum()
        count = 0
        total = 0.0
        for member in range(masks.shape[1]):
            if masks[row, member] and sums[row, member] > 0:
                count += 1
                total += squares[row, member] / sums[row, member] - 1
        values[row] = 1 - total / count / max(size - 1, 1) if count else 0
    return values
