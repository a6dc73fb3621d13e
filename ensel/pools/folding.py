"""Training whole learners on folds of a table, and training chosen members again on all of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ensel.core.samples import Samples
from ensel.core.splits import Folds
from ensel.data.tables.readings import Reading
from ensel.parts import registry
from ensel.pools.bounded import BoundedRegressor, TargetScale
from ensel.pools.features import learn_features
from ensel.pools.fitting import unfitted_copy
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import EncodedRows, learn_encoding
from ensel.pools.training import Trainer, with_coded_classes

_OWN_LOSS = {"loss", "loss_function", "objective", "criterion", "log_target"}


@dataclass
class LabelledTable:
    """A table of features, how its columns were read, and what is known of its rows."""

    table: pd.DataFrame
    samples: Samples
    readings: Mapping[str, Reading] = field(default_factory=dict)

    def __getitem__(self, rows: np.ndarray) -> "LabelledTable":
        return LabelledTable(self.table.iloc[rows], self.samples.take(rows), self.readings)


def train_learner(
    rows: LabelledTable,
    learner: str,
    params: Mapping[str, object],
    seed: int,
    loss: str | None = None,
) -> Pool:
    """Train one learner on all the rows, and return it as a pool of one member.

    A regressor is trained for the metric's ``loss``.
    """
    target = rows.samples.target
    learners = [(learner, with_coded_classes(params, target.classes))]
    trainer = Trainer(_encoded(rows, loss), rows.samples, learners, np.random.default_rng(seed), 1)
    member = trainer.prepare(None, {})
    if target.is_regression:
        member.estimator = _for_loss(member.estimator, learner, params, loss)
    return Pool(trainer.train([member], [None]), target, trainer.recipes)


def _encoded(rows: LabelledTable, loss: str | None) -> EncodedRows:
    """Encode the rows for whole learners. Categories and words learn the target on its scale."""
    samples = rows.samples
    if loss:
        samples = replace(samples, y=TargetScale(samples.y, loss).forward(samples.y))
    return learn_features(rows.table, samples, rows.readings)


def _for_loss(
    estimator: BaseEstimator, learner: str, params: Mapping[str, object], loss: str | None
) -> BoundedRegressor:
    """Have one of ensel's regressors learn for the loss, unless the user has said how it learns."""
    is_ours = "." not in learner and registry.get("learner", learner).built_in
    if not is_ours or _OWN_LOSS & set(params):
        return BoundedRegressor(estimator)
    is_booster = "estimator__loss" in estimator.get_params()
    if is_booster and loss in ("absolute", "relative"):
        estimator.set_params(estimator__loss="absolute_error")
    return BoundedRegressor(estimator, loss)


def out_of_fold(
    rows: LabelledTable, folds: Folds, fit: Callable[[LabelledTable], Pool]
) -> np.ndarray:
    """Predict each tested row by a member that was trained, and encoded, without the row's fold.

    The result has a column of probabilities for each class, or one column of numbers.
    """
    target = rows.samples.target
    predictions = np.empty((len(rows.table), target.n_columns))
    for train, test in folds:
        outputs = fit(rows[train]).outputs(
            rows.table[test], labels=target.is_regression, probabilities=not target.is_regression
        )
        predictions[test] = outputs.support()
    return predictions[folds.tested]


def refit(
    pool: Pool,
    rows: LabelledTable,
    trained_on: np.ndarray,
    scale: bool | None,
    rng: np.random.Generator,
    threads: int = 1,
    loss: str | None = None,
) -> Pool:
    """Train the same members again on all these rows, with their settings, seeds and columns.

    A member that drew among the rows it was ``trained_on`` keeps that draw, and draws among the
    others alike. ``scale`` is that of a generator's pool, and None for one of whole learners.
    """
    rows = replace(rows, table=rows.table[list(pool.recipes or ())])
    draws: list[np.ndarray | None] = []
    for member in pool.members:
        if member.drawn is None:
            draws.append(None)
        else:
            counts = rng.choice(member.drawn, len(rows.table))
            counts[trained_on] = member.drawn
            draws.append(np.repeat(np.arange(len(counts)), counts))
    encoded = _encoded(rows, loss) if scale is None else learn_encoding(rows.table, scale)
    members = [replace(one, estimator=unfitted_copy(one.estimator)) for one in pool.members]
    trainer = Trainer(encoded, rows.samples, [], rng, size=0, threads=threads)
    return Pool(trainer.train(members, draws), pool.target, trainer.recipes)
