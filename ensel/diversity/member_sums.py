"""Each ensemble's sum of its members' rows, for objectives that need it on every sample."""

from collections.abc import Iterator

import numpy as np

from ensel.core.kernels import kernel
from ensel.diversity.populations import GROUP, Population

_BLOCK = 2**15  # Sums that stay in the processor's cache.


def member_sums(
    table: np.ndarray, weights: np.ndarray, population: Population
) -> Iterator[np.ndarray]:
    """``(masks * weights) @ table`` in blocks of ensembles, and in the type of ``weights``.

    ``table`` is (members, samples). Members are subtracted too, so the sums must be exact.
    """
    step = max(1, _BLOCK // table.shape[1])
    for start in range(0, len(population.bits), GROUP):
        group = population.take(slice(start, start + GROUP))
        usual = group.consensus().masks * weights
        base = add_rows(table, usual, np.zeros(table.shape[1], weights.dtype))[0]
        changes = group.masks * weights - usual
        for first in range(0, len(changes), step):
            yield add_rows(table, changes[first : first + step], base)


@kernel
def add_rows(table: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """``start + weights @ table``, for (ensembles, members) weights that are mostly 0."""
    sums = np.empty((len(weights), len(start)), start.dtype)
    members = np.zeros(len(table) + 3, np.int64)
    factors = np.zeros(len(table) + 3, weights.dtype)
    for row in range(len(weights)):
        count = 0
        for member in range(len(table)):
            members[count] = member
            factors[count] = weights[row, member]
            count += weights[row, member] != 0
        factors[count] = factors[count + 1] = factors[count + 2] = 0
        total = sums[row]
        for sample in range(len(start)):
            total[sample] = start[sample]
        for slot in range(0, count, 4):  # Four members to a pass, in their order.
            a = factors[slot]
            b = factors[slot + 1]
            c = factors[slot + 2]
            d = factors[slot + 3]
            first, second = table[members[slot]], table[members[slot + 1]]
            third = table[members[slot + 2]]
            fourth = table[members[slot + 3]]
            for at in range(len(start)):
                so_far = total[at] + a * first[at] + b * second[at]
                total[at] = so_far + c * third[at] + d * fourth[at]
    return sums
