"""From a user's files to a coded and checked pool, for the command line and the workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from ensel.core.outputs import Outputs
from ensel.core.splits import check_groups_within, check_one_order
from ensel.data.checks import check_members
from ensel.data.encoding import encode_members, with_columns
from ensel.data.predictions.layout import Layout
from ensel.data.predictions.own_predictions import read_predictions
from ensel.data.predictions.values import Assembled


class LoadedPool(NamedTuple):
    """``groups`` and ``folds`` are codes. ``layout`` names the columns that new files will have."""

    outputs: Outputs
    members: Assembled
    layout: dict[str, str]


def load_pool(paths: Sequence[str], options: Mapping[str, Any]) -> LoadedPool:
    """Those of ``options`` count that are fields of ``Layout``."""
    layout = Layout(**{f.name: options[f.name] for f in fields(Layout) if f.name in options})
    check_one_order(layout.fold, layout.time)
    given = read_predictions(paths, layout)
    outputs, members = encode_members(given.members, given.y, given.classes, layout.positive)
    check_members(outputs, members.names)
    outputs = with_columns(
        outputs,
        sample_weight=given.weights,
        times=given.times,
        groups=given.groups,
        folds=given.folds,
    )
    groups, folds = outputs.samples.groups, outputs.samples.folds
    if groups is not None and folds is not None:
        check_groups_within(groups, folds, layout.group, layout.fold)
    keys = ["prediction", "member", "id"] if layout.member else ["prediction"]
    if len(paths) > 1:  # Each model's new file may hold a copy of the target too.
        keys.append("target")
    remembered = {key: options[key] for key in keys if options.get(key)}
    return LoadedPool(outputs, members, remembered)
