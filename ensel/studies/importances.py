"""Find the columns that matter most to a model, by scikit-learn's permutation importance."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance

from ensel.core.metrics import Metric
from ensel.models.ensemble import BaseEnsemble
from ensel.pools.encoder import Columns, columns_of
from ensel.pools.folding import LabelledTable

_CELLS = 200_000  # Rows times columns times repeats, which bounds the time.
_FEWEST_ROWS, _MOST_ROWS, _MOST_REPEATS = 200, 2000, 5


def importances(model: BaseEnsemble, test: LabelledTable, metric: Metric) -> list[dict[str, Any]]:
    """Return what the metric loses when each column is shuffled, with the largest loss first."""
    names = list(model.pool.recipes or ())
    n_rows = min(
        int(np.clip(_CELLS // (3 * len(names)), _FEWEST_ROWS, _MOST_ROWS)), len(test.table)
    )
    rows = test[np.sort(np.random.default_rng(0).permutation(len(test.table))[:n_rows])]
    arrays = columns_of(rows.table, model.pool.recipes or {}).arrays

    # It shuffles the rows' numbers, which is far quicker than a data frame with text.
    def score(model: BaseEnsemble, numbers: np.ndarray, _: object) -> float:
        shuffled = {name: arrays[name][numbers[:, k]] for k, name in enumerate(names)}
        proba = model.fuse_checked(Columns(shuffled))
        return -metric.loss(metric.score(rows.samples, proba, model.choice.fitted.decide(proba)))

    numbers = np.arange(n_rows)[:, None].repeat(len(names), axis=1)
    repeats = int(np.clip(_CELLS // numbers.size, 1, _MOST_REPEATS))
    found = permutation_importance(
        model, numbers, rows.samples.y, scoring=score, n_repeats=repeats, random_state=0
    )
    table = {"column": names, "importance": found.importances_mean, "std": found.importances_std}
    ordered = pd.DataFrame(table).sort_values("importance", ascending=False, kind="stable")
    return ordered.to_dict("records")
