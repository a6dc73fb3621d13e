"""Every part through every door, on an input and on one with ten times the rows."""

import tempfile
import tracemalloc
from pathlib import Path

import pandas as pd

from benchmarks.door_work import DOORS, Command, Inputs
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
            for door, works in DOORS.items():
                for kind, part, work in works(inputs):
                    seconds, _ = timed(work, warm=rows == SMALL)
                    if seconds < 0.2:  # Short times are noisy.
                        seconds, _ = timed(work, runs=3)
                    yield door, kind, part, rows, seconds, peak_bytes(work)


def steepest(growth):
    """Of a kind's parts, by name."""
    name = f" ({growth.idxmax()})" if len(growth) > 1 else ""
    return f"{growth.max():.1f}x{name}"


def main():
    table = pd.DataFrame(measurements(), columns=["door", "kind", "part", "rows", "time", "memory"])
    sizes = [f"{rows:,} rows (s)" for rows in (SMALL, LARGE)]
    header("Door", "Work", "Parts", "Slowest", *sizes, "Steepest time", "Steepest memory")
    for (door, kind), group in table.groupby(["door", "kind"], sort=False):
        small, large = (group[group["rows"] == rows].set_index("part") for rows in (SMALL, LARGE))
        slowest = large["time"].idxmax()
        times = [f"{own.loc[slowest, 'time']:.3g}" for own in (small, large)]
        growths = [steepest(large[cost] / small[cost]) for cost in ("time", "memory")]
        row(door, kind, len(large), slowest if len(large) > 1 else "", *times, *growths)
