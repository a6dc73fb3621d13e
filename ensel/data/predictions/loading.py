"""From a user's files to a coded and checked pool, for the command line and the workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, Self

import numpy as np

from ensel.core.outputs import Outputs
from ensel.core.splits import check_groups_within, check_one_order
from ensel.data.checks import check_members
from ensel.data.encoding import encode_members, group_codes
from ensel.data.predictions.layout import Layout
from ensel.data.predictions.own_predictions import read_predictions
from ensel.data.predictions.values import Assembled
from ensel.data.targets import checked_weights, weighted


class LoadedPool(NamedTuple):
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


def load_pool(paths: Sequence[str], options: Mapping[str, Any]) -> LoadedPool:
    """Those of ``options`` count that are fields of ``Layout``."""
    layout = Layout(**{f.name: options[f.name] for f in fields(Layout) if f.name in options})
    check_one_order(layout.fold, layout.time)
    given = read_predictions(paths, layout)
    outputs, members = encode_members(given.members, given.y, given.classes, layout.positive)
    check_members(outputs, members.names)
    outputs.sample_weight = checked_weights(given.weights, outputs.n_samples)
    outputs.times = group_codes(given.times, outputs.n_samples)
    groups = group_codes(given.groups, outputs.n_samples)
    folds = group_codes(given.folds, outputs.n_samples)
    if groups is not None and folds is not None:
        check_groups_within(groups, folds, layout.group, layout.fold)
    keys = ["prediction", "member", "id"] if layout.member else ["prediction"]
    if len(paths) > 1:  # Each model's new file may hold a copy of the target too.
        keys.append("target")
    remembered = {key: options[key] for key in keys if options.get(key)}
    return LoadedPool(outputs, members, groups, folds, remembered)
