"""Margins, and the split of the members' 0/1 loss into bias and variance."""

import numpy as np

from ensel.core.outputs import Outputs


def margins(outputs: Outputs) -> np.ndarray:
    """(samples,): the true class's share of the weighted vote less the largest other share."""
    shares = outputs.votes() / outputs.counts.sum()
    own = np.arange(outputs.n_samples), outputs.y
    true = shares[own]
    shares[own] = 0
    return true - shares.max(axis=1)


def bias_variance(outputs: Outputs, bayes: np.ndarray | None = None) -> dict[str, float]:
    """Breiman's and Kohavi and Wolpert's terms, with the members as draws of one learner.

    ``bayes`` holds the Bayes classifier's codes. The true labels stand in for it by default, so
    that noise counts as bias. The mean member's error is the sum of ``bayes_error``,
    ``breiman_bias`` and ``breiman_variance``, and also of ``kw_bias`` and ``kw_variance``.
    """
    shares = outputs.votes() / outputs.counts.sum()
    bayes = outputs.y if bayes is None else bayes
    true = shares[np.arange(outputs.n_samples), outputs.y]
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
