"""Prune by the classic methods, each of which orders the members by a criterion of its own.

Without a size, the prefix with the lowest vote error is kept, except where noted.
"""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
import scipy
from annotated_types import Gt, Le

from ensel import register
from ensel.core.outputs import Outputs
from ensel.diversity.bits import common_errors, disagreements
from ensel.diversity.pairs import pair_table
from ensel.selection.objectives.sums import RunningSum
from ensel.selection.problem import Found, Problem
from ensel.selection.searches.greedy import best_prefix, rank, swap

Rng = np.random.Generator
Share = Annotated[float, Gt(0), Le(1)]


@register.search("reduced_error", objective=False, random=False)
def reduced_error(problem: Problem, rng: Rng) -> Found:
    """Add the member that lowers the vote error most, then backfit (Margineantu and Dietterich)."""
    return swap(problem.judged_by("mve"), rng, tolerance=0)


@register.search("kappa", objective=False, random=False)
def kappa(problem: Problem, rng: Rng) -> list[int]:
    """Take the pairs that agree least beyond chance (Margineantu and Dietterich, 1997)."""
    first, second = np.triu_indices(problem.n_members, 1)
    by_kappa = np.argsort(kappa_table(problem.outputs)[first, second], kind="stable")
    # Order the members by their first appearance among the sorted pairs.
    appearances = np.column_stack([first[by_kappa], second[by_kappa]]).ravel()
    return _prefix(problem, np.unique(appearances, return_index=True)[1])


@register.search("complementariness", objective=False, random=False)
def complementariness(problem: Problem, rng: Rng) -> list[int]:
    """Add the member that is right most often where the vote is wrong (Martínez-Muñoz, Suárez)."""
    oracle, y = problem.outputs.oracle, problem.outputs.y

    def pick(allowed: np.ndarray, counts: np.ndarray, vote: np.ndarray) -> int:
        lost = vote != y if counts.any() else np.ones(len(y), bool)
        return int(np.where(allowed, oracle[lost].sum(axis=0), -1).argmax())

    return _one_by_one(problem, pick)


@register.search("drep", objective=False, random=False)
def drep(problem: Problem, rng: Rng, *, rho: Share = 0.25) -> list[int]:
    """Of the share rho that agree least with the vote, add who helps it most (Li et al., 2012)."""
    labels = problem.outputs.labels
    by_error = problem.judged_by("mve")

    def pick(allowed: np.ndarray, counts: np.ndarray, vote: np.ndarray) -> int:
        others = np.flatnonzero(allowed)
        if counts.any():
            agreement = (labels == vote.astype(labels.dtype)[:, None]).sum(axis=0)[others]
            count = math.ceil(round(rho * len(others), 9))
            others = np.sort(others[np.argsort(agreement, kind="stable")[:count]])
        return int(others[by_error.additions(counts)[others].round(12).argmin()])

    return _one_by_one(problem, pick)


def _load_clustering(*_: object) -> None:
    """Load SciPy's clustering ahead of the search.

    SciPy loads it on first use, which should not count as the search's time.
    """
    scipy.cluster.hierarchy  # noqa: B018


@register.search("clustering", objective=False, random=False, check=_load_clustering)
def clustering(problem: Problem, rng: Rng) -> list[int]:
    """Group the members by disagreement, and keep each group's best (Giacinto and Roli)."""
    distances = scipy.spatial.distance.squareform(pair_table(problem.outputs, "dm"), checks=False)
    merges = scipy.cluster.hierarchy.linkage(distances, "average")
    errors = problem.outputs.errors
    groups = dict(enumerate(range(problem.n_members)))
    stages = [list(groups.values())]  # Each group stands for its most accurate member.
    for step, pair in enumerate(merges[:, :2].astype(int).tolist()):
        groups[problem.n_members + step] = min(map(groups.pop, pair), key=lambda m: (errors[m], m))
        stages.insert(0, list(groups.values()))
    stages = stages[problem.min_size - 1 : problem.max_size]
    return stages[problem.judged_by("mve").validation_loss(problem.masks(stages)).argmin()]


