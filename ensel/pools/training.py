"""Train a pool. A generator says which rows and columns each member gets."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.core.samples import Samples
from ensel.core.target import Target
from ensel.parts import registry
from ensel.pools.encoder import column_indices_of, encoded_columns
from ensel.pools.fitting import fit_member, seed_parameters
from ensel.pools.learners import make_learner
from ensel.pools.networks import Network, fit_together
from ensel.pools.pool import Member, Pool
from ensel.pools.preprocessing import EncodedRows, learn_encoding
from ensel.pools.weighting import rows_for_training

Draw = tuple[np.ndarray | None, np.ndarray | None]
"""One member's training rows and original columns, as positions. None stands for all."""

_REDRAWS = 20
_COPIES = 2.5  # Of a pool in memory, while its file is read.
_NODE_BYTES = 64  # Of a node in scikit-learn, besides its float64 values.


class Trainer:
    """The training rows and the learners, as a generator sees them.

    Attributes
    ----------
    n_rows, n_columns, n_classes : int
    y : (rows,) class codes, or numbers if ``n_classes`` is 0
    """

    def __init__(
        self,
        encoded: EncodedRows,
        samples: Samples,
        learners: Sequence[tuple[str, Mapping[str, object]]],
        rng: np.random.Generator,
        size: int,
        threads: int = 1,
    ) -> None:
        self.y = samples.y
        self.n_classes = len(samples.target.classes)
        self._target = Target(np.arange(self.n_classes))  # Members learn the codes.
        self.recipes, self._matrix = encoded
        self.n_rows = len(self.y)
        self.n_columns = len(self.recipes)
        self._column_indices = column_indices_of(self.recipes)
        self._learners = learners
        self._rng = rng
        self._threads = threads
        self._weights = samples.fit_weights
        self._size = size
        self._made = 0

    def fit(self, draws: Sequence[Draw], **defaults: object) -> list[Member]:
        """Fit one member for each draw, taking the learners in turn.

        ``defaults`` are parameters for the learners that have them, unless the user set them.
        """
        members = [self.prepare(columns, defaults) for _, columns in draws]
        return self.train(members, [rows for rows, _ in draws])

    def train(self, members: list[Member], draws: Sequence[np.ndarray | None]) -> list[Member]:
        """Fit each member's estimator on its rows."""
        rows = [np.arange(self.n_rows) if draw is None else np.asarray(draw) for draw in draws]
        networks = [k for k, member in enumerate(members) if type(member.estimator) is Network]
        fit_together(
            [members[k].estimator for k in networks],
            self._matrix,
            self.y,
            [(self._repeated(rows[k]), self._columns(members[k])) for k in networks],
            self._threads,
        )
        others = sorted(set(range(len(members))) - set(networks))
        with warnings.catch_warnings(), ThreadPoolExecutor(self._threads) as executor:
            warnings.simplefilter("ignore", ConvergenceWarning)
            list(executor.map(lambda k: self._fit_one(members[k], rows[k]), others))
        for member, draw in zip(members, draws, strict=True):
            classes = () if self._target.is_regression else member.estimator.classes_
            member.codes = np.asarray(classes, np.int64)
            if draw is not None:
                counts = np.bincount(np.arange(self.n_rows)[draw], minlength=self.n_rows)
                member.drawn = counts.astype(np.min_scalar_type(counts.max()))
        return members

    def is_right(self, member: Member) -> np.ndarray:
        """Tell whether the member is right on each training row."""
        return member.labels(self._view(member, np.arange(self.n_rows))) == self.y

    def _columns(self, member: Member) -> np.ndarray:
        return encoded_columns(self._column_indices, member.columns or ())

    def prepare(self, columns: np.ndarray | None, defaults: Mapping[str, object]) -> Member:
        """Make the next learner in turn, unfitted and with a seed of its own."""
        name, params = self._learners[self._made % len(self._learners)]
        self._made += 1
        estimator = make_learner(name, params)
        accepted = estimator.get_params()
        settings = {k: v for k, v in defaults.items() if k in accepted and k not in params}
        seed = int(self._rng.integers(2**31))
        seeds = {key: seed for key in seed_parameters(estimator) if key not in params}
        estimator.set_params(**settings, **seeds)
        names = list(self.recipes)
        chosen = names if columns is None else [names[column] for column in np.unique(columns)]
        return Member(name.rsplit(".", 1)[-1], estimator, chosen, np.empty(0))

    def _fit_one(self, member: Member, rows: np.ndarray) -> None:
        X = self._view(member, rows)
        y = self.y[rows]
        # A linear model would round the target to the features' type.
        if self._target.is_regression:
            X = X.astype(float, copy=False)
        weights = None if self._weights is None else self._weights[rows]
        if not (np.ptp(y) and (X[0] != X).any()):  # Nothing to learn, and many learners fail.
            member.estimator = DummyRegressor() if self._target.is_regression else DummyClassifier()
        member.estimator = fit_member(member.estimator, X, y, self._target, weights)
        if tree := getattr(member.estimator, "tree_", None):
            self._check_memory(tree.node_count * (_NODE_BYTES + 8 * tree.max_n_classes))

    def _check_memory(self, tree_bytes: int) -> None:
        """Refuse a pool that would not fit in memory, going by the size of one of its trees."""
        n_trees = sum(name == "tree" for name, _ in self._learners)
        share_of_trees = n_trees / max(len(self._learners), 1)
        limits.check_memory(
            _COPIES * tree_bytes * share_of_trees * self._size,
            f"a pool of {self._size} members on {self.n_classes} classes",
            "Set a smaller `size`, or `params: {min_samples_leaf: 20}` for its trees",
        )

    def _repeated(self, rows: np.ndarray) -> np.ndarray:
        """Repeat rows by their weights, for a learner that takes none."""
        return rows if self._weights is None else rows[rows_for_training(self._weights[rows])]

    def _view(self, member: Member, rows: np.ndarray) -> np.ndarray:
        columns = self._columns(member)
        is_all = len(columns) == self._matrix.shape[1]
        return self._matrix[rows] if is_all else self._matrix[np.ix_(rows, columns)]


