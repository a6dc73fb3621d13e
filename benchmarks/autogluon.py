"""AutoGluon's ensemble selection, on samples by members by classes."""

import numpy as np
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection


def layout(proba):
    """An array for each member, as AutoGluon holds them."""
    return [
        np.ascontiguousarray(one[:, 1] if proba.shape[2] == 2 else one)
        for one in proba.swapaxes(0, 1)
    ]


def select(members, y, metric, steps=25):
    kind = "binary" if members[0].ndim == 1 else "multiclass"
    name = "roc_auc_ovr" if (metric, kind) == ("roc_auc", "multiclass") else metric
    return EnsembleSelection(steps, kind, get_metric(name, kind)).fit(members, y)
