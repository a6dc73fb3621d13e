"""What the report shows of the recommended ensemble on the test rows, as plain data."""

from typing import Any

import numpy as np

from ensel.core.jackknife import BLOCKS, interval, jackknife
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.diversity.decomposition import margins
from ensel.diversity.residuals import ambiguity_terms, error_correlations
from ensel.models.selection import Selection
from ensel.selection.searches.pruners import kappa_table

_MOST_DRAWN = 100  # Members in the kappa-error diagram, besides the chosen ones.
_MOST_DOTS = 1000
_Z = 1.959964  # The normal distribution's 97.5% point.
_POINTS = 100  # On a curve.
_MOST_BINS, _ROWS_IN_A_BIN = 10, 15


def diagnose(choice: Selection, test: Outputs, metric: Metric) -> dict[str, Any]:
    """``test`` holds the whole pool's outputs."""
    proba = choice.fuse(test.members(choice.members))
    said = choice.fitted.decide(proba)
    block = test.samples.blocks(BLOCKS, np.random.default_rng(0))
    ends = interval(jackknife(metric, test.samples, proba, said, block))
    # A perfect score has no spread to go by.
    found: dict[str, Any] = {"interval": ends if ends and np.ptp(ends) else None}
    if test.target.is_regression:
        return found | _of_numbers(test, said, choice)
    if metric.name == "accuracy" and test.samples.groups is None and test.sample_weight is None:
        found["interval"] = wilson(float(np.mean(said == test.y)), test.n_samples)
    diagrams = _diagrams(test.without_probabilities().widened(), choice)
    return found | _of_classes(test, proba, said) | diagrams


def _of_classes(test: Outputs, proba: np.ndarray, said: np.ndarray) -> dict[str, Any]:
    """The curves are of the positive class or, without one, of the answer being right."""
    pairs, counts = np.unique(np.column_stack([test.y, said]), axis=0, return_counts=True)
    found = {"confusion": np.column_stack([pairs, counts]).tolist()}
    weights = test.row_weights
    if (positive := test.target.positive_or_last) is None:
        sureness, happened = proba[np.arange(len(said)), said], said == test.y
    else:
        sureness, happened = proba[:, positive], test.y == positive
        is_said = said == positive
        found["decided"] = [weights @ (is_said & happened), weights @ (is_said & ~happened)]
    found["curve"] = _curve(sureness, happened, weights)
    found["calibration"] = _calibration(sureness, happened, weights)
    return found


def wilson(accuracy: float, rows: int) -> list[float]:
    """Wilson's 95% interval for a share, which holds also near 0 and 1."""
    pull = _Z**2 / rows
    half = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)
    return [float((accuracy + pull / 2 + side) / (1 + pull)) for side in (-half, half)]


def _curve(sureness: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The hits and misses among the rows from each threshold up, as the threshold falls."""
    back = np.unique(-sureness, return_inverse=True)[1]
    hits, misses = (np.cumsum(np.bincount(back, weights * own)) for own in (happened, ~happened))
    # Points are spread along the curve, so that a rare class has its share of them.
    along = hits / max(hits[-1], 1e-300) + misses / max(misses[-1], 1e-300)
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)))
    return {"hits": hits[kept].round(3).tolist(), "misses": misses[kept].round(3).tolist()}


def _calibration(sureness: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """In bins of about as many rows each: the mean probability, and how often it came true."""
    count = int(np.clip(len(sureness) // _ROWS_IN_A_BIN, 2, _MOST_BINS))
    edges = np.quantile(sureness, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, sureness), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    return {
        "said": (np.bincount(bins, weights * sureness) / totals).round(4).tolist(),
        "happened": (np.bincount(bins, weights * happened) / totals).round(4).tolist(),
        "rows": np.bincount(bins).tolist(),
    }


def _of_numbers(test: Outputs, said: np.ndarray, choice: Selection) -> dict[str, Any]:
    shown = np.random.default_rng(0).permutation(len(said))[:_MOST_DOTS]
    ensembles = {"pool": test, "chosen": test.members(choice.members, choice.shares)}
    return {
        "fit": {"true": test.y[shown].tolist(), "said": said[shown].tolist()},
        "ambiguity": {name: ambiguity_terms(each) for name, each in ensembles.items()},
        "pairs": _pairs(test, choice.members, error_correlations),
    }


def _diagrams(test: Outputs, choice: Selection) -> dict[str, Any]:
    """What shows why the ensemble works."""
    shares = np.linspace(0, 1, 101)
    ensembles = {"pool": test, "chosen": test.members(choice.members, choice.weights)}
    return {
        "pairs": _pairs(test, choice.members, kappa_table),
        "margins": {
            name: np.quantile(margins(each), shares).round(3).tolist()
            for name, each in ensembles.items()
        },
    }


def _pairs(test: Outputs, members: np.ndarray, agreement: Any) -> dict[str, Any]:
    """Under ``kappa`` stands the correlation of errors, if they are numbers."""
    drawn = np.union1d(members[:_MOST_DRAWN], np.arange(min(test.n_members, _MOST_DRAWN)))
    outputs = test.members(drawn)
    first, second = np.triu_indices(len(drawn), 1)
    chosen = np.isin(drawn, members)
    errors = (outputs.errors[first] + outputs.errors[second]) / 2
    return {
        "kappa": agreement(outputs)[first, second].round(3).tolist(),
        "error": [float(f"{error:.4g}") for error in errors],
        "chosen": (chosen[first] & chosen[second]).astype(int).tolist(),
    }
