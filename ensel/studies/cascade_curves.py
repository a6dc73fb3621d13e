"""Test score against mean cost, for a cascade at other cautions and for its fixed prefixes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ensel.fusion.rule import Fusion
from ensel.selection.cascade_plans import with_caution
from ensel.studies.evaluation import Evaluator, score_columns

_CAUTIONS = np.geomspace(0.1, 10, 21).tolist()  # Points on a curve, as are the prefixes.
_PREFIXES = 14


def cost_curves(
    evaluator: Evaluator, row: Mapping[str, Any], costs: Any
) -> Iterator[dict[str, Any]]:
    """Rows of ``cascades.csv``, for one selected ensemble. A fixed one is a single point."""
    members, weights = np.array(row["members"]), np.array(row["weights"], float)
    costs = np.ones(len(members)) if costs is None else np.asarray(costs, float)[members]
    fusion = evaluator.fusion_of(row)
    outputs = evaluator.test.members(members, weights)

    def point(kind: str, fusion: Fusion, chosen: bool = False) -> dict[str, Any]:
        soft = fusion.probabilities(outputs)
        cascade = fusion.cascade
        cost = cascade.spent(fusion.steps(outputs), costs).mean() if cascade else costs.sum()
        scores = score_columns(evaluator.metrics[:1], "test", outputs, soft, fusion.decide(soft))
        return {"kind": kind, "chosen": chosen, "mean_cost": float(cost)} | scores

    yield point("cascade" if fusion.cascade else "fixed", fusion, chosen=True)
    if cascade := fusion.cascade:
        yield from (point("cascade", with_caution(fusion, weights, each)) for each in _CAUTIONS)
        for size in np.unique(np.geomspace(1, len(members), _PREFIXES).round()):
            margins = [np.inf if step + 1 < size else 0.0 for step in range(len(members))]
            yield point("fixed", replace(fusion, cascade=replace(cascade, margins=margins)))
