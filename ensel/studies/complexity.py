"""Windeatt's study: can a measure on the training rows tell when members begin to overfit?"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs
from ensel.core.samples import Samples
from ensel.diversity.decomposition import bias_variance, margins
from ensel.diversity.names import WINDEATT
from ensel.fusion.auto import fit_fusion
from ensel.parts import registry
from ensel.pools.folding import LabelledTable
from ensel.pools.networks import Network
from ensel.pools.pool import Pool
from ensel.pools.training import flip_labels, train_pool
from ensel.selection.objectives.preparing import value_of_all


def vary_complexity(
    train: LabelledTable,
    test: LabelledTable,
    rng_for: Callable[..., np.random.Generator],
    *,
    training: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    noise: Sequence[float],
    fusions: Sequence[str],
    threads: int = 1,
) -> list[dict[str, object]]:
    """Measure a pool at each noise level and setting. All settings get the same seeds and flips."""
    target = train.samples.target
    test_samples = Samples(test.samples.y, target)  # The study counts each row once.
    rows = []
    for share in noise:
        y = flip_labels(train.samples.y, share, len(target.classes), rng_for("noise", share))
        noisy = Samples(y, target)
        for setting, pool in _pools(train.table, noisy, rng_for, training, grid, threads):
            kinds = {
                "labels": not isinstance(pool.members[0].estimator, Network),
                "probabilities": all(hasattr(m.estimator, "predict_proba") for m in pool.members),
            }
            train_outputs = pool.outputs(train.table, noisy, **kinds)
            test_outputs = pool.outputs(test.table, test_samples, **kinds)
            measured = _measure(train_outputs, test_outputs, fusions, rng_for("fusion"))
            rows.append({"noise": share} | setting | measured)
    return rows


def _pools(
    table: pd.DataFrame,
    samples: Samples,
    rng_for: Callable[..., np.random.Generator],
    training: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    threads: int,
) -> Iterator[tuple[dict[str, object], Pool]]:
    """Train a pool for each setting in the grid.

    Networks are trained once for all epoch counts, unless earlier members shape later ones.
    """
    ((learner, params),) = training["learners"]
    independent = not registry.get("generator", training["generator"]).traits["adaptive"]
    epochs = grid.get("epochs", ()) if learner == "mlp" and independent else ()
    varied = {key: values for key, values in grid.items() if not (epochs and key == "epochs")}
    for values in itertools.product(*varied.values()):
        setting = dict(zip(varied, values, strict=True))
        longest = {"epochs": max(epochs), "checkpoints": epochs} if epochs else {}
        arguments = {**training, "learners": [(learner, {**params, **setting, **longest})]}
        pool = train_pool(table, samples, rng_for("pool"), threads=threads, **arguments)
        if not epochs:
            yield setting, pool
        for count in epochs:
            members = [replace(m, estimator=m.estimator.at(count)) for m in pool.members]
            yield setting | {"epochs": count}, replace(pool, members=members)


def _measure(
    train: Outputs, test: Outputs, fusions: Sequence[str], rng: np.random.Generator
) -> dict[str, float]:
    """Return the measures on the training rows, and the errors on the test rows."""
    accuracy = METRICS["accuracy"]
    row = {name: value_of_all(name, train) for name in WINDEATT}
    row |= {"margin": float(margins(train).mean()), "train_error": float(train.errors.mean())}
    row["member_error"] = float(test.errors.mean())
    row["vote_error"] = 1 - accuracy.score(test, test.votes())
    has_sum = test.probabilities is not None
    row["sum_error"] = 1 - accuracy.score(test, test.support()) if has_sum else np.nan
    for rule in fusions:
        proba = fit_fusion(rule, train, accuracy, rng).probabilities(test)
        row[f"{rule}_error"] = 1 - accuracy.score(test, proba)
    terms = bias_variance(test.widened())
    return row | {name: value for name, value in terms.items() if name != "bayes_error"}
