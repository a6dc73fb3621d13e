"""Search by changing one member at a time."""

from collections.abc import Sequence

import numpy as np

from ensel import register
from ensel.parts.options import Chance, Count
from ensel.selection.problem import Found, Problem

Rng = np.random.Generator
_PATIENCE = 15  # Steps without a gain after which a search for the size stops.
_FOR_RANKS = 0.3  # Of the tolerance. Members that barely lower the log loss still mend the order.
_MOST_SWAPPED = 200  # Among more members, one swap changes next to nothing.
_ROUNDS = 10  # Passes of swaps, at most.


@register.search("forward", random=False, sample_weight=True)
def forward(problem: Problem, rng: Rng) -> Found:
    """Add the member that helps most, and keep the best prefix."""
    order, losses = grow(problem)
    return _found(problem, order[: best_prefix(problem, order, losses)], losses)


@register.search("swap", random=False, auto="blend", sample_weight=True)
def swap(problem: Problem, rng: Rng, *, tolerance: Chance = 0.01) -> Found:
    """Forward selection, then swaps while any helps. The default search.

    Without a size, it stops at the first prefix whose loss is within ``tolerance`` of the best.
    """
    if problem.objective == "blend" and problem.metric and problem.metric.is_of_ranks:
        tolerance *= _FOR_RANKS
    results = []
    # Under a budget, also try adding by gain per cost, and keep the better result.
    for per_cost in [False] if problem.budget is None else [False, True]:
        order, losses = grow(problem, per_cost=per_cost)
        size = best_prefix(problem, order, losses, tolerance)
        members, loss = _swap(problem, order[:size], losses[size - 1])
        results.append((loss, members, losses))
    _, members, losses = min(results)
    return _found(problem, members, losses)


@register.search("caruana", random=False, with_replacement=True, auto="metric", sample_weight=True)
def caruana(problem: Problem, rng: Rng, *, steps: Count = 50) -> Found:
    """Forward selection with replacement, keeping the best prefix (Caruana et al., 2004).

    How often a member was picked is its weight. A size takes the place of ``steps``.
    """
    fewest = problem.smallest_scored if problem.fixed_size else problem.min_size
    relaxed = problem.resized(fewest, problem.max_size)
    counts = np.zeros(problem.n_members, np.int64)
    order = []
    losses = []
    for step in range(problem.max_size if problem.fixed_size else max(steps, fewest)):
        trials = relaxed.additions(counts, repeats=True)
        if np.count_nonzero(counts) == problem.max_size:
            trials[counts == 0] = np.inf
        if np.isinf(trials.min()):
            break
        tied = trials <= trials.min() + 1e-12 * abs(trials.min())
        tied_and_chosen = tied & (counts > 0)  # A tie keeps the ensemble small.
        order.append(int(np.argmax(tied_and_chosen if tied_and_chosen.any() else tied)))
        counts[order[-1]] += 1
        losses.append(trials[order[-1]] if step + 1 >= fewest else np.inf)
    # Keep the first best prefix that has enough distinct members, or else top them up.
    enough = [len(set(order[: step + 1])) >= fewest for step in range(len(order))]
    best = np.argmin(np.round(np.where(enough, losses, np.inf), 12)) if any(enough) else len(order)
    kept = order[: best + 1]
    if len(set(kept)) < fewest:
        kept = grow(problem.resized(fewest, fewest), start=kept)[0]
    return _found(problem, kept, losses)


@register.search("backward", random=False, sample_weight=True)
def backward(problem: Problem, rng: Rng) -> Found:
    """From the whole pool, drop the member that is missed least, and keep the best stage."""
    mask = np.ones(problem.n_members, bool)
    stages = []
    while True:
        if mask.sum() <= problem.max_size:
            stages.append(mask)
        if mask.sum() == problem.min_size:
            break
        masks = mask & ~np.eye(problem.n_members, dtype=bool)[mask]
        mask = masks[problem.loss(masks).argmin()]
    stages.reverse()
    return Found(np.flatnonzero(stages[problem.validation_loss(np.array(stages)).argmin()]))


