"""Pick a small, accurate ensemble out of a pool of classifiers, and study why it works."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensel import register as register
    from ensel.analysis import ambiguity as ambiguity
    from ensel.analysis import bias_variance as bias_variance
    from ensel.analysis import bias_variance_diversity as bias_variance_diversity
    from ensel.analysis import margins as margins
    from ensel.analysis import measure as measure
    from ensel.analysis import pairwise as pairwise
    from ensel.analysis import per_sample as per_sample
    from ensel.analysis import sensitivity as sensitivity
    from ensel.api import select as select
    from ensel.estimators.dynamic import DynamicSelector as DynamicSelector
    from ensel.estimators.early_exit import EarlyExitClassifier as EarlyExitClassifier
    from ensel.estimators.selector import EnsembleSelector as EnsembleSelector
    from ensel.estimators.selector import EnsembleSelectorRegressor as EnsembleSelectorRegressor
    from ensel.models.choice import Choice as Choice
    from ensel.models.model_file import load_model as load_model
    from ensel.models.model_file import save_model as save_model
    from ensel.results import load_cached as load_cached
    from ensel.results import load_oracle as load_oracle
    from ensel.results import load_results as load_results
    from ensel.results import save_cached as save_cached
    from ensel.tables_api import fit as fit

# Each name is imported on first use: most jobs and commands need neither pandas nor scikit-learn.
HOMES = {
    "Choice": "models.choice",
    "DynamicSelector": "estimators.dynamic",
    "EarlyExitClassifier": "estimators.early_exit",
    "EnsembleSelector": "estimators.selector",
    "EnsembleSelectorRegressor": "estimators.selector",
    "ambiguity": "analysis",
    "bias_variance": "analysis",
    "bias_variance_diversity": "analysis",
    "fit": "tables_api",
    "load_cached": "results",
    "load_model": "models.model_file",
    "load_oracle": "results",
    "load_results": "results",
    "margins": "analysis",
    "measure": "analysis",
    "pairwise": "analysis",
    "per_sample": "analysis",
    "save_cached": "results",
    "save_model": "models.model_file",
    "select": "api",
    "sensitivity": "analysis",
}
__all__ = ["register"]
__all__ += list(HOMES)


def __getattr__(name: str) -> Any:
    if name == "register":
        return import_module("ensel.register")
    if name == "__version__":
        return import_module("importlib.metadata").version("ensel")
    if name in HOMES:
        return getattr(import_module(f"ensel.{HOMES[name]}"), name)
    raise AttributeError(f"module 'ensel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