@register.search("orientation", objective=False, random=False)
def orientation(problem: Problem, rng: Rng) -> list[int]:
    """Order by the angle to the direction that the pool lacks (Martínez-Muñoz and Suárez, 2006).

    A member's signature is +1 where it is right and -1 elsewhere. The reference is the part of
    the all-right signature that is perpendicular to the mean signature. Without a size, members
    are kept whose angle is at most the mean of those below a right angle.
    """
    n = problem.outputs.n_samples
    common = common_errors(problem.outputs)
    wrong = np.diagonal(common)
    # Each signature's dot product with the mean signature, and with the all-right one.
    with_mean = (n - 2 * (wrong[:, None] + wrong - 2 * common)).mean(axis=1)
    with_all_right = n - 2 * wrong
    # The reference is all-right less `share` times the mean. `length` is its norm times a
    # signature's.
    share = with_all_right.mean() / with_mean.mean() if with_mean.mean() else 0
    length = np.sqrt(n * max(n - share * with_all_right.mean(), 1e-9))
    angles = np.arccos(np.clip((with_all_right - share * with_mean) / length, -1, 1))
    acute = angles[angles < np.pi / 2]
    natural = np.sum(angles <= acute.mean()) if len(acute) else 0
    return rank(problem, angles)[: max(natural, problem.min_size)]


@register.search("individual_contribution", objective=False, random=False)
def individual_contribution(problem: Problem, rng: Rng) -> list[int]:
    """Reward being right in the minority, and punish being wrong with the majority (Lu, 2010)."""
    outputs = problem.outputs
    rows = np.arange(problem.outputs.n_samples)
    votes = outputs.votes()
    second, most = np.sort(votes, axis=1)[:, -2:].T
    true = votes[rows, outputs.y]
    # (samples, classes): what a vote for each class earns on each sample.
    worth = (true - most)[:, None] - votes
    worth[rows, outputs.y] = np.where(true == most, second, 2 * most - true)
    worth = np.pad(worth, ((0, 0), (0, 1)))  # Abstaining is worth nothing.
    return _prefix(problem, -np.array([worth[rows, y_pred].sum() for y_pred in outputs.labels.T]))


def kappa_table(outputs: Outputs) -> np.ndarray:
    """Return Cohen's kappa between the members' labels as (members, members), with 1 for 0/0."""
    counts = np.array(
        [np.bincount(y_pred, minlength=outputs.n_classes + 1) for y_pred in outputs.labels.T]
    )
    n = outputs.n_samples
    # Kappa is 1 - disagreement / disagreement by chance. Both are times n squared here.
    by_chance = n * n - counts.astype(float) @ counts.T
    return 1 - disagreements(outputs) * n / np.maximum(by_chance, 1)


def _prefix(problem: Problem, sort_key: np.ndarray) -> list[int]:
    """Order the members by rising key, and return the prefix with the lowest vote error."""
    order = rank(problem, sort_key)
    return order[: best_prefix(problem.judged_by("mve"), order)]


def _one_by_one(problem: Problem, pick: Callable[..., int]) -> list[int]:
    """Add members one at a time, and return the prefix with the lowest vote error.

    ``pick(allowed, counts, vote)`` names the next member, given the vote so far.
    """
    votes = RunningSum(problem.outputs.without_probabilities())
    counts = np.zeros(problem.n_members, np.int64)
    order = list[int]()
    while len(order) < problem.max_size:
        allowed = (counts == 0) & problem.affordable(counts > 0)
        if not allowed.any():
            break
        order.append(pick(allowed, counts, votes.of(counts).argmax(axis=1)))
        counts[order[-1]] = 1
    return order[: best_prefix(problem.judged_by("mve"), order)]
