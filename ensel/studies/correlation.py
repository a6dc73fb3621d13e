"""Correlate objectives with the vote accuracy of random ensembles, as in Ko et al.'s section V."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ensel import register
from ensel.core import seeds
from ensel.core.outputs import Outputs
from ensel.selection.objectives.preparing import prepare
from ensel.selection.problem import random_masks


def _objectives(options: Mapping[str, Any]) -> list[str]:
    """Name the objectives that the study scores, with mean error and majority vote error."""
    return ["me", "mve", *options["objectives"]]


@register.study("correlation", tables=["objective_correlation"], uses=_objectives)
def correlate(
    splits: Mapping[str, Outputs],
    rng: np.random.Generator,
    *,
    objectives: Sequence[str],
    min_size: int,
    max_size: int,
    ensembles: int,
    replications: int,
    with_probabilities: Collection[str] = (),
) -> dict[str, pd.DataFrame]:
    """How well each objective tracks the vote accuracy of random ensembles.

    Pearson's r is taken within each replication's ensembles, against accuracy on ``test``, and
    then averaged. Where either side is constant it is undefined, and counted as such.
    """
    splits = {split: splits[split] for split in ("test", "optimization") if split in splits}
    n_members = splits["test"].n_members
    if min_size > n_members:
        raise ValueError(f"correlation.min_size is {min_size}, but there are {n_members} members")
    scorers = {}
    for split, name in {*product(splits, ["me", *objectives]), ("test", "mve")}:
        outputs = splits[split]
        if name not in with_probabilities:
            outputs = outputs.without_probabilities()
        scorers[split, name] = prepare(name, outputs)
    tables, mutual = [], []
    for size in range(min_size, min(max_size, n_members) + 1):
        sizes = np.full(replications * ensembles, size)
        masks = random_masks(sizes, n_members, seeds.branch(rng, size))
        # Pearson's r is the dot product of two centred unit vectors. Accuracy is one minus the
        # majority vote error (mve), so its unit vector is the negative of that error's.
        scores = {key: scorer(masks).reshape(replications, -1) for key, scorer in scorers.items()}
        unit = {key: _unit_vectors(scores[key]) for key in scores}
        accuracy = -unit["test", "mve"]
        for split in splits:
            values = np.array([unit[split, name] for name in objectives])
            summary = _against_accuracy(values, accuracy, mean_error=unit[split, "me"])
            names = {"objective": objectives, "size": size, "measured_on": split}
            tables.append(pd.DataFrame(names | summary))
            if split == "test":
                # The r of each pair of objectives a and b in each replication r, over the ensembles
                # e.
                mutual.append(np.einsum("are,bre->abr", values, values))
    means = _nanmean(np.concatenate(mutual, axis=-1))
    pairs = [
        (objectives[first], objectives[second], means[first, second])
        for first in range(len(objectives))
        for second in range(first)
    ]
    return {
        "correlation": pd.concat(tables, ignore_index=True),
        "objective_correlation": pd.DataFrame(pairs, columns=["objective", "other", "correlation"]),
    }


def _against_accuracy(
    values: np.ndarray, accuracy: np.ndarray, mean_error: np.ndarray
) -> dict[str, np.ndarray | int]:
    """Correlate each objective with accuracy, and return columns with a row for each.

    All arguments are unit vectors. ``values`` is (objectives, replications, ensembles), and the
    others lack the first axis.
    """
    pearson = (values * accuracy).sum(axis=-1)
    # The partial correlation is the r of what is left of both sides once mean error is regressed
    # out.
    partial = (_residuals(values, mean_error) * _residuals(accuracy, mean_error)).sum(axis=-1)
    return {
        "correlation": _nanmean(pearson),
        "partial_correlation": _nanmean(partial),
        "draws": len(accuracy),
        "undefined": np.isnan(pearson).sum(axis=1),
    }


def _unit_vectors(values: np.ndarray, scale: float | None = None) -> np.ndarray:
    """Centre and scale to length 1 along the last axis. Give NaN if constant up to rounding."""
    centred = values - values.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.square(centred).sum(axis=-1, keepdims=True))
    tolerance = 1e-9 * (scale or np.abs(values).max(axis=-1, keepdims=True))
    return centred / np.where(length > tolerance, length, np.nan)


def _residuals(unit: np.ndarray, control: np.ndarray) -> np.ndarray:
    """Return the residuals of a linear fit on ``control``, as unit vectors.

    Both arguments are unit vectors. A residual shorter than 1e-6 counts as constant, and gives NaN.
    """
    # A constant control explains nothing. Otherwise the fit is the projection on it.
    control = np.nan_to_num(control)
    return _unit_vectors(unit - (unit * control).sum(axis=-1, keepdims=True) * control, scale=1e3)


def _nanmean(values: np.ndarray) -> np.ndarray:
    """Average along the last axis as ``np.nanmean`` does, but with no warning if all are NaN."""
    count = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(count, count, np.nan)
