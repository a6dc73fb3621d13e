"""The form into which trees are read, and their nodes as flat arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from ensel.trees.catboost_model import CatBoostFeatures

ZERO = 1e-35  # LightGBM takes any smaller number for 0.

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
    takes_gaps : whether the library accepts missing values
    omits_gaps : whether what a sparse matrix leaves out is missing, and not zero
    derived : for CatBoost, the inputs that it makes of the features
    """

    trees: list[Tree]
    columns: np.ndarray
    start: np.ndarray
    link: Link
    is_single: bool
    categories: dict[int, list[Any]] = field(default_factory=dict)
    zero_features: Sequence[int] = ()
    gap: float = np.nan
    takes_gaps: bool = True
    omits_gaps: bool = False
    derived: "CatBoostFeatures | None" = None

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


def without_sets(tree: Tree) -> Tree:
    """Replace each split on categories by a binary search over the runs of codes that go left.

    Several nodes then lead to the same child.
    """
    if not tree.sets:
        return tree
    # Such a node makes way for one that asks about each end of a run.
    ends = {node: _ends_of_runs(codes) for node, codes in tree.sets.items()}
    counts = np.ones(len(tree.left), int)
    counts[list(ends)] = list(map(len, ends.values()))
    moved = np.cumsum(counts) - counts
    children = (
        np.where(tree.left > 0, moved[child.clip(0)], 0) for child in (tree.left, tree.right)
    )
    arrays = tree.features, tree.thresholds.astype(float), *children, tree.missing_left, tree.values
    wider = Tree(*(np.repeat(array, counts, axis=0) for array in arrays))  # type: ignore[arg-type]
    for node, own in ends.items():
        _add_search(wider, moved[node], own)
    return wider


def _ends_of_runs(codes: Sequence[int]) -> np.ndarray:
    """Return thresholds such that a value is among the codes if it passes an odd number of them."""
    changes = np.setxor1d(codes or [-1], np.add(codes or [-1], 1))
    return np.nextafter(changes.astype(np.float32), np.float32(-np.inf))


def _add_search(tree: Tree, first: int, ends: np.ndarray) -> None:
    """Turn the copies of a node, from ``first`` on, into a binary search among those thresholds."""
    outcomes = tree.right[first], tree.left[first]

    def search(node: int, low: int, high: int) -> int:
        if low == high:  # The value has passed that many thresholds.
            return outcomes[low % 2]
        middle = (low + high) // 2
        tree.thresholds[node] = ends[middle]
        tree.left[node] = search(node + 1, low, middle)
        tree.right[node] = search(node + 1 + middle - low, middle + 1, high)
        return node

    # NaN takes the way of a value that ends up on its side: below all codes, or in the first run.
    passed = int(tree.missing_left[first])
    search(first, 0, len(ends))
    copies = slice(first, first + len(ends))
    tree.missing_left[copies] = np.searchsorted(ends, tree.thresholds[copies]) >= passed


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
    return Nodes(
        roots=roots.astype(np.uint32),
        features=np.where(is_inner, features, 0).astype(np.uint32),
        thresholds=np.where(is_inner, rounded_down(exact, dtype), dtype(0)),
        steps=steps.astype(np.uint32),
        missing_left=missing_left.astype(bool) & is_inner,
    )


def rounded_down(thresholds: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """Return thresholds of a narrower type, which split its values just as these do."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(dtype)
        return np.where(rounded > thresholds, np.nextafter(rounded, dtype(-np.inf)), rounded)
