"""From a user's files to a coded and checked pool, for the command line and the workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, Self

import numpy as np

from ensel.core.outputs import Outputs
from ensel.data.encoding import encode_members, group_codes
from ensel.data.mistakes import check_members
from ensel.data.predictions.layout import Layout
from ensel.data.predictions.own_predictions import read_predictions
from ensel.data.predictions.values import Assembled
from ensel.data.splits import check_groups_within, check_one_order
from ensel.data.targets import checked_weights, weighted


class GivenPool(NamedTuple):
    """``groups`` and ``folds`` are codes. ``layout`` names the columns that new files will have."""

    outputs: Outputs
    members: Assembled
    groups: np.ndarray | None
    folds: np.ndarray | None
    layout: dict[str, str]

    def without_unweighted_rows(self) -> Self:
        weights = self.outputs.sample_weight
        outputs, groups, folds = weighted(self.outputs, weights, self.groups, self.folds)
        return self._replace(
            outputs=outputs, groups=groups, folds=group_codes(folds, outputs.n_samples)
        )


def load_pool(paths: Sequence[str], options: Mapping[str, Any]) -> GivenPool:
    """Those of ``options`` count that are fields of ``Layout``."""
    layout = Layout(**{f.name: options[f.name] for f in fields(Layout) if f.name in options})
    check_one_order(layout.fold, layout.time)
    given = read_predictions(paths, layout)
    outputs, members = encode_members(given.members, given.y, given.classes, layout.positive)
    check_members(outputs, members.names)
    outputs.sample_weight = checked_weights(given.weights, outputs.n_samples)
    groups, folds, outputs.times = (
        group_codes(column, outputs.n_samples)
        for column in (given.groups, given.folds, given.times)
    )
    if groups is not None and folds is not None:
        check_groups_within(groups, folds, layout.group, layout.fold)
    keys = ["prediction", "member", "id"] if layout.member else ["prediction"]
    if len(paths) > 1:  # Each model's new file may hold a copy of the target too.
        keys.append("target")
    return GivenPool(
        outputs, members, groups, folds, {k: options[k] for k in keys if options.get(k)}
    )
