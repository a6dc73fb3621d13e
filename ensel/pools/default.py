"""Choose the pool that ``ensel init`` proposes, by the size of the table."""

import math

_SMALL, _LARGE = 5_000, 50_000  # Rows.
_MOST_BOOSTED = 2e9  # Rows times columns times classes: each class has its own trees.
_MOST_BOOSTED_CLASSES = 50
_MOST_IN_FORESTS = 1_000_000  # Rows times classes: each node holds a number for each class.
_MOST_IN_COVARIANCES = 3_000_000  # Classes times columns squared.

_Members = dict[str, dict[str, float]]  # Each learner's parameters.


def default_members(rows: int, columns: int, classes: int) -> _Members:
    """Return the learners, with any parameters that are not their defaults.

    ``columns`` counts the encoded columns. With no classes, the learners are regressors.
    """
    linear = "logistic" if classes else "linear"
    members: _Members = {linear: {}, "network": {}}
    if classes <= _MOST_BOOSTED_CLASSES and rows * columns * classes <= _MOST_BOOSTED:
        members |= {"shallow_booster": {}, "booster": {}}
    if rows <= _LARGE and rows * classes <= _MOST_IN_FORESTS:
        if classes:
            members["forest"] = {}
        members["extra_trees"] = {}
    if rows <= _LARGE:
        members["kernel"] = {}
    if classes and classes * columns**2 <= _MOST_IN_COVARIANCES:
        members["qda"] = {"reg_param": 0.1}
    if rows > _SMALL and "booster" in members:  # More rows bear more trees, and larger ones.
        growth = min(math.sqrt(rows / _SMALL), 4)
        default_rounds = 60 if classes else 150  # The boosters' own max_iter.
        max_iter = 10 * round(default_rounds / 10 * growth)
        rounds: dict[str, float] = {"max_iter": max_iter, "max_bins": 255}
        members["shallow_booster"] = rounds if classes else {}
        members["booster"] = rounds | {"max_leaf_nodes": round(24 * math.sqrt(growth))}
        members["booster"] |= {"min_samples_leaf": round(5 * growth), "max_features": 0.3}
    if rows > _LARGE:
        members["network"] = {"max_iter": 15, "batch_size": 500, "alpha": 0.03}
    return members


def default_folds(rows: int) -> int:
    return 5 if rows <= _LARGE else 3
