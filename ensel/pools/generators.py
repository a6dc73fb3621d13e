"""Define the ways to make a pool's members differ."""

import numpy as np

from ensel import register
from ensel.parts.options import Amount, count_of
from ensel.pools.pool import Member
from ensel.pools.training import Trainer

Rng = np.random.Generator


@register.generator("random_subspace")
def random_subspace(
    trainer: Trainer, size: int, rng: Rng, *, features: Amount = 0.5
) -> list[Member]:
    """Each member sees all rows of some columns (Ho, 1998)."""
    return trainer.fit([(None, _columns(trainer, features, rng)) for _ in range(size)])


@register.generator("bagging")
def bagging(trainer: Trainer, size: int, rng: Rng, *, samples: Amount = 1.0) -> list[Member]:
    """Each member sees rows drawn with replacement (Breiman, 1996)."""
    return trainer.fit([(_bootstrap(trainer, samples, rng), None) for _ in range(size)])


@register.generator("random_patches")
def random_patches(
    trainer: Trainer, size: int, rng: Rng, *, samples: Amount = 0.5, features: Amount = 0.5
) -> list[Member]:
    """Each member sees some rows of some columns (Louppe and Geurts, 2012)."""
    count = count_of(samples, trainer.n_rows)
    draws = []
    for _ in range(size):
        rows = rng.permutation(trainer.n_rows)[:count]
        draws.append((rows, _columns(trainer, features, rng)))
    return trainer.fit(draws)


@register.generator("random_forest")
def random_forest(trainer: Trainer, size: int, rng: Rng, *, samples: Amount = 1.0) -> list[Member]:
    """Bagged trees that try a random few columns at each split (Breiman, 2001)."""
    draws = [(_bootstrap(trainer, samples, rng), None) for _ in range(size)]
    return trainer.fit(draws, max_features="sqrt")


@register.generator("boosting", adaptive=True)
def boosting(trainer: Trainer, size: int, rng: Rng) -> list[Member]:
    """Each member sees more of the rows that earlier ones got wrong (SAMME, by resampling)."""
    members = []
    weights = uniform = np.full(trainer.n_rows, 1 / trainer.n_rows)
    for _ in range(size):
        members += trainer.fit([(rng.choice(trainer.n_rows, trainer.n_rows, p=weights), None)])
        wrong = ~trainer.is_right(members[-1])
        error = weights[wrong].sum()
        if 1e-12 < error < 1 - 1 / trainer.n_classes:
            # SAMME multiplies the weights of the wrong rows by exp(alpha), which is this.
            weights = weights * np.where(wrong, (1 - error) / error * (trainer.n_classes - 1), 1)
            weights /= weights.sum()
        else:  # A perfect or useless member says nothing about which rows are hard.
            weights = uniform
    return members


@register.generator("restarts")
def restarts(trainer: Trainer, size: int, rng: Rng) -> list[Member]:
    """Every member sees all the data, and only their random seeds differ."""
    return trainer.fit([(None, None)] * size)


def _columns(trainer: Trainer, features: float, rng: Rng) -> np.ndarray:
    """Draw some distinct columns."""
    count = count_of(features, trainer.n_columns)
    if count > trainer.n_columns:
        raise ValueError(f"features is {count}, but the data has {trainer.n_columns} columns")
    return rng.choice(trainer.n_columns, count, replace=False)


def _bootstrap(trainer: Trainer, samples: float, rng: Rng) -> np.ndarray:
    """Draw rows with replacement."""
    return rng.integers(trainer.n_rows, size=count_of(samples, trainer.n_rows))
