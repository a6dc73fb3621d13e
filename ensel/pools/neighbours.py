"""Find exact Euclidean nearest neighbours, by float32 products over the cells that matter.

The training rows are cut into cells along their principal axes. A query meets its own cell first,
and then only the cells whose box is nearer than its k-th neighbour so far. The float32 products
only screen: whatever comes within their rounding error of that neighbour is measured in float64.
Of equally distant rows, the earlier one wins.
"""

from typing import Self

import numpy as np

from ensel.core.kernels import kernel
from ensel.pools.fitting import LikeliestClass

_CELL = 96  # Training rows in a cell, at most.
_AXES = 8  # Principal axes that bound a cell.
_BLOCK = 2048  # Queries handled together.


class NearestNeighbours(LikeliestClass):
    """A vote among the ``n_neighbors`` nearest training rows."""

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        # Keep the rows in float32 if that loses nothing.
        narrow = X.astype(np.float32)
        self.rows_ = narrow if np.array_equal(narrow, X) else np.array(X, dtype=float)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        codes = self.codes_[nearest(self.rows_, X, min(self.n_neighbors, len(self.rows_)))]
        cells = codes + len(self.classes_) * np.arange(len(X))[:, None]
        votes = np.bincount(cells.ravel(), minlength=len(X) * len(self.classes_))
        return votes.reshape(len(X), -1) / codes.shape[1]


