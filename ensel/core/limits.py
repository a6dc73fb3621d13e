"""Refuse work that is too large, before anything is allocated for it."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

LIMITS = {
    "members": 10_000,
    "classes": 1_000,
    "rows": 50_000_000,
    "predicted labels (rows x members)": 4_000_000_000,
    "predicted numbers (rows x members)": 1_000_000_000,
    "probabilities (rows x members x classes)": 1_000_000_000,
    "vote counts (rows x classes)": 1_000_000_000,
    "rows for a measure over all pairs of rows": 200_000,
    "ensembles for an exhaustive search": 5_000_000,
    "bits in a population (individuals x members)": 200_000_000,
    "cells of a sparse data set (rows x columns)": 200_000_000,
    "jobs": 500_000,
}


def check(what: str, count: int) -> None:
    """Refuse a ``count`` above the limit named ``what``."""
    if count > LIMITS[what]:
        shown = f"{count:,}" if count < 10**15 else "more than 10^15"
        raise ValueError(f"too many {what}: {shown}, and the limit is {LIMITS[what]:,}")


def check_memory(needed: float, what: str, advice: str) -> None:
    """Refuse work that needs more bytes than the machine has, or than this process may use."""
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        available = min(available, cap)
    available = min([available, *_control_group_limits()])
    if needed > available:
        raise ValueError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory, but there are "
            f"{available / 1e9:.1f}. {advice}"
        )


def _control_group_limits(root: Path = Path("/")) -> Iterator[int]:
    """Yield the limits on memory that a container or a cluster's scheduler has set, on Linux."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        # Version 2 has one tree of groups, and version 1 has one for each controller.
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int(Path(f"{root}/sys/fs/cgroup/{controllers}/{folder}/{name}").read_text())


def check_outputs(rows: int, members: int, classes: int = 1, probabilities: bool = False) -> None:
    """Refuse a pool whose outputs would be too large. A regression has 0 classes."""
    check("members", members)
    check("rows", rows)
    check("classes", classes)
    check(f"predicted {'labels' if classes else 'numbers'} (rows x members)", rows * members)
    check("vote counts (rows x classes)", rows * classes)
    if probabilities:
        check("probabilities (rows x members x classes)", rows * members * classes)
