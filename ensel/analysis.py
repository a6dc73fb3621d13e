"""Measuring an ensemble from its members' predictions."""

from typing import Any

import numpy as np

from ensel.core.messages import unknown
from ensel.data.codes import factorize, positions, vector
from ensel.data.encoding import NO_CLASSES, encode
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
    """An objective's value for the ensemble of all the members.

    Parameters
    ----------
    name : str
        A diversity measure, a metric or any other name from ``ensel list objective``.
    predictions, y, classes, sample_weight, positive
        As in ``ensel.select``.

    Returns
    -------
    float

    Examples
    --------
    >>> ensel.measure("dm", [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1, 1, 1])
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
    """A measure for every pair of members.

    Parameters
    ----------
    name : str or list of str
        A pairwise measure, such as ``q``; or for regressors, ``error_correlation`` alone.
    predictions, y, classes, sample_weight
        As in ``ensel.select``.

    Returns
    -------
    ndarray or dict
        Members by members. For a list of names, such an array under each.

    Examples
    --------
    >>> ensel.pairwise("dm", [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1, 1, 1]).tolist()
    [[0.0, 0.5], [0.5, 0.0]]
    """
    if name == "error_correlation":
        return residuals.error_correlations(encode(predictions, y, NO_CLASSES, sample_weight)[0])
    outputs = encode(predictions, y, classes, sample_weight)[0].without_probabilities().repeated()
    if isinstance(name, list | tuple):
        return {each: pair_table(outputs, each) for each in name}
    return pair_table(outputs, name)


def per_sample(name: str, predictions: Any, y: Any, *, classes: Any = None) -> np.ndarray:
    """Each sample's term of a measure. The lowest mark the hardest rows, or mislabelled ones.

    Parameters
    ----------
    name : {"sigma_prime", "sigma", "margin"}
        One of Windeatt's two measures, or the margin of the plain vote.
    predictions, y, classes
        As in ``ensel.select``.

    Returns
    -------
    ndarray
        One value for each sample.

    Examples
    --------
    >>> predictions = [[0, 0, 0], [1, 1, 1], [0, 0, 1], [0, 1, 0]]
    >>> int(ensel.per_sample("sigma_prime", predictions, [0, 1, 1, 0]).argmin())
    2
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
    """Windeatt's sensitivities: how each member's output changes with the class.

    Parameters
    ----------
    predictions, y, classes
        As in ``ensel.select``.
    k : float
        A pair of samples weighs 1 / its Hamming distance to the power ``k``. With ``math.inf``,
        only pairs at distance 1 count.

    Returns
    -------
    Sensitivity
        ``excitatory`` and ``inhibitory``, samples by members, and each member's ``spectral``
        coefficient.

    Examples
    --------
    The class follows the first member, and the second tells nothing:

    >>> predictions = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> ensel.sensitivity(predictions, [0, 0, 1, 1]).spectral.tolist()
    [5.0, 0.0]
    """
    return pattern_pairs.sensitivity(encode(predictions, y, classes)[0], k)


def margins(predictions: Any, y: Any, *, weights: Any = None, classes: Any = None) -> np.ndarray:
    """The true class's share of the vote, less the largest other share.

    Parameters
    ----------
    predictions, y, classes
        As in ``ensel.select``.
    weights : array, optional
        Each member's weight in the vote.

    Returns
    -------
    ndarray
        One value from -1 to 1 for each sample.

    Examples
    --------
    >>> ensel.margins([[0, 0], [1, 0], [0, 1]], [0, 1, 1], weights=[3, 1]).tolist()
    [1.0, 0.5, -0.5]
    """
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

    Parameters
    ----------
    predictions, y, classes
        As in ``ensel.select``.
    bayes : array, optional
        The Bayes classifier's labels. Without them ``y`` stands in, so noise counts as bias.

    Returns
    -------
    dict
        ``bayes_error``, ``breiman_bias`` and ``breiman_variance``, which add up to the mean
        member's error; and ``kw_bias`` and ``kw_variance``, which do too.

    Examples
    --------
    >>> terms = ensel.bias_variance([[0, 0], [0, 1]], [0, 1])
    >>> terms["kw_bias"], terms["kw_variance"]
    (0.125, 0.125)
    """
    outputs, classes = encode(predictions, y, classes)
    if bayes is not None:
        seen, codes = factorize(vector(bayes, "bayes"), "bayes")
        if len(codes) != outputs.n_samples:
            raise ValueError(f"bayes has {len(codes)} labels for {outputs.n_samples} rows")
        bayes = positions(seen, classes, "bayes")[codes]
    return decomposition.bias_variance(outputs, bayes)


def bias_variance_diversity(draws: Any, y: Any, *, classes: Any = None) -> dict[str, Any]:
    """Wood et al.'s decomposition: an ensemble's loss is bias plus variance less diversity.

    Parameters
    ----------
    draws : list
        The pool's predictions on the same samples, once for each draw of its training rows.
    y, classes
        As in ``ensel.select``.

    Returns
    -------
    dict
        ``bias``, ``variance``, ``diversity`` and ``loss``, under ``zero_one``. Given
        probabilities, also under ``brier`` and ``log_loss``.

    Examples
    --------
    >>> draws = [[[0, 0, 1], [1, 1, 1]], [[0, 1, 0], [1, 1, 1]], [[1, 0, 0], [1, 1, 1]]]
    >>> terms = ensel.bias_variance_diversity(draws, [0, 1])["zero_one"]
    >>> {name: round(value, 2) for name, value in terms.items()}
    {'bias': 0.0, 'variance': 0.17, 'diversity': 0.17, 'loss': 0.0}
    """
    coded = [encode(predictions, y, classes)[0] for predictions in draws]
    if len(coded) < 2 or len({(one.n_members, one.n_classes) for one in coded}) > 1:
        raise ValueError("draws must be two or more, with the same members and classes")
    return decomposition.bias_variance_diversity(coded)


def ambiguity(predictions: Any, y: Any, *, sample_weight: Any = None) -> dict[str, float]:
    """Krogh and Vedelsby's decomposition of the squared error of regressors' mean.

    Parameters
    ----------
    predictions, y, sample_weight
        As in ``ensel.select``, for a regression.

    Returns
    -------
    dict
        ``ensemble_error``, which is ``member_error`` less ``ambiguity``.

    Examples
    --------
    >>> ensel.ambiguity([[1.0, 3.0], [0.0, 4.0]], [2.0, 1.0])
    {'member_error': 3.0, 'ambiguity': 2.5, 'ensemble_error': 0.5}
    """
    return residuals.ambiguity_terms(encode(predictions, y, NO_CLASSES, sample_weight)[0])
