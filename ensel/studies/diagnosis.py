"""Compute what the report shows of the recommended ensemble on the test rows, as plain data."""

from collections.abc import Callable

import numpy as np

from ensel.core.jackknife import score_interval
from ensel.core.metrics import Metric
from ensel.core.outputs import Outputs
from ensel.diversity.decomposition import margins
from ensel.diversity.residuals import ambiguity_terms, error_correlations
from ensel.models.selection import Selection
from ensel.selection.searches.pruners import kappa_table

_MOST_SHOWN = 100  # Members in the kappa-error diagram, besides the chosen ones.
_MOST_DOTS = 1000
_POINTS = 100  # On a curve.
_MOST_BINS, _ROWS_IN_A_BIN = 10, 15


def diagnose(choice: Selection, test: Outputs, metric: Metric) -> dict[str, object]:
    """Return the test score's interval, and the data of the report's plots.

    ``test`` holds the whole pool's outputs.
    """
    proba = choice.fuse(test.members(choice.members))
    y_pred = choice.fitted.decide(proba)
    diagnosis: dict[str, object] = {"interval": score_interval(metric, test.samples, proba, y_pred)}
    if test.target.is_regression:
        return diagnosis | _regression_plots(test, y_pred, choice)
    diagrams = _diagrams(test.without_probabilities().widened(), choice)
    return diagnosis | _classification_plots(test, proba, y_pred) | diagrams


def _classification_plots(
    test: Outputs, proba: np.ndarray, y_pred: np.ndarray
) -> dict[str, object]:
    """Return the confusion counts, the threshold curve and the calibration curve.

    The curves are of the positive class or, without one, of the answer being right.
    """
    pairs, counts = np.unique(np.column_stack([test.y, y_pred]), axis=0, return_counts=True)
    diagnosis: dict[str, object] = {}
    if not test.target.is_open:
        diagnosis["confusion"] = np.column_stack([pairs, counts]).tolist()
    weights = test.row_weights
    if (positive := test.target.positive_or_last) is None:
        y_score, is_event = proba[np.arange(len(y_pred)), y_pred], y_pred == test.y
    else:
        y_score, is_event = proba[:, positive], test.y == positive
        is_predicted = y_pred == positive
        hits, misses = is_predicted & is_event, is_predicted & ~is_event
        diagnosis["decided"] = [weights @ hits, weights @ misses]
    diagnosis["curve"] = _curve(y_score, is_event, weights)
    diagnosis["calibration"] = _calibration(y_score, is_event, weights)
    return diagnosis


def _curve(y_score: np.ndarray, is_event: np.ndarray, weights: np.ndarray) -> dict[str, object]:
    """Count the hits and misses among the rows from each threshold up, as it falls."""
    inverse = np.unique(-y_score, return_inverse=True)[1]
    hits = np.cumsum(np.bincount(inverse, weights * is_event))
    misses = np.cumsum(np.bincount(inverse, weights * ~is_event))
    # Points are spread along the curve, so that a rare class has its share of them.
    along = hits / max(hits[-1], 1e-300) + misses / max(misses[-1], 1e-300)
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)))
    return {"hits": hits[kept].round(3).tolist(), "misses": misses[kept].round(3).tolist()}


def _calibration(
    y_score: np.ndarray, is_event: np.ndarray, weights: np.ndarray
) -> dict[str, object]:
    """Bin the rows by quantile, and return each bin's mean probability and observed rate."""
    count = int(np.clip(len(y_score) // _ROWS_IN_A_BIN, 2, _MOST_BINS))
    edges = np.quantile(y_score, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, y_score), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    return {
        "said": (np.bincount(bins, weights * y_score) / totals).round(4).tolist(),
        "happened": (np.bincount(bins, weights * is_event) / totals).round(4).tolist(),
        "rows": np.bincount(bins).tolist(),
    }


def _regression_plots(test: Outputs, y_pred: np.ndarray, choice: Selection) -> dict[str, object]:
    """Return predictions beside true values, the ambiguity terms and the members' pairs."""
    shown = np.random.default_rng(0).permutation(len(y_pred))[:_MOST_DOTS]
    ensembles = {"pool": test, "chosen": test.members(choice.members, choice.shares)}
    return {
        "fit": {"true": test.y[shown].tolist(), "said": y_pred[shown].tolist()},
        "ambiguity": {name: ambiguity_terms(outputs) for name, outputs in ensembles.items()},
        "pairs": _pairs(test, choice.members, error_correlations),
    }


def _diagrams(test: Outputs, choice: Selection) -> dict[str, object]:
    """Return the kappa-error diagram and the quantiles of the margins."""
    shares = np.linspace(0, 1, 101)
    ensembles = {"pool": test, "chosen": test.members(choice.members, choice.weights)}
    quantiles = {
        name: np.quantile(margins(outputs), shares).round(3).tolist()
        for name, outputs in ensembles.items()
    }
    return {"pairs": _pairs(test, choice.members, kappa_table), "margins": quantiles}


def _pairs(
    test: Outputs, members: np.ndarray, agreement: Callable[[Outputs], np.ndarray]
) -> dict[str, object]:
    """Return the agreement and the mean error of each pair of members.

    In a regression, the correlation of errors stands under ``kappa``.
    """
    shown = np.union1d(members[:_MOST_SHOWN], np.arange(min(test.n_members, _MOST_SHOWN)))
    outputs = test.members(shown)
    first, second = np.triu_indices(len(shown), 1)
    chosen = np.isin(shown, members)
    errors = (outputs.errors[first] + outputs.errors[second]) / 2
    return {
        "kappa": agreement(outputs)[first, second].round(3).tolist(),
        "error": [float(f"{error:.4g}") for error in errors],
        "chosen": (chosen[first] & chosen[second]).astype(int).tolist(),
    }
