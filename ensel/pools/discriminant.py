"""Fit a quadratic discriminant to any classes, even one of a single row."""

from typing import Self

import numpy as np
from scipy.special import softmax

from ensel.pools.fitting import LikeliestClass


class QuadraticDiscriminant(LikeliestClass):
    """One Gaussian for each class, its covariance shrunk by ``reg_param`` toward the identity.

    scikit-learn's version refuses a class with fewer rows than there are features.
    """

    def __init__(self, reg_param: float = 1e-3) -> None:
        self.reg_param = reg_param

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        self.means_, self.whiteners_, self.offsets_ = [], [], []
        for label in self.classes_:
            rows = X[y == label]
            centred = rows - rows.mean(axis=0)
            # The covariance's eigenvalues and eigenvectors.
            spreads, axes = np.linalg.eigh(centred.T @ centred / len(rows))
            spreads = np.maximum((1 - self.reg_param) * spreads + self.reg_param, 1e-12)
            self.means_.append(rows.mean(axis=0))
            self.whiteners_.append(axes / np.sqrt(spreads))
            # The log prior, less half the covariance's log determinant.
            self.offsets_.append(float(np.log(len(rows) / len(X)) - np.log(spreads).sum() / 2))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = []
        for mean, whitener, offset in zip(self.means_, self.whiteners_, self.offsets_, strict=True):
            # Whitened, a row's squared length is its squared Mahalanobis distance.
            scores.append(offset - np.square((X - mean) @ whitener).sum(axis=1) / 2)
        return softmax(np.column_stack(scores), axis=1)
