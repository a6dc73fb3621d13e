"""Write a cascade in ONNX, so that each stage works only on the rows that are still open."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ensel.fusion.cascade import Exits
from ensel.models.onnx.graph import DOUBLE, INT64, Graph


def add_cascade(
    graph: Graph,
    added: Callable[[int, str | None], str],
    finished: Callable[[int, str], str],
    exits: Exits,
) -> str:
    """Add the stages, and return every row's (samples, classes) result.

    ``added(stage, rows)`` gives what a stage adds to the sums of those rows, or for None of all.
    ``finished(stage, sums)`` gives the result of rows that stop there.
    """

    def add_stage(stage: int, rows: str, sums: str, is_summed: bool = False) -> list[str]:
        """Return the rows that stop and their results, and then the others and their sums."""
        if not is_summed:
            sums = graph.Add(sums, added(stage, rows))
        if stage == len(exits.margins) - 1:
            return [rows, finished(stage, sums), rows, sums]
        is_settled = graph.GreaterOrEqual(_leads(graph, sums, exits, stage), exits.margins[stage])
        stop, go_on = (
            graph.Reshape(graph.NonZero(mask), [-1]) for mask in (is_settled, graph.Not(is_settled))
        )
        stopped = [graph.Gather(rows, stop), finished(stage, graph.Gather(sums, stop))]
        return [*stopped, graph.Gather(rows, go_on), graph.Gather(sums, go_on)]

    sums = added(0, None)
    all_rows = graph.Range(0, graph.Gather(graph.Shape(sums), 0), 1)
    shape = graph.Shape(sums)
    stages = [add_stage(0, all_rows, sums, is_summed=True)]
    for stage in range(1, len(exits.margins)):
        rows, sums = stages[-1][2:]
        # With no row left, a stage is passed over. Not every operator takes an empty batch.
        has_rows = graph.Greater(graph.Size(rows), 0)
        run = partial(add_stage, stage, rows, sums)
        stages.append(graph.when(has_rows, run, [rows, sums] * 2, [INT64, DOUBLE] * 2))
    stopped_rows, results = (graph.Concat(*(one[k] for one in stages), axis=0) for k in (0, 1))
    return graph.ScatterND(graph.Expand(0.0, shape), graph.Unsqueeze(stopped_rows, [1]), results)


def _leads(graph: Graph, sums: str, exits: Exits, stage: int) -> str:
    """Return by how much each row's first class is ahead of its second."""
    factors, shifts = exits.factors, exits.shifts[stage]
    if len(factors) == 2:  # A product is far quicker than a search for the top two.
        return graph.Abs(graph.Add(graph.MatMul(sums, factors * [1, -1]), shifts[0] - shifts[1]))
    top_two = graph.TopK(graph.Add(graph.Mul(sums, factors), shifts), [2], outputs=2)[0]
    return graph.MatMul(top_two, np.array([1.0, -1.0]))
