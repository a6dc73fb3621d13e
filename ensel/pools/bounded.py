"""Train a regressor for the metric, and keep its predictions within reason."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ensel.core.target import REGRESSION
from ensel.pools.fitting import fit_member, unfitted_copy

_NORMAL_MAD = 0.6745


class TargetScale:
    """A scale on which the squared error stands in for another ``loss``.

    A mean on such a scale is near the median: of logarithms for relative errors, and of the
    inverse hyperbolic sine, which draws in both tails, for absolute ones.

    Attributes
    ----------
    kind : ``plain``, ``log`` or ``asinh``, which is taken of (y - centre) / spread
    """

    def __init__(self, y: np.ndarray, loss: str | None) -> None:
        self.kind, self.centre, self.spread = "plain", 0.0, 1.0
        if loss == "logarithmic":
            self.kind, self.centre = "log", -1.0
        elif loss == "relative" and y.min() > 0:
            self.kind = "log"
        elif loss in ("absolute", "relative"):
            self.kind, self.centre = "asinh", float(np.median(y))
            distances = np.abs(y - self.centre)
            if distances.any():
                self.spread = float(np.median(distances[distances > 0])) / _NORMAL_MAD

    def forward(self, y: np.ndarray) -> np.ndarray:
        function = {"plain": np.positive, "log": np.log, "asinh": np.arcsinh}[self.kind]
        return function((y - self.centre) / self.spread)

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        function = {"plain": np.positive, "log": np.exp, "asinh": np.sinh}[self.kind]
        with np.errstate(over="ignore"):
            return function(scaled) * self.spread + self.centre


class BoundedRegressor(RegressorMixin, BaseEstimator):
    """A regressor that learns the target on the scale for a ``loss``.

    Its predictions pass the training targets by at most their range, which leaves room for a
    trend. They never cross 0 if the targets do not.
    """

    def __init__(self, estimator: BaseEstimator, loss: str | None = None) -> None:
        self.estimator = estimator
        self.loss = loss

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        low, high = y.min() - np.ptp(y), y.max() + np.ptp(y)
        self.bounds_ = [
            max(low, 0) if y.min() >= 0 else low,
            min(high, 0) if y.max() <= 0 else high,
        ]
        self.scale_ = TargetScale(y, self.loss)
        estimator = unfitted_copy(self.estimator)
        self.estimator_ = fit_member(
            estimator, X, self.scale_.forward(y), REGRESSION, sample_weight
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scaled = np.ravel(self.estimator_.predict(X)).astype(float)
        return self.scale_.inverse(scaled).clip(self.bounds_[0], self.bounds_[1])
