"""Out-of-fold probabilities of 16 different learners on real tables, cached between runs."""

import os
from pathlib import Path

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from benchmarks import pools
from ensel.pools.discriminant import QuadraticDiscriminant
from ensel.pools.encoder import transform
from ensel.pools.preprocessing import learn_recipes

TUNING = [*pools.TUNING, "wa_churn", "credit_data", "hpc_data"]
HELD_OUT = [*pools.HELD_OUT, "mlc_churn", "cells", "attrition"]
MOST_ROWS = 5000


def learners():
    def booster(**settings):
        return HistGradientBoostingClassifier(max_iter=60, random_state=0, **settings)

    def forest(kind, **settings):
        return kind(60, random_state=0, **settings)

    return [
        LogisticRegression(C=0.05),
        LogisticRegression(C=5),
        make_pipeline(SplineTransformer(n_knots=4), LogisticRegression(C=0.5)),
        booster(max_depth=3, max_features=0.3),
        booster(max_leaf_nodes=12, max_features=0.3, learning_rate=0.2),
        booster(max_features=0.15, l2_regularization=2),
        forest(RandomForestClassifier),
        forest(RandomForestClassifier, min_samples_leaf=5),
        forest(ExtraTreesClassifier),
        forest(ExtraTreesClassifier, min_samples_leaf=3, max_features=0.5),
        MLPClassifier(32, max_iter=60, learning_rate_init=0.005, alpha=0.3, random_state=0),
        MLPClassifier((64, 32), max_iter=40, learning_rate_init=0.003, random_state=0),
        make_pipeline(Nystroem(n_components=200, random_state=0), LogisticRegression(C=20)),
        KNeighborsClassifier(15),
        GaussianNB(var_smoothing=0.01),
        QuadraticDiscriminant(0.1),
    ]


def mixed(name):
    """Probabilities, samples by members by classes, and the coded classes."""
    path = pools.CACHE / f"{name}-out-of-fold.npz"
    if not path.exists():
        data = pools.table(name)
        rows = np.random.default_rng(0).permutation(len(data.labels))[:MOST_ROWS]
        features, y = data.features.iloc[rows], data.samples().y[rows]
        X = transform(learn_recipes(features, scale=True), features).clip(-6, 6)
        folds = StratifiedKFold(4, shuffle=True, random_state=0)
        proba = [
            cross_val_predict(one, X, y, cv=folds, method="predict_proba") for one in learners()
        ]
        pools.CACHE.mkdir(exist_ok=True)
        np.savez(path, np.stack(proba, axis=1), y)
    with np.load(path) as arrays:
        return tuple(arrays.values())


def published(name):
    """A competitor's predictions from ``ENSEL_DATA/predictions``, or None if they are not there."""
    path = Path(os.environ.get("ENSEL_DATA", "."), "predictions", f"{name}.npz")
    if not path.exists():
        return None
    with np.load(path) as arrays:
        return arrays["predictions"].astype(float), np.searchsorted(arrays["classes"], arrays["y"])
