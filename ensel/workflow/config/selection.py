"""Validate a config's selection, with the baselines and dynamic methods beside it."""

from itertools import product
from typing import Any

from ensel.core import limits
from ensel.core.messages import unknown
from ensel.parts import registry
from ensel.parts.options import OptionError
from ensel.pools.learners import make_learner
from ensel.selection.method import Method
from ensel.studies.comparison import BASELINES, ORACLE, RANDOM
from ensel.workflow.config.errors import ConfigError, at
from ensel.workflow.config.names import check_distinct, check_names, fill_options
from ensel.workflow.config.pools import pool_sizes
from ensel.workflow.config.schema import Config, Search, SelectionSection

_CONSTRAINTS = {"min_size", "max_size", "costs", "budget", "keep"}
_CONSTRAINTS |= {"cascade", "imitate", "max_disagreement"}


def check_selection(config: Config, selection: SelectionSection) -> None:
    """Validate the searches, objectives, fusions and control, and fill in defaults."""
    check_names(config, "objective", selection.objectives, "selection", "objectives")
    check_names(config, "fusion", selection.fusions, "selection", "fusions")
    check_distinct(selection.objectives, "selection.objectives")
    check_distinct(selection.searches, "selection.searches")
    _check_dynamic(config, selection)
    others = [*BASELINES, RANDOM, *selection.dynamic]
    _check_baselines(config, [*others, ORACLE])
    others += config.baselines
    selection.searches = dict(sorted(selection.searches.items()))
    for name, search in selection.searches.items():
        with at("selection", "searches", name):
            if name in others:
                raise ValueError("that name is taken by a baseline or a dynamic method")
            search.method = search.method or name
            _check_search(config, search, selection.objectives)
    if (control := config.comparison.control) is not None:
        pairs = map("/".join, product(selection.searches, selection.objectives))
        known = [*selection.objectives, *selection.searches, *pairs, *others]
        if control not in known:
            raise ConfigError(f"comparison.control: {unknown('method', control, known)}")


def _check_baselines(config: Config, taken: list[str]) -> None:
    """Validate the baselines, none of which may have a name in ``taken``."""
    check_distinct(config.baselines, "baselines")
    config.baselines = dict(sorted(config.baselines.items()))
    for name, baseline in config.baselines.items():
        with at("baselines", name):
            if name in taken:
                raise ValueError("that name is taken by another method")
            if not config.has_features:
                raise ValueError("needs a data set with features to train on")
            baseline.learner = baseline.learner or name
            make_learner(baseline.learner, baseline.params)


def _check_dynamic(config: Config, selection: SelectionSection) -> None:
    """Refuse dynamic methods that lack features, or a method that is named as the oracle."""
    with at("selection", "dynamic"):
        if selection.dynamic and ORACLE in [*selection.searches, *selection.dynamic]:
            raise ValueError(f"the name {ORACLE} is taken by the bound beside these methods")
        for part in (registry.get("dynamic", name) for name in selection.dynamic):
            for name, data in config.datasets.items():
                if data.predictions and part.traits["features"]:
                    raise ValueError(f"{part.name} needs features, but {name} has only predictions")


def method_of(config: Config, search: Search, **fields: Any) -> Method:
    """Return a search's section as a ``Method``, with any further ``fields``, such as its size."""
    assert search.method
    fields |= search.model_dump(include=_CONSTRAINTS)
    return Method(metric=config.metrics[0], search=search.method, options=search.options, **fields)


def _check_search(config: Config, search: Search, objectives: list[str]) -> None:
    """Fill in a search's options, and check it for each objective, size and pool size."""
    part = registry.get("search", search.method or "")
    fill_options(search, part)
    if isinstance(search.costs, str) and config.has_predictions:
        raise OptionError("costs", "cannot be measured from predictions: give each member's cost")
    if search.imitate is not None and config.refit:
        raise OptionError("imitate", "does not go with refit, since new members have no guarantee")
    if not part.traits["objective"]:
        objectives = ["auto"]
    sizes = [None] if search.size is None else search.size
    for objective, size in product(objectives, sizes):
        method = method_of(config, search, objective=objective, size=size)
        if isinstance(method.costs, dict):
            method.costs = list(method.costs.values())
        method.keep = None  # Names are known only with the pool.
        for n_members in pool_sizes(config) or [_plausible_pool_size(method)]:
            method.check(n_members)


def _plausible_pool_size(method: Method) -> int:
    """Return a pool size to check a search with, before any predictions are read.

    Only the costs can tell the true number of members.
    """
    if method.costs is not None:
        return len(method.costs)
    return method.size_bounds(limits.LIMITS["members"])[0] + 1
