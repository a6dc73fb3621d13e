"""Training whole learners on folds of a table, and training chosen members again on all of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensel.core.splits import Folds
from ensel.pools.features import learn_features
from ensel.pools.fitting import unfitted_copy
from ensel.pools.pool import Pool
from ensel.pools.preprocessing import EncodedRows, learn_encoding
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
        groups = None if self.groups is None else self.groups[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.table.iloc[rows], self.y[rows], self.classes, groups, weights)

    def features(self) -> EncodedRows:
        return learn_features(self.table, self.y, len(self.classes), self.groups, self.weights)


def train_learner(rows: Rows, learner: str, params: Mapping[str, Any], seed: int) -> Pool:
    """A pool of one member, which saw all these rows."""
    learners = [(learner, with_coded_classes(params, rows.classes))]
    rng = np.random.default_rng(seed)
    trainer = Trainer(
        rows.features(), rows.y, len(rows.classes), learners, rng, size=1, weights=rows.weights
    )
    return Pool(trainer.fit([(None, None)]), rows.classes, trainer.recipes)


def out_of_fold(rows: Rows, drawn: Folds, train: Callable[[Rows], Pool]) -> np.ndarray:
    """(judged rows, classes) probabilities, or a column of numbers. Each fold is encoded anew."""
    of_classes = len(rows.classes) > 0
    said = np.empty((len(rows.y), len(rows.classes) if of_classes else 1))
    for seen, held in drawn:
        pool = train(rows[seen])
        outputs = pool.outputs(rows.table[held], labels=not of_classes, probabilities=of_classes)
        said[held] = outputs.support()
    return said[drawn.judged]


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
    encoded = rows.features() if scale is None else learn_encoding(rows.table, scale)
    members = [replace(one, estimator=unfitted_copy(one.estimator)) for one in pool.members]
    trainer = Trainer(
        encoded, rows.y, len(rows.classes), [], rng, size=0, threads=threads, weights=rows.weights
    )
    return Pool(trainer.train(members, draws), rows.classes, trainer.recipes)