@register.search("top", random=False, sample_weight=True)
def top(problem: Problem, rng: Rng) -> Found:
    """The members that are best alone or, for a measure of diversity, in pairs on average."""
    singles = np.eye(problem.n_members, dtype=np.int64)
    no_budget = problem.resized(problem.min_size, problem.max_size, keep_budget=False)
    if problem.smallest_scored == 2:
        sort_key = np.array([no_budget.additions(counts)[counts == 0].mean() for counts in singles])
    else:
        sort_key = no_budget.additions(np.zeros(problem.n_members, np.int64))
    order = rank(problem, sort_key)
    return Found(order[: best_prefix(problem, order)])


def rank(problem: Problem, sort_key: np.ndarray) -> list[int]:
    """Return up to ``max_size`` members by rising key, skipping those that break the budget."""
    mask = np.zeros(problem.n_members, bool)
    order = list[int]()
    for member in np.argsort(sort_key, kind="stable"):
        if len(order) < problem.max_size and problem.affordable(mask)[member]:
            mask[member] = True
            order.append(int(member))
    return order


def best_prefix(
    problem: Problem, order: Sequence[int], losses: Sequence[float] = (), tolerance: float = 0
) -> int:
    """Return the length of the shortest prefix within ``tolerance`` of the best loss.

    Losses are taken on the validation rows, if there are any.
    """
    sizes = np.arange(problem.min_size, len(order) + 1)
    if len(sizes) == 1:
        return len(order)
    if losses and problem.validation is None:
        values = np.array(losses)[sizes - 1]
    else:
        values = problem.validation_loss(problem.masks([order[:size] for size in sizes.tolist()]))
    # The tolerance is a share of the loss or, for a score such as accuracy, of its distance from 1.
    scale = abs(values.min()) if problem.sign > 0 else min(-values.min(), abs(1 + values.min()))
    return int(sizes[np.argmax(values <= values.min() + tolerance * abs(scale))])


def grow(
    problem: Problem, per_cost: bool = False, start: Sequence[int] = ()
) -> tuple[list[int], list[float]]:
    """Add the best member at each step. Return their order, and the loss after each.

    With ``per_cost``, the best is the one that gains most for its cost.
    """
    counts = np.bincount(np.array(start, dtype=np.int64), minlength=problem.n_members)
    order = list(start)
    losses = list[float]()
    best = np.inf
    stale = 0
    while np.count_nonzero(counts) < problem.max_size and stale < _PATIENCE:
        trials = problem.additions(counts)
        if np.isinf(trials.min()):
            break
        choice = trials.argmin()
        if per_cost and problem.costs is not None:
            is_scored = len(order) >= problem.smallest_scored
            before = losses[-1] if is_scored else trials[np.isfinite(trials)].max()
            gains = before - trials
            if gains.max() > 0:
                choice = np.argmax(gains / (problem.costs + 1e-9 * problem.costs.mean() + 1e-300))
        counts[choice] += 1
        order.append(int(choice))
        losses.append(float(trials[choice]))
        if len(order) >= problem.min_size:
            stale = 0 if losses[-1] < best - 1e-4 * abs(losses[-1]) else stale + 1
            best = min(best, losses[-1])
    return order, losses


def _swap(problem: Problem, members: list[int], loss: float) -> tuple[list[int], float]:
    """Swap each member in turn for the best outsider, until a whole round changes nothing."""
    if len(members) > _MOST_SWAPPED:
        return members, loss
    counts = np.bincount(members, minlength=problem.n_members)
    unchanged = 0
    for turn in range(_ROUNDS * len(members)):
        index = turn % len(members)
        counts[members[index]] = 0
        trials = problem.additions(counts)
        unchanged += 1
        if trials.min() < loss - 1e-12 * abs(loss):
            members[index] = int(trials.argmin())
            loss = float(trials.min())
            unchanged = 1
        counts[members[index]] = 1
        if unchanged == len(members):
            break
    return members, loss


def _found(problem: Problem, members: Sequence[int], losses: Sequence[float]) -> Found:
    """Return the members, with the objective's value at each step as their history."""
    steps = enumerate(losses, start=1)
    history = [
        {"step": step, "optimization": problem.sign * float(loss)}
        for step, loss in steps
        if step >= problem.smallest_scored and np.isfinite(loss)
    ]
    return Found(members, history)
