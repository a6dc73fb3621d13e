"""Train networks with one hidden layer, many at a time as one array.

Training is full-batch resilient backpropagation (Igel and Hüsken's iRprop-) on cross-entropy.
"""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from ensel.pools.fitting import LikeliestClass

_CACHE_FLOATS = 2**17  # Networks are batched while their activations fit in the cache.
_GROW, _SHRINK = 1.2, 0.5  # Rprop's usual factors.
_FIRST_STEP, _LARGEST_STEP = 0.05, 1.0
LOWEST_SCORE = -40.0  # Below the best class's. Lower ones would give slow denormal numbers.

Weights = list[np.ndarray]
"""(networks, hidden, inputs + 1) and (networks, classes, hidden + 1), each with its bias last."""


class Network(LikeliestClass):
    """A network of ``hidden`` tanh nodes and a softmax output.

    Its weights are also kept at the epochs in ``checkpoints``.
    """

    weights_: dict[str, Weights]  # By epoch.

    def __init__(
        self,
        hidden: int = 20,
        epochs: int = 100,
        checkpoints: Sequence[int] = (),
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.checkpoints = checkpoints
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        fit_together([self], X, y, [(np.arange(len(X)), np.arange(X.shape[1]))])
        return self

    def at(self, epochs: int) -> "Network":
        """Return this network as it stood at a checkpoint."""
        earlier = copy.copy(self)
        earlier.epochs = epochs
        return earlier

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        weights = [layer.astype(float) for layer in self.weights_[str(self.epochs)]]
        return _forward(weights, _with_bias(X, float))[1][0].T


def fit_together(
    networks: Sequence[Network],
    X: np.ndarray,
    y: np.ndarray,
    draws: Sequence[tuple[np.ndarray, np.ndarray]],
    threads: int = 1,
) -> None:
    """Fit each network on its own (rows, columns) of X."""
    classes, codes = np.unique(y, return_inverse=True)
    # Only networks of the same shape and schedule can be stacked.
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for position, (network, (rows, columns)) in enumerate(zip(networks, draws, strict=True)):
        network.classes_ = classes
        shape = (len(rows), network.hidden, len(columns), network.epochs, *network.checkpoints)
        by_shape.setdefault(shape, []).append(position)
    batches = []
    for (n_rows, hidden, *_), positions in by_shape.items():
        size = max(1, _CACHE_FLOATS // (n_rows * max(hidden, len(classes))))
        batches += [positions[start : start + size] for start in range(0, len(positions), size)]

    def fit_batch(batch: list[int]) -> None:
        inputs = np.stack([_with_bias(X[np.ix_(*draws[k])], np.float32) for k in batch])
        targets = np.stack([codes[draws[k][0]] == np.arange(len(classes))[:, None] for k in batch])
        _train([networks[k] for k in batch], inputs, targets.astype(np.float32))

    with ThreadPoolExecutor(threads) as executor:
        list(executor.map(fit_batch, batches))


def gradients(weights: Weights, inputs: np.ndarray, targets: np.ndarray) -> Weights:
    """Return the gradient of the summed cross-entropy for each layer, by backpropagation.

    ``inputs`` and ``targets`` are networks by nodes by samples.
    """
    hidden, error = _forward(weights, inputs)
    error -= targets  # Probabilities less targets: the gradient in the output scores.
    upper = error @ hidden.transpose(0, 2, 1)
    back = weights[1][:, :, :-1].transpose(0, 2, 1) @ error
    # The derivative of tanh is 1 - tanh^2. The hidden layer's last row is the bias's 1.
    derivative = np.square(hidden[:, :-1], out=hidden[:, :-1])
    back *= np.subtract(1, derivative, out=derivative)
    return [back @ inputs.transpose(0, 2, 1), upper]


def _train(networks: list[Network], inputs: np.ndarray, targets: np.ndarray) -> None:
    """Train networks of one shape together, and set each one's ``weights_``."""
    first = networks[0]
    rngs = [np.random.default_rng(network.random_state) for network in networks]
    weights = [
        np.stack([rng.normal(0, shape[1] ** -0.5, shape) for rng in rngs]).astype(np.float32)
        for shape in [(first.hidden, inputs.shape[1]), (targets.shape[1], first.hidden + 1)]
    ]
    steps = [np.full_like(layer, _FIRST_STEP) for layer in weights]
    signs = [np.zeros_like(layer) for layer in weights]
    for network in networks:
        network.weights_ = {}
    for epoch in range(1, first.epochs + 1):
        by_layer = gradients(weights, inputs, targets)
        for layer, step, last_sign, gradient in zip(weights, steps, signs, by_layer, strict=True):
            sign = np.sign(gradient)
            turn = sign * last_sign
            # A step grows while its sign holds, and shrinks when it turns.
            step *= 1 + (turn > 0) * np.float32(_GROW - 1) + (turn < 0) * np.float32(_SHRINK - 1)
            np.clip(step, 1e-6, _LARGEST_STEP, out=step)
            np.multiply(sign, turn >= 0, out=last_sign)  # After a turn, the weight rests once.
            layer -= last_sign * step
        if epoch == first.epochs or epoch in first.checkpoints:
            for position, network in enumerate(networks):
                network.weights_[str(epoch)] = [layer[[position]] for layer in weights]


def _forward(weights: Weights, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hidden activations and the probabilities, as networks by nodes by samples."""
    count, width, _ = weights[0].shape
    hidden = np.empty((count, width + 1, inputs.shape[-1]), inputs.dtype)
    hidden[:, -1] = 1
    np.tanh(np.matmul(weights[0], inputs, out=hidden[:, :-1]), out=hidden[:, :-1])
    proba = weights[1] @ hidden
    proba -= proba.max(axis=1, keepdims=True)
    np.exp(np.maximum(proba, LOWEST_SCORE, out=proba), out=proba)
    proba /= proba.sum(axis=1, keepdims=True)
    return hidden, proba


def _with_bias(X: np.ndarray, dtype: type) -> np.ndarray:
    """Return X transposed, with a last row of ones."""
    inputs: np.ndarray = np.ones((X.shape[1] + 1, len(X)), dtype)
    inputs[:-1] = X.T
    return inputs
