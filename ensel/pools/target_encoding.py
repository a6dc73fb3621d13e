"""Learn what each category and each word says of the target."""

import numpy as np
from scipy import sparse

from ensel.core.samples import Samples

_PRIOR_ROWS = (
    0.1,
    50,
)  # The least and the most by which a category's mean is drawn to the table's.
_WORD_PENALTY = 3.0  # From the tuning half of benchmarks/everyday.py.
_MOST_JOINT_ROWS = 50_000
_TOLERANCE = 1e-3


class TargetEncoder:
    """Gives the categories and words of some columns their values, from any of the rows.

    A category gets the mean target of its rows. Words get their weights in one ridge regression on
    all the words and categories, and so do categories, whose means may only reflect each other.

    Attributes
    ----------
    inputs : each column as a sparse matrix, of one-hot categories or of weighted words
    names : the columns that are to get values
    """

    def __init__(self, samples: Samples) -> None:
        self.inputs: dict[str, sparse.csr_matrix] = {}
        self.names: list[str] = []
        self._weights = samples.row_weights
        self._is_regression = samples.target.is_regression
        self._targets = _targets(samples)
        self._prior_rows: dict[str, float] = {}

    def add_text(self, name: str, words: sparse.csr_matrix) -> None:
        self.inputs[name] = words
        self.names.append(name)

    def add_categories(self, name: str, codes: np.ndarray, count: int, is_encoded: bool) -> None:
        cells = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
        one_hot = sparse.csr_matrix(cells, (len(codes), count))
        self.inputs[name] = one_hot
        self._prior_rows[name] = _prior_rows(one_hot, self._targets, self._weights)
        if is_encoded:
            self.names.append(name)

    def fit(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return each column's values, with a row for each of its categories or words."""
        values: dict[str, list[np.ndarray]] = {name: [] for name in self.names}
        for name in set(self.names) & set(self._prior_rows):
            values[name].append(self._means(name, rows))
        has_text = not set(self.names) <= set(self._prior_rows)
        if has_text or (values and len(self.inputs) > 1 and len(self._weights) <= _MOST_JOINT_ROWS):
            for name, weights in self._ridge(rows).items():
                values.get(name, []).append(weights)
        return {name: np.hstack(parts).astype(np.float32) for name, parts in values.items()}

    def _means(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return each category's smoothed mean or, for classes, log odds, less the table's."""
        weights, targets, prior_rows = (
            self._weights[rows],
            self._targets[rows],
            self._prior_rows[name],
        )
        by_category = self.inputs[name][rows].T
        overall = weights @ targets / weights.sum()
        if not self._is_regression:  # No odds may be 0.
            overall, prior_rows = overall.clip(1e-4, 1 - 1e-4), max(prior_rows, 2)
        sums = by_category @ (weights[:, None] * targets) + prior_rows * overall
        means = sums / (by_category @ weights + prior_rows)[:, None]
        if self._is_regression:
            return means - overall
        return np.log(means / (1 - means) * (1 - overall) / overall)

    def _ridge(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        from sklearn.linear_model import Ridge

        # Each column has a penalty of its own, through its scale.
        scales = [self._prior_rows.get(name, _WORD_PENALTY) ** -0.5 for name in self.inputs]
        parts = [scale * one[rows] for scale, one in zip(scales, self.inputs.values(), strict=True)]
        targets = self._targets[rows] / np.maximum(self._targets.std(axis=0), 1e-9)
        model = Ridge(solver="lsqr", tol=_TOLERANCE)
        model.fit(sparse.hstack(parts, "csr"), targets, self._weights[rows])
        ends = np.cumsum([part.shape[1] for part in parts])
        weights = np.split(np.atleast_2d(model.coef_).T, ends[:-1])
        return {
            name: one * scale for name, one, scale in zip(self.inputs, weights, scales, strict=True)
        }


def _targets(samples: Samples) -> np.ndarray:
    """Return the standardized numbers, or the one-hot classes; of two, only the second."""
    y, n_classes = samples.y, len(samples.target.classes)
    if samples.target.is_regression:
        return (y - y.mean())[:, None] / (y.std() or 1)
    is_class = np.eye(n_classes, dtype=np.float32)[y]
    return is_class[:, 1:] if n_classes == 2 else is_class


def _prior_rows(one_hot: sparse.csr_matrix, targets: np.ndarray, weights: np.ndarray) -> float:
    """Estimate the variance within categories over that between them, as empirical Bayes does."""
    sizes = one_hot.T @ weights
    sums = (one_hot.T @ (weights[:, None] * targets))[sizes > 0]
    sizes, total = sizes[sizes > 0], sizes.sum()
    explained = (np.square(sums) / sizes[:, None]).sum()
    within = (weights @ np.square(targets).sum(axis=1) - explained) / max(total - len(sizes), 1)
    excess = explained - np.square(sums.sum(axis=0)).sum() / total - (len(sizes) - 1) * within
    between = excess / max(total - sizes @ sizes / total, 1)
    return float(np.clip(within / max(between, 1e-12), *_PRIOR_ROWS))
