"""Sweeps: a list in a pool's size, label noise, features or samples makes a pool of each."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ensel.core import limits
from ensel.workflow.config.errors import at

SWEPT = ("size", "features", "samples", "noise")
# For a plugin's generator, a list may be one value of its option.
_OWN_GENERATORS = ("random_subspace", "bagging", "random_patches", "random_forest")


def with_sweeps(raw: Mapping[str, Any]) -> Mapping[str, Any]:
    """The config with each sweep as its pools, which name it under ``sweep``."""
    given = raw.get("pools")
    if not isinstance(given, Mapping):
        return raw
    pools: dict[str, Any] = {}
    for name, pool in given.items():
        with at("pools", str(name)):
            for own_name, own in _pools(name, pool):
                if pools.setdefault(own_name, own) is not own:
                    raise ValueError(f"two pools are called {own_name!r}")
                limits.check("jobs", 50 * len(pools))  # Stop a vast sweep before it is all listed.
    return {**raw, "pools": pools}


def _pools(name: str, pool: Any) -> Iterator[tuple[str, Any]]:
    lists = {}
    if isinstance(pool, Mapping):
        is_own = pool.get("generator", "random_subspace") in _OWN_GENERATORS
        keys = SWEPT if is_own else ("size", "noise")
        lists = {key: pool[key] for key in keys if isinstance(pool.get(key), list)}
    if not lists:
        yield name, pool
        return
    if not all(lists.values()):
        raise ValueError("a list to sweep should not be empty")
    for values in itertools.product(*lists.values()):
        own = dict(zip(lists, values, strict=True))
        title = " ".join([str(name), *(f"{key}={value}" for key, value in own.items())])
        yield title, {**pool, **own, "sweep": name}


def without_size(title: str) -> str:
    """What the pools of a sweep that differ only in size have in common."""
    return re.sub(r" size=\d+", "", title)


def trained_as(pools: Mapping[str, Any]) -> dict[str, str]:
    """For each pool, the one whose first members it has: the largest of its sweep that is alike."""
    largest: dict[Any, str] = {}
    kinds = {
        name: repr(pool.model_dump(exclude={"size"})) if getattr(pool, "sweep", None) else name
        for name, pool in pools.items()
    }
    for name in sorted(pools, key=lambda name: pools[name].size):
        largest[kinds[name]] = name
    return {name: largest[kinds[name]] for name in pools}
