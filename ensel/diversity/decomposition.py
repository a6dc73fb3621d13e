"""Margins, and the splits of a loss into bias, variance and diversity."""

from collections.abc import Iterable

import numpy as np

from ensel.core.metrics import SMALLEST_PROBABILITY, brier_scale
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples


def margins(outputs: Outputs) -> np.ndarray:
    """Return each sample's share of the vote for its true class, less the largest other share."""
    shares = outputs.votes() / outputs.counts.sum()
    true_class = np.arange(outputs.n_samples), outputs.y
    true = shares[true_class]
    shares[true_class] = 0
    return true - shares.max(axis=1)


def bias_variance(outputs: Outputs, bayes: np.ndarray | None = None) -> dict[str, float]:
    """Compute Breiman's and Kohavi and Wolpert's terms, with members as draws of one learner.

    ``bayes`` holds the Bayes classifier's codes. The true labels stand in for it by default, so
    that noise counts as bias. The mean member's error is the sum of ``bayes_error``,
    ``breiman_bias`` and ``breiman_variance``, and also of ``kw_bias`` and ``kw_variance``.
    """
    shares = outputs.votes() / outputs.counts.sum()
    bayes = outputs.y if bayes is None else bayes
    true = shares[np.arange(outputs.n_samples), outputs.y]
    # Breiman counts the error beyond the Bayes classifier's as variance on the rows where the vote
    # agrees with that classifier, and as bias on the others.
    added = 1 - true - (bayes != outputs.y)
    unbiased = shares.argmax(axis=1) == bayes
    purity = np.square(shares).sum(axis=1)
    terms = {
        "bayes_error": bayes != outputs.y,
        "breiman_bias": added * ~unbiased,
        "breiman_variance": added * unbiased,
        "kw_bias": (1 - 2 * true + purity) / 2,
        "kw_variance": (1 - purity) / 2,
    }
    return {name: float(values.mean()) for name, values in terms.items()}


def bias_variance_diversity(draws: Iterable[Outputs]) -> dict[str, dict[str, float]]:
    """Compute Wood et al.'s terms for each loss, from a pool trained on several draws of rows.

    The ensemble's ``loss`` is ``bias + variance - diversity``, and noise counts as bias.
    """
    totals: dict[str, np.ndarray] = {}
    losses: dict[str, list[tuple[float, float]]] = {}
    for outputs in draws:
        truth = outputs.samples
        for name, coordinates in _coordinates(outputs).items():
            totals[name] = totals.get(name, 0) + coordinates
            member_loss = _mean_loss(name, coordinates, truth)
            ensemble_loss = _mean_loss(name, coordinates.mean(axis=1)[:, None], truth)
            losses.setdefault(name, []).append((member_loss, ensemble_loss))
    terms = {}
    for name, total in totals.items():
        # The bias is the loss of each member's centroid over the draws.
        bias = _mean_loss(name, total / len(losses[name]), truth)
        members, ensemble = np.mean(losses[name], axis=0).tolist()
        terms[name] = {"bias": bias, "variance": members - bias}
        terms[name] |= {"diversity": members - ensemble, "loss": ensemble}
    return terms


def _coordinates(outputs: Outputs) -> dict[str, np.ndarray]:
    """Map the outputs, for each loss, to where the centroid is their plain mean.

    Each array is (samples, members, classes).
    """
    by_loss = {"zero_one": np.eye(outputs.n_classes + 1, outputs.n_classes)[outputs.labels]}
    if (proba := outputs.probabilities) is not None:
        by_loss |= {"brier": proba, "log_loss": np.log(np.maximum(proba, SMALLEST_PROBABILITY))}
    return by_loss


def _mean_loss(name: str, values: np.ndarray, truth: Samples) -> float:
    """Return the named loss of some coordinates, averaged over samples and members."""
    true_value = values[np.arange(len(values)), :, truth.y]
    if name == "zero_one":
        losses = (values.argmax(axis=2) != truth.y[:, None]) | (true_value == 0)
    elif name == "brier":
        squares = np.square(values).sum(axis=2) - 2 * true_value + 1
        losses = squares * brier_scale(truth.target.n_columns)
    else:
        # A mean of logarithms must be normalized again: this is minus the log of its softmax.
        losses = np.log(np.exp(values).sum(axis=2)) - true_value
    return float(np.average(losses.mean(axis=1), weights=truth.sample_weight))
