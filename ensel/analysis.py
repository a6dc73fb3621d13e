"""Measuring an ensemble from its members' predictions.

Every function takes ``predictions``, ``y`` and ``classes`` as ``ensel.select`` does.
"""

from typing import Any

import numpy as np

from ensel.core.messages import unknown
from ensel.core.outputs import NO_CLASSES
from ensel.data.encoding import encode, factorize, positions, vector
from ensel.diversity import decomposition, pattern_pairs, residuals
from ensel.diversity.pairs import pair_table
from ensel.parts import registry
from ensel.selection.objectives.preparing import value_of_all


def measure(
    name: str,
    predictions: Any,
    y: Any,
    *,
    classes: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> float:
    """An objective's value for the ensemble of all columns.

    >>> measure("dm", [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1, 1, 1])
    0.5
    """
    if registry.get("objective", name).traits.get("numbers") == "only":
        classes = NO_CLASSES
    return value_of_all(name, encode(predictions, y, classes, sample_weight, positive)[0])


def pairwise(
    name: str | list[str],
    predictions: Any,
    y: Any,
    *,
    classes: Any = None,
    sample_weight: Any = None,
) -> Any:
    """A pairwise measure as an array, members by members. A list of names gives a dict."""
    if name == "error_correlation":
        return residuals.error_correlations(encode(predictions, y, NO_CLASSES, sample_weight)[0])
    outputs = encode(predictions, y, classes, sample_weight)[0].without_probabilities().repeated()
    if isinstance(name, list | tuple):
        return {each: pair_table(outputs, each) for each in name}
    return pair_table(outputs, name)


def per_sample(name: str, predictions: Any, y: Any, *, classes: Any = None) -> np.ndarray:
    """Each sample's term of ``sigma_prime`` or ``sigma``, or its ``margin``.

    The lowest values mark the hardest rows, and those most likely to be mislabelled.
    """
    outputs = encode(predictions, y, classes)[0]
    if name == "sigma_prime":
        return pattern_pairs.SigmaPrime(outputs).by_sample()
    if name == "sigma":
        return pattern_pairs.sigma_by_sample(outputs)
    if name == "margin":
        return decomposition.margins(outputs)
    raise ValueError(unknown("per-sample measure", name, ["sigma_prime", "sigma", "margin"]))


def sensitivity(
    predictions: Any, y: Any, *, k: float = 2, classes: Any = None
) -> pattern_pairs.Sensitivity:
    """Windeatt's ``excitatory`` and ``inhibitory`` sensitivities, and ``spectral`` coefficients.

    A pair of samples weighs 1 / its Hamming distance to the power ``k``. With ``k=math.inf``,
    only pairs at distance 1 count.
    """
    return pattern_pairs.sensitivity(encode(predictions, y, classes)[0], k)


def margins(predictions: Any, y: Any, *, weights: Any = None, classes: Any = None) -> np.ndarray:
    """Each sample's margin, from -1 to 1, under a vote with these member ``weights``."""
    outputs = encode(predictions, y, classes)[0]
    if weights is not None:
        weights = vector(weights, "weights").astype(float)
        are_usable = (weights >= 0).all() and 0 < weights.sum() < np.inf
        if len(weights) != outputs.n_members or not are_usable:
            raise ValueError(f"weights must be {outputs.n_members} numbers from 0, not all zero")
        outputs.weights = weights
    return decomposition.margins(outputs)


def bias_variance(
    predictions: Any, y: Any, *, bayes: Any = None, classes: Any = None
) -> dict[str, float]:
    """Breiman's and Kohavi and Wolpert's bias and variance of the members' 0/1 loss.

    ``bayes`` holds the Bayes classifier's labels. Without it, ``y`` stands in.
    """
    outputs, classes = encode(predictions, y, classes)
    if bayes is not None:
        seen, codes = factorize(vector(bayes, "bayes"), "bayes")
        if len(codes) != outputs.n_samples:
            raise ValueError(f"bayes has {len(codes)} labels for {outputs.n_samples} rows")
        bayes = positions(seen, classes, "bayes")[codes]
    return decomposition.bias_variance(outputs, bayes)


def bias_variance_diversity(draws: Any, y: Any, *, classes: Any = None) -> dict[str, Any]:
    """Wood et al.'s ``bias``, ``variance`` and ``diversity``, and the ensemble's ``loss``.

    ``draws`` holds the pool's predictions on the same samples, once for each draw of its training
    rows. The result has ``zero_one`` and, given probabilities, ``brier`` and ``log_loss``.
    """
    coded = [encode(predictions, y, classes)[0] for predictions in draws]
    if len(coded) < 2 or len({(one.n_members, one.n_classes) for one in coded}) > 1:
        raise ValueError("draws must be two or more, with the same members and classes")
    return decomposition.bias_variance_diversity(coded)


def ambiguity(predictions: Any, y: Any, *, sample_weight: Any = None) -> dict[str, float]:
    """Regressors' ``ensemble_error``, which is their ``member_error`` less their ``ambiguity``.

    >>> ambiguity([[1.0, 3.0], [0.0, 4.0]], [2.0, 1.0])
    {'member_error': 3.0, 'ambiguity': 2.5, 'ensemble_error': 0.5}
    """
    return residuals.ambiguity_terms(encode(predictions, y, NO_CLASSES, sample_weight)[0])
