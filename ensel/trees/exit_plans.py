"""Plan the stages at which rows leave a forest or a booster, and the lead that each needs."""

from collections.abc import Iterator

import numpy as np

from ensel.fusion.cascade import Exits, fill_leads
from ensel.trees.early_exit import StagedTrees, Stages
from ensel.trees.nodes import Nodes
from ensel.trees.walking import Leaves, summed

_GROWTH = 1.25  # From one checkpoint to the next.
_CAUTIONS = np.geomspace(8, 0.5, 60)
_WORTH_A_STAGE = 1.0  # Rounds saved for each row that is looked at.
# Early sums have longer tails than their spread shows, so their margins are a little wider. This
# power of the share of rounds comes from the tuning half of benchmarks/early_exit.py.
_EARLY_CAUTION = -0.1


def checkpoints(trees: StagedTrees) -> np.ndarray:
    """Return the numbers of rounds after which rows may stop. The last is all of them."""
    n_rounds = len(Nodes(*trees.nodes_).roots) // trees.trees_per_round_
    count = int(np.log(n_rounds) / np.log(_GROWTH)) + 1
    return np.unique(np.geomspace(n_rounds, 1, count).round().astype(np.int64))


def whole(trees: StagedTrees) -> Stages:
    """Return a single stage, which has all the trees."""
    return _unshifted(trees, checkpoints(trees)[-1:], np.zeros(1))


def exact(trees: StagedTrees) -> Stages:
    """Stop a row only when the remaining trees could not change its answer, whatever they gave."""
    nodes, leaves = Nodes(*trees.nodes_), Leaves(*trees.leaves_)
    n_classes, width = len(trees.classes_), leaves.values.shape[1]
    highest, lowest = np.zeros((2, len(nodes.roots) + 1, n_classes))
    for tree, of_tree in enumerate(np.split(np.arange(len(leaves.rows)), nodes.roots[1:])):
        values = leaves.values[leaves.rows[of_tree[nodes.steps[of_tree, 0] == 0]]]
        columns = slice(leaves.columns[tree], leaves.columns[tree] + width)
        highest[tree, columns], lowest[tree, columns] = values.max(axis=0), values.min(axis=0)
    n_rounds = checkpoints(trees)[-1]
    rounds = np.unique(np.linspace(1, n_rounds, 25).round().astype(np.int64))
    margins = []
    for end in rounds * trees.trees_per_round_:
        swings = highest[end:].sum(axis=0)[:, None] - lowest[end:].sum(axis=0)
        margins.append(swings[~np.eye(n_classes, dtype=bool)].max() + 1e-3)
    return _unshifted(trees, rounds, np.append(margins[:-1], 0))


def _unshifted(trees: StagedTrees, rounds: np.ndarray, margins: np.ndarray) -> Stages:
    divisors = rounds if trees.model_.link == "shares" else np.ones(len(rounds))
    return Stages(rounds, margins, np.zeros((len(rounds), len(trees.classes_))), divisors * 1.0)


class ExitPlanner:
    """Learns from some rows how far the sum at each checkpoint is from the final one."""

    def __init__(self, trees: StagedTrees, X: np.ndarray) -> None:
        self._trees, self._X = trees, X

    def _sums(self, rounds: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows' sums after each number of rounds."""
        nodes, leaves = Nodes(*self._trees.nodes_), Leaves(*self._trees.leaves_)
        total = self._trees.model_.start
        ends = rounds * self._trees.trees_per_round_
        for part in map(slice, [0, *ends], ends):
            some = (
                nodes._replace(roots=nodes.roots[part]),
                leaves._replace(columns=leaves.columns[part]),
            )
            total = total + summed(self._X, *some, np.zeros(total.shape[-1])).support
            yield total

    def from_cautious_to_bold(self) -> Iterator[Stages]:
        """Yield stages whose margins are fewer and fewer times the spread of what is to come."""
        rounds = checkpoints(self._trees)
        stages = _unshifted(self._trees, rounds, np.zeros(len(rounds)))
        [final] = self._sums(rounds[-1:])
        final = final / stages.divisors[-1]
        spreads, leads = np.zeros(len(rounds)), np.zeros((len(rounds), len(final)))
        for stage, sums in enumerate(self._sums(rounds[:-1])):
            if self._trees.model_.link != "shares":
                stages.shifts[stage], stages.divisors[stage] = _line(sums, final)
            residuals = sums + stages.shifts[stage] - final * stages.divisors[stage]
            exits = Exits(stages.margins, np.ones(final.shape[1]), stages.shifts)
            leaders = np.empty(len(final), np.int64)
            fill_leads(sums, exits, stage, leads[stage], leaders)
            top_two = np.argpartition(-(sums + stages.shifts[stage]), 1, axis=1)[:, :2]
            of_lead = np.diff(np.take_along_axis(residuals, top_two, axis=1))[:, 0]
            spreads[stage] = np.sqrt(np.mean(of_lead**2))
        spreads *= (rounds / rounds[-1]) ** _EARLY_CAUTION
        for caution in _CAUTIONS:
            yield _only_worthwhile(stages._replace(margins=caution * spreads + 1e-9), leads)

    def pruned(self, stages: Stages) -> Stages:
        """Return the stages at which enough of these rows stop."""
        exits = Exits(stages.margins, np.ones(stages.shifts.shape[1]), stages.shifts)
        leads = np.zeros((len(stages.rounds), len(self._X)))
        for stage, sums in enumerate(self._sums(stages.rounds)):
            fill_leads(sums, exits, stage, leads[stage], np.empty(len(sums), np.int64))
        return _only_worthwhile(stages, leads)


def _line(sums: np.ndarray, final: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit a line from partial to final scores. Return each class's shift, and a divisor."""
    x, y = (scores - scores.mean(axis=1, keepdims=True) for scores in (sums, final))
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    variance, covariance = np.square(x - x_mean).sum(), np.vdot(x - x_mean, y - y_mean)
    divisor = variance / covariance if covariance > 1e-6 * variance > 0 else 1
    return divisor * final.mean(axis=0) - sums.mean(axis=0), divisor


def _only_worthwhile(stages: Stages, leads: np.ndarray) -> Stages:
    """Leave out the stages at which too few rows stop to pay for looking at all of them."""
    is_kept = np.ones(len(leads), bool)
    is_open = np.ones(leads.shape[1], bool)
    for stage, gap in enumerate(np.diff(stages.rounds)):
        stops = is_open & (leads[stage] >= stages.margins[stage])
        is_kept[stage] = stops.sum() * gap > _WORTH_A_STAGE * is_open.sum()
        is_open &= ~(stops & is_kept[stage])
    return Stages(*(array[is_kept] for array in stages))
