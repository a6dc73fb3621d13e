"""Measuring an ensemble from its members' predictions."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ensel.core.messages import unknown
from ensel.core.types import Label
from ensel.data.codes import factorize, positions, vector
from ensel.data.predictions.reader import read_for_measuring
from ensel.data.predictions.sources import PredictionsLike
from ensel.diversity import decomposition, pattern_pairs, residuals
from ensel.diversity.pairs import pair_table
from ensel.parts import registry
from ensel.selection.objectives.preparing import value_of_all


def measure(
    name: str,
    predictions: PredictionsLike,
    y: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    positive: Label | None = None,
) -> float:
    """Compute an objective's value for the ensemble of all the members.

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
    is_regression = registry.get("objective", name).traits.get("numbers") == "only"
    outputs = read_for_measuring(predictions, y, classes, sample_weight, positive, is_regression)
    return value_of_all(name, outputs)


def pairwise(
    name: str | list[str],
    predictions: PredictionsLike,
    y: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> np.ndarray | dict[str, np.ndarray]:
    """Compute a measure for every pair of members.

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
        return residuals.error_correlations(
            read_for_measuring(predictions, y, None, sample_weight, is_regression=True)
        )
    outputs = (
        read_for_measuring(predictions, y, classes, sample_weight)
        .without_probabilities()
        .repeated()
    )
    if isinstance(name, list | tuple):
        return {measure: pair_table(outputs, measure) for measure in name}
    return pair_table(outputs, name)


def per_sample(
    name: str, predictions: PredictionsLike, y: ArrayLike, *, classes: ArrayLike | None = None
) -> np.ndarray:
    """Compute each sample's term of a measure. The lowest mark hard or mislabelled rows.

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
    outputs = read_for_measuring(predictions, y, classes)
    if name == "sigma_prime":
        return pattern_pairs.SigmaPrime(outputs).by_sample()
    if name == "sigma":
        return pattern_pairs.sigma_by_sample(outputs)
    if name == "margin":
        return decomposition.margins(outputs)
    raise ValueError(unknown("per-sample measure", name, ["sigma_prime", "sigma", "margin"]))


def sensitivity(
    predictions: PredictionsLike, y: ArrayLike, *, k: float = 2, classes: ArrayLike | None = None
) -> pattern_pairs.Sensitivity:
    """Compute Windeatt's sensitivities: how each member's output changes with the class.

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
    return pattern_pairs.sensitivity(read_for_measuring(predictions, y, classes), k)


def margins(
    predictions: PredictionsLike,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    classes: ArrayLike | None = None,
) -> np.ndarray:
    """Compute the true class's share of the vote, less the largest other share.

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
    outputs = read_for_measuring(predictions, y, classes)
    if weights is not None:
        outputs.weights = counts = vector(weights, "weights").astype(float)
        are_usable = (counts >= 0).all() and 0 < counts.sum() < np.inf
        if len(counts) != outputs.n_members or not are_usable:
            raise ValueError(f"weights must be {outputs.n_members} numbers from 0, not all zero")
    return decomposition.margins(outputs)


def bias_variance(
    predictions: PredictionsLike,
    y: ArrayLike,
    *,
    bayes: ArrayLike | None = None,
    classes: ArrayLike | None = None,
) -> dict[str, float]:
    """Compute Breiman's and Kohavi and Wolpert's bias and variance of the members' 0/1 loss.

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
    outputs = read_for_measuring(predictions, y, classes)
    if bayes is not None:
        labels, codes = factorize(vector(bayes, "bayes"), "bayes")
        if len(codes) != outputs.n_samples:
            raise ValueError(f"bayes has {len(codes)} labels for {outputs.n_samples} rows")
        bayes = positions(labels, outputs.classes, "bayes")[codes]
    return decomposition.bias_variance(outputs, bayes)


def bias_variance_diversity(
    draws: Iterable[PredictionsLike], y: ArrayLike, *, classes: ArrayLike | None = None
) -> dict[str, dict[str, float]]:
    """Split an ensemble's loss into bias plus variance minus diversity, as Wood et al. do.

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
    coded = [read_for_measuring(predictions, y, classes) for predictions in draws]
    if len(coded) < 2 or len({(draw.n_members, draw.n_classes) for draw in coded}) > 1:
        raise ValueError("draws must be two or more, with the same members and classes")
    return decomposition.bias_variance_diversity(coded)


def ambiguity(
    predictions: PredictionsLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> dict[str, float]:
    """Decompose the squared error of regressors' mean, as Krogh and Vedelsby do.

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
    return residuals.ambiguity_terms(
        read_for_measuring(predictions, y, None, sample_weight, is_regression=True)
    )