def nearest(train: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """Return (queries, k) indices of the nearest training rows, the nearest first."""
    return Index(train).nearest(queries, k)


class Index:
    """Training rows, cut into cells once for any number of queries."""

    def __init__(self, train: np.ndarray) -> None:
        train = np.ascontiguousarray(train, dtype=float)
        self._centre = train.mean(axis=0)
        self._unit = np.abs(train - self._centre).max() or 1.0  # Keeps squares in float32's range.
        centred = (train - self._centre) / self._unit
        self._axes = _principal_axes(centred)
        projected = centred @ self._axes
        cells = _cut(projected, np.arange(len(train)))
        self._low = np.array([projected[cell].min(axis=0) for cell in cells])
        self._high = np.array([projected[cell].max(axis=0) for cell in cells])
        order = np.concatenate(cells)
        starts = np.cumsum([0, *map(len, cells)])
        norms = np.square(centred[order]).sum(axis=1)
        # Times a query with a 1 appended, this gives the squared distance less the query's norm.
        screen = np.column_stack([-2 * centred[order], norms]).astype(np.float32)
        self._cells = (train[order], order, starts, screen, norms.max(), self._unit)

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Return (queries, k) indices of the nearest training rows, the nearest first."""
        indices = np.empty((len(queries), k), np.int64)
        for start in range(0, len(queries), _BLOCK):
            block = np.ascontiguousarray(queries[start : start + _BLOCK], dtype=float)
            shifted = (block - self._centre) / self._unit
            projected = np.ascontiguousarray((shifted @ self._axes).T, dtype=np.float32)
            to_boxes = _box_distances(projected, self._low, self._high)
            indices[start : start + _BLOCK] = _search(block, shifted, to_boxes, k, *self._cells)
        return indices


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """Return the leading principal axes of a sample of the rows, as columns."""
    sample = centred[:: max(1, len(centred) // 1000)]
    if sample.shape[1] > len(sample):
        return np.linalg.svd(sample, full_matrices=False)[2][:_AXES].T
    return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, -_AXES:])


def _cut(projected: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Split rows into cells, by halving them again and again along the axis of most variance."""
    if len(rows) <= max(_CELL, len(projected) // 512):
        return [rows]
    values = projected[rows]
    rows = rows[np.argpartition(values[:, values.var(axis=0).argmax()], len(rows) // 2)]
    return _cut(projected, rows[: len(rows) // 2]) + _cut(projected, rows[len(rows) // 2 :])


@kernel
def _box_distances(projected: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return (cells, queries) squared distances to the cells' boxes, from (axes, queries).

    The axes are orthonormal, so no row in a cell is nearer than its box.
    """
    to_boxes = np.zeros((len(low), projected.shape[1]), np.float32)
    zero = np.float32(0)
    for cell in range(len(low)):
        total = to_boxes[cell]
        for axis in range(len(projected)):
            values, lower, upper = projected[axis], low[cell, axis], high[cell, axis]
            first, last = np.float32(lower), np.float32(upper)
            for query in range(len(values)):
                below, above = first - values[query], values[query] - last
                gap = (below if below > zero else zero) + (above if above > zero else zero)
                total[query] += gap * gap
    return to_boxes


@kernel
def _search(
    queries: np.ndarray,
    shifted: np.ndarray,
    to_boxes: np.ndarray,
    k: int,
    train: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    screen: np.ndarray,
    largest_norm: float,
    unit: float,
) -> np.ndarray:
    """Return (queries, k) indices of the nearest training rows.

    ``shifted`` holds the queries less the centre, in units of ``unit``.

    ``train`` and ``screen`` run cell by cell: ``starts`` says where each cell begins, and ``order``
    each row's original position.
    """
    count, width = queries.shape
    narrow = np.ones((count, width + 1), np.float32)
    norms = np.zeros(count)
    home = np.zeros(count, np.int64)  # Each query's nearest cell.
    for query in range(count):
        for column in range(width):
            narrow[query, column] = shifted[query, column]
            norms[query] += shifted[query, column] ** 2
        for cell in range(len(to_boxes)):
            if to_boxes[cell, query] < to_boxes[home[query], query]:
                home[query] = cell
    # A bound on the rounding of a float32 product.
    slack = (width + 16) * 2.4e-7 * (norms + largest_norm)  # 2.4e-7 is two float32 epsilons.
    distances = np.full((count, k), np.inf)
    indices = np.zeros((count, k), np.int64)
    reach = np.full(count, np.inf)  # To the k-th neighbour so far, plus the slack.
    active = np.empty(count + 1, np.int64)  # The queries that meet the cell at hand.
    gathered = np.empty_like(narrow)

    # Each query meets its nearest cell first, which shortens its reach for all the others.
    for at_home in (True, False):
        for cell in range(len(to_boxes)):
            size = 0
            for query in range(count):  # With no branch, since none could be foreseen.
                active[size] = query
                size += ((home[query] == cell) == at_home) & (to_boxes[cell, query] <= reach[query])
            if not size:
                continue
            for slot in range(size):
                source, target = narrow[active[slot]], gathered[slot]
                for column in range(width + 1):
                    target[column] = source[column]
            first = starts[cell]
            # (the cell's rows, active queries): rough squared distances, less the query's norm.
            products = np.dot(screen[first : starts[cell + 1]], gathered[:size].T)
            lowest = products[0].copy()
            for line in products:
                for slot in range(size):
                    lowest[slot] = line[slot] if line[slot] < lowest[slot] else lowest[slot]
            for slot in range(size):
                query = active[slot]
                bound = reach[query] - norms[query]
                if lowest[slot] > bound:
                    continue
                # Only a row within rounding of the cell's nearest can be the nearest.
                if k == 1:
                    bound = min(bound, lowest[slot] + 2 * slack[query])
                for offset in range(len(products)):
                    if products[offset, slot] > bound:
                        continue
                    row = first + offset
                    _offer(queries, query, train, row, order[row], distances, indices)
                    reach[query] = distances[query, k - 1] / unit**2 + slack[query]
                    bound = min(bound, reach[query] - norms[query])
    return indices


@kernel
def _offer(
    queries: np.ndarray,
    query: int,
    train: np.ndarray,
    row: int,
    position: int,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Measure one training row exactly, and insert it among the query's nearest if it belongs."""
    distance = 0.0
    for column in range(queries.shape[1]):
        distance += (queries[query, column] - train[row, column]) ** 2
    rank = distances.shape[1]
    while rank and (distance, position) < (distances[query, rank - 1], indices[query, rank - 1]):
        rank -= 1
        if rank + 1 < distances.shape[1]:
            distances[query, rank + 1] = distances[query, rank]
            indices[query, rank + 1] = indices[query, rank]
    if rank < distances.shape[1]:
        distances[query, rank], indices[query, rank] = distance, position
