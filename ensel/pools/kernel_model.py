"""Fit kernel machines whose cost grows only linearly with the rows."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin

from ensel.pools.fitting import LikeliestClass, logistic_parameters


class Landmarks(BaseEstimator):
    """A linear model on a Gaussian kernel with some of the training rows, its landmarks.

    The kernel falls to 1/e at a squared distance of ``width`` times the data's total variance.
    Nystroem's whitening is folded into ``weights_``, which is landmarks by scores.
    """

    landmarks: int
    width: float
    random_state: int | None

    def _fit(
        self, model: BaseEstimator, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None
    ) -> None:
        """Fit a linear ``model`` on Nystroem's features, and keep only what predicts."""
        from sklearn.kernel_approximation import Nystroem

        self.gamma_ = 1 / (self.width * float(X.var(axis=0).sum()))
        count = min(self.landmarks, len(X))
        mapping = Nystroem(gamma=self.gamma_, n_components=count, random_state=self.random_state)
        model.fit(mapping.fit_transform(X), y, sample_weight)
        self.landmarks_ = mapping.components_
        self.bias_ = np.atleast_1d(model.intercept_).astype(float)
        self.weights_ = (np.atleast_2d(model.coef_).astype(float) @ mapping.normalization_).T

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Return the linear model's (samples, scores)."""
        X = np.asarray(X, float)
        landmarks = self.landmarks_.astype(float)
        # -gamma |x - landmark|^2, expanded so that one matrix product does most of it.
        exponents = X @ (2 * self.gamma_ * landmarks.T)
        exponents -= self.gamma_ * np.square(landmarks).sum(axis=1)
        exponents -= self.gamma_ * np.square(X).sum(axis=1, keepdims=True)
        return np.exp(exponents, out=exponents) @ self.weights_ + self.bias_


class KernelModel(LikeliestClass, Landmarks):
    """Logistic regression on the landmarks."""

    def __init__(
        self,
        landmarks: int = 300,
        width: float = 2.0,
        C: float = 30.0,
        random_state: int | None = None,
    ) -> None:
        self.landmarks = landmarks
        self.width = width
        self.C = C
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(**logistic_parameters({"C": self.C}))
        self._fit(model, X, y, sample_weight)
        self.classes_ = model.classes_
        if len(self.classes_) == 2:  # The first class scores 0.
            self.weights_ = np.pad(self.weights_, ((0, 0), (1, 0)))
            self.bias_ = np.pad(self.bias_, (1, 0))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._scores(X), axis=1)


class KernelRegressor(RegressorMixin, Landmarks):
    """Ridge regression on the landmarks, with the penalty that does best on left-out rows."""

    def __init__(
        self, landmarks: int = 400, width: float = 4.0, random_state: int | None = None
    ) -> None:
        self.landmarks = landmarks
        self.width = width
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        from sklearn.linear_model import RidgeCV

        self._fit(RidgeCV(np.geomspace(1e-4, 10, 6)), np.asarray(X, float), y, sample_weight)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._scores(X)[:, 0]
