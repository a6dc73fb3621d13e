"""Every part through every interface, on an input and on one with ten times the rows."""

import tempfile
import tracemalloc
from pathlib import Path

import pandas as pd

from benchmarks.door_work import INTERFACES, Command, Inputs
from benchmarks.timing import header, row, timed

SMALL, LARGE = 3000, 30_000


def peak_bytes(work):
    """A command's largest process, or else what Python and NumPy allocate beside the input."""
    if isinstance(work, Command):
        return work.peak_bytes()
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def measurements():
    for rows in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as folder:
            inputs = Inputs(rows, Path(folder))
            for interface, works in INTERFACES.items():
                for kind, part, work in works(inputs):
                    seconds, _ = timed(work, warm=rows == SMALL)
                    if seconds < 0.2:  # Short times are noisy.
                        seconds, _ = timed(work, runs=3)
                    yield interface, kind, part, rows, seconds, peak_bytes(work)


def steepest(growth):
    """Of a kind's parts, by name."""
    name = f" ({growth.idxmax()})" if len(growth) > 1 else ""
    return f"{growth.max():.1f}x{name}"


def main():
    table = pd.DataFrame(
        measurements(), columns=["interface", "kind", "part", "rows", "time", "memory"]
    )
    sizes = [f"{rows:,} rows (s)" for rows in (SMALL, LARGE)]
    header("Interface", "Work", "Parts", "Slowest", *sizes, "Steepest time", "Steepest memory")
    for (interface, kind), group in table.groupby(["interface", "kind"], sort=False):
        small, large = (group[group["rows"] == rows].set_index("part") for rows in (SMALL, LARGE))
        slowest = large["time"].idxmax()
        times = [f"{own.loc[slowest, 'time']:.3g}" for own in (small, large)]
        growths = [steepest(large[cost] / small[cost]) for cost in ("time", "memory")]
        row(interface, kind, len(large), slowest if len(large) > 1 else "", *times, *growths)
