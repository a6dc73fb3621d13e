"""Decompose an ensemble's loss into bias, variance and diversity, as Wood et al. do."""

from collections.abc import Callable, Mapping
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge, Gt, Le, Lt

from ensel import register
from ensel.core.outputs import Outputs
from ensel.diversity.decomposition import bias_variance_diversity


@register.study("decomposition", retrains=True)
def decomposition(
    splits: Mapping[str, Outputs],
    rng: np.random.Generator,
    retrain: Callable[[float, np.random.Generator], Outputs],
    *,
    draws: Annotated[int, Ge(2), Le(10_000)] = 10,
    samples: Annotated[float, Gt(0), Lt(1)] = 0.9,
) -> pd.DataFrame:
    """Bias, variance and diversity on the test rows, over draws of the training rows."""
    terms = bias_variance_diversity(retrain(samples, rng) for _ in range(draws))
    return pd.DataFrame(terms).T.rename_axis("metric")
