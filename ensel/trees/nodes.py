"""The form into which trees are read, and their nodes as flat arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

Link = Literal["identity", "exp", "softmax", "sigmoid", "shares"]
"""What turns a model's summed scores into its probabilities or numbers."""


class Tree(NamedTuple):
    """One tree, as arrays over its nodes. The root is node 0, and children follow their parent.

    Attributes
    ----------
    features, thresholds : a row goes right if that feature is above the threshold
    left, right : the children, which are 0 or less at a leaf
    missing_left : whether NaN goes left
    values : (nodes, width), what a leaf adds to the scores
    sets : for each node that splits on categories, the codes that go left
    """

    features: np.ndarray
    thresholds: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing_left: np.ndarray
    values: np.ndarray
    sets: Mapping[int, Sequence[int]] = {}


@dataclass
class TreeModel:
    """A forest or a booster, whose scores are ``start`` plus the values of the leaves reached.

    Attributes
    ----------
    columns : (trees,) the first score to which each tree adds
    is_single : whether the features are rounded to single precision first
    categories : for each feature that the model encodes itself, its values in order of their codes
    zero_features : the features in which a zero counts as missing
    gap : any other number that stands for a missing value
    """

    trees: list[Tree]
    columns: np.ndarray
    start: np.ndarray
    link: Link
    is_single: bool
    categories: dict[int, list[Any]] = field(default_factory=dict)
    zero_features: Sequence[int] = ()
    gap: float = np.nan

    @property
    def values(self) -> np.ndarray:
        """The (nodes, width) values of all the trees, end to end."""
        return np.concatenate([tree.values for tree in self.trees])

    def with_first_class(self) -> "TreeModel":
        """Turn the one score of two classes into the second of two, under a softmax."""
        self.columns, self.start, self.link = self.columns + 1, np.append(0, self.start), "softmax"
        return self


class Split(NamedTuple):
    """An inner node for ``flatten``, with its children in the library's own form."""

    feature: int
    threshold: float
    left: Any
    right: Any
    missing_left: bool
    codes: Sequence[int] | None = None


def flatten(root: Any, read: Callable[[Any], Split | Sequence[float]]) -> Tree:
    """Number a nested tree's nodes. ``read`` gives a node's split, or a leaf's values."""
    waiting = [root]
    rows = []
    leaves, sets = {}, {}
    for number, node in enumerate(waiting):  # The list grows as the loop goes.
        split = read(node)
        if not isinstance(split, Split):
            leaves[number] = split
            rows.append((0, 0.0, 0, 0, False))
            continue
        left = len(waiting)
        rows.append((split.feature, split.threshold, left, left + 1, split.missing_left))
        waiting += [split.left, split.right]
        if split.codes is not None:
            sets[number] = split.codes
    values = np.zeros((len(rows), len(leaves[len(rows) - 1])))
    values[list(leaves)] = list(leaves.values())
    features, thresholds, lefts, rights, missing_left = map(np.array, zip(*rows, strict=True))
    return Tree(features, thresholds, lefts, rights, missing_left, values, sets)


class Nodes(NamedTuple):
    """The nodes of several trees, end to end.

    Attributes
    ----------
    roots : (trees,) each tree's first node
    features, thresholds : (nodes,) a row goes right if that feature is above the threshold
    steps : (nodes, 2) how far on the left and the right child stand; 0 at a leaf
    missing_left : (nodes,) whether NaN goes left
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    steps: np.ndarray
    missing_left: np.ndarray

    @property
    def is_leaf(self) -> np.ndarray:
        return self.steps[:, 0] == 0


def nodes_of(trees: Sequence[Tree], dtype: type[np.floating]) -> Nodes:
    """Join trees end to end, with thresholds for features of that type."""
    sizes = np.array([len(tree.features) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    features, exact, left, right, missing_left = map(
        np.concatenate, zip(*(tree[:5] for tree in trees), strict=True)
    )
    is_inner = left > 0
    within_tree = np.arange(sizes.sum()) - np.repeat(roots, sizes)
    steps = np.column_stack([left, right]) - within_tree[:, None]
    steps[~is_inner] = 0
    with np.errstate(over="ignore"):  # Rounded down, it splits float32 values just as it did.
        rounded = exact.astype(dtype)
        rounded = np.where(rounded > exact, np.nextafter(rounded, dtype(-np.inf)), rounded)
    return Nodes(
        roots=roots.astype(np.uint32),
        features=np.where(is_inner, features, 0).astype(np.uint32),
        thresholds=np.where(is_inner, rounded, dtype(0)),
        steps=steps.astype(np.uint32),
        missing_left=missing_left.astype(bool) & is_inner,
    )
