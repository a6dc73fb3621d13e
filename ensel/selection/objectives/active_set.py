"""Keep a large ensemble's best weights up to date as a search changes one member at a time."""

import numpy as np

from ensel.core.kernels import kernel
from ensel.fusion.blend import best_weights


class ActiveSet:
    """Solves the problem of ``best_weights`` for some members, from its solution for the last ones.

    Let A be the *active* members, which have weight. This keeps the inverse of the Hessian's block
    for A, and that inverse times A's rows of the Hessian. A member comes or goes by one update of
    rank one, which takes a factor of A's size less work than solving anew.
    """

    def __init__(self, linear_term: np.ndarray, hessian: np.ndarray) -> None:
        self._linear_term, self._hessian = linear_term, hessian
        self._solve_anew(np.empty(0, int))

    def moved_to(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the active ones of these members, their weights, and the product that is kept."""
        for _ in range(len(members) // 4):
            weights = self._inverse @ self._linear_term[self._active]
            is_member = np.isin(self._active, members)
            idle = np.setdiff1d(members, self._active, assume_unique=True)
            descents = self._linear_term[idle] - self._hessian[idle][:, self._active] @ weights
            if not is_member.all():
                self._remove(int(is_member.argmin()))
            elif weights.min(initial=1) <= 0:
                self._remove(int(weights.argmin()))
            elif descents.max(initial=0) > 1e-7:
                self._add(idle[descents.argmax()])
            else:
                return self._active, weights, self._product
        # The members are too unlike the last ones.
        block = self._hessian[members][:, members]
        weights = best_weights(block, self._linear_term[members], np.ones(len(members), bool))[0]
        self._solve_anew(members[weights > 0])
        return self._active, weights[weights > 0], self._product

    def _solve_anew(self, active: np.ndarray) -> None:
        rows = self._hessian[active]
        self._active = active
        self._inverse = np.linalg.inv(rows[:, active])
        self._product = self._inverse @ rows

    def _add(self, member: int) -> None:
        """Border the inverse with one more member."""
        displaced = self._product[:, member].copy()
        row = self._hessian[member] - self._hessian[member, self._active] @ self._product
        pivot = row[member]
        _subtract_outer(self._product, displaced, row / pivot)
        self._product = np.vstack([self._product, row / pivot])
        direction = np.append(displaced, -1)
        self._inverse = np.pad(self._inverse, (0, 1))
        _subtract_outer(self._inverse, direction, -direction / pivot)
        self._active = np.append(self._active, member)

    def _remove(self, index: int) -> None:
        """Eliminate one active member, and move the last one into its place."""
        column = self._inverse[:, index] / self._inverse[index, index]
        _subtract_outer(self._product, column, self._product[index].copy())
        _subtract_outer(self._inverse, column, self._inverse[index].copy())
        self._active = self._active.copy()
        for array in (self._active, self._product, self._inverse, self._inverse.T):
            array[index] = array[-1]
        self._active, self._product = self._active[:-1], self._product[:-1]
        self._inverse = self._inverse[:-1, :-1].copy()


@kernel
def _subtract_outer(matrix: np.ndarray, column: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(column)):
        for j in range(len(row)):
            matrix[i, j] -= column[i] * row[j]
