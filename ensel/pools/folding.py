"""Training whole learners on folds of a table, and training chosen members again on all of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensel.core.samples import Samples
from ensel.core.splits import Folds
from ensel.pools.features import learn_features
from ensel.pools.fitting import unfitted_copy
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import learn_encoding
from ensel.pools.training import Trainer, with_coded_classes


@dataclass
class LabelledTable:
    """A table of features, and what is known of its rows."""

    table: pd.DataFrame
    samples: Samples

    def __getitem__(self, rows: np.ndarray) -> "LabelledTable":
        return LabelledTable(self.table.iloc[rows], self.samples.take(rows))


def train_learner(
    rows: LabelledTable, learner: str, params: Mapping[str, object], seed: int
) -> Pool:
    """Train one learner on all the rows, and return it as a pool of one member."""
    target = rows.samples.target
    learners = [(learner, with_coded_classes(params, target.classes))]
    trainer = Trainer(
        learn_features(rows.table, rows.samples),
        rows.samples,
        learners,
        np.random.default_rng(seed),
        size=1,
    )
    return Pool(trainer.fit([(None, None)]), target, trainer.recipes)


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
    if scale is None:
        encoded = learn_features(rows.table, rows.samples)
    else:
        encoded = learn_encoding(rows.table, scale)
    members = [replace(one, estimator=unfitted_copy(one.estimator)) for one in pool.members]
    trainer = Trainer(encoded, rows.samples, [], rng, size=0, threads=threads)
    return Pool(trainer.train(members, draws), pool.target, trainer.recipes)
