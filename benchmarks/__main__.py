"""python -m benchmarks [PART ...]: run parts, print their tables, and fail if answers disagree."""

import os
import sys
import warnings
from importlib import import_module

PARTS = [
    "paper",
    "greedy",
    "networks",
    "quality",
    "blends",
    "tables",
    "everyday",
    "cascades",
    "prices",
    "early_exit",
    "dynamic",
    "intervals",
    "regression",
    "doors",
    "scale",
    "workflow",
]

if __name__ == "__main__":
    for library in ("OMP", "OPENBLAS", "MKL"):  # Both sides get one core.
        os.environ[f"{library}_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown parts {sorted(unknown)}: choose from {PARTS}")
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}")
        import_module(f"benchmarks.{part}").main()
