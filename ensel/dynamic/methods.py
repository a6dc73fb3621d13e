"""Define the built-in methods. Each gives every member's weight in each row's vote."""

from collections.abc import Iterator

import numpy as np

from ensel import register
from ensel.dynamic.regions import Regions

_PROFILES = 5  # META-DES looks at so many nearest profiles.
_EDGES = np.linspace(0.1, 1, 10)


@register.dynamic("knora_e")
def knora_e(regions: Regions) -> np.ndarray:
    """The members that are right on the most neighbours before a first error (Ko et al., 2008)."""
    streaks = np.zeros(regions.labels.shape, np.int32)
    unbroken = np.ones(regions.labels.shape, bool)
    for right in regions.right.swapaxes(0, 1):
        unbroken &= right
        streaks += unbroken
    return streaks == streaks.max(axis=1, keepdims=True)


@register.dynamic("knora_u")
def knora_u(regions: Regions) -> np.ndarray:
    """Each member has a vote for every neighbour that it gets right (Ko et al., 2008)."""
    return _count(regions.right)


@register.dynamic("knop", probabilities="optional", features=False)
def knop(regions: Regions) -> np.ndarray:
    """As knora_u, among the rows with the most similar outputs (Cavalin et al.)."""
    return _count(regions.right_by_profile(regions.k))


@register.dynamic("ola")
def ola(regions: Regions) -> np.ndarray:
    """The member that is most accurate on the neighbours (Woods et al., 1997)."""
    return _best(_count(regions.right))


@register.dynamic("lca")
def lca(regions: Regions) -> np.ndarray:
    """The member most accurate on the neighbours of its predicted class (Woods et al., 1997)."""
    is_predicted = regions.y.astype(regions.labels.dtype)[:, :, None] == regions.labels[:, None]
    return _best(_count(regions.right & is_predicted) / np.maximum(_count(is_predicted), 1))


def _fit_meta_des(regions: Regions) -> dict[str, np.ndarray | float]:
    """Fit the classifier that predicts from the meta-features whether a member is right.

    Multinomial naive Bayes needs only each feature's sums, and is linear in the features.
    """
    right = regions.selection.oracle
    # Each feature's sum over all (row, member) pairs, and over those that are right.
    sums = np.array([[column.sum(), (column * right).sum()] for column in _meta_features(regions)])
    if_right = sums[:, 1] + 1  # With Laplace's smoothing.
    if_wrong = sums[:, 0] - sums[:, 1] + 1
    share = np.clip(right.mean(), 1e-12, 1 - 1e-12)
    slopes = np.log(if_right / if_right.sum()) - np.log(if_wrong / if_wrong.sum())
    return {"slopes": slopes, "bias": np.log(share / (1 - share))}


@register.dynamic("meta_des", probabilities="optional", fit=_fit_meta_des)
def meta_des(regions: Regions, slopes: np.ndarray, bias: float) -> np.ndarray:
    """The members that a trained classifier expects to be right (Cruz et al., 2015)."""
    log_odds = np.full(regions.labels.shape, bias)
    for slope, feature in zip(slopes, _meta_features(regions), strict=True):
        log_odds += slope * feature
    return log_odds > 0


def _meta_features(regions: Regions) -> Iterator[np.ndarray]:
    """Yield META-DES's features, each as (rows, members) cut into bins from 0 to 10."""
    selection = regions.selection
    top = np.uint8(len(_EDGES))
    if regions.probabilities is None:
        for_true_class = selection.oracle * top
        confidence = np.full(regions.labels.shape, top)
    else:
        for_true_class = _binned(selection.proba[np.arange(selection.n_samples), :, selection.y])
        # An abstention has 0 for any class.
        y_pred = regions.labels[..., None] % selection.n_classes
        confidence = _binned(np.take_along_axis(regions.probabilities, y_pred, axis=2)[..., 0])
    # In turn: whether the member is right on each neighbour, its probability for each neighbour's
    # class, its accuracy on them all, whether it is right on each nearest profile, and its
    # confidence on the row itself.
    yield from regions.right.swapaxes(0, 1) * top
    yield from for_true_class[regions.nearest.T]
    yield _binned(np.arange(regions.k + 1) / regions.k)[_count(regions.right)]
    yield from regions.right_by_profile(_PROFILES).swapaxes(0, 1) * top
    yield confidence


def _binned(values: np.ndarray) -> np.ndarray:
    """Cut values from 0 to 1 into bins from 0 to 10."""
    return sum((values >= edge for edge in _EDGES), np.zeros(values.shape, np.uint8))


def _count(flags: np.ndarray) -> np.ndarray:
    """Sum (rows, k, members) flags over k, in the narrowest type, which is the quickest."""
    return flags.view(np.uint8).sum(axis=1, dtype=np.min_scalar_type(flags.shape[1]))


def _best(competence: np.ndarray) -> np.ndarray:
    """Return a mask of each row's most competent member, and the first of them at a tie."""
    return np.arange(competence.shape[1]) == competence.argmax(axis=1)[:, None]
