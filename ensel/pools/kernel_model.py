"""A kernel machine whose cost grows only linearly with the rows."""

from typing import Self

import numpy as np
from scipy.special import softmax

from ensel.pools.base import LikeliestClass


class KernelModel(LikeliestClass):
    """Logistic regression on a Gaussian kernel with some of the training rows, its landmarks.

    The kernel falls to 1/e at a squared distance of ``width`` times the data's total variance.
    Nystroem's whitening is folded into ``weights_``, which is landmarks by classes.
    """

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
        from sklearn.kernel_approximation import Nystroem
        from sklearn.linear_model import LogisticRegression

        self.gamma_ = 1 / (self.width * float(X.var(axis=0).sum()))
        count = min(self.landmarks, len(X))
        mapping = Nystroem(gamma=self.gamma_, n_components=count, random_state=self.random_state)
        model = LogisticRegression(C=self.C).fit(mapping.fit_transform(X), y, sample_weight)
        self.classes_, self.landmarks_ = model.classes_, mapping.components_
        first = ((len(self.classes_) - len(model.coef_), 0),)  # Of two classes, the first scores 0.
        self.weights_ = np.pad(
            model.coef_.astype(float) @ mapping.normalization_, (*first, (0, 0))
        ).T
        self.bias_ = np.pad(model.intercept_.astype(float), first)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        X, landmarks = np.asarray(X, float), self.landmarks_.astype(float)
        near = X @ (2 * self.gamma_ * landmarks.T)
        near -= self.gamma_ * np.square(landmarks).sum(axis=1)
        near -= self.gamma_ * np.square(X).sum(axis=1, keepdims=True)
        return softmax(np.exp(near, out=near) @ self.weights_ + self.bias_, axis=1)
