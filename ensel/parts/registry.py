"""Keep the table of parts, which built-in parts and plugins enter through ``ensel.register``."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from types import MappingProxyType
from typing import Any

from ensel.core.messages import unknown
from ensel.parts import plugins

# Imported when their kind is first asked for, so that a job loads only what it can use.
_BUILT_IN = {
    "source": ["data.catalog.sources", "data.catalog.published", "data.catalog.openml"],
    "generator": ["pools.generators"],
    "learner": ["pools.learners", "pools.strong_learners", "pools.regressors", "pools.libraries"],
    "pairwise measure": ["diversity.measures"],
    "objective": [
        "diversity.measures",
        "selection.objectives.errors",
        "selection.objectives.metrics",
        "selection.objectives.windeatt",
        "selection.objectives.blends",
        "selection.objectives.common_errors",
        "selection.objectives.regression",
    ],
    "metric": ["selection.objectives.metrics"],
    "search": [
        "selection.searches.greedy",
        "selection.searches.enumeration",
        "selection.searches.genetic",
        "selection.searches.pareto",
        "selection.searches.pruners",
    ],
    "operator": [],
    "fusion": [
        "fusion.fixed",
        "fusion.weights",
        "fusion.log_odds",
        "fusion.stacking",
        "fusion.blend",
        "fusion.auto",
    ],
    "dynamic": ["dynamic.methods"],
    "study": ["studies.correlation", "studies.decomposition"],
}
KINDS = tuple(_BUILT_IN)

PartOptions = Mapping[tuple[str, str], Mapping[str, object]]
"""Options by the kind and name of their part."""


@dataclass(frozen=True)
class Part:
    """Holds a named function, the module that registered it, and the traits it declares."""

    kind: str
    name: str
    function: Callable[..., Any]
    module: str
    traits: Mapping[str, Any]

    @property
    def options(self) -> Mapping[str, object]:
        """Return the options from the surrounding ``with_options`` that its function takes."""
        options = _options.get().get((self.kind, self.name), {})
        return taken_by(self.function, options) if options else options

    @property
    def built_in(self) -> bool:
        return self.module.startswith("ensel.")

    @property
    def summary(self) -> str:
        """Return the description that ``ensel list`` shows."""
        return self.traits.get("summary") or (inspect.getdoc(self.function) or "").split("\n")[0]

    def __str__(self) -> str:
        origin = "" if self.built_in else f" of plugin {plugins.describe(self.module)}"
        return f"{self.kind} {self.name!r}{origin}"

    def __call__(self, *arguments: object, **options: object) -> Any:
        """Call the function with its options. An error in a plugin is reported with its name."""
        try:
            return self.function(*arguments, **{**self.options, **options})
        except (Exception, SystemExit) as error:
            if self.built_in:
                raise
            raise ValueError(f"{self} failed: {type(error).__name__}: {error}") from error


_parts: dict[str, dict[str, Part]] = {kind: {} for kind in KINDS}
_loaded: set[str] = set()
_callbacks: dict[str, list[Callable[[Part], None]]] = {kind: [] for kind in KINDS}
_options: ContextVar[PartOptions] = ContextVar("options", default=MappingProxyType({}))


def add(part: Part) -> None:
    """Enter a part. Only the function that holds a name may take it again, as in a notebook."""
    if not isinstance(part.name, str) or not part.name.replace("-", "_").isidentifier():
        raise ValueError(f"{part}: a name is made of letters, digits, '_' and '-'")
    if not part.built_in:
        _load_built_in(part.kind)
    existing = _parts[part.kind].get(part.name)
    if existing and _identity(existing) != _identity(part):
        owner = f"the built-in {existing}" if existing.built_in else str(existing)
        raise ValueError(f"{part} clashes with {owner}; give it another name")
    _parts[part.kind][part.name] = part
    for callback in _callbacks[part.kind]:
        callback(part)


def when_added(kind: str, callback: Callable[[Part], None]) -> None:
    """Call ``callback`` with each part of this kind that is entered from now on."""
    _callbacks[kind].append(callback)


def get(kind: str, name: str) -> Part:
    """Return the part of that kind and name, or raise an error that offers the nearest name."""
    if not isinstance(name, str):
        raise TypeError(f"the {kind} must be given by name, not as {type(name).__name__}")
    _load_built_in(kind)
    if name not in _parts[kind] and name not in parts(kind):
        raise ValueError(unknown(kind, name, _parts[kind]))
    return _parts[kind][name]


def parts(kind: str) -> dict[str, Part]:
    """Return every part of one kind by name, those of installed plugins included."""
    _load_built_in(kind)
    plugins.load_installed()
    return dict(_parts[kind])


@contextmanager
def with_options(options: PartOptions) -> Iterator[None]:
    """Give parts their options within this block, also where a plugin calls them by name."""
    token = _options.set(options)
    try:
        yield
    finally:
        _options.reset(token)


def taken_by(function: Callable[..., object], options: Mapping[str, object]) -> dict[str, object]:
    """Return the options that a function has parameters for."""
    spec = inspect.getfullargspec(function)
    return {k: v for k, v in options.items() if spec.varkw or k in (*spec.args, *spec.kwonlyargs)}


def _identity(part: Part) -> tuple[str, object]:
    """Return what stays the same when a part's function is defined again."""
    return part.module, getattr(part.function, "__qualname__", None)


def _load_built_in(kind: str) -> None:
    if kind not in _loaded:
        for module in _BUILT_IN[kind]:
            import_module(f"ensel.{module}")
        _loaded.add(kind)
