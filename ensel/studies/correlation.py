"""Ko et al.'s section V: how well each objective tracks the vote accuracy of random ensembles."""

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
        scores = {key: scorer(masks).reshape(replications, -1) for key, scorer in scorers.items()}
        unit = {key: _unit_vectors(scores[key]) for key in scores}
        accuracy = -unit["test", "mve"]
        for split in splits:
            values = np.array([unit[split, name] for name in objectives])
            summary = _against_accuracy(values, accuracy, mean_error=unit[split, "me"])
            names = {"objective": objectives, "size": size, "measured_on": split}
            tables.append(pd.DataFrame(names | summary))
            if split == "test":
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
    """Columns with a row for each objective, from unit vectors.

    ``values`` is (objectives, replications, ensembles), and the others lack the first axis.
    """
    pearson = (values * accuracy).sum(axis=-1)
    partial = (_residuals(values, mean_error) * _residuals(accuracy, mean_error)).sum(axis=-1)
    return {
        "correlation": _nanmean(pearson),
        "partial_correlation": _nanmean(partial),
        "draws": len(accuracy),
        "undefined": np.isnan(pearson).sum(axis=1),
    }


def _unit_vectors(values: np.ndarray, scale: float | None = None) -> np.ndarray:
    """Centred and of length 1 along the last axis, or NaN if constant up to rounding."""
    centred = values - values.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.square(centred).sum(axis=-1, keepdims=True))
    tolerance = 1e-9 * (scale or np.abs(values).max(axis=-1, keepdims=True))
    return centred / np.where(length > tolerance, length, np.nan)


def _residuals(unit: np.ndarray, control: np.ndarray) -> np.ndarray:
    """What is left of unit vectors after a linear fit on ``control``. Under 1e-6, nothing is."""
    control = np.nan_to_num(control)
    return _unit_vectors(unit - (unit * control).sum(axis=-1, keepdims=True) * control, scale=1e3)


def _nanmean(values: np.ndarray) -> np.ndarray:
    """The mean of the defined values along the last axis."""
    count = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(count, count, np.nan)