def train_pool(
    table: pd.DataFrame,
    samples: Samples,
    rng: np.random.Generator,
    *,
    generator: str,
    learners: Sequence[tuple[str, Mapping[str, object]]],
    size: int,
    options: Mapping[str, object] | None = None,
    scale: bool = True,
    min_accuracy: float | None = None,
    noise: float | None = None,
    extensible: bool = False,
    threads: int = 1,
) -> Pool:
    """Train ``size`` members. Those not above ``min_accuracy`` on the training rows are redrawn."""
    limits.check("members", size)
    classes = samples.target.classes
    if noise:
        samples = replace(samples, y=flip_labels(samples.y, noise, len(classes), rng.spawn(1)[0]))
    part = registry.get("generator", generator)
    learners = [(name, with_coded_classes(params, classes)) for name, params in learners]
    # With seeds from a stream of their own, the first members are the same at any size.
    seeding = rng.spawn(1)[0] if extensible else rng
    encoded = learn_encoding(table, scale)
    trainer = Trainer(encoded, samples, learners, seeding, size, threads)
    members: list[Member] = []
    for _ in range(_REDRAWS):
        wanted = size - len(members)
        made = part(trainer, wanted, rng, **(options or {}))
        if not isinstance(made, list) or [type(member) for member in made] != [Member] * wanted:
            raise ValueError(f"{part} must return a list of {wanted} members from trainer.fit")
        if min_accuracy is not None:
            made = [member for member in made if trainer.is_right(member).mean() > min_accuracy]
        members += made
        if len(members) == size:
            for position, member in enumerate(members):
                member.name = f"{member.name}_{position}"
            return Pool(members, samples.target, trainer.recipes)
    raise ValueError(
        f"after {_REDRAWS} rounds of draws only {len(members)} of {size} members are above "
        f"min_accuracy {min_accuracy}: lower it, or give members more features"
    )


def flip_labels(
    y: np.ndarray, share: float, n_classes: int, rng: np.random.Generator
) -> np.ndarray:
    """Return ``y`` with that share of its labels changed to another class."""
    rows = rng.permutation(len(y))[: round(share * len(y))]
    flipped = y.copy()
    flipped[rows] = (y[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    return flipped


def with_coded_classes(params: Mapping[str, object], classes: np.ndarray) -> Mapping[str, object]:
    """Translate a ``class_weight`` from the user's labels to the codes that members learn."""
    weights = params.get("class_weight")
    if not isinstance(weights, Mapping):
        return params
    codes = {str(label): code for code, label in enumerate(classes.tolist())}
    for label in weights:
        if str(label) not in codes:
            raise ValueError(f"class_weight: {unknown('class', label, codes)}")
    return {**params, "class_weight": {codes[str(label)]: w for label, w in weights.items()}}
