"""Decorators that add parts to ensel. Built-in parts use them exactly as plugins do.

A function's keyword-only parameters are its options. They are validated against their
annotations, so ``rate: Annotated[float, Field(gt=0)] = 1`` gives users a clear error.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from ensel.core.metrics import METRICS
from ensel.parts import registry

F = TypeVar("F", bound=Callable[..., Any])
Better = Literal["lower", "higher"]
Probabilities = bool | Literal["optional"]
TakesNumbers = bool | Literal["only"]
"""Whether a part works in a regression too, or only there."""


def source(name: str) -> Callable[[F], F]:
    """Register ``function(**options) -> (features, labels)``, or one that returns a ``Dataset``."""
    return _decorator("source", name)


def generator(name: str, *, adaptive: bool = False) -> Callable[[F], F]:
    """Register ``function(trainer, size, rng, **options) -> list of members``.

    Declare ``adaptive`` if fitted members shape later ones, as in boosting.
    """
    return _decorator("generator", name, adaptive=adaptive, numbers=not adaptive)


def learner(name: str) -> Callable[[F], F]:
    """Register ``function(**params) -> unfitted scikit-learn classifier``, or regressor.

    In a regression, the learner ``NAME`` stands for ``NAME_regressor`` if there is one.
    """
    return _decorator("learner", name)


def pairwise_measure(
    name: str,
    *,
    better: Better,
    range: tuple[float, float] | None = None,
    undefined: float | None = None,
) -> Callable[[F], F]:
    """Register ``function(a, b, c, d, **options)`` over arrays of shares.

    ``a`` is the share of samples that both members get right, ``d`` the share that both get
    wrong, and ``b`` and ``c`` the shares that only the first or the second gets right. The mean
    over pairs becomes an objective. A ``range`` adds ``compound_<name>``, and ``undefined`` is the
    value at 0/0.
    """
    if range is not None and not (len(range) == 2 and range[0] < range[1]):
        raise ValueError(f"pairwise measure {name!r}: range must be (lowest, highest)")
    return _decorator("pairwise measure", name, better=better, range=range, undefined=undefined)


def metric(
    name: str, *, better: Better, probabilities: bool = False, numbers: bool = False
) -> Callable[[F], F]:
    """Register ``function(y, predicted, sample_weight=None, **options) -> float``.

    Both are in the user's own labels. With ``probabilities``, ``predicted`` holds the probability
    of the positive class or, past two classes, is samples by sorted classes. The metric also
    becomes an objective. A metric of ``numbers`` makes the task a regression.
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
    """Register ``function(outputs, **options) -> float``, given the outputs of one ensemble.

    With ``prepared``, the function is given the whole pool's outputs once, and returns a
    ``Scorer`` that values many ensembles in one call. ``min_size`` is the smallest ensemble for
    which the objective is defined. Declare ``sample_weight`` if the function heeds
    ``outputs.sample_weight``; otherwise it gets rows that are repeated by their weights.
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
    """Register ``function(problem, rng, **options) -> member positions``.

    Parameters
    ----------
    objective : False if the search has a criterion of its own. The workflow then runs it once,
        not for each objective.
    random : False if it draws nothing. The workflow then runs it once, not for each replication.
    check : ``check(outline, options)`` may raise to refuse a search before it starts.
    uses : ``uses(options)`` names any further objectives that it scores.
    min_size : The fewest members, where the user gives no size.
    with_replacement : Whether it may pick a member again, and so end with fewer than the size.
    auto : What the objective ``auto`` is: a smooth stand-in for the metric, the same but ``blend``
        for probabilities, or the metric itself.
    sample_weight : Whether it reads the rows only through the problem's losses. Otherwise they are
        repeated by their weights.
    tables : The workflow's tables that the ``history`` and ``front`` of its ``Found`` fill.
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
    """Register a selection, crossover or mutation that is written for DEAP, for ``ga``."""
    return _decorator("operator", name)


def fusion(
    name: str,
    *,
    probabilities: Probabilities = False,
    fit: Callable[..., Any] | None = None,
    sample_weight: bool = False,
    numbers: TakesNumbers = False,
) -> Callable[[F], F]:
    """Register ``function(outputs, **state) -> support``, samples by classes and not negative.

    A trained rule also gives ``fit(outputs, metric) -> state``, a dict of arrays and numbers.
    Options go to whichever of the two functions has parameters for them. ``sample_weight`` is as
    for an objective.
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
    fit: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Register ``function(regions, **state) -> weights``, rows by members and not negative.

    Each row is answered by a vote with its weights. A trained method also gives
    ``fit(regions) -> state``, a dict, from the selection rows' own regions. Declare
    ``features=False`` if it needs only profiles, and so works on predictions too.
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
    """Register ``function(splits, rng, **options) -> DataFrame``, to run on each pool and repeat.

    ``splits`` holds the pool's ``Outputs`` on each split that has rows. A study that declares
    further ``tables`` returns a dict of data frames, with its own name among the keys.
    ``uses(options)`` names any objectives that it scores. One that ``retrains`` gets a third
    argument: ``retrain(share, rng)`` trains the pool anew on a random share of its training rows,
    and gives its outputs on the test rows.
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


def _decorator(kind: str, name: str, **traits: Any) -> Callable[[F], F]:
    if not isinstance(name, str):
        raise TypeError(f'a {kind} is registered under a name, as in @register.search("my_search")')
    if traits.get("better", "lower") not in ("lower", "higher"):
        raise ValueError(f"{kind} {name!r}: better must be 'lower' or 'higher'")

    def decorate(function: F) -> F:
        registry.add(registry.Part(kind, name, function, _registering_module(), traits))
        return function

    return decorate


def _registering_module() -> str:
    """The module whose top-level code is running. The function itself may come from another."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__name__", "__main__") if frame else "__main__"
