"""Judging a whole selection on rows that it did not see."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ensel.core.metrics import METRICS, Metric
from ensel.core.outputs import Outputs
from ensel.data.splits import folds
from ensel.fusion.rule import Fusion, plain_rule
from ensel.models.choice import Choice
from ensel.selection.problem import best_member


def cross_validate(
    choose: Callable[[Outputs, np.ndarray | None], Choice],
    outputs: Outputs,
    metric: Metric,
    count: int,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    progress: Callable[[range], Iterable[int]] = iter,
) -> dict[str, dict[str, Any]]:
    """Out-of-fold results of the selection, the whole pool's plain rule, and the best member.

    Members, fusion and the best member are all chosen anew in each fold.
    """
    fold = folds(outputs.y, count, rng, groups)
    if not fold.any():
        raise ValueError("cross-validation needs at least two rows, in two groups")
    plain = Fusion.fit(plain_rule(metric, outputs.probabilities is not None), outputs, metric)
    soft = {
        key: np.empty((outputs.n_samples, outputs.n_classes)) for key in ("selected", "single_best")
    }
    for number in progress(range(fold.max() + 1)):
        held = fold == number
        seen, unseen = outputs.rows(~held), outputs.rows(held)
        choice = choose(seen, None if groups is None else groups[~held])
        soft["selected"][held] = choice.fuse(unseen.members(choice.members))
        soft["single_best"][held] = plain.probabilities(unseen.members([best_member(seen, metric)]))
    soft["all"] = plain.probabilities(outputs)
    return {
        key: {"score": metric.score(outputs.y, values)}
        | {"accuracy": METRICS["accuracy"].score(outputs.y, values)}
        for key, values in soft.items()
    }
