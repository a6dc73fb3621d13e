"""Add parts to ensel with decorators, which built-in parts use exactly as plugins do.

A function's keyword-only parameters are its options. They are validated against their
annotations, so ``rate: Annotated[float, Field(gt=0)] = 1`` gives users a clear error. Each
decorator hands the function back unchanged. Classes are coded from 0 in sorted order, except for a
metric.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from ensel.core.metrics import METRICS
from ensel.parts import registry

F = TypeVar("F", bound=Callable[..., object])
Better = Literal["lower", "higher"]
Probabilities = bool | Literal["optional"]
TakesNumbers = bool | Literal["only"]


def source(name: str) -> Callable[[F], F]:
    """Register a data set: ``function(**options) -> (features, labels)``, or a ``Dataset``.

    Parameters
    ----------
    name : str
        The name for a data set's ``source``.

    Returns
    -------
    decorator

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> @ensel.register.source("moons")
    ... def moons(*, rows: int = 300):
    ...     return make_moons(rows, noise=0.3, random_state=0)
    """
    return _decorator("source", name)


def generator(name: str, *, adaptive: bool = False) -> Callable[[F], F]:
    """Register a way to make a pool: ``function(trainer, size, rng, **options) -> members``.

    ``trainer`` has ``n_rows``, ``n_columns``, ``n_classes`` and ``y``. Return ``trainer.fit`` of
    one ``(rows, columns)`` for each member, where None means all.

    Parameters
    ----------
    name : str
        The name for a pool's ``generator``.
    adaptive : bool
        Whether fitted members shape later ones, as in boosting. It then needs classes.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.generator("halves")
    ... def halves(trainer, size, rng):
    ...     n = trainer.n_rows
    ...     return trainer.fit([(rng.permutation(n)[: n // 2], None) for _ in range(size)])
    """
    return _decorator("generator", name, adaptive=adaptive, numbers=not adaptive)


def learner(name: str) -> Callable[[F], F]:
    """Register ``function(**params) -> unfitted scikit-learn classifier``, or regressor.

    Parameters
    ----------
    name : str
        The name for a pool's ``learner``. In a regression, ``NAME`` stands for ``NAME_regressor``
        if there is one.

    Returns
    -------
    decorator

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> @ensel.register.learner("stump")
    ... def stump(*, criterion: str = "gini"):
    ...     return DecisionTreeClassifier(max_depth=1, criterion=criterion)
    """
    return _decorator("learner", name)


def pairwise_measure(
    name: str,
    *,
    better: Better,
    range: tuple[float, float] | None = None,
    undefined: float | None = None,
) -> Callable[[F], F]:
    """Register a measure of two members: ``function(a, b, c, d, **options) -> array``.

    Its arguments are arrays with a cell for each pair. ``a`` is the share of samples that both
    members get right, ``d`` the share that both get wrong, and ``b`` and ``c`` the shares that only
    the first or the second gets right.

    Parameters
    ----------
    name : str
        The name of the measure, and of the objective that is its mean over pairs.
    better : {"lower", "higher"}
        Which values are better.
    range : (lowest, highest), optional
        Its possible values. This adds the objective ``compound_NAME``.
    undefined : float, optional
        Its value at 0/0.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.pairwise_measure("overlap", better="lower", range=(0, 1), undefined=1)
    ... def overlap(a, b, c, d):
    ...     return d / (b + c + d)
    >>> ensel.measure("overlap", [[0, 0], [0, 1]], [1, 1])
    0.5
    """
    if range is not None and not (len(range) == 2 and range[0] < range[1]):
        raise ValueError(f"pairwise measure {name!r}: range must be (lowest, highest)")
    return _decorator("pairwise measure", name, better=better, range=range, undefined=undefined)


def metric(
    name: str, *, better: Better, probabilities: bool = False, numbers: bool = False
) -> Callable[[F], F]:
    """Register a metric: ``function(y, predicted, sample_weight=None, **options) -> float``.

    ``y`` and ``predicted`` are in the user's own labels.

    Parameters
    ----------
    name : str
        The name of the metric, which becomes an objective too.
    better : {"lower", "higher"}
        Which values are better.
    probabilities : bool
        Whether ``predicted`` is instead the probability of the positive class or, past two
        classes, samples by sorted classes.
    numbers : bool
        Whether it is a metric of numbers, which makes the task a regression.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.metric("missed", better="lower")
    ... def missed(y, predicted, sample_weight=None):
    ...     return ((y == "ill") & (predicted != "ill")).mean()
    >>> ensel.measure("missed", [["ill"], ["well"], ["well"], ["ill"]], ["ill", "well"] * 2)
    0.25
    """
    if name in METRICS:
        raise ValueError(f"metric {name!r} clashes with the built-in one; give it another name")
    return _decorator("metric", name, better=better, probabilities=probabilities, numbers=numbers)


def objective(
    name: str,
    *,
    better: Better,
    probabilities: Probabilities = False,
    prepared: bool = False,
    min_size: int = 1,
    sample_weight: bool = False,
    numbers: TakesNumbers = False,
) -> Callable[[F], F]:
    """Register what a search optimizes: ``function(outputs, **options) -> float``.

    It is given the ``Outputs`` of one ensemble.

    Parameters
    ----------
    name : str
        The name in configs and calls.
    better : {"lower", "higher"}
        Which values are better.
    probabilities : bool or "optional"
        Whether it needs ``outputs.probabilities``, or can use them.
    prepared : bool
        For speed: the function is given the whole pool's outputs once, and returns a ``Scorer``
        that values many ensembles in one call.
    min_size : int
        The smallest ensemble for which it is defined.
    sample_weight : bool
        Whether it reads ``outputs.sample_weight``. Otherwise rows are repeated by their weights.
    numbers : bool or "only"
        Whether it works in a regression too, or only there.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.objective("all_wrong", better="lower")
    ... def all_wrong(outputs):
    ...     return (~outputs.oracle).all(axis=1).mean()
    >>> ensel.measure("all_wrong", [[0, 0], [0, 1]], [1, 1])
    0.5
    """
    return _decorator(
        "objective",
        name,
        better=better,
        probabilities=probabilities,
        prepared=prepared,
        min_size=min_size,
        sample_weight=sample_weight,
        numbers=numbers,
    )


def search(
    name: str,
    *,
    objective: bool = True,
    random: bool = True,
    check: Callable[..., None] | None = None,
    uses: Callable[..., list[str]] | None = None,
    min_size: int = 1,
    with_replacement: bool = False,
    auto: Literal["smooth", "blend", "metric"] = "smooth",
    sample_weight: bool = False,
    tables: Sequence[Literal["convergence", "fronts"]] = (),
) -> Callable[[F], F]:
    """Register a search: ``function(problem, rng, **options) -> member positions``.

    It is given a ``Problem`` and a NumPy generator, and may return a ``Found`` instead. A position
    that stands twice counts twice.

    Parameters
    ----------
    name : str
        The name in configs and calls.
    objective : bool
        False if it has a criterion of its own. The workflow then runs it once, not for each
        objective, and it needs classes.
    random : bool
        False if it draws nothing. The workflow then runs it once, not for each replication.
    check : callable, optional
        ``check(outline, options)`` may raise to refuse a search before it starts. ``outline`` has
        ``n_members``, ``min_size``, ``max_size`` and ``has_costs``.
    uses : callable, optional
        ``uses(options)`` names any further objectives that it scores.
    min_size : int
        The fewest members, where the user gives no size.
    with_replacement : bool
        Whether it may pick a member again, and so end with fewer than the size.
    auto : {"smooth", "blend", "metric"}
        What the objective ``auto`` is: a smooth stand-in for the metric, the same but ``blend``
        for probabilities, or the metric itself.
    sample_weight : bool
        Whether it reads the rows only through the problem's losses. Otherwise they are repeated
        by their weights.
    tables : list of {"convergence", "fronts"}
        The workflow's tables that the ``history`` and ``front`` of its ``Found`` fill.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.search("fewest_errors", objective=False, random=False)
    ... def fewest_errors(problem, rng):
    ...     return problem.outputs.errors.argsort()[: problem.min_size]
    >>> ensel.select([[0, 1], [1, 1], [1, 1]], [0, 1, 0], search="fewest_errors").members
    array([0])
    """
    return _decorator(
        "search",
        name,
        objective=objective,
        random=random,
        check=check,
        uses=uses,
        min_size=min_size,
        with_replacement=with_replacement,
        auto=auto,
        sample_weight=sample_weight,
        tables=tables,
        numbers=objective,  # A search that only reads losses serves any task.
    )


def operator(name: str) -> Callable[[F], F]:
    """Register a selection, crossover or mutation for the search ``ga``, written as for DEAP.

    Parameters
    ----------
    name : str
        The name for the options ``select``, ``mate`` or ``mutate``.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.operator("rotate")
    ... def rotate(individual):
    ...     individual.append(individual.pop(0))
    ...     return (individual,)
    """
    return _decorator("operator", name)


def fusion(
    name: str,
    *,
    probabilities: Probabilities = False,
    fit: Callable[..., object] | None = None,
    sample_weight: bool = False,
    numbers: TakesNumbers = False,
) -> Callable[[F], F]:
    """Register a fusion rule: ``function(outputs, **state) -> support``.

    It is given the chosen members' ``Outputs``, without ``y``. The support is samples by classes,
    and not negative. Options go to whichever of the function and ``fit`` has parameters for them.

    Parameters
    ----------
    name : str
        The name in configs and calls.
    fit : callable, optional
        For a trained rule, ``fit(outputs, metric) -> state``: a dict of arrays, numbers and text.
    probabilities, sample_weight, numbers
        As for ``objective``.

    Returns
    -------
    decorator

    Examples
    --------
    >>> def fit(outputs, metric):
    ...     return {"accuracies": outputs.oracle.mean(axis=0)}
    >>> @ensel.register.fusion("by_accuracy", fit=fit)
    ... def by_accuracy(outputs, accuracies):
    ...     return outputs.votes(accuracies)
    >>> chosen = ensel.select([[0, 1], [1, 1], [0, 1]], [0, 1, 0], size=2, fusion="by_accuracy")
    >>> chosen.predict_proba([[0, 1]]).round(2).tolist()
    [[0.75, 0.25]]
    """
    return _decorator(
        "fusion",
        name,
        probabilities=probabilities,
        fit=fit,
        sample_weight=sample_weight,
        numbers=numbers,
    )


def dynamic(
    name: str,
    *,
    probabilities: Probabilities = False,
    features: bool = True,
    fit: Callable[..., object] | None = None,
) -> Callable[[F], F]:
    """Register a method of dynamic selection: ``function(regions, **state) -> weights``.

    The weights are rows by members, and not negative. Each row is answered by a vote with its own.
    ``regions`` has the members' ``labels`` and ``probabilities`` on its rows, ``right`` (rows by
    neighbours by members), the neighbours' classes ``y``, and ``right_by_profile(k)``.

    Parameters
    ----------
    name : str
        The name in configs and calls.
    probabilities : bool or "optional"
        As for ``objective``.
    features : bool
        False if it needs only profiles, and so works on predictions too.
    fit : callable, optional
        For a trained method, ``fit(regions) -> state``: a dict, from the selection rows' own
        regions.

    Returns
    -------
    decorator

    Examples
    --------
    >>> @ensel.register.dynamic("mostly_right")
    ... def mostly_right(regions):
    ...     return regions.right.mean(axis=1) > 0.5
    """
    return _decorator("dynamic", name, probabilities=probabilities, features=features, fit=fit)


def study(
    name: str,
    *,
    probabilities: Probabilities = False,
    tables: Sequence[str] = (),
    uses: Callable[..., list[str]] | None = None,
    retrains: bool = False,
    numbers: TakesNumbers = False,
) -> Callable[[F], F]:
    """Register an analysis of each pool and repeat: ``function(splits, rng, **options) -> table``.

    ``splits`` holds the pool's ``Outputs`` on each split that has rows. The table is a data frame.

    Parameters
    ----------
    name : str
        Its key under ``studies``, and the name of its CSV file.
    probabilities, numbers
        As for ``objective``. The split ``train`` never has probabilities.
    tables : list of str
        Further tables. The function then returns a dict of them, with ``name`` among the keys.
    uses : callable, optional
        ``uses(options)`` names any objectives that it scores.
    retrains : bool
        Whether it takes a third argument. ``retrain(share, rng)`` trains the pool anew on a random
        share of its training rows, and gives its outputs on the test rows.

    Returns
    -------
    decorator

    Examples
    --------
    >>> import pandas as pd
    >>> @ensel.register.study("spread")
    ... def spread(splits, rng):
    ...     return pd.DataFrame({"sd": [splits["test"].errors.std()]})
    """
    return _decorator(
        "study",
        name,
        probabilities=probabilities,
        tables=tables,
        uses=uses,
        retrains=retrains,
        numbers=numbers,
    )


def _decorator(kind: str, name: str, **traits: object) -> Callable[[F], F]:
    """Return a decorator that registers its function as a part with these traits."""
    if not isinstance(name, str):
        raise TypeError(f'a {kind} is registered under a name, as in @register.search("my_search")')
    if traits.get("better", "lower") not in ("lower", "higher"):
        raise ValueError(f"{kind} {name!r}: better must be 'lower' or 'higher'")

    def decorate(function: F) -> F:
        registry.add(registry.Part(kind, name, function, _registering_module(), traits))
        return function

    return decorate


def _registering_module() -> str:
    """Name the module whose top-level code is running, which may not be the function's."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__name__", "__main__") if frame else "__main__"
