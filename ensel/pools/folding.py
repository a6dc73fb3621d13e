"""Training whole learners on folds of a table, and training chosen members again on all of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensel.data.splits import Folds
from ensel.pools.features import learn_features
from ensel.pools.fitting import unfitted_copy
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import Encoded, encode
from ensel.pools.training import Trainer, with_coded_classes


@dataclass
class Rows:
    """A table with its coded classes, and any groups and weights."""

    table: pd.DataFrame
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        groups, weights = (None if c is None else c[rows] for c in (self.groups, self.weights))
        return Rows(self.table.iloc[rows], self.y[rows], self.classes, groups, weights)

    def features(self) -> Encoded:
        return learn_features(self.table, self.y, len(self.classes), self.groups, self.weights)


def train_learner(rows: Rows, learner: str, params: Mapping[str, Any], seed: int) -> Pool:
    """A pool of one member, which saw all these rows."""
    learners = [(learner, with_coded_classes(params, rows.classes))]
    rng, count = np.random.default_rng(seed), len(rows.classes)
    trainer = Trainer(rows.features(), rows.y, count, learners, rng, 1, weights=rows.weights)
    return Pool(trainer.fit([(None, None)]), rows.classes, trainer.recipes)


def out_of_fold(rows: Rows, drawn: Folds, train: Callable[[Rows], Pool]) -> np.ndarray:
    """(judged rows, classes) probabilities, or a column of numbers. Each fold is encoded anew."""
    soft, is_soft = np.empty((len(rows.y), len(rows.classes) or 1)), len(rows.classes) > 0
    for seen, held in drawn:
        pool = train(rows[seen])
        soft[held] = pool.outputs(
            rows.table[held], labels=not is_soft, probabilities=is_soft
        ).support()
    return soft[drawn.judged]


def refit(
    pool: Pool,
    rows: Rows,
    trained_on: np.ndarray,
    scale: bool | None,
    rng: np.random.Generator,
    threads: int = 1,
) -> Pool:
    """The same members, with their settings, seeds and columns, trained on all these rows.

    A member that drew among the rows it was ``trained_on`` keeps that draw, and draws among the
    others alike. ``scale`` is that of a generator's pool, and None for one of whole learners.
    """
    rows = replace(rows, table=rows.table[list(pool.recipes or ())])
    draws: list[np.ndarray | None] = []
    for member in pool.members:
        if member.drawn is None:
            draws.append(None)
        else:
            counts = rng.choice(member.drawn, len(rows.y))
            counts[trained_on] = member.drawn
            draws.append(np.repeat(np.arange(len(counts)), counts))
    encoded = rows.features() if scale is None else encode(rows.table, scale)
    members = [replace(one, estimator=unfitted_copy(one.estimator)) for one in pool.members]
    trainer = Trainer(encoded, rows.y, len(rows.classes), [], rng, 0, threads, rows.weights)
    return Pool(trainer.train(members, draws), rows.classes, trainer.recipes)
